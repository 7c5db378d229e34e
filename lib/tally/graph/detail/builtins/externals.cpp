// A host program changes its arrays in place, so NumPy's rule decides what a name sees: the array
// and its views follow the changes, and what is computed from them does not.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>
#include <tally/graph/detail/statements/variables.hpp>
#include <tally/graph/queries.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

NodeId read_again(Graph& graph, NodeId id, Block block) {
  Node node = graph[id];
  if (auto* const input = std::get_if<Input>(&node.kind)) input->block = block;
  for (NodeId& operand : node.operands) operand = read_again(graph, operand, block);
  return graph.add(node.kind, node.type, node.shape, node.operands);
}

Array refresh(Array x) {
  if (follows_external(x)) x.id = read_again(x.graph(), x.id, x.context->nest.outermost_block());
  return x;
}

/// The array as the host holds it now.
Array read_external(Context& context, std::string const& name,
                    std::shared_ptr<External const> const& external) {
  std::string const key = "external " + name;
  if (context.inputs.contains(key)) return refresh(context.inputs[key]);
  io::Description const& description = external->description;
  // Ranks must agree on the plan, whatever their layouts.
  bool const strided = external->split || external->strides != strides_of(description.shape);
  Input const input{context.add_input({.label = name, .external = external}),
                    context.nest.outermost_block(), strided};
  return context.inputs[key] = context.array(
             context.graph.add(input, type_of(description.storage), description.shape));
}

Value lower_external(Call const& call) {
  Context& context = call.context;
  if (context.externals == nullptr) {
    refuse(
        "external() needs a host program that supplies the array: read it with load(), or to check "
        "a Monitor's deck, give its shape with --external");
  }
  std::string const name = call.text("name").text;
  if (!context.externals->contains(name)) {
    std::vector<std::string_view> known;
    for (auto const& entry : *context.externals) known.emplace_back(entry.first);
    refuse("the host program has bound no View as '{}'{}", name, suggest(name, known));
  }

  auto const& external = context.externals->at(name);
  Array const data = read_external(context, name, external);
  if (!external->varying) return data;
  auto const& [axis, ends] = *external->varying;
  Array const end = read_external(context, label_of_ends(ends->ends_of), ends);
  Ragged rows = to_ragged(data);
  rows.extents[axis] = context.position(end.shape()) < end;
  return rows;
}

External const* external_at(Context const& context, NodeId id) {
  auto const* input = context.graph[id].as<Input>();
  return input != nullptr ? context.program.inputs[input->input].external.get() : nullptr;
}

/// Whether a mask is the one that `lower_external` gives a varying axis.
bool is_hosts_mask(Array const& mask) {
  Node const& node = mask.graph()[mask.id];
  External const* const ends =
      node.is_map(ops::Operation::less) ? external_at(*mask.context, node.operands[1]) : nullptr;
  return ends != nullptr && !ends->ends_of.empty();
}

/// The elements and the mask must be of one time. What the deck's own mask has picked is a copy.
Ragged refresh(Ragged x) {
  if (!follows_external(x.data)) return x;
  auto const is_mask = [](auto const& extent) { return extent && extent->rank() > 0; };
  if (std::ranges::any_of(x.extents,
                          [&](auto& own) { return is_mask(own) && !is_hosts_mask(*own); })) {
    x.data.id = x.data.graph().copy(x.data.id);
    return x;
  }
  x.data = refresh(x.data);
  Block const now = x.data.context->nest.outermost_block();
  for (auto& extent : x.extents) {
    if (is_mask(extent)) extent->id = read_again(extent->graph(), extent->id, now);
  }
  return x;
}

}  // namespace

bool follows_external(Array const& x) {
  return external_at(*x.context, x.graph().source_of(x.id)) != nullptr;
}

Value refresh_externals(Context& context, Value const& value) {
  if (auto const* ragged = value.as<Ragged>()) return refresh(*ragged);
  if (items_in(value) == nullptr)
    return map_arrays(context, value, [](Array const& x) { return refresh(x); });
  return map_items(context, value,
                   [&](Value const& item) { return refresh_externals(context, item); });
}

Value copy_externals(Context& context, std::string_view function, Value const& result) {
  constexpr std::array copiers{"array", "astype", "copy", "deepcopy", "flatten"};
  if (context.externals == nullptr || context.nest.depth() > 0 ||
      std::ranges::count(copiers, function) == 0)
    return result;
  return map_arrays(context, result, [](Array x) {
    if (follows_external(x)) x.id = x.graph().copy(x.id);
    return x;
  });
}

std::optional<std::string> varying_axis_of(Ragged const& x) {
  std::vector<NodeId> masks;
  for (auto const& extent : x.extents) masks.push_back(extent ? extent->id : no_node);
  for (NodeId const id : reach(x.data.graph(), masks, [](NodeId) { return false; })) {
    External const* const ends = external_at(*x.data.context, id);
    if (ends != nullptr && !ends->ends_of.empty()) return ends->ends_of;
  }
  return std::nullopt;
}

void add_externals(Builtins& table) { table["external"] = {"name", lower_external}; }

}  // namespace tally::graph::detail

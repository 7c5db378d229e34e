// A host program changes its arrays in place, so NumPy's rule decides what a name sees: the array
// and its views follow the changes, and what is computed from them does not.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/statements/variables.hpp>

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

Value lower_external(Call const& call) {
  Context& context = call.context;
  if (context.externals == nullptr)
    refuse("external() needs a host program that supplies the array: read it with load()");
  std::string const name = call.text("name").text;
  std::string const key = "external " + name;
  if (context.inputs.contains(key)) return refresh(context.inputs[key]);
  if (!context.externals->contains(name)) {
    std::vector<std::string_view> known;
    for (auto const& entry : *context.externals) known.emplace_back(entry.first);
    refuse("the host program has bound no View as '{}'{}", name, suggest(name, known));
  }

  auto const& external = context.externals->at(name);
  io::Description const& description = external->description;
  // Ranks must agree on the plan, whatever their layouts.
  bool const strided = external->split || external->strides != strides_of(description.shape);
  Input const input{context.add_input({.label = name, .external = external}),
                    context.nest.outermost_block(), strided};
  return context.inputs[key] = context.array(
             context.graph.add(input, type_of(description.storage), description.shape));
}

}  // namespace

bool follows_external(Array const& x) {
  auto const* input = x.graph()[x.graph().source_of(x.id)].as<Input>();
  return input != nullptr && x.context->program.inputs[input->input].external != nullptr;
}

Value refresh_externals(Context& context, Value const& value) {
  return map_arrays(context, value, refresh);
}

void add_externals(Builtins& table) { table["external"] = {"name", lower_external}; }

}  // namespace tally::graph::detail

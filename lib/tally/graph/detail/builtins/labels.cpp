// `label`: names and units for the output. It changes no value.

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/io/results.hpp>

namespace tally::graph::detail {
namespace {

Labels renamed(Array const& x, Value const& given, std::string_view what) {
  std::vector<Value> const names =
      given.is<Tuple>() ? given.as<Tuple>()->items() : std::vector{given};
  if (std::ssize(names) > x.rank())
    refuse("{} has {} names, and the value has the shape {}", what, names.size(),
           to_string(x.shape()));
  Labels labels = x.labels;
  labels.resize(x.rank());
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    Value const name = settled(names[axis]);
    if (name.is<None>()) continue;
    if (!name.is<Text>()) refuse("{} must be strings or None, not {}", what, describe(name));
    io::Axis own = labels[axis] ? *labels[axis] : io::Axis{};
    own.name = name.as<Text>()->text;
    if (auto const reason = io::refuse_name(own.name, "an axis")) refuse("{}", *reason);
    auto const is_namesake = [&](Label const& other) { return other && other->name == own.name; };
    if (!is_namesake(x.label(int(axis))) && std::ranges::any_of(x.labels, is_namesake))
      refuse("another axis is called '{}' already, and label() moves none: use transpose()",
             own.name);
    labels[axis] = std::make_shared<io::Axis const>(std::move(own));
  }
  return labels;
}

Value lower_label(Call const& call) {
  Array x = call.array("x");
  if (call.has("axes")) {
    x.labels = call.get(
        "axes", [&](Value const& value, std::string_view what) { return renamed(x, value, what); });
  }
  io::Attributes given = x.given_attributes();
  for (char const* name : {"units", "long_name"})
    if (call.has(name)) given[name] = call.text(name).text;
  x.attributes = std::make_shared<std::pair<NodeId, io::Attributes> const>(x.id, given);
  // Equal values are one node, so only the first name for it goes on to what is made from it.
  if (!x.constant() && !given.empty()) {
    io::Attributes& known = call.context.quantities[x.id];
    if (given.contains("units")) known.erase("units");
    known.merge(given);
  }
  return x;
}

}  // namespace

void add_labels(Builtins& table) {
  table["label"] = {"x, axes=None, *, units=None, long_name=None", lower_label};
}

}  // namespace tally::graph::detail

#include <tally/graph/detail/coordinates.hpp>

#include <tally/io/calendar.hpp>
#include <tally/io/coordinates.hpp>
#include <tally/unicode.hpp>

namespace tally::graph::detail {

void note_origins(Context& context, io::Description const& description) {
  for (Label const& axis : description.axes) {
    if (axis && axis->coordinate && !description.files.empty())
      context.origins.emplace(axis, description.files[0].string());
  }
}

Label part_of(Context& context, Label const& label, io::Picks const& picks) {
  if (!label) return nullptr;
  // The count, and the indices up to where they keep one step.
  Index telling = picks.size();
  while (telling > 2 &&
         picks[telling - 1] - picks[telling - 2] == picks[telling - 2] - picks[telling - 3])
    --telling;
  std::vector<Index> key{picks.size()};
  for (Index k = 0; k < telling; ++k) key.push_back(picks[k]);
  context.spend(picks.size() / 1000);
  Label& part = context.part_labels[{label, key}];
  if (!part) part = std::make_shared<io::Axis const>(take_rows(*label, picks));
  if (context.origins.contains(label)) context.origins.emplace(part, context.origins[label]);
  return part;
}

void compare_coordinates(Context& context, Label const& a, Label const& b, NodeId node,
                         bool are_zipped) {
  auto& origins = context.origins;
  if (!origins.contains(a) || !origins.contains(b) || origins[a] == origins[b]) return;
  if (is_time(*a) != are_zipped || is_time(*b) != are_zipped) return;
  if (auto const difference = io::difference_between(*a, *b)) {
    context.warn(node, "{}",
                 printable(fmt::format("arrays meet by position, but '{}' of {} and '{}' of {} {}",
                                       a->name, origins[a], b->name, origins[b], *difference)));
  }
}

}  // namespace tally::graph::detail

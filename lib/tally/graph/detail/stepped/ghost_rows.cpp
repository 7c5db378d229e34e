#include <tally/graph/detail/stepped/stepped.hpp>

#include <tally/graph/queries.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <bit>

namespace tally::graph::detail {
namespace {

/// An axis of a node that is all of an external array's joined rows.
struct JoinedAxis {
  Feed const* feed;
  int axis;
};

/// Whether a view lacks rows at both ends of an axis, and no more than one rank could have.
bool trims(Node const& view, JoinedAxis const& joined) {
  External const& external = *joined.feed->external;
  auto const [own, start, step] = view.as<View>()->coordinates[joined.axis];
  if (own < 0 || step != 1) return false;
  Index const rows = external.description.shape[0], lost = rows - view.shape[own];
  return 0 < start && start < lost && lost * external.joined_ranks < rows;
}

/// Where an operand's joined axis is in a node, if the node has all of it.
std::optional<JoinedAxis> carry_through(Node const& node, JoinedAxis joined) {
  if (node.is<Map>()) return joined;
  if (auto const* view = node.as<View>()) {
    int const own = view->coordinates[joined.axis].axis;
    if (own >= 0 && node.shape[own] == joined.feed->description().shape[0])
      return JoinedAxis{joined.feed, own};
  }
  if (auto const* reduce = node.as<Reduce>();
      reduce != nullptr && (reduce->axes >> joined.axis & 1) == 0)
    return JoinedAxis{joined.feed,
                      joined.axis - std::popcount(reduce->axes & ((1U << joined.axis) - 1))};
  return std::nullopt;
}

}  // namespace

void warn_of_ghost_rows(Program& program) {
  std::map<NodeId, JoinedAxis> axes;
  std::map<std::string, int> first_lines;
  for (NodeId const id : live_nodes(program)) {
    Node const& node = program.graph[id];
    if (auto const* input = node.as<Input>()) {
      Feed const& feed = program.inputs[input->input];
      if (feed.external && feed.external->joined_ranks > 1) axes[id] = {&feed, 0};
    }
    for (NodeId const operand : node.operands) {
      auto const joined = axes.find(operand);
      if (joined == axes.end()) continue;
      if (node.is<View>() && trims(node, joined->second))
        first_lines.try_emplace(joined->second.feed->label, node.line);
      if (auto const own = carry_through(node, joined->second)) axes[id] = *own;
    }
  }
  for (auto const& [name, line] : first_lines) {
    program.warnings.push_back(program.diagnostic(
        line,
        fmt::format("this trims the rows of '{}' after all ranks' are joined, so any ghost rows "
                    "between ranks stay: bind the View with its ghost widths, which may be 0",
                    printable(name)),
        "warning"));
  }
}

}  // namespace tally::graph::detail

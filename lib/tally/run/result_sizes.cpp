#include <tally/run/result_sizes.hpp>

#include <tally/graph/cadence.hpp>
#include <tally/graph/queries.hpp>
#include <tally/io/draft.hpp>

namespace tally::run {
namespace {

/// Of a loop that surely has these iterations. To count costs time, so only the first are counted,
/// and only for a record that could be large.
double certain_rows(graph::Program const& program, graph::Record const& record, double iterations) {
  constexpr double most_counted = 1 << 20, large_bytes = 1 << 26;
  if (record.guard == graph::no_node) return iterations;
  if (record.rows != graph::no_node ||
      std::min(iterations, most_counted) *
              static_cast<double>(graph::bytes_of(program.graph[record.value])) <
          large_bytes)
    return 0;
  graph::Cadence cadence(program.graph, record.guard);
  auto const counted = static_cast<Index>(std::min(iterations, most_counted));
  cadence.extend(counted);
  return static_cast<double>(cadence.rows(counted));
}

}  // namespace

ResultSizes least_result_sizes(graph::Program const& program, int ranks) {
  auto const bytes_of = [&](graph::Output const& output) {
    return static_cast<double>(graph::bytes_of(program.graph[output.value]));
  };
  double held = 0, spilled = 0, longest = 0;
  for (graph::Output const& save : program.saves) {
    double const bytes = save.is_ragged ? 0 : bytes_of(save);
    double const own = bytes > io::most_held_bytes ? bytes / ranks : bytes;
    held += own;
    spilled += bytes - own;
  }
  std::vector<double> certain;  // The iterations of each loop.
  for (graph::Loop const& loop : program.loops) {
    double const runs = loop.parent == graph::no_loop ? 1 : certain[loop.parent];
    bool const is_open = loop.may_stop() || loop.count == graph::endless;
    certain.push_back(is_open ? 0 : runs * static_cast<double>(loop.count));
    for (graph::Record const& record : loop.records) {
      double const rows = certain_rows(program, record, certain.back()),
                   bytes = rows * bytes_of(record);
      (bytes > io::most_held_bytes ? spilled : held) += bytes;
      longest = std::max(longest, rows);
    }
  }
  // The iterations are a coordinate, which is made in memory and then copied.
  double const index = longest * sizeof(Index);
  return {ops::to_int64(held + spilled + index), ops::to_int64(held + 2 * index)};
}

}  // namespace tally::run

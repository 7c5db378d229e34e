// Decides how much of each loop's history the device holds, and how many frames.
//
// A history that fits is held whole, so that the loop never waits for the host. One that does not
// is a ring, which the host empties behind the loop. Two batches are in flight while the host fills
// or drains another, so a ring holds at least four.

#include <tally/graph/cadence.hpp>
#include <tally/plan/plan.hpp>

#include <algorithm>
#include <bit>
#include <map>

namespace tally::plan {
namespace {

using graph::no_node;
using graph::NodeId;

constexpr double small_history_bytes = 32 << 20;  ///< Not worth a thought, or more for a Monitor.
/// The host keeps up with rows so small that this many do not fill the device.
constexpr Index most_uncertain_rows = Index{1} << 20;
constexpr Index batch_frame_bytes = 16 << 20;
constexpr Index most_batch = Index{1} << 16;

Index floor_to_power(double value) {
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(value, 1.0, 0x1p62))));
}

/// What one loop asks for.
struct Demand {
  Loop* loop;
  Index iterations;         ///< The most, over all the times that it runs.
  std::vector<Index> rows;  ///< The most that each column can get.
  double row_bytes = 0, bytes = 0;
  bool is_certain = true;  ///< Whether all those rows will come.
};

Demand demand_of(Plan const& plan, Loop& own) {
  graph::Loop const& loop = plan.source_of(own);
  Index const most = plan.program.most_iterations(own.index);
  Demand demand{
      .loop = &own, .iterations = most, .is_certain = !own.stoppable && most < graph::endless};
  for (Column const& column : own.columns) {
    NodeId const guard = loop.records[column.record].guard;
    auto const row_bytes = static_cast<double>(plan.buffers[column.buffer].row_bytes());
    Index rows = most;
    if (guard != no_node && column.count == none && most <= most_uncertain_rows &&
        row_bytes * static_cast<double>(rows) > small_history_bytes) {
      graph::Cadence cadence(plan.program.graph, guard);
      cadence.extend(most);
      // An iteration that adds no row may still load the next one, and ignore it.
      rows = std::min(rows, cadence.rows(most) + 1);
    } else if (guard != no_node) {
      demand.is_certain = false;
    }
    demand.rows.push_back(rows);
    demand.row_bytes += row_bytes;
    demand.bytes += row_bytes * static_cast<double>(rows);
  }
  return demand;
}

/// Returns the bytes that the buffer takes.
Index resize(Plan& plan, int id, Index rows, Index ring_rows) {
  Buffer& buffer = plan.buffers[id];
  buffer.ring = rows > ring_rows;
  buffer.rows = std::min(rows, ring_rows);
  buffer.row_stride = buffer.size;
  if (buffer.allocation != none) plan.allocations[buffer.allocation] = buffer.bytes();
  return buffer.bytes();
}

/// The history may have `room` bytes if it then is whole, and `share` if not. Returns what it
/// takes.
double meet(Plan& plan, Demand const& demand, double room, double share) {
  Loop& own = *demand.loop;
  graph::Loop const& loop = plan.source_of(own);
  Index frame_bytes = 0;
  for (int const input : loop.frames) frame_bytes += plan.buffers[plan.inputs[input]].row_bytes();
  own.batch =
      std::min(most_batch, floor_to_power(batch_frame_bytes / std::max(1.0, 1.0 * frame_bytes)));

  bool const is_wanted = demand.is_certain || demand.iterations <= most_uncertain_rows ||
                         demand.bytes <= small_history_bytes;
  Index ring_rows = demand.iterations;
  if (!is_wanted || demand.bytes > room) {
    // Others may have a use for the device, and a ring is no faster for being larger.
    double const bytes = plan.program.is_stepped() ? small_history_bytes : share / 2;
    ring_rows = std::min(most_uncertain_rows, floor_to_power(bytes / demand.row_bytes));
    own.batch = std::clamp<Index>(ring_rows / 4, 1, own.batch);
  }
  own.batch =
      std::max<Index>(own.batch, std::bit_ceil(static_cast<unsigned>(own.fused.iterations)));
  ring_rows = loop.stepped ? 4 * own.batch : std::max(ring_rows, 4 * own.batch);

  for (int const input : loop.frames) resize(plan, plan.inputs[input], loop.count, 4 * own.batch);
  double taken = 0;
  for (std::size_t k = 0; k < own.columns.size(); ++k)
    taken += static_cast<double>(resize(plan, own.columns[k].buffer, demand.rows[k], ring_rows));
  return taken;
}

}  // namespace

void size_rings(Plan& plan, Index history_bytes) {
  std::multimap<double, Demand> demands;
  for (Loop* const loop : all<Loop>(plan.steps)) {
    Demand demand = demand_of(plan, *loop);
    demands.emplace(demand.bytes, std::move(demand));
  }
  auto room = static_cast<double>(history_bytes);
  auto waiting = static_cast<double>(demands.size());
  for (auto const& entry : demands)
    room = std::max(room - meet(plan, entry.second, room, room / waiting--), 0.0);
}

}  // namespace tally::plan

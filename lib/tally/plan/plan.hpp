#pragma once

// A plan: the buffers that a deck needs, the passes over them, and a tree of steps that says when
// each pass runs. The tree has the shape of the program's regions.

#include <tally/plan/options.hpp>
#include <tally/plan/pass.hpp>

#include <algorithm>

namespace tally::plan {

enum class Role {
  input,      ///< Uploaded before the run.
  external,   ///< In a host program's memory.
  frames,     ///< A ring of frames, uploaded during a loop.
  kept,       ///< Written in one block, and read in later ones.
  saved,      ///< Kept to the end.
  state,      ///< A carried variable: one row, or two that alternate.
  history,    ///< A row for each iteration that records one.
  count,      ///< How many rows some histories have, where only the device can tell.
  temporary,  ///< Written and read within one block.
};

/// When a buffer's contents matter, in passes, which are numbered in the order of their first run.
/// Nothing may touch its memory at any other time, since another buffer may have it. What the host
/// fills lives from -1.
struct Life {
  int first = ops::greatest<int>(), last = none;

  bool is_empty() const { return last < first; }

  void cover(int from, int to) {
    first = std::min(first, from);
    last = std::max(last, to);
  }
};

struct Buffer {
  std::string name;  ///< Of its variable, result or dataset, if it has one.
  int line;          ///< Of the deck.
  Role role;
  Storage storage;
  Index size;  ///< Elements in a row.
  Index rows = 1;
  Index row_stride = 0;
  bool ring = false;      ///< Whether rows, then a power of two, are reused in turn.
  int allocation = none;  ///< None if nothing uses the buffer.
  Life life;

  /// For Kokkos Tools, as `tally::history::mean::line_4`.
  std::string label() const;
  Index row_bytes() const { return size * size_of(storage); }
  Index bytes() const {
    return std::max<Index>((std::max<Index>(rows, 1) - 1) * row_stride + size, 1) *
           size_of(storage);
  }
};

/// Passes that run one after another: one of the program's blocks, or some iterations of one.
struct Block {
  graph::Block number = 0;
  std::vector<int> passes;
  int iterations = 1;
  int start = 0;  ///< The number of its first pass, or of the next pass if it has none.

  // Of several iterations.
  /// A bool of the loop's index, for work that it lacks: it cannot run an iteration where that
  /// holds.
  graph::NodeId unless = graph::no_node;
  /// Whether it may find that one of them stops the loop. It then has left the states as they were.
  bool may_turn_back = false;
};

/// What each row of a record takes from the device. It is the record's value, unless that needs
/// an exchange which can wait for the end: then it is all that goes into the value.
struct Column {
  int record;
  graph::NodeId value;
  int buffer = none;
  int count = none;  ///< The buffer with the number of rows, if the device counts them.
};

struct Step;
/// Blocks and loops in turn. It starts and ends with a block.
using Sequence = std::vector<Step>;

/// A loop finds its states in row 0, and leaves them there. One that holds other loops does so in
/// each iteration, so that those need not know its turn.
struct Loop {
  int index = 0;           ///< Among the program's.
  int depth = 1;           ///< The loops around its body.
  bool stoppable = false;  ///< Whether it may stop, or one around it.
  Sequence body;
  std::vector<int> states, finals;  ///< The buffers of its carries, and of its final values.
  std::vector<Column> columns;      ///< In the order of the records.

  // How it runs.
  Block fused;  ///< Several iterations at once. It has no passes if they do not fuse.
  bool prefers_fused = false;
  bool may_reside = false;   ///< Whether its passes suit one kernel, and have the tiling for it.
  bool is_resident = false;  ///< Whether `fused` is that kernel, which a device may turn down.
  bool may_repeat = false;   ///< In one launch, if it is one pass that turns out to be one team's.
  bool may_replay = false;   ///< As a graph of launches, if the device can.
  Index batch = 0;           ///< The most iterations to queue at once; at most a quarter of a ring.

  bool is_innermost() const;
  /// The block that ends an iteration: of an innermost loop, the only one.
  Block const& last_block() const;
  /// The one for all but the iterations that do not fill it.
  Block const& usual_block() const { return prefers_fused ? fused : last_block(); }
  /// The number of its first pass, and of the one after its last.
  int start() const;
  int end() const { return fused.start + static_cast<int>(fused.passes.size()); }
};

struct Step {
  std::variant<Block, Loop> work;
};

inline bool Loop::is_innermost() const { return body.size() == 1; }
inline Block const& Loop::last_block() const { return std::get<Block>(body.back().work); }
inline int Loop::start() const { return std::get<Block>(body.front().work).start; }

/// The blocks or the loops at all depths, in the order in which they begin. A loop's fused block
/// follows its body.
template <class Kind, class Steps>
auto all(Steps& steps) {
  std::vector<std::conditional_t<std::is_const_v<Steps>, Kind const*, Kind*>> found;
  auto const search = [&](auto const& again, Steps& sequence) -> void {
    for (auto& step : sequence) {
      if (auto* const own = std::get_if<Kind>(&step.work)) found.push_back(own);
      auto* const loop = std::get_if<Loop>(&step.work);
      if (loop == nullptr) continue;
      again(again, loop->body);
      if constexpr (std::is_same_v<Kind, Block>) found.push_back(&loop->fused);
    }
  };
  search(search, steps);
  return found;
}

/// What some work takes.
struct Cost {
  double launches = 0, bytes = 0, seconds = 0;

  Cost& operator+=(Cost const& more) {
    return *this = {launches + more.launches, bytes + more.bytes, seconds + more.seconds};
  }
  Cost operator*(double times) const { return {launches * times, bytes * times, seconds * times}; }
};

struct Plan {
  graph::Program program;
  Options options;
  std::vector<Buffer> buffers;
  std::vector<Index> allocations;  ///< Their bytes.
  std::vector<Pass> passes;
  Sequence steps;
  std::vector<graph::NodeId> hoisted;  ///< Kept in memory for later blocks, in the graph's order.
  std::vector<int> inputs;             ///< The buffer of each of the program's inputs.
  std::vector<int> saves;              ///< The buffer of each of its saves.
  std::set<Optimisation> applied;

  graph::Loop const& source_of(Loop const& loop) const { return program.loops[loop.index]; }
  /// Those of its passes, with the frames that it streams in and the histories that it drains.
  Effects effects_of(Loop const& loop) const;
  std::span<Pass const> passes_in(Loop const& loop) const {
    return std::span(passes).first(loop.end()).subspan(loop.start());
  }
  Cost cost_of(Block const& block) const;
  /// If the loops in it all run to their counts.
  Cost cost_of(Loop const& loop, Index iterations) const;

  Index device_bytes() const;
  /// The part of that which the histories take.
  Index history_bytes() const;
};

/// It stops after the phase `last`, if that is given, and the plan is then only fit to be shown.
Plan make_plan(graph::Program program, Options const& options, std::string_view last = {});
/// The planner's phases, in order.
std::vector<std::string> phase_names();

/// Throws std::logic_error unless a plan is well formed, as far as it has been made.
void verify(Plan const& plan);

/// What a plan gives its histories until it knows the device, and the most that a CPU gives them.
inline constexpr Index usual_history_bytes = Index{1} << 30;

/// Sizes the histories for this much of the device's memory, or as little more as will do, and the
/// batches and rings of frames to suit. No pass changes.
void size_rings(Plan& plan, Index history_bytes);

/// The lines whose results may differ between machines even in the reproducible mode, and why.
std::map<int, std::string> irreproducible_lines(graph::Program const& program);

/// The plan, for people.
std::string explain(Plan const& plan, bool shows_buffers = false);
/// All that a phase has left: the graph by regions or, once there are steps, the tree of those.
std::string dump(Plan const& plan);

}  // namespace tally::plan

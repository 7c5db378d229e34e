#pragma once

// A plan: the buffers that a deck needs, and the passes over them, stage by stage.

#include <tally/graph/program.hpp>
#include <tally/plan/code.hpp>
#include <tally/plan/options.hpp>

#include <algorithm>
#include <array>
#include <variant>

namespace tally::plan {

enum class Role {
  input,      ///< Uploaded before the run.
  external,   ///< In a host program's memory.
  frames,     ///< A ring of frames, uploaded during a loop.
  kept,       ///< Written once, and read by later stages.
  saved,      ///< Kept to the end.
  state,      ///< A carried variable: one row, or two that alternate.
  history,    ///< A row for each iteration that records one.
  temporary,  ///< Written and read within one iteration.
};

/// When a buffer's contents matter, in passes, which are numbered in the order of their first run.
/// Nothing may touch its memory at any other time, since another buffer may have it.
struct Life {
  int first = ops::greatest<int>(), last = none;
  int first_use = none;  ///< Later than `first` for an input, which lives from the start.

  void cover(int from, int to) {
    first = std::min(first, from);
    last = std::max(last, to);
  }
};

struct Buffer {
  std::string label;
  Role role;
  Storage storage;
  Index size;  ///< Elements in a row.
  Index rows = 1;
  Index row_stride = 0;
  bool ring = false;      ///< Whether rows, then a power of two, are reused in turn.
  int allocation = none;  ///< None if nothing uses the buffer.
  Life life;

  Index row_bytes() const { return size * size_of(storage); }
  Index bytes() const {
    return std::max<Index>((std::max<Index>(rows, 1) - 1) * row_stride + size, 1) *
           size_of(storage);
  }
};

/// An affine map from a sweep's coordinates to a buffer's elements, or without a buffer, to
/// numbers.
struct Access {
  int buffer = none;
  Index offset = 0;
  std::vector<Index> strides;
  bool overhangs = false;

  bool operator==(Access const&) const = default;
};

/// Operands, rows and guards name earlier instructions of the same routine.
struct Instruction {
  Code code;
  Type type = Type::int64;
  std::vector<int> operands;
  int slot = none;
  int row = none;
  int guard = none;  ///< A uniform bool: false skips the instruction.
  ops::Operation operation{};
  ops::Scalar value;
  bool is_uniform = false;  ///< Whether it has one value for the whole sweep.

  bool has_value() const { return code < Code::store; }
};

using Routine = std::vector<Instruction>;

struct Total {
  graph::Reducer reducer;
  Type type;  ///< Of its terms.
  int word;   ///< Where its state lies among an output's.

  int words() const;
};

struct Table {
  graph::Binning binning;
  Index length;
  int access, row, guard;  ///< Where it is delivered, and whether; in the element routine's terms.
};

/// A table as the kernels take it, before it has its offsets.
kernels::Table kernel_table(graph::Binning binning, Index length);

/// It fixes the order of every sum, so a pass of fused iterations takes that of the plain one.
using kernels::Tiling;

/// One kernel over an index space. Its first `kept` axes, and if it goes `across` its last, index
/// the outputs; the others are reduced.
struct Sweep {
  std::vector<Index> extents;
  int kept = 0;
  bool across = false;
  Routine elements;  ///< Run for each element.
  Routine epilogue;  ///< Run for each output, when its totals are whole.
  int guard = none;  ///< In `elements`: false skips the sweep.
  std::vector<Access> accesses;
  std::vector<ops::Scalar> constants;
  std::vector<Total> totals;  ///< Like ones are neighbours.
  std::vector<Table> tables;
  Tiling tiling{};

  int words() const;
  /// Machine instructions for each element, roughly.
  int cost() const;
};

/// How many totals from `first` on have its reducer and type.
int count_like(Sweep const& sweep, int first);

enum class Turn { fixed, current, next };

/// A whole buffer as an operand of a Call. A state's row depends on the turn.
struct Operand {
  int buffer = none;
  Turn turn = Turn::fixed;
};

/// Work for a library: a product of (m, k) by (k, n), or a scan of (m, k, n) along its middle axis.
struct Call {
  enum class Kind { dense_product, sparse_product, scan };
  Kind kind;
  Type type;
  Index m, k, n;
  Operand left, right, result;  ///< Only a dense product has a left operand.
  int matrix = none;
};

/// One collective, which computes some Merge and Join nodes on every rank.
struct Exchange {
  struct Item {
    graph::NodeId node;
    std::vector<Operand> operands;
    Operand result;
  };
  std::vector<Item> items;
};

struct Pass {
  std::variant<Sweep, Call, Exchange> work;
  std::vector<int> lines;  ///< Of the deck.
  std::string apart;       ///< Why it is not part of the pass before.
  double bytes = 0;        ///< That it must move to and from device memory.
};

/// Passes that together do some iterations.
struct Schedule {
  std::vector<int> passes;
  int iterations = 1;
};

/// What each row of a record takes from the device. It is the record's value, unless that needs
/// an exchange which can wait for the end: then it is all that goes into the value.
struct Column {
  int record;
  graph::NodeId value;
  int buffer = none;
};

/// A loop, or what lies between loops.
struct Stage {
  int loop = none;
  Schedule plain;
  Schedule fused;  ///< Has no passes if the loop's iterations do not fuse.
  std::vector<int>
      states;  ///< Buffers. A loop starts with its state in row 0, and leaves it there.
  std::vector<int> finals;      ///< The buffer of each of the loop's finals.
  std::vector<Column> columns;  ///< In the order of the records.
  Index batch = 0;  ///< The most iterations to queue at once; at most a quarter of a ring.
};

struct Plan {
  graph::Program program;
  Options options;
  std::vector<Buffer> buffers;
  std::vector<Index> allocations;  ///< Their bytes.
  std::vector<Pass> passes;
  std::vector<Stage> stages;
  std::vector<int> inputs;  ///< The buffer of each of the program's inputs.
  std::vector<int> saves;   ///< The buffer of each of its saves.
  std::set<Optimisation> applied;

  Index device_bytes() const;
  /// The part of that which the histories take.
  Index history_bytes() const;
  /// Machine instructions for the whole run, roughly, if no loop breaks.
  double work() const;
};

/// Throws DeckError for what cannot be split among the ranks.
Plan make_plan(graph::Program program, Options const& options);

/// What a plan gives its histories until it knows the device, and the most that a CPU gives them.
inline constexpr Index usual_history_bytes = Index{1} << 30;

/// Sizes the histories for this much of the device's memory, or as little more as will do, and the
/// batches and rings of frames to suit. No pass changes.
void size_rings(Plan& plan, Index history_bytes);

/// The lines whose results may differ between machines even in the reproducible mode, and why.
std::map<int, std::string> irreproducible_lines(graph::Program const& program);

/// The plan, for people.
std::string explain(Plan const& plan);

}  // namespace tally::plan

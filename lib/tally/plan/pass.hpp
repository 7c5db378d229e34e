#pragma once

// A pass is one launch: a sweep, a library's call or an exchange between ranks.

#include <tally/graph/program.hpp>
#include <tally/kernels/patch_geometry.hpp>
#include <tally/plan/code.hpp>

#include <set>
#include <variant>

namespace tally::plan {

/// An affine map from a sweep's coordinates to a buffer's elements, or without a buffer, to
/// numbers.
struct Access {
  int buffer = none;
  Index offset = 0;
  std::vector<Index> strides;
  bool overhangs = false;
  Index cached = 0;  ///< The elements that a load which streams leaves in the cache.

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
  bool streams = false;

  // In patches.
  bool is_per_row = false;  ///< Whether it has one value for each row.
  int box = none;           ///< That it tests for, or in which a load that overhangs does not.
  int lag = 0;
  std::array<int, 3> offsets{};

  bool has_value() const { return code < Code::store; }
  /// Whether its slot names one.
  bool has_access() const { return (code >= Code::position && code <= Code::gather) || writes(); }
  bool writes() const { return code == Code::store || code == Code::scatter; }
};

using Routine = std::vector<Instruction>;

struct Total {
  graph::Reducer reducer;
  Type type;              ///< Of its terms.
  int word;               ///< Where its state lies among an output's.
  bool is_whole = false;  ///< Whether it is of all elements, even if the sweep goes across.
  Shape terms;            ///< Their shape in the graph, and the axes of that which are reduced.
  unsigned axes = 0;

  int words() const;
};

struct Table {
  graph::Binning binning;
  Index length;
  int access, row, guard;  ///< Where it is delivered, and whether; in the element routine's terms.
  bool is_rare;
  bool
      is_in_place;  ///< Whether it is summed where it is wanted, which the pass before has cleared.
};

/// A table as the kernels take it, before it has its offsets.
kernels::Table kernel_table(graph::Binning binning, Index length);

/// It fixes the order of every sum, so a pass of fused iterations takes that of the plain one.
using kernels::Tiling;

/// What a sweep in patches (kernels/patch.hpp) has beyond others. Its axes are planes, rows and
/// columns.
struct Patches {
  struct Slot {
    Type type;
    bool is_per_row;
    bool is_old;  ///< Whether it holds an earlier plane, and not an earlier phase.
  };
  struct Edge {
    Type type;
    int rows = 0, columns = 0;  ///< How far away it is read.
  };

  struct Box {
    std::array<std::optional<kernels::Interval>, 3> sides;  ///< None where it spans the axis.
    std::optional<bool> usually;  ///< Whether it holds the interior, unless it cuts through that.

    bool operator==(Box const&) const = default;
  };

  std::array<int, 3> reach{};  ///< How far its results depend on other elements.
  std::array<int, 3> halo{};
  std::array<bool, 3> is_periodic{};
  int depth = 1;          ///< The iterations that the halo is wide enough for.
  int lead = 0, lag = 0;  ///< Planes to start before a job's first, and to go on after its last.
  int least_lag = 0, most_lag = 0;  ///< Of any instruction.
  bool unrolls =
      false;  ///< Whether a GPU has the registers to take a few planes in one stretch of code.
  std::vector<Slot> slots;
  std::vector<Edge> edges;
  std::vector<Total> row_totals;
  std::vector<Box> boxes;
  std::array<kernels::Interval, 3> interior{};

  bool shifts() const;
};

struct Sweep;

/// What makes a sweep a whole loop (kernels/resident.hpp). It has no routines of its own.
struct Residence {
  struct Slot {
    Type type;
    bool is_scalar;
  };

  /// One that loads the states; the loop's passes; one that ends an iteration; and one that stores
  /// the states. They use the whole's accesses and constants.
  std::vector<Sweep> stages;
  std::vector<Slot> slots;
  int tiles;  ///< The most that a thread has room for.
};

/// One kernel over an index space. Its first `kept` axes, and if it goes `across` its last, index
/// the outputs; the others are reduced.
struct Sweep {
  std::vector<Index> extents;
  int kept = 0;
  bool across = false;
  std::vector<int> order;  ///< Where each axis was before they were arranged.
  Routine elements;        ///< Run for each element.
  Routine epilogue;        ///< Run for each output, when its totals are whole.
  int guard = none;        ///< In `elements`: false skips the sweep.
  std::vector<Access> accesses;
  std::vector<ops::Scalar> constants;
  std::vector<Total> totals;  ///< Like ones are neighbours.
  std::vector<Table> tables;
  Tiling tiling{};
  std::optional<Patches> patches;
  std::optional<Residence> residence;

  int words() const;
  /// Machine instructions for each element, roughly.
  int cost() const;
  int cost_of(Instruction const& instruction) const;
};

std::vector<kernels::Table> kernel_tables(Sweep const& sweep);
kernels::Demand demand_of(Sweep const& sweep, int processors, std::span<kernels::Table> tables);
kernels::Certainties certainties_of(Sweep const& sweep);

/// How many totals from `first` on have its reducer and type.
int count_like(Sweep const& sweep, int first);

/// For a sweep in patches: where each edge, each row total and then their end is in a cell's share
/// of the scratch; whether a row takes several of a GPU's warps; and what its geometry depends on.
std::vector<int> scratch_offsets(Sweep const& sweep);
bool has_long_rows(Sweep const& sweep);
kernels::PatchDemand patch_demand(Sweep const& sweep);

enum class Turn { fixed, current, next };

/// A whole buffer as an operand of a Call. A state's row depends on the turn.
struct Operand {
  int buffer = none;
  Turn turn = Turn::fixed;
};

/// Work for a library: a product of (m, k) by (k, n), a scan of (m, k, n) along its middle axis, or
/// a routine.
struct Call {
  enum class Kind { dense_product, sparse_product, scan, routine };
  Kind kind;
  Type type;
  Index m, k, n;
  Operand left, right, result;  ///< Only a dense product has a left operand.
  int matrix = none;
  bool transposes_left = false, transposes_right = false;
  graph::Library library{};
  Shape shape;  ///< Of a routine's operand.
};

/// One meeting of the ranks, which computes some Merge and Move nodes.
struct Exchange {
  struct Item {
    graph::NodeId node;
    std::vector<Operand> operands;
    Operand result;
  };
  std::vector<Item> items;
};

/// The buffers that a step reads and writes. Their lives, and so their sharing of memory, follow.
struct Effects {
  std::set<int> reads, writes;
};

struct Pass {
  std::variant<Sweep, Call, Exchange> work;
  std::vector<int> lines;  ///< Of the deck.
  std::string apart;       ///< Why it is not part of the pass before.
  double bytes = 0;        ///< That it must move to and from device memory.
  Effects effects;
  graph::NodeId guard = graph::no_node;  ///< Of all its work.
  double seconds = 0;                    ///< Once they are estimated.
};

}  // namespace tally::plan

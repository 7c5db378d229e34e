#pragma once

// A checked deck: a graph, and a tree of regions that says when its nodes have their values.
//
// The deck is a region, and so is the body of each loop. A region's loops cut it into blocks, and
// every node belongs to one block. A node may read those of earlier blocks in its own region and in
// the regions around it. Values enter a loop that way or as its carries, and leave it only as Final
// nodes and records. There are no branches: an `if` is a `where`, and a guard on what it holds.

#include <tally/graph/external.hpp>
#include <tally/graph/graph.hpp>
#include <tally/io/source.hpp>

#include <set>

namespace tally::graph {

/// Where an Input node's elements come from: exactly one of the three pointers is set.
struct Feed {
  std::string label;  ///< For people: the dataset or file. For an external array, its name.
  std::shared_ptr<io::Source> source;
  std::shared_ptr<io::Frames> frames;  ///< Read by one loop only, at its counter.
  std::shared_ptr<External const> external;
  std::optional<Split> split;  ///< Of the array or of each frame, along the first axis.
  int line = 0;                ///< That first reads it.

  io::Description const& description() const {
    return source ? source->description() : frames ? frames->description() : external->description;
  }
  Storage storage() const { return description().storage; }
};

struct Output {
  std::string name;
  NodeId value;
  std::vector<std::shared_ptr<io::Axis const>>
      axes;  ///< One for each axis; null if it has no name.
  int line = 0;
  std::optional<Split> split;  ///< If `value` is only this rank's part.
  /// Whether the next of the saves has this one's extents, and its shape is only the room for them.
  bool is_ragged = false;
  io::Attributes attributes;  ///< Its `units` and `long_name`, where they are known.
  /// Whether it is saved from a host program's arrays as they were before the first step.
  bool is_state = false;
};

/// A history. The host can tell which iterations of an outermost loop add a row, if that depends on
/// the index alone. For any other record, the device counts the rows.
struct Record : Output {
  NodeId guard = no_node;  ///< A bool scalar: whether an iteration adds a row.
  /// For the host's count: an iteration that one of this many first breaks stops adds no row.
  int breaks_before = 0;
  /// For the device's: the rows before this iteration and after it, as int64 scalars.
  NodeId row = no_node, rows = no_node;
  /// Whether it only says in which iterations the records with the same `rows` were made.
  bool is_axis = false;
};

/// Which slice of a variable a node is, if the planner has split that. All follow each other.
struct Component {
  int axis = -1;
  Index index = 0;
};

/// All three nodes have one type and shape.
struct Carry {
  std::string name;
  NodeId variable, initial, next;
  std::optional<Split> split;
  /// Whether it is a scalar beside a variable, which is 0 unless that is more than its node says.
  bool is_side = false;
  Component component;
  int halo_of = -1;  ///< The carry of which it is other ranks' elements, if it is no variable.
  /// Whether it only counts the rows of the records under a guard.
  bool counts_rows = false;
};

/// A Final node that later work reads.
struct FinalValue {
  NodeId value;
  std::optional<Split> split;
  bool is_side = false;
  Component component;
};

inline constexpr int no_loop = -1;
/// The count of a loop that has none: more than any run lasts.
inline constexpr Index endless = Index{1} << 50;

struct Region {
  Block first = 0, last = 0;  ///< Its loops' blocks lie between these too.
  std::vector<int> loops;     ///< That are directly in it.

  bool holds(Block block) const { return first <= block && block <= last; }
};

/// Every iteration runs to its end, the one that breaks too: Final nodes pick, with a `where`, the
/// values that variables had at the break.
struct Loop {
  int line = 0;
  Index count = 0;            ///< The most iterations that it runs at a time.
  Index start = 0, step = 1;  ///< The deck's index is `start + step * counter`.
  bool stepped = false;       ///< Whether a host program starts each iteration.
  Region body;
  int parent = no_loop;
  NodeId counter = no_node;

  // Bool scalars, where there are any.
  NodeId enters = no_node;     ///< From before the loop: false skips it, and leaves Finals unset.
  std::vector<NodeId> breaks;  ///< In the order of the deck.
  NodeId goes_on = no_node;    ///< After an iteration: whether another follows.
  int opening_tests = 0;       ///< 1 if the first of the breaks is the condition of a `while`.

  std::vector<Carry> carries;
  /// The places among its variables that checkpoints give to short reductions. Those of format 1
  /// have them, but they are cheaper to compute than to carry.
  std::set<int> vacancies;
  std::vector<Record> records;
  std::vector<int> frames;         ///< The inputs that it streams.
  std::vector<FinalValue> finals;  ///< Listed by the planner, for checkpoints.

  /// Whether any iteration may turn out to be its last.
  bool ends_early() const { return !breaks.empty() || goes_on != no_node; }
  /// Whether only the device knows how many iterations it runs.
  bool may_stop() const { return ends_early() || enters != no_node; }
};

/// Fails the run when a bool scalar is true.
struct Check {
  NodeId failed;
  std::string message;    ///< Whole, from `FILE:LINE:COLUMN: error: ` on.
  std::string exception;  ///< That Python would raise. Without one, it is tally that cannot go on.
};

/// In place of an exception: the program would go on if it were lowered with more `room`.
inline constexpr char const* needs_room = "room";
/// Likewise for `short_room`.
inline constexpr char const* needs_short_room = "short room";
/// The external vector that holds the floats of a function's arguments.
inline constexpr char const* reals_name = "floats";

/// Another way to say a `where` whose last operand keeps all but a small part of its elements.
struct Part {
  NodeId indices, values;  ///< As for a Scatter. Both come before the `where`.
};

struct Program {
  Graph graph;
  std::vector<Feed> inputs;
  std::vector<std::shared_ptr<io::SparseMatrix const>> matrices;
  Region top;
  std::vector<Loop> loops;           ///< In the order in which they begin.
  std::vector<int> owners{no_loop};  ///< The innermost loop around each block.
  std::vector<Output> saves;
  std::vector<Check> checks;
  std::map<NodeId, Part> parts;  ///< Until the graph is first rewritten.
  /// Whether checkpoints count on the loops' carries and finals, which are then live, read or not.
  bool is_settled = false;
  std::map<NodeId, int> listed;  ///< By their births, the order of the nodes that checkpoints list.

  std::filesystem::path path;  ///< Of the deck.
  std::string text;
  std::vector<std::pair<std::string, std::string>> parameters;  ///< Names and values as JSON.
  /// Whole messages about files that may be misread, and lines that mean something else in NumPy.
  std::vector<std::string> warnings;

  Region& body_of(int loop) { return loop == no_loop ? top : loops[loop].body; }
  Region const& body_of(int loop) const { return loop == no_loop ? top : loops[loop].body; }
  Block last_block() const { return static_cast<Block>(owners.size()) - 1; }
  /// Whether a host program steps its last loop.
  bool is_stepped() const { return !top.loops.empty() && loops[top.loops.back()].stepped; }
  /// The most iterations that a loop has over all the times that it runs, up to `endless`.
  Index most_iterations(int loop) const;

  /// Ends the last block with a loop, and begins that loop's first.
  Loop& open_loop(Loop loop);
  /// Ends the loop of the last block, and begins the block after it.
  void close_loop();

  /// `FILE:LINE:COLUMN: error: message` for a whole line of the deck, which it shows.
  std::string diagnostic(int line, std::string_view message,
                         std::string_view severity = "error") const;
};

/// `name=value` from the command line.
using Overrides = std::vector<std::pair<std::string, std::string>>;

/// Parses and checks a deck's text, opening the files that it names relative to `path`. Throws
/// DeckError, or InputError for a bad parameter. With `externals`, a host program steps the deck.
Program lower(std::string text, std::filesystem::path const& path, Overrides const& overrides = {},
              Externals const* externals = nullptr);

/// A scalar that follows from constants and literal arrays, and from these `reals_name`, if any.
std::optional<ops::Scalar> fold(Program const& program, NodeId scalar,
                                std::span<double const> reals);

/// The built-in functions, each as `name(signature)`.
std::vector<std::string> list_functions();
/// All the functions that decks and `tally.jit` have, as a Markdown table.
std::string tabulate_functions();

/// Reads a deck file, then lowers it.
Program lower_file(std::filesystem::path const& path, Overrides const& overrides = {},
                   Externals const* externals = nullptr);

}  // namespace tally::graph

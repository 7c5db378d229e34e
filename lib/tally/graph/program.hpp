#pragma once

// A checked deck: a graph, and what to do with its nodes.

#include <tally/graph/graph.hpp>
#include <tally/io/source.hpp>

namespace tally::graph {

/// An array in the device memory of a host program.
struct External {
  io::Description description;  ///< Of the whole, if ranks share it.
  std::vector<Index> strides;   ///< Of this rank's part, in elements.
  Index span = 0;               ///< From that part's first element to past its last.
  std::optional<Split> split;
};

using Externals = std::map<std::string, std::shared_ptr<External const>>;

/// Where an Input node's elements come from: exactly one of the three pointers is set.
struct Feed {
  std::string label;  ///< For people: the dataset or file. For an external array, its name.
  std::shared_ptr<io::Source> source;
  std::shared_ptr<io::Frames> frames;  ///< Read by one loop only, at its counter.
  std::shared_ptr<External const> external;
  std::optional<Split> split;  ///< Of the array or of each frame, along the first axis.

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
};

struct Record : Output {
  /// A bool scalar, of maps over constants and the counter alone: whether an iteration adds a row.
  NodeId guard = no_node;
  /// How many of the loop's breaks come before it. An iteration that one of them stops adds no row.
  int breaks_before = 0;
};

/// All three nodes have one type and shape.
struct Carry {
  std::string name;
  NodeId variable, initial, next;
  std::optional<Split> split;
  /// Whether it is a scalar beside a variable, which is 0 unless that is more than its node says.
  bool is_side = false;
};

/// A Final node that later work reads.
struct FinalValue {
  NodeId value;
  std::optional<Split> split;
  bool is_side = false;
};

/// Every iteration runs to its end, the one that breaks too: Final nodes pick, with a `where`, the
/// values that variables had at the break.
struct Loop {
  int line = 0;
  Index count = 0;            ///< The most iterations that it runs.
  Index start = 0, step = 1;  ///< The deck's index is `start + step * counter`.
  std::vector<Carry> carries;
  std::vector<Record> records;
  std::vector<NodeId> breaks;      ///< Bool scalars, in the order of the deck.
  std::vector<int> frames;         ///< The inputs that it streams.
  bool stepped = false;            ///< Whether a host program starts each iteration.
  std::vector<FinalValue> finals;  ///< Listed by the planner, for checkpoints.
};

/// Fails the run when a bool scalar is true.
struct Check {
  NodeId failed;
  std::string message;  ///< Whole, from `FILE:LINE:COLUMN: error: ` on.
};

struct Program {
  Graph graph;
  std::vector<Feed> inputs;
  std::vector<std::shared_ptr<io::SparseMatrix const>> matrices;
  std::vector<Loop> loops;
  std::vector<Output> saves;
  std::vector<Check> checks;

  std::filesystem::path path;  ///< Of the deck.
  std::string text;
  std::vector<std::pair<std::string, std::string>> parameters;  ///< Names and values as JSON.
  /// Whole messages about the lines that mean something else in NumPy, to the results.
  std::vector<std::string> warnings;

  /// `FILE:LINE:COLUMN: error: message` for a whole line of the deck, which it shows.
  std::string diagnostic(int line, std::string_view message) const;
};

/// `name=value` from the command line.
using Overrides = std::vector<std::pair<std::string, std::string>>;

/// Parses and checks a deck's text, opening the files that it names relative to `path`. Throws
/// DeckError, or InputError for a bad parameter. With `externals`, a host program steps the deck.
Program lower(std::string text, std::filesystem::path const& path, Overrides const& overrides = {},
              Externals const* externals = nullptr);

/// The built-in functions, each as `name(signature)`.
std::vector<std::string> list_functions();

/// Reads a deck file, then lowers it.
Program lower_file(std::filesystem::path const& path, Overrides const& overrides = {},
                   Externals const* externals = nullptr);

}  // namespace tally::graph

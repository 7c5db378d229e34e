#pragma once

// The loops that are open while a deck is lowered, and how values pass through them.
//
// The graph has no branches, so all of a body is lowered, and a Flow says when Python would get to
// each statement. What must outlast one run of an inner loop, such as a record's count of rows, is
// a carry of every loop around it: each starts the next one's, and takes its final value back.

#include <tally/graph/detail/array.hpp>

namespace tally::graph::detail {

/// Whether control gets to a statement. All are bool scalars.
struct Flow {
  Array condition;  ///< The `if`s and conditional expressions around it, within its loop.
  Array unskipped;  ///< Whether this iteration has passed every `continue` so far.
  Array unbroken;   ///< Likewise for every `break`.
  Array entered;    ///< Whether control gets into the loops around it.

  /// For an iteration that runs, and apart from its breaks.
  Array chosen() const;
  /// For an iteration that runs.
  Array reached() const;
};

class Nest {
 public:
  struct Level {
    int index;
    Flow outer;
    Array runs;                    ///< Whether the iteration around it gets into it.
    Array unbroken;                ///< As its own iterations start.
    std::optional<Array> earlier;  ///< The iterations of its earlier runs.
    std::vector<std::pair<Array, Array>> lasting;  ///< Carries of the loop around it, and its own.
  };

  explicit Nest(Context& context) : context_(context) {}

  int depth() const { return static_cast<int>(levels_.size()); }
  std::vector<Level>& levels() { return levels_; }
  /// The innermost open loop, and its place among the program's.
  Loop& loop() const { return loop_at(depth() - 1); }
  int index() const { return levels_.back().index; }
  /// The block since which a host program cannot have changed its arrays.
  Block outermost_block() const;

  /// Opens a loop, which has an iteration if control gets here and `has_iteration` is true.
  void open(Loop loop, Array const& has_iteration);
  /// Forgets the innermost loop's body, which is to be lowered again.
  void rewind();
  void close();

  Array counter() const;
  /// The iterations that the innermost loop has finished, over all the times that it has run.
  Array iteration();

  /// A new carry of the innermost loop, as an iteration finds it. `advance` gives its next value.
  Array carry(std::string const& name, Array const& initial) {
    return carry(name, initial, depth() - 1);
  }
  /// The same, but it starts only once, however often the loop runs.
  Array lasting_carry(std::string const& name, Array const& initial) {
    return lasting_carry(name, initial, depth() - 1);
  }
  void advance(Array const& carried, Array const& next);
  /// After the innermost loop, what an array held when that ended.
  Array final_value(Array last) const;

  /// Adds a record to the innermost loop, with a row for each time that control gets here.
  void record(Output output);

 private:
  Loop& loop_at(int level) const;
  Carry& carry_of(NodeId variable) const;
  Array carry(std::string const& name, Array const& initial, int level);
  Array lasting_carry(std::string const& name, Array const& initial, int level);
  void count_rows(Record& record, Array const& guard);

  Context& context_;
  std::vector<Level> levels_;
};

}  // namespace tally::graph::detail

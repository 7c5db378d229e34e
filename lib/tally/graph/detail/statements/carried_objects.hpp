#pragma once

// What a loop does with Memory, over the trials of its body.
//
// A name that the loop assigns gets cells of its own at the top of the body. Their links, to each
// other and to the cells from before the loop, are carried like variables.

#include <tally/graph/detail/objects/memory.hpp>

namespace tally::graph::detail {

class CarriedObjects {
 public:
  /// A name or a cell that the loop carries.
  struct Slot {
    Value top;  ///< With the cells that it has at the top of the body.
    int cell = Memory::no_cell;
  };

  explicit CarriedObjects(Context& context);

  /// Puts Memory back as it was before the loop.
  void rewind();
  /// Links the cells at the top. `sources` are what the slots hold before the loop.
  void begin(std::vector<Slot> slots, std::span<Value const> sources);
  /// Takes what they hold at the end. Returns whether the next trial has other links.
  bool revise(std::span<Value const> ends);
  /// Forgets the links that it has found, which are of cells that the next trial will not have.
  void forget() { forms_.clear(); }
  void advance();

  /// The cells from before the loop that the body has written, with what they held then.
  Contents written() const;
  std::string const& name_of(int cell) const { return before_.cells.at(cell).name; }
  /// Loads a value as Memory was before the loop.
  Value load_earlier(Value const& value);
  /// Makes each cell what it was at the first `break` that was taken, if any was.
  void join(std::vector<std::pair<Array, Memory::State>> const& breaks);
  void take_final_values(std::function<Array(Array const&)> const& after);
  /// Once the loop is closed, leaves the cells as they were unless it `has_run`.
  void keep_earlier_values(Array const& has_run);

 private:
  using Pair = std::pair<int, int>;
  enum class Form { fixed, carried, inexact };

  std::map<Pair, Link> find_links(std::span<Value const> sources) const;

  Context& context_;
  Memory& memory_;
  Memory::State before_;
  std::vector<Slot> slots_;
  Contents contents_;  ///< Of their cells, at the top of the body.
  std::map<Pair, Form> forms_;
  std::map<Pair, Array> tops_;
  std::map<Pair, Link> ends_;
};

}  // namespace tally::graph::detail

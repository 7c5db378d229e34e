#pragma once

// The objects that Python's names share: arrays, lists, dicts and instances.
//
// Each is a *cell*, which holds an ordinary value, and a write replaces that value. A view is a
// cell and some steps, so a write through it is an assignment to a part of the cell's array.
//
// Where a branch or a loop leaves a name with one of several objects, the name gets a cell of its
// own, and *links* to those that it may be. An exact link has a bool that says whether the two are
// one, and a write to either is then made to both. Where they may only overlap, a write leaves the
// other unusable. Either costs nothing unless the other is read again.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

struct Link {
  std::optional<Array> when;  ///< A bool scalar, if it is exact.
};
using Links = std::map<int, Link>;

struct Cell {
  Value content;  ///< The objects in a list or a dict are Aliases.
  std::weak_ptr<int const> handle;
  NodeId flow;  ///< Under which it was made: a write under the same one needs no test.
  std::string name;
  Links links;
  int writes = 0;
  std::optional<std::vector<Index>> strides;  ///< That NumPy gives it, if they are certain.
  bool is_argument = false;
  /// Of an array that was made from a list: if that is empty, so is this, as a vector of the type.
  std::optional<Dtype> if_empty;
};

/// What a new cell may be the same as, or a part of.
struct Origin {
  int cell;
  bool is_whole;
  bool is_item = false;  ///< Whether the new cell is a list, which has a copy of it.
};
using Origins = std::map<int, std::vector<Origin>>;
using Contents = std::map<int, Value>;

class Memory {
 public:
  static constexpr int no_cell = -1;

  explicit Memory(Context& context);

  /// All that a trial of a loop can change.
  struct State {
    std::map<int, Cell> cells;
    int next = 0;
    std::vector<Value> logs;  ///< See later.hpp.
    std::size_t used_logs = 0;
  };
  State state;
  std::optional<Alias> logged_calls;  ///< How many there have been, if there can be any.
  /// For each of the user's, a dict of its members. Each is a function that takes an instance, and
  /// `NAME=` assigns to a property.
  std::map<std::string, Compound> classes;
  /// Whether the program has had a transpose, after which NumPy may make arrays in any order.
  bool has_transposed = false;

  Cell& operator[](Alias const& alias) { return state.cells.at(*alias.cell); }

  /// Gives each object in a value that has no cell yet a new one; or only those in its items.
  Value own(Value const& value);
  Value own_items(Value const& value);
  Alias make_cell(Value content);
  /// Makes a write to any object in a value a mistake.
  Value freeze(Value const& value);

  /// What an alias stands for, with the objects in that left as they are. It may be Unusable.
  Value peek(Value const& value);
  /// Likewise at every depth.
  Value load(Value const& value);
  /// These two refuse what is unusable, and fail the run for a `maybe` that is not there.
  Value open(Value const& value);
  Value use(Value const& value);

  /// Replaces all that an alias stands for, if control gets here.
  void write(Alias const& alias, Value const& content);
  /// Likewise for a cell alone, where a bool scalar is true.
  void set(int cell, Array const& guard, Value const& content);
  void append(Alias const& list, Value const& given);
  /// Notes that a list has taken a copy of what NumPy would share with it.
  void watch(Alias const& list, Value const& item);
  /// An item of such a list.
  Value item_of(Alias const& list, Value const& item);

  /// `a` where a bool scalar is true, and otherwise `b`. With an `owner`, they are its contents.
  std::optional<Value> select(Array const& condition, Value const& a, Value const& b,
                              int owner = no_cell);

  /// For each cell of `fresh`, which is a copy of `source`, those that it stands for. If its cells
  /// have been written since it was made, `first` has what they held then.
  Origins origins(Value const& fresh, Value const& source, int owner = no_cell,
                  Contents const& first = {});
  /// All that may share memory with any of them.
  Links related(std::span<Origin const> origins);
  /// Whether a link to a cell says only that the cell is a container with a copy of the other. Two
  /// lists with copies of one item must not be linked, or it would hide that they may be one list.
  bool is_holder(int cell, Link const& link) const;
  void link(int a, int b, Link const& link);

  /// The cells of a value, at any depth, and the writes to them so far.
  std::vector<int> cells_in(Value const& value);
  int writes_to(Value const& value);
  /// Likewise for each cell, and whether any of those has had another.
  std::map<int, int> writes() const;
  bool has_written(std::map<int, int> const& since) const;
  /// Forgets the cells that nothing names.
  void collect();

 private:
  Value apply(ViewStep const& step, Value const& whole);
  void trace(Value const& fresh, Value const& source, int owner, Contents const& first,
             Origins& found);

  Context& context_;
  Alias frozen_;  ///< What is linked to it must not be written.
};

/// Whether a value is, or holds, an Alias.
bool has_alias(Value const& value);

}  // namespace tally::graph::detail

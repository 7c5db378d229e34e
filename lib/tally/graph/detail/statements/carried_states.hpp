#pragma once

// What a loop carries from one iteration to the next, over the trials of its body.
//
// A variable's shape and type at the top of the body depend on what the body makes of it. So the
// body is lowered on trial until every variable ends an iteration in the form that it began with.
// Forms only widen, or become unusable, so the trials end: most loops need one or two.

#include <tally/graph/detail/statements/carried.hpp>
#include <tally/graph/detail/statements/carried_objects.hpp>

namespace tally::graph::detail {

class CarriedStates {
 public:
  /// For a loop that has just been opened in a frame, and that may assign `names`.
  CarriedStates(Context& context, Frame& frame, deck::Statement const& loop, Index skipped,
                std::set<std::string> names);

  std::set<std::string> const& candidates() const { return candidates_; }
  /// Those that it does assign, as far as the trials have found.
  std::set<std::string> const& names() const { return names_; }
  /// What they held before the loop.
  Variables const& earlier() const { return earlier_; }
  CarriedObjects& objects() { return objects_; }

  /// Gives the names and the objects what they hold at the top of the body.
  void begin();
  /// Takes what a trial has left in them. Returns whether the body needs another.
  bool revise(Iteration const& trial);
  /// After the last trial, makes that what the next iteration begins with.
  void advance();
  /// After the loop, of what the last iteration has made.
  Array final_value(Array const& last) const;

 private:
  State& add_state(std::string const& key, Variable const& variable);
  Variable current(std::string const& key, State const& state);
  Value loaded(std::string const& key, State const& state);
  Variable ending(std::string const& key, State const& state);
  bool add_states(Iteration const& trial);
  bool refit_states();
  bool widen_states();
  bool drop_invariants(Iteration const& trial);
  bool restore_dropped(Iteration const& trial);
  bool drop_mismatches();

  Context& context_;
  Memory& memory_;
  Nest& nest_;
  Variables& variables_;
  deck::Statement const& loop_;
  Index skipped_;  ///< The iterations that have been written out before it.
  std::set<std::string> candidates_, names_, restored_;
  Variables earlier_;
  std::map<std::string, State> states_;  ///< By name or, for a cell, by `name#cell`.
  std::map<std::string, State> dropped_;
  CarriedObjects objects_;
  std::map<NodeId, Array> lengths_;  ///< Of lists, after the loop.
};

}  // namespace tally::graph::detail

#pragma once

// tally makes all of an iterator's items at once, and Python makes each when it is needed. This
// refuses the programs that could tell.

#include <tally/graph/detail/expressions/evaluator.hpp>

namespace tally::graph::detail {

/// Watches an expression that may be an iterator, from before it is evaluated.
class EagerItems {
 public:
  EagerItems(Context& context, deck::Expression const& iterable);

  /// Once it is evaluated, for what may stop early or work between its items.
  void require_no_effect() const;
  /// Before and after the loop that runs over it.
  void begin_loop(Evaluator const& evaluator, deck::Statement const& loop);
  void end_loop() const;

 private:
  [[noreturn]] void refuse_because(std::string_view reason) const;

  Context& context_;
  deck::Expression const* lazy_;  ///< Null if no part of it is an iterator.
  std::map<int, int> writes_;
};

}  // namespace tally::graph::detail

#pragma once

// A deck's statements, in order. Every branch of an `if` is lowered, unless its condition is known
// before the run, and each name that they assign becomes a `where` of what they left in it. A
// `return` skips the rest of its call as a `continue` skips the rest of an iteration. In a loop it
// is a `break`, and then a `return` after the loop.

#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/statements/carried.hpp>

namespace tally::graph::detail {

class Statements {
 public:
  Statements(Context& context, deck::Block const& deck, Overrides const& overrides)
      : context_(context),
        evaluator_(context, deck, [this](deck::Block const& body) { lower(body); }),
        overrides_(overrides) {}

  void lower(deck::Block const& block);
  Evaluator& evaluator() { return evaluator_; }

  /// Frees the names of the records of the innermost loop, which is to be lowered again.
  void forget_records();

  /// Returns from the innermost call, if control gets here and the outcome's guard holds.
  void leave(Outcome const& outcome);
  /// A `break` or a `continue`, where the condition holds.
  void jump(deck::Statement::Kind kind, Array const& condition);

 private:
  using Outcomes = std::map<std::string, std::vector<Outcome>>;

  void lower(deck::Statement const& statement);
  void lower_statement(deck::Statement const& statement);
  void pass_over(deck::Statement const& statement);
  void lower_failure(deck::Statement const& statement);
  void lower_try(deck::Statement const& statement);
  void lower_parameter(deck::Statement const& statement);
  void lower_expression(deck::Expression const& expression);
  void lower_outputs(deck::Expression const& call, bool is_record);
  Output make_output(Argument const& argument, Value const& value);
  void save_ragged(Argument const& argument, Ragged x);
  void lower_return(deck::Statement const& statement);
  void add_break(Array const& taken);
  void require_certainty(std::string_view what) const;
  void lower_choice(deck::Statement const& choice);
  bool lower_branch(deck::Statement const& branch, Array const& guard, Outcomes& outcomes);
  void merge(std::string const& name, std::span<Outcome const> outcomes, bool covers_all);

  // In unrolling.cpp. A `while` has no Sequence. They return whether it ended with no `break`.
  class Attempt;
  Array lower_any_loop(deck::Statement const& loop);
  Array lower_with_fallbacks(deck::Statement const& loop, Sequence const* sequence);
  bool may_unroll(deck::Statement const& loop, Sequence const* sequence) const;
  bool prefers_unrolled(deck::Statement const& loop, Sequence const& sequence, bool is_list) const;

  Context& context_;
  Evaluator evaluator_;
  Overrides const& overrides_;
  std::map<std::string, int> output_lines_, parameter_lines_;
  Array completed_;  ///< Whether the latest loop ended with no `break`.
};

bool declares_parameter(deck::Statement const& statement);

/// Throws InputError, listing the deck's parameters, if an override names none of them.
void check_overrides(deck::Block const& deck, Overrides const& overrides);

/// The parameter's value, never a literal. It is also noted in the program.
Value declare_parameter(Context& context, std::string const& name, Value const& fallback,
                        Overrides const& overrides);

/// Appends a `for` or a `while` to the program, and leaves each variable as it is after the loop.
/// Returns a bool scalar: whether it ended with no `break`. It starts after `skipped` items.
Array lower_loop(Context& context, Evaluator& evaluator, Statements& statements,
                 deck::Statement const& loop, Sequence const* sequence, Index skipped);

}  // namespace tally::graph::detail

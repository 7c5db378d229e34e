#pragma once

// A deck's statements, in order.

#include <tally/graph/detail/evaluator.hpp>

namespace tally::graph::detail {

/// What lowering a loop's body once has found.
struct Iteration {
  std::vector<Variables> at_breaks;  ///< The loop's variables at each of its breaks.
  /// Names that have no value before the loop, yet may keep one from an earlier iteration.
  std::set<std::string> lingering;
};

class Statements {
 public:
  Statements(Context& context, deck::Block const& deck, Overrides const& overrides)
      : context_(context), evaluator_(context, deck), overrides_(overrides) {}

  void lower(deck::Block const& block);

  /// Lowers the open loop's body from the start, forgetting the outputs of an earlier attempt.
  Iteration lower_body(deck::Block const& body);

 private:
  /// What one branch of an `if` assigns, and when.
  struct Outcome {
    Array guard;
    Variable variable;
  };
  using Outcomes = std::map<std::string, std::vector<Outcome>>;

  void lower(deck::Statement const& statement);
  void lower_parameter(deck::Statement const& statement);
  void lower_expression(deck::Expression const& expression);
  void lower_outputs(deck::Expression const& call, bool is_record);
  Output make_output(Argument const& argument);
  void lower_break(Array const& condition);
  void lower_choice(deck::Statement const& choice);
  void lower_branch(deck::Statement const& branch, Array const& guard, Outcomes& outcomes);
  void merge(std::string const& name, std::span<Outcome const> outcomes, bool covers_all);

  Context& context_;
  Evaluator evaluator_;
  Overrides const& overrides_;
  std::map<std::string, int> output_lines_, parameter_lines_;
  Iteration iteration_;
};

}  // namespace tally::graph::detail

#pragma once

// Expressions and assignments. A call of one of the deck's functions is inlined, in a Frame of its
// own.

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/expressions/indexing.hpp>
#include <tally/graph/detail/statements/variables.hpp>

#include <functional>

namespace tally::graph::detail {

// In operators.cpp.
Value apply_unary(Context& context, std::string_view symbol, Value const& operand);
Value apply_binary(Context& context, std::string_view symbol, Value const& left,
                   Value const& right);
Value attribute_of(Context& context, Value const& value, std::string_view name);

bool is_random(std::string_view function);
/// Whether what a built-in function gives depends on which call of it this is.
bool is_stateful(std::string_view function);
bool is_output(std::string_view function);

class Evaluator {
 public:
  /// `lower_block` is for the statements of a `def`.
  Evaluator(Context& context, deck::Block const& deck,
            std::function<void(deck::Block const&)> lower_block);

  /// The innermost.
  Frame& frame() const { return *frame_; }
  bool in_function() const { return frame_ != &globals_; }

  /// Leaves Context::here at the expression.
  Value evaluate(deck::Expression const& expression);
  /// The arguments of a call expression.
  std::vector<Argument> evaluate_arguments(deck::Expression const& call);
  /// Whether an expression calls such a function, itself or through the deck's.
  bool calls(deck::Expression const& expression, bool (*is_wanted)(std::string_view)) const;

  /// An assignment or an update.
  void execute(deck::Statement const& statement);
  void assign(deck::Expression const& target, Value const& value);
  void define(deck::Statement const& definition);
  /// Gives a function names of its own for those of the deck's arrays that a statement writes into.
  void make_local(deck::Statement const& statement);

 private:
  struct Function {
    deck::Statement const* definition;
    std::string signature;
    std::map<std::string, Value> defaults;
    bool is_running = false;
  };

  Value dispatch(deck::Expression const& expression);
  Value evaluate_strict(deck::Expression const& expression);
  Value evaluate_if(Array const& condition, deck::Expression const& expression);
  Value evaluate_binary(deck::Expression const& chain);
  Value evaluate_comparison(deck::Expression const& chain);
  Value evaluate_logical(deck::Expression const& chain);
  Value evaluate_conditional(deck::Expression const& expression);
  Value evaluate_slice(deck::Expression const& slice);
  Value evaluate_attribute(deck::Expression const& attribute);

  Variable const* find(std::string_view name) const;
  Value read(std::string const& name);
  Value named_constant(std::string const& name);
  /// Whether it is `np` or `np.linalg`, whose attributes are the built-in names.
  static bool is_numpy(deck::Expression const& expression);

  // In statements/assignments.cpp.
  /// Gives a name of the innermost frame a value, without telling Aliases.
  void store(deck::Expression const& name, Value const& value);
  /// The same for a write in place, to a part of the array that the name held.
  void overwrite(deck::Expression const& name, Reference const& part, Value const& whole,
                 std::optional<Reference> const& source = {});
  void unpack(deck::Expression const& targets, Value const& value);
  Selection select_part(deck::Expression const& target);
  void update(deck::Statement const& statement);

  // In calls.cpp.
  Value evaluate_call(deck::Expression const& call);
  Value call_method(deck::Expression const& call);
  Value call_builtin(deck::Expression const& call, std::vector<Argument> const& arguments);
  Value inline_function(Function& function, std::vector<Argument> arguments);
  [[noreturn]] void refuse_function(std::string const& name) const;

  Context& context_;
  std::function<void(deck::Block const&)> lower_block_;
  Frame globals_;
  Frame* frame_ = &globals_;
  int calls_ = 0;
  std::map<std::string, Function> functions_;
  std::vector<int> random_calls_;  ///< Their offsets in the text, in order.
  int depth_ = 0;
};

}  // namespace tally::graph::detail

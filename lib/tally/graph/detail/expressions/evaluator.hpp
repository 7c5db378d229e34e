#pragma once

// Expressions and assignments. A call of a function that has a body is inlined, in a Frame of its
// own.

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/expressions/parts.hpp>
#include <tally/graph/detail/library.hpp>
#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/detail/statements/sequences.hpp>
#include <tally/graph/detail/statements/variables.hpp>

#include <list>

namespace tally::graph::detail {

// In operators.cpp. Their operands may be Aliases.
Value apply_unary(Context& context, std::string_view symbol, Value const& operand);
Value apply_binary(Context& context, std::string_view symbol, Value const& left,
                   Value const& right);
/// `add` for `+`, as in `__add__`. Empty for an operator that a class cannot define.
std::string method_of(std::string_view symbol);
Array truth_of(Context& context, Value const& value, std::string_view what);
/// As `subscript`, where a view or an item is the same object as the whole's.
Value subscript_object(Context& context, Value const& value, Value const& index);
Slice make_slice(Value const& start, Value const& stop, Value const& step);

// In attributes.cpp.
Value attribute_of(Context& context, Value const& value, std::string const& name);
/// What a whole name such as `numpy.pi` stands for.
std::optional<Value> find_member(Context& context, std::string const& name);

bool is_random(std::string_view function);
/// Whether what a built-in function gives depends on which call of it this is.
bool is_stateful(std::string_view function);
bool is_output(std::string_view function);

struct Closure {
  deck::Statement const* definition;
  Frame* scope;  ///< Null for a function of graph/numpy.
  Dialect const* dialect;
  std::map<std::string, Value> defaults;
  int loops = 0;  ///< That were open when it was made.
};

class Evaluator {
 public:
  /// `lower_block` is for the statements of a `def`.
  Evaluator(Context& context, deck::Block const& deck,
            std::function<void(deck::Block const&)> lower_block);

  /// The innermost.
  Frame& frame() const { return *frame_; }
  bool in_function() const { return frame_ != &globals_; }
  /// A new frame within the outermost, once some statements have run in it.
  Frame& run_in_scope(deck::Block const& block);

  /// Leaves Context::here at the expression.
  Value evaluate(deck::Expression const& expression);
  /// Likewise, with the objects in its value loaded.
  Value use(deck::Expression const& expression) { return memory_.use(evaluate(expression)); }
  Array test(deck::Expression const& condition);
  /// For where an iterator is taken: it is used up by its first loop, so it has no other place.
  Value evaluate_iterable(deck::Expression const& expression);
  /// The arguments of a call expression.
  std::vector<Argument> evaluate_arguments(deck::Expression const& call);
  Value call(Value const& callee, std::vector<Argument> arguments);
  /// Whether it calls such a function, itself or through the deck's.
  bool calls(deck::Statement const& statement, bool (*is_wanted)(std::string_view)) const;
  bool calls(deck::Expression const& expression, bool (*is_wanted)(std::string_view)) const;

  /// An assignment or an update.
  void execute(deck::Statement const& statement);
  void assign(deck::Expression const& target, Value const& value);
  void define(deck::Statement const& definition);
  /// Gives a function names of its own for those of the deck's arrays that a statement writes into.
  void make_local(deck::Statement const& statement);

  /// In names.cpp: the refusals of the functions and the syntax that tally lacks, in a statement
  /// that is not lowered and in the functions that it names.
  std::map<Place, std::string> find_lacks(deck::Statement const& statement);
  Variable const* find(std::string_view name, Frame const** owner = nullptr) const;
  /// Whether an expression reads a name that a refused statement would have assigned.
  bool is_spoilt(deck::Expression const& expression) const;

 private:
  class Inlining;

  Value dispatch(deck::Expression const& expression);
  std::vector<Value> evaluate_items(deck::Expression const& sequence);
  Value evaluate_dict(deck::Expression const& dict);
  Value evaluate_subscript(deck::Expression const& expression);
  Value evaluate_if(Array const& condition, deck::Expression const& expression);
  Value evaluate_binary(deck::Expression const& chain);
  Value evaluate_comparison(deck::Expression const& chain);
  Value evaluate_logical(deck::Expression const& chain);
  Value evaluate_conditional(deck::Expression const& expression);

  // In names.cpp.
  Value read(deck::Expression const& name);
  Value read_built_in(deck::Expression const& name);
  Value evaluate_attribute(deck::Expression const& attribute);
  /// Whether it is a deck's `np` or `np.linalg`, whose attributes are all the deck's names.
  bool is_numpy(deck::Expression const& expression) const;
  /// The whole name of what a deck calls by a bare one.
  static std::optional<std::string> whole_name(std::string const& name, bool is_pythons);
  [[noreturn]] void refuse_function(std::string const& name) const;

  // In statements/assignments.cpp.
  /// Gives a name of the innermost frame a value, without telling Aliases.
  void store(deck::Expression const& name, Value const& value);
  /// In a deck, gives what an expression names a new value, where NumPy would change it in place.
  void overwrite(deck::Expression const& target, Reference const& part, Value const& whole,
                 std::optional<Reference> const& source = {});
  void unpack(deck::Expression const& targets, Value const& value);
  void assign_item(deck::Expression const& target, Value const& whole, Value const& index,
                   Value const& value, bool is_update);
  void assign_attribute(deck::Expression const& target, Value const& whole, Value const& value);
  Value update_object(std::string const& symbol, Value const& old, Value const& operand);
  void update(deck::Statement const& statement);

  // In calls.cpp.
  Value evaluate_call(deck::Expression const& call);
  Value call_in_deck(deck::Expression const& call, std::vector<Argument> const& arguments,
                     std::function<Value()> const& otherwise);
  Value call_builtin(deck::Expression const& call, std::vector<Argument> const& arguments);
  Value call_core(std::string const& name, std::vector<Argument> arguments);
  Value call_library(std::string const& name, std::vector<Argument> arguments);

  // In functions.cpp.
  Callable make_closure(deck::Statement const& definition, Dialect const* dialect);
  Value call_closure(Closure const& closure, std::vector<Argument> arguments);
  Value inline_function(Closure const& closure, std::vector<Argument> arguments);
  void bind_parameters(Closure const& closure, std::vector<Argument> arguments);

  Context& context_;
  Memory& memory_;
  std::function<void(deck::Block const&)> lower_block_;
  Frame globals_;
  Frame* frame_ = &globals_;
  std::list<Frame> frames_;  ///< Of the calls under way, and of those that a closure may outlast.
  int calls_ = 0;
  std::map<std::string, Callable> functions_;  ///< A deck's, whose names are apart from variables'.
  std::map<deck::Statement const*, int> running_;
  std::vector<int> random_calls_;  ///< Their offsets in the text, in order.
  int depth_ = 0;
};

}  // namespace tally::graph::detail

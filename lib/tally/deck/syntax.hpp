#pragma once

// The syntax tree. Chains of operators and of `elif` are lists, so its depth is the deck's nesting.

#include <tally/deck/source.hpp>

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

namespace tally::deck {

struct Operator {
  std::string symbol;
  Location at;
};

struct Statement;

struct Expression {
  enum class Kind : std::uint8_t {
    none,
    ellipsis,
    boolean,    ///< `integer` is 0 or 1.
    integer,    ///< `integer`.
    real,       ///< `real`.
    imaginary,  ///< `real`, times the imaginary unit.
    string,     ///< `text`.
    name,       ///< `text`.
    tuple,      ///< The operands.
    list,       ///< Likewise.
    dict,       ///< Keys and values in turn. `**x` is a starred key, with `none`.
    starred,    ///< `text` is `*` or `**`. A parameter has its name as the operand, if it has one.
    module,     ///< `text`, as in `numpy.fft.rfft`: what an import assigns.
    function,   ///< A `lambda`: `definition`.
    comprehension,  ///< A call of `definition`. `text` is `list`, `dict` or `generator`.
    unsupported,    ///< Python that tally lacks. `text` says so.
    unary,          ///< `text` is the operator.
    binary,         ///< Operands with `operators` between them, applied from the left.
    comparison,     ///< Likewise, meaning `a < b and b < c`.
    logical,        ///< Likewise, all `and` or all `or`.
    conditional,    ///< Operands: the condition, the value if it is true, the value if not.
    attribute,      ///< `operand.text`.
    call,           ///< Operands: the function, then the arguments.
    keyword,        ///< An argument `text=operand`.
    subscript,      ///< Operands: the value, the index.
    slice           ///< Operands: start, stop and step, each `none` where it is left out.
  };

  Kind kind = Kind::none;
  Location at;
  std::string text;
  std::vector<Expression> operands;
  std::vector<Operator> operators;
  std::int64_t integer = 0;
  double real = 0;
  std::shared_ptr<Statement const> definition;

  bool is_call_of(std::string_view function) const {
    return kind == Kind::call && operands[0].kind == Kind::name && operands[0].text == function;
  }
};

struct Statement {
  enum class Kind : std::uint8_t {
    expression,  ///< `value`.
    assignment,  ///< Each of `targets` becomes `value`.
    update,      ///< `target text= value`, where `text` is an operator.
    loop,        ///< `for target in value: body`.
    repetition,  ///< `while value: body`.
    stop,        ///< `break`.
    skip,        ///< `continue`.
    leave,       ///< `return value`.
    failure,     ///< `raise text(value)`.
    attempt,     ///< `try: body`, where an `except` follows. Its `else` and `finally` come next.
    choice,      ///< `if`, `elif` and `else`: the body is a list of branches.
    branch,      ///< `value` is the condition, `True` for `else`.
    completion,  ///< A loop's `else`: the one branch of the choice that follows the loop.
    definition   ///< `def text(targets): body`.
  };

  Kind kind = Kind::expression;
  Location at;
  std::string text;
  std::vector<Expression> targets;
  Expression value;
  std::vector<Statement> body;
};

using Block = std::vector<Statement>;

/// What a deck imports of NumPy. It changes no result, but tells what Python would make of the
/// text.
struct Imports {
  bool has_module = false;
  std::set<std::string> names;  ///< `*` among them stands for all.

  bool has(std::string const& name) const { return names.contains(name) || names.contains("*"); }
};

/// Throws DeckError at the first mistake. Docstrings, `pass` and a deck's imports of NumPy leave no
/// statement.
Block parse(Source const& source, Imports* imports = nullptr);

/// Calls `visit` on an expression and on all that it contains.
template <class Visit>
void walk(Expression const& expression, Visit const& visit) {
  visit(expression);
  for (Expression const& operand : expression.operands) walk(operand, visit);
}

/// Calls `visit` on each expression of a statement and of all within it, functions included.
template <class Visit>
void walk_expressions(Statement const& statement, Visit const& visit) {
  auto const look = [&](Expression const& part) {
    visit(part);
    if (part.definition) walk_expressions(*part.definition, visit);
  };
  for (Expression const& target : statement.targets) walk(target, look);
  walk(statement.value, look);
  for (Statement const& inner : statement.body) walk_expressions(inner, visit);
}

/// Calls `visit` on each statement of a block and of the blocks within it.
template <class Visit>
void walk(Block const& block, Visit const& visit) {
  for (Statement const& statement : block) {
    visit(statement);
    walk(statement.body, visit);
  }
}

}  // namespace tally::deck

#include <tally/deck/detail/expressions.hpp>

#include <tally/deck/number.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tally::deck::detail {
namespace {

using Kind = Expression::Kind;

/// How tightly an operator binds.
enum Precedence {
  none,
  either,
  both,
  negation,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product
};

Precedence precedence_of(Token const& token) {
  static std::map<std::string_view, Precedence> const table = {
      {"or", either},     {"and", both},      {"<", comparison},   {"<=", comparison},
      {">", comparison},  {">=", comparison}, {"==", comparison},  {"!=", comparison},
      {"is", comparison}, {"in", comparison}, {"not", comparison}, {"|", bit_or},
      {"^", bit_xor},     {"&", bit_and},     {"<<", shift},       {">>", shift},
      {"+", sum},         {"-", sum},         {"*", product},      {"/", product},
      {"//", product},    {"%", product},     {"@", product}};
  if (token.kind != Token::Kind::symbol) return none;
  auto const entry = table.find(token.text);
  return entry == table.end() ? none : entry->second;
}

/// Unlike a braced list, this moves the operands, which keeps parsing linear.
template <class... Operands>
Expression make(Kind kind, Location at, std::string text, Operands... operands) {
  Expression result{kind, at, std::move(text)};
  (result.operands.push_back(std::move(operands)), ...);
  return result;
}

/// Parses items up to a closing bracket.
template <class Parse>
void parse_items(Lexer& lexer, std::string_view closing, Expression& into, Parse parse) {
  while (!lexer.accept(closing)) {
    into.operands.push_back(parse(lexer));
    if (!lexer.accept(",") && !lexer.sees(closing)) {
      lexer.unexpected(fmt::format("',' or '{}'", closing));
    }
  }
}

/// One item, or a tuple if there is a comma.
template <class Parse>
Expression parse_bare_tuple(Lexer& lexer, Parse parse) {
  Location const start = lexer.peek().at;
  Expression first = parse(lexer);
  if (!lexer.sees(",")) return first;
  Expression tuple = make(Kind::tuple, start, "", std::move(first));
  auto const ends = [&] {
    return lexer.sees(Token::Kind::newline) || lexer.sees(")") || lexer.sees("]") ||
           lexer.sees("=") || lexer.sees(";") || lexer.sees("in");
  };
  while (lexer.accept(",") && !ends()) tuple.operands.push_back(parse(lexer));
  return tuple;
}

Expression parse_operators(Lexer& lexer, Precedence looser);

/// An item of a tuple, a list or a call.
Expression parse_item(Lexer& lexer) {
  if (!lexer.sees("*") && !lexer.sees("**")) return parse_expression(lexer);
  Token const star = lexer.take();
  return make(Kind::starred, star.at, star.text, parse_operators(lexer, comparison));
}

Expression with_definition(Kind kind, std::string text, Statement definition) {
  Expression result{kind, definition.at, std::move(text)};
  result.definition = std::make_shared<Statement const>(std::move(definition));
  return result;
}

/// `innermost` within the `for` and `if` clauses that follow.
Statement parse_clauses(Lexer& lexer, Statement innermost) {
  Lexer::Nesting nesting(lexer);
  nesting.deepen();
  Statement clause{Statement::Kind::loop, lexer.peek().at, "comprehension"};
  bool const filters = lexer.accept("if");
  if (!filters && !lexer.accept("for")) return innermost;
  if (!filters) {
    clause.targets.push_back(parse_loop_target(lexer));
    lexer.expect("in");
  }
  clause.value = parse_operators(lexer, none);
  clause.body.push_back(parse_clauses(lexer, std::move(innermost)));
  if (!filters) return clause;
  clause.kind = Statement::Kind::branch;
  Statement choice{Statement::Kind::choice, clause.at};
  choice.body.push_back(std::move(clause));
  return choice;
}

/// As in Python, it is a function whose loops fill a list or, with a key, a dict.
Expression parse_comprehension(Lexer& lexer, std::string kind, Expression item,
                               std::optional<Expression> key = {}) {
  Location const at = item.at;
  Expression const items{Kind::name, at, "the comprehension"};
  Statement add{key ? Statement::Kind::assignment : Statement::Kind::expression, at};
  if (key) add.targets.push_back(make(Kind::subscript, at, "", items, std::move(*key)));
  add.value =
      key ? std::move(item)
          : make(Kind::call, at, "", make(Kind::attribute, at, "append", items), std::move(item));
  Statement definition{Statement::Kind::definition, at, "comprehension"};
  definition.body.push_back(
      {Statement::Kind::assignment, at, "", {items}, {key ? Kind::dict : Kind::list, at}});
  definition.body.push_back(parse_clauses(lexer, std::move(add)));
  definition.body.push_back({Statement::Kind::leave, at, "", {}, items});
  return with_definition(Kind::comprehension, std::move(kind), std::move(definition));
}

Expression parse_item_or_generator(Lexer& lexer) {
  Expression item = parse_item(lexer);
  return lexer.sees("for") ? parse_comprehension(lexer, "generator", std::move(item)) : item;
}

Expression parse_list(Lexer& lexer, Location at) {
  Expression list{Kind::list, at};
  if (lexer.accept("]")) return list;
  Expression first = parse_item(lexer);
  if (lexer.sees("for")) {
    Expression whole = parse_comprehension(lexer, "list", std::move(first));
    lexer.expect("]");
    return whole;
  }
  list.operands.push_back(std::move(first));
  if (!lexer.accept(",") && !lexer.sees("]")) lexer.unexpected("',' or ']'");
  parse_items(lexer, "]", list, parse_item);
  return list;
}

Expression parse_braces(Lexer& lexer, Location at) {
  Expression dict{Kind::dict, at};
  bool is_set = false;
  while (!lexer.accept("}")) {
    Expression key = parse_item_or_generator(lexer);
    is_set = is_set || (key.text != "**" && !lexer.sees(":"));
    Expression value = lexer.accept(":") ? parse_expression(lexer) : Expression{Kind::none, at};
    if (lexer.sees("for")) {
      Expression whole = parse_comprehension(lexer, "dict", std::move(value), std::move(key));
      lexer.expect("}");
      return whole;
    }
    dict.operands.push_back(std::move(key));
    dict.operands.push_back(std::move(value));
    if (!lexer.accept(",") && !lexer.sees("}")) lexer.unexpected("',' or '}'");
  }
  return is_set ? Expression{Kind::unsupported, at, "sets are not supported: write a tuple"} : dict;
}

Expression parse_number(Lexer& lexer) {
  Token const token = lexer.take();
  std::string const& text = token.text;
  if (text.ends_with('j') || text.ends_with('J')) {
    if (auto const value = read_real(text.substr(0, text.size() - 1)))
      return {.kind = Kind::imaginary, .at = token.at, .real = *value};
  } else if (!looks_integral(text)) {
    if (auto const value = read_real(text))
      return {.kind = Kind::real, .at = token.at, .real = *value};
  } else if (auto const value = read_integer(text)) {
    if (text[0] == '0' && *value != 0 && read_real(text)) {
      lexer.fail(token.at, "an integer cannot start with 0: drop it, or write 0o for octal");
    }
    return {.kind = Kind::integer, .at = token.at, .integer = *value};
  } else if (read_real(text)) {
    lexer.fail(token.at, "this integer does not fit int64: write it as a float");
  }
  lexer.fail(token.at, fmt::format("'{:.40}' is not a valid number", text));
}

Expression parse_atom(Lexer& lexer) {
  Location const at = lexer.peek().at;
  if (lexer.sees(Token::Kind::name)) return {Kind::name, at, lexer.take().text};
  if (lexer.sees(Token::Kind::number)) return parse_number(lexer);
  if (lexer.sees(Token::Kind::string) || lexer.sees(Token::Kind::format))
    return parse_strings(lexer);
  if (lexer.accept("None")) return {Kind::none, at};
  if (lexer.accept("...")) return {Kind::ellipsis, at};
  if (lexer.accept("False")) return {Kind::boolean, at};
  if (lexer.accept("True")) return {.kind = Kind::boolean, .at = at, .integer = 1};
  if (lexer.accept("[")) return parse_list(lexer, at);
  if (lexer.accept("{")) return parse_braces(lexer, at);
  if (!lexer.accept("(")) lexer.unexpected("a value");
  if (lexer.accept(")")) return {Kind::tuple, at};
  Expression inner = parse_bare_tuple(lexer, parse_item_or_generator);
  lexer.expect(")");
  return inner;
}

Expression parse_argument(Lexer& lexer) {
  Expression argument = parse_item_or_generator(lexer);
  if (argument.kind != Kind::name || !lexer.accept("=")) return argument;
  return make(Kind::keyword, argument.at, argument.text, parse_expression(lexer));
}

Expression parse_call(Lexer& lexer, Expression function) {
  Location const at = function.at;
  Expression call = make(Kind::call, at, "", std::move(function));
  parse_items(lexer, ")", call, parse_argument);
  for (std::size_t k = 1; k < call.operands.size(); ++k) {
    if (call.operands[k - 1].kind == Kind::keyword && call.operands[k].kind != Kind::keyword &&
        call.operands[k].kind != Kind::starred) {
      lexer.fail(call.operands[k].at, "an argument without a name cannot follow one with a name");
    }
  }
  return call;
}

Expression parse_index(Lexer& lexer) {
  Location const at = lexer.peek().at;
  auto const bound = [&] {
    bool const absent = lexer.sees(":") || lexer.sees(",") || lexer.sees("]");
    return absent ? Expression{Kind::none, at} : parse_expression(lexer);
  };
  Expression start = lexer.sees(":") ? bound() : parse_expression(lexer);
  if (!lexer.accept(":")) return start;
  Expression slice = make(Kind::slice, at, "", std::move(start), bound());
  slice.operands.push_back(lexer.accept(":") ? bound() : Expression{Kind::none, at});
  return slice;
}

/// An atom with its attributes, calls and subscripts.
Expression parse_primary(Lexer& lexer) {
  Expression result = parse_atom(lexer);
  for (Lexer::Nesting nesting(lexer);; nesting.deepen()) {
    Location const at = lexer.peek().at;
    if (lexer.accept(".")) {
      Token const name = lexer.expect_name();
      result = make(Kind::attribute, name.at, name.text, std::move(result));
    } else if (lexer.accept("(")) {
      result = parse_call(lexer, std::move(result));
    } else if (lexer.accept("[")) {
      result =
          make(Kind::subscript, at, "", std::move(result), parse_bare_tuple(lexer, parse_index));
      lexer.expect("]");
    } else {
      return result;
    }
  }
}

/// Signs and powers, which nest to the right.
Expression parse_factor(Lexer& lexer) {
  Lexer::Nesting nesting(lexer);
  Location const at = lexer.peek().at;
  if (lexer.sees("-") || lexer.sees("+") || lexer.sees("~")) {
    nesting.deepen();
    std::string const sign = lexer.take().text;
    // The least int64 is the one integer whose magnitude does not fit.
    if (lexer.sees(Token::Kind::number) && read_integer(sign + lexer.peek().text) == INT64_MIN) {
      lexer.take();
      return {.kind = Kind::integer, .at = at, .integer = INT64_MIN};
    }
    return make(Kind::unary, at, sign, parse_factor(lexer));
  }
  Expression base = parse_primary(lexer);
  if (!lexer.sees("**")) return base;
  nesting.deepen();
  Location const symbol = lexer.take().at;
  Expression power = make(Kind::binary, at, "", std::move(base), parse_factor(lexer));
  power.operators.push_back({"**", symbol});
  return power;
}

/// An expression whose operators all bind more tightly than `looser`.
Expression parse_operators(Lexer& lexer, Precedence looser) {
  Lexer::Nesting nesting(lexer);
  Location const at = lexer.peek().at;
  Expression result;
  if (looser <= negation && lexer.accept("not")) {
    nesting.deepen();
    result = make(Kind::unary, at, "not", parse_operators(lexer, negation));
  } else {
    result = parse_factor(lexer);
  }
  while (precedence_of(lexer.peek()) > looser) {
    Precedence const level = precedence_of(lexer.peek());
    Kind const kind = level < negation      ? Kind::logical
                      : level == comparison ? Kind::comparison
                                            : Kind::binary;
    result = make(kind, at, "", std::move(result));
    while (precedence_of(lexer.peek()) == level) {
      Token symbol = lexer.take();
      if (symbol.text == "is" && lexer.accept("not")) symbol.text = "is not";
      if (symbol.text == "not") lexer.expect("in"), symbol.text = "not in";
      result.operators.push_back({symbol.text, symbol.at});
      result.operands.push_back(parse_operators(lexer, level));
    }
  }
  return result;
}

Expression parse_lambda(Lexer& lexer) {
  Statement definition{Statement::Kind::definition, lexer.take().at, "lambda"};
  definition.targets = parse_parameters(lexer, ":");
  definition.body.push_back({Statement::Kind::leave, lexer.peek().at});
  definition.body[0].value = parse_expression(lexer);
  return with_definition(Kind::function, "", std::move(definition));
}

/// A name, a keyword if it has a default, or starred. An annotation is ignored.
Expression parse_parameter(Lexer& lexer, bool may_annotate) {
  if (lexer.sees("*") || lexer.sees("**")) {
    Token const star = lexer.take();
    Expression rest{Kind::starred, star.at, star.text};
    if (lexer.sees(Token::Kind::name))
      rest.operands.push_back(parse_parameter(lexer, may_annotate));
    return rest;
  }
  Token const name = lexer.expect_name();
  if (may_annotate && lexer.accept(":")) parse_expression(lexer);
  return lexer.accept("=") ? make(Kind::keyword, name.at, name.text, parse_expression(lexer))
                           : Expression{Kind::name, name.at, name.text};
}

}  // namespace

std::vector<Expression> parse_parameters(Lexer& lexer, std::string_view closing) {
  std::vector<Expression> parameters;
  while (!lexer.accept(closing)) {
    if (!lexer.accept("/")) parameters.push_back(parse_parameter(lexer, closing == ")"));
    if (!lexer.sees(closing)) lexer.expect(",");
  }
  return parameters;
}

Expression parse_expression(Lexer& lexer) {
  Lexer::Nesting nesting(lexer);
  nesting.deepen();
  if (lexer.sees("lambda")) return parse_lambda(lexer);
  Expression value = parse_operators(lexer, none);
  if (!lexer.sees("if")) return value;
  Location const at = lexer.take().at;
  Expression condition = parse_operators(lexer, none);
  lexer.expect("else");
  return make(Kind::conditional, at, "", std::move(condition), std::move(value),
              parse_expression(lexer));
}

Expression parse_expressions(Lexer& lexer) { return parse_bare_tuple(lexer, parse_item); }

Expression parse_loop_target(Lexer& lexer) { return parse_bare_tuple(lexer, parse_primary); }

}  // namespace tally::deck::detail

#include <tally/deck/detail/expressions.hpp>

#include <tally/deck/number.hpp>

#include <fmt/core.h>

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
      {"or", either},    {"and", both},      {"<", comparison},  {"<=", comparison},
      {">", comparison}, {">=", comparison}, {"==", comparison}, {"!=", comparison},
      {"|", bit_or},     {"^", bit_xor},     {"&", bit_and},     {"<<", shift},
      {">>", shift},     {"+", sum},         {"-", sum},         {"*", product},
      {"/", product},    {"//", product},    {"%", product},     {"@", product}};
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

Expression parse_number(Lexer& lexer) {
  Token const token = lexer.take();
  std::string const& text = token.text;
  if (!looks_integral(text)) {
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
  if (text.back() == 'j' || text.back() == 'J') {
    lexer.fail(token.at, "complex numbers are not supported: keep the two parts in two arrays");
  }
  lexer.fail(token.at, fmt::format("'{:.40}' is not a valid number", text));
}

Expression parse_atom(Lexer& lexer) {
  Location const at = lexer.peek().at;
  if (lexer.sees(Token::Kind::name)) return {Kind::name, at, lexer.take().text};
  if (lexer.sees(Token::Kind::number)) return parse_number(lexer);
  if (lexer.sees(Token::Kind::string)) {
    Expression string{Kind::string, at};
    while (lexer.sees(Token::Kind::string)) string.text += lexer.take().text;
    return string;
  }
  if (lexer.accept("None")) return {Kind::none, at};
  if (lexer.accept("...")) return {Kind::ellipsis, at};
  if (lexer.accept("False")) return {Kind::boolean, at};
  if (lexer.accept("True")) return {.kind = Kind::boolean, .at = at, .integer = 1};
  if (lexer.accept("[")) {
    Expression list{Kind::list, at};
    parse_items(lexer, "]", list, parse_expression);
    return list;
  }
  if (lexer.sees("*") || lexer.sees("**")) {
    lexer.fail(at, "unpacking with '*' is not supported: write each value out");
  }
  if (!lexer.accept("(")) lexer.unexpected("a value");
  if (lexer.accept(")")) return {Kind::tuple, at};
  Expression inner = parse_expressions(lexer);
  lexer.expect(")");
  return inner;
}

Expression parse_argument(Lexer& lexer) {
  Expression argument = parse_expression(lexer);
  if (argument.kind != Kind::name || !lexer.accept("=")) return argument;
  return make(Kind::keyword, argument.at, argument.text, parse_expression(lexer));
}

Expression parse_call(Lexer& lexer, Expression function) {
  Location const at = function.at;
  Expression call = make(Kind::call, at, "", std::move(function));
  parse_items(lexer, ")", call, parse_argument);
  for (std::size_t k = 1; k < call.operands.size(); ++k) {
    if (call.operands[k - 1].kind == Kind::keyword && call.operands[k].kind != Kind::keyword) {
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
      Token const symbol = lexer.take();
      result.operators.push_back({symbol.text, symbol.at});
      result.operands.push_back(parse_operators(lexer, level));
    }
  }
  if (lexer.accept("not")) lexer.unexpected("an operator other than 'not'");
  return result;
}

}  // namespace

Expression parse_expression(Lexer& lexer) {
  Lexer::Nesting nesting(lexer);
  nesting.deepen();
  Expression value = parse_operators(lexer, none);
  if (!lexer.sees("if")) return value;
  Location const at = lexer.take().at;
  Expression condition = parse_operators(lexer, none);
  lexer.expect("else");
  return make(Kind::conditional, at, "", std::move(condition), std::move(value),
              parse_expression(lexer));
}

Expression parse_expressions(Lexer& lexer) { return parse_bare_tuple(lexer, parse_expression); }

Expression parse_loop_target(Lexer& lexer) { return parse_bare_tuple(lexer, parse_primary); }

}  // namespace tally::deck::detail

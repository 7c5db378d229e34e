#include <tally/deck/syntax.hpp>

#include <tally/deck/detail/expressions.hpp>

#include <fmt/core.h>

#include <optional>

namespace tally::deck {
namespace {

using detail::Lexer;
using detail::Token;
using Kind = Statement::Kind;

constexpr std::string_view definition_rule =
    "a 'def' holds only assignments and a final 'return': choose with where() or 'a if c else b'";

class Parser {
 public:
  explicit Parser(Source const& source) : lexer_(source) {}

  Imports imports;

  Block parse_deck() {
    Block deck;
    while (!lexer_.sees(Token::Kind::end)) parse_line(deck);
    return deck;
  }

 private:
  void parse_line(Block& block) {
    Location const at = lexer_.peek().at;
    if (lexer_.sees(Token::Kind::indent)) lexer_.fail(at, "this line is indented for no reason");
    if (lexer_.sees("@")) lexer_.fail(at, "decorators are not supported: remove this line");
    if (lexer_.sees("else") || lexer_.sees("elif")) {
      lexer_.fail(at, fmt::format("this '{}' follows no 'if'", lexer_.peek().text));
    }
    if (!lexer_.sees("for") && !lexer_.sees("if") && !lexer_.sees("def")) {
      return parse_simple_statements(block);
    }
    if (in_definition_) lexer_.fail(at, definition_rule);
    std::string const word = lexer_.take().text;
    block.push_back(word == "for"  ? parse_loop(at)
                    : word == "if" ? parse_choice(at)
                                   : parse_definition(at));
  }

  Block parse_block() {
    Lexer::Nesting nesting(lexer_);
    nesting.deepen();
    lexer_.expect(":");
    Block block;
    if (!lexer_.accept(Token::Kind::newline)) {
      parse_simple_statements(block);
      return block;
    }
    if (!lexer_.accept(Token::Kind::indent))
      lexer_.fail(lexer_.peek().at, "expected an indented block");
    while (!lexer_.accept(Token::Kind::dedent)) parse_line(block);
    return block;
  }

  Statement parse_loop(Location at) {
    if (in_loop_) lexer_.fail(at, "loops do not nest: make the inner one an axis of an array");
    Statement loop{Kind::loop, at};
    loop.targets.push_back(detail::parse_loop_target(lexer_));
    check_target(loop.targets[0], false);
    lexer_.expect("in");
    loop.value = detail::parse_expression(lexer_);
    if (lexer_.sees(",")) lexer_.fail(loop.value.at, "a loop runs over range() or frames()");
    in_loop_ = true;
    loop.body = parse_block();
    in_loop_ = false;
    return loop;
  }

  Statement parse_choice(Location at) {
    Statement choice{Kind::choice, at};
    auto const add_branch = [&](Expression condition) {
      Statement branch{Kind::branch, condition.at};
      branch.value = std::move(condition);
      if (lexer_.sees("=")) lexer_.fail(lexer_.peek().at, "'=' assigns: compare with '=='");
      branch.body = parse_block();
      choice.body.push_back(std::move(branch));
    };
    do {
      add_branch(detail::parse_expression(lexer_));
    } while (lexer_.accept("elif"));
    if (lexer_.sees("else")) {
      add_branch({.kind = Expression::Kind::boolean, .at = lexer_.take().at, .integer = 1});
    }
    return choice;
  }

  Statement parse_definition(Location at) {
    if (in_loop_) lexer_.fail(at, "a 'def' cannot be inside a loop: move it above the loop");
    Statement definition{Kind::definition, at, lexer_.expect_name().text};
    lexer_.expect("(");
    while (!lexer_.accept(")")) {
      definition.targets.push_back(parse_parameter());
      if (!lexer_.sees(")")) lexer_.expect(",");
    }
    if (lexer_.accept("->")) detail::parse_expression(lexer_);
    in_definition_ = true;
    definition.body = parse_block();
    in_definition_ = false;
    if (!returned_) lexer_.fail(at, "a 'def' must end with 'return' and a value");
    definition.value = std::move(*returned_);
    returned_.reset();
    return definition;
  }

  /// A name, or a keyword if it has a default. An annotation is ignored.
  Expression parse_parameter() {
    if (lexer_.sees("*") || lexer_.sees("**")) {
      lexer_.fail(lexer_.peek().at, "'*' is not supported in a 'def': name each argument");
    }
    Token const name = lexer_.expect_name();
    Expression parameter{Expression::Kind::name, name.at, name.text};
    if (lexer_.accept(":")) detail::parse_expression(lexer_);
    if (lexer_.accept("=")) {
      parameter.kind = Expression::Kind::keyword;
      parameter.operands.push_back(detail::parse_expression(lexer_));
    }
    return parameter;
  }

  void parse_simple_statements(Block& block) {
    do {
      parse_simple_statement(block);
    } while (lexer_.accept(";") && !lexer_.sees(Token::Kind::newline));
    if (!lexer_.accept(Token::Kind::newline)) lexer_.unexpected("the end of the line");
  }

  void parse_simple_statement(Block& block) {
    Location const at = lexer_.peek().at;
    if (returned_) lexer_.fail(at, "nothing may follow 'return'");
    if (lexer_.accept("pass")) return;
    if (lexer_.sees("import") || lexer_.sees("from")) return parse_import();
    if (lexer_.sees("for") || lexer_.sees("if") || lexer_.sees("def")) {
      lexer_.fail(at, fmt::format("'{}' must start a line", lexer_.peek().text));
    }
    if (lexer_.accept("break")) {
      if (!in_loop_) lexer_.fail(at, "'break' is outside a loop");
      block.push_back({Kind::stop, at});
    } else if (lexer_.accept("return")) {
      if (!in_definition_)
        lexer_.fail(at, "'return' is outside a 'def': write a result with save()");
      returned_ = detail::parse_expressions(lexer_);
    } else if (Statement statement = parse_assignment(); statement.kind != Kind::expression) {
      block.push_back(std::move(statement));
    } else if (statement.value.kind != Expression::Kind::string) {
      if (in_definition_) lexer_.fail(at, definition_rule);
      block.push_back(std::move(statement));
    }
  }

  /// An assignment, an update, or an expression alone.
  Statement parse_assignment() {
    Statement statement{Kind::expression, lexer_.peek().at};
    statement.value = detail::parse_expressions(lexer_);
    auto const value_becomes_target = [&] {
      check_target(statement.value, true);
      statement.targets.push_back(std::move(statement.value));
      statement.value = detail::parse_expressions(lexer_);
    };
    Token const next = lexer_.peek();
    if (lexer_.sees(":"))
      lexer_.fail(next.at, "annotations are not supported: write 'name = value'");
    if (next.kind == Token::Kind::symbol && next.text.ends_with('=') && next.text != "=" &&
        next.text != ":=") {
      if (is_sequence(statement.value)) lexer_.fail(next.at, "update one name at a time");
      statement.kind = Kind::update;
      statement.text = lexer_.take().text;
      statement.text.pop_back();
      value_becomes_target();
      return statement;
    }
    while (lexer_.accept("=")) {
      statement.kind = Kind::assignment;
      value_becomes_target();
    }
    return statement;
  }

  void parse_import() {
    bool const is_whole = lexer_.take().text == "import";
    imports.has_module = imports.has_module || is_whole;
    Token const module = lexer_.expect_name();
    if (module.text != "numpy") {
      lexer_.fail(module.at, fmt::format("'{}' cannot be imported: a deck's functions are built "
                                         "in, under NumPy's names",
                                         module.text));
    }
    while (!lexer_.sees(Token::Kind::newline) && !lexer_.sees(";")) {
      bool const renames = lexer_.accept("as");
      Token const token = lexer_.take();
      if (!is_whole) imports.names.insert(token.text);
      if (renames && token.text != "np") {
        lexer_.fail(token.at, "an import cannot rename: write 'import numpy as np', or nothing");
      }
    }
  }

  static bool is_sequence(Expression const& expression) {
    return expression.kind == Expression::Kind::tuple || expression.kind == Expression::Kind::list;
  }

  void check_target(Expression const& target, bool may_be_part) const {
    if (is_sequence(target)) {
      for (Expression const& item : target.operands) check_target(item, may_be_part);
    } else if (target.kind == Expression::Kind::subscript && may_be_part) {
      if (target.operands[0].kind == Expression::Kind::name) return;
      lexer_.fail(target.at, "only part of a named array can be assigned, as in 'a[i, j] = value'");
    } else if (target.kind != Expression::Kind::name) {
      lexer_.fail(target.at, "this cannot be assigned to: write a name");
    }
  }

  Lexer lexer_;
  bool in_loop_ = false;
  bool in_definition_ = false;
  std::optional<Expression> returned_;  ///< By the `def` being parsed.
};

}  // namespace

Block parse(Source const& source, Imports* imports) {
  Parser parser(source);
  Block deck = parser.parse_deck();
  if (imports != nullptr) *imports = std::move(parser.imports);
  return deck;
}

}  // namespace tally::deck

#include <tally/deck/syntax.hpp>

#include <tally/deck/detail/expressions.hpp>

#include <fmt/core.h>

#include <utility>

namespace tally::deck {
namespace {

using detail::Lexer;
using detail::Token;
using Kind = Statement::Kind;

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
    if (!sees_compound()) return parse_simple_statements(block);
    std::string const word = lexer_.take().text;
    if (word == "def") return block.push_back(parse_definition(at));
    if (word == "if") return block.push_back(parse_choice(at));
    block.push_back(parse_loop(at, word == "while"));
    if (!lexer_.sees("else")) return;
    Statement completion{Kind::completion, lexer_.take().at};
    completion.body = parse_block();
    block.push_back({Kind::choice, completion.at});
    block.back().body.push_back(std::move(completion));
  }

  bool sees_compound() {
    return lexer_.sees("for") || lexer_.sees("while") || lexer_.sees("if") || lexer_.sees("def");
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

  Expression parse_condition() {
    Expression condition = detail::parse_expression(lexer_);
    if (lexer_.sees("=")) lexer_.fail(lexer_.peek().at, "'=' assigns: compare with '=='");
    return condition;
  }

  Statement parse_loop(Location at, bool is_while) {
    Statement loop{is_while ? Kind::repetition : Kind::loop, at};
    if (is_while) {
      loop.value = parse_condition();
    } else {
      loop.targets.push_back(detail::parse_loop_target(lexer_));
      check_target(loop.targets[0], false);
      lexer_.expect("in");
      loop.value = detail::parse_expression(lexer_);
      if (lexer_.sees(",")) lexer_.fail(loop.value.at, "a loop runs over range() or frames()");
    }
    bool const is_inner = std::exchange(in_loop_, true);
    loop.body = parse_block();
    in_loop_ = is_inner;
    return loop;
  }

  Statement parse_choice(Location at) {
    Statement choice{Kind::choice, at};
    auto const add_branch = [&](Expression condition) {
      Statement branch{Kind::branch, condition.at};
      branch.value = std::move(condition);
      branch.body = parse_block();
      choice.body.push_back(std::move(branch));
    };
    do {
      add_branch(parse_condition());
    } while (lexer_.accept("elif"));
    if (lexer_.sees("else")) {
      add_branch({.kind = Expression::Kind::boolean, .at = lexer_.take().at, .integer = 1});
    }
    return choice;
  }

  Statement parse_definition(Location at) {
    if (in_loop_) lexer_.fail(at, "a 'def' cannot be inside a loop: move it above the loop");
    if (in_definition_) lexer_.fail(at, "a 'def' cannot be inside another: move it above that one");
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
    // What a function writes to its arguments is lost, so with no value it must have an output.
    bool has_effect = false;
    walk(definition.body, [&](Statement const& inner) {
      has_effect |= inner.kind == Kind::expression || inner.kind == Kind::leave;
    });
    if (!has_effect) lexer_.fail(at, "this 'def' has no effect: 'return' a value, or record one");
    // Falling off the end is the same, and need not agree with the other returns.
    if (Statement const& last = definition.body.back();
        last.kind == Kind::leave && last.value.kind == Expression::Kind::none)
      definition.body.pop_back();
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
    if (lexer_.accept("pass")) return;
    if (lexer_.sees("import") || lexer_.sees("from")) return parse_import();
    if (sees_compound()) lexer_.fail(at, fmt::format("'{}' must start a line", lexer_.peek().text));
    if (lexer_.sees("break") || lexer_.sees("continue")) {
      std::string const word = lexer_.take().text;
      if (!in_loop_) lexer_.fail(at, fmt::format("'{}' is outside a loop", word));
      block.push_back({word == "break" ? Kind::stop : Kind::skip, at});
    } else if (lexer_.accept("return")) {
      if (!in_definition_)
        lexer_.fail(at, "'return' is outside a 'def': write a result with save()");
      bool const is_bare = lexer_.sees(Token::Kind::newline) || lexer_.sees(";");
      block.push_back({Kind::leave, at});
      block.back().value = is_bare ? Expression{.at = at} : detail::parse_expressions(lexer_);
    } else if (Statement statement = parse_assignment();
               statement.kind != Kind::expression ||
               statement.value.kind != Expression::Kind::string) {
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
};

}  // namespace

Block parse(Source const& source, Imports* imports) {
  Parser parser(source);
  Block deck = parser.parse_deck();
  if (imports != nullptr) *imports = std::move(parser.imports);
  return deck;
}

}  // namespace tally::deck

#include <tally/deck/syntax.hpp>

#include <tally/deck/detail/expressions.hpp>
#include <tally/deck/detail/scopes.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tally::deck {
namespace {

using detail::Lexer;
using detail::Token;
using Kind = Statement::Kind;

class Parser {
 public:
  explicit Parser(Source const& source) : lexer_(source), is_deck_(source.first_line == 0) {}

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
    if (lexer_.sees("@"))
      return skip(block, "decorators are not supported here: call the decorator, or remove it");
    if (lexer_.sees("with")) return parse_with(block);
    if (!is_deck_ && lexer_.sees("try")) return parse_try(block);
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

  static Statement unsupported(Location at, std::string_view message) {
    return {
        Kind::expression, at, "", {}, {Expression::Kind::unsupported, at, std::string(message)}};
  }

  /// Passes over the rest of a line and its block, so that later mistakes can be found too.
  void skip(Block& block, std::string_view message) {
    block.push_back(unsupported(lexer_.peek().at, message));
    while (!lexer_.accept(Token::Kind::newline)) lexer_.take();
    for (int depth = 0; depth > 0 || lexer_.sees(Token::Kind::indent); lexer_.take())
      depth += lexer_.sees(Token::Kind::indent) ? 1 : lexer_.sees(Token::Kind::dedent) ? -1 : 0;
    if (lexer_.sees("except") || lexer_.sees("finally") || lexer_.sees("else")) {
      Block ignored;
      skip(ignored, "");
    }
  }

  /// tally gives none of the warnings that `errstate` would silence.
  void parse_with(Block& block) {
    Location const at = lexer_.take().at;
    Expression const manager = detail::parse_expression(lexer_);
    bool silences = manager.kind == Expression::Kind::call &&
                    manager.operands[0].text == "errstate" && lexer_.sees(":");
    walk(manager, [&](Expression const& part) { silences = silences && part.text != "raise"; });
    if (!silences) {
      skip(block, "'with' is supported only for np.errstate() that ignores: leave it out");
      block.back().at = block.back().value.at = at;
      return;
    }
    std::ranges::move(parse_block(), std::back_inserter(block));
  }

  /// No handler is kept, since a failure in an attempt is refused.
  void parse_try(Block& block) {
    Statement attempt{Kind::attempt, lexer_.take().at};
    attempt.body = parse_block();
    while (lexer_.accept("except")) {
      if (!lexer_.sees(":")) detail::parse_expression(lexer_);
      if (lexer_.accept("as")) lexer_.expect_name();
      parse_block();
    }
    Block all{std::move(attempt)};
    if (lexer_.accept("else")) std::ranges::move(parse_block(), std::back_inserter(all));
    if (lexer_.sees("finally")) {
      Location const at = lexer_.take().at;
      walk(all, [&](Statement const& own) {
        if (own.kind == Kind::leave || own.kind == Kind::stop || own.kind == Kind::skip)
          block.push_back(unsupported(at,
                                      "a 'finally' is not supported with 'return', 'break' or "
                                      "'continue' in its 'try': move them after it"));
      });
      std::ranges::move(parse_block(), std::back_inserter(all));
    }
    std::ranges::move(all, std::back_inserter(block));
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
      check_target(loop.targets[0]);
      lexer_.expect("in");
      loop.value = detail::parse_expressions(lexer_);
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
    Statement definition{Kind::definition, at, lexer_.expect_name().text};
    lexer_.expect("(");
    definition.targets = detail::parse_parameters(lexer_, ")");
    if (lexer_.accept("->")) detail::parse_expression(lexer_);
    bool const was_in_loop = std::exchange(in_loop_, false);
    bool const was_in_definition = std::exchange(in_definition_, true);
    definition.body = parse_block();
    std::tie(in_loop_, in_definition_) = std::tie(was_in_loop, was_in_definition);
    if (!is_deck_) detail::resolve_names(definition);
    return definition;
  }

  void parse_simple_statements(Block& block) {
    do {
      auto const message = lexer_.sees_unsupported();
      if (message && (is_deck_ || !lexer_.sees("nonlocal"))) return skip(block, *message);
      parse_simple_statement(block);
    } while (lexer_.accept(";") && !lexer_.sees(Token::Kind::newline));
    if (!lexer_.accept(Token::Kind::newline)) lexer_.unexpected("the end of the line");
  }

  void parse_simple_statement(Block& block) {
    Location const at = lexer_.peek().at;
    if (lexer_.accept("pass")) return;
    if (lexer_.sees("import") || lexer_.sees("from")) return parse_import(block);
    if (lexer_.accept("del")) return parse_deletion(block, at);
    if (lexer_.accept("nonlocal")) return block.push_back(parse_nonlocal(at));
    if (lexer_.accept("raise")) return block.push_back(parse_failure(at));
    if (lexer_.accept("assert")) return block.push_back(parse_assertion(at));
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
      check_target(statement.value);
      statement.targets.push_back(std::move(statement.value));
      statement.value = detail::parse_expressions(lexer_);
    };
    if (lexer_.accept(":")) {
      detail::parse_expression(lexer_);
      if (!lexer_.sees("=")) statement.value = {Expression::Kind::string};
    }
    Token const next = lexer_.peek();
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

  /// Memory is reused once a value is no longer needed, so deleting a name does nothing.
  void parse_deletion(Block& block, Location at) {
    bool has_part = false;
    walk(detail::parse_expressions(lexer_), [&](Expression const& part) {
      has_part = has_part || (part.kind != Expression::Kind::name && !is_sequence(part));
    });
    if (has_part)
      block.push_back(unsupported(at, "'del' of an item is not supported: write pop()"));
  }

  Statement parse_nonlocal(Location at) {
    std::vector<Expression> names;
    do {
      names.push_back({Expression::Kind::name, at, lexer_.expect_name().text});
    } while (lexer_.accept(","));
    return detail::declare_nonlocal(at, std::move(names));
  }

  /// The message is as it is written, with the braces of an f-string.
  Statement parse_failure(Location at) {
    if (lexer_.sees(Token::Kind::newline)) return {Kind::failure, at, "RuntimeError"};
    Expression const error = detail::parse_expression(lexer_);
    if (lexer_.accept("from")) detail::parse_expression(lexer_);
    bool const is_call = error.kind == Expression::Kind::call;
    Statement failure{Kind::failure, at, (is_call ? error.operands[0] : error).text};
    if (is_call && error.operands.size() > 1) failure.value.text = error.operands[1].text;
    return failure;
  }

  Statement parse_assertion(Location at) {
    Statement branch{Kind::branch, at, "", {}, {Expression::Kind::unary, at, "not"}};
    branch.value.operands.push_back(detail::parse_expression(lexer_));
    branch.body.push_back({Kind::failure, at, "AssertionError"});
    if (lexer_.accept(",")) branch.body[0].value.text = detail::parse_expression(lexer_).text;
    Statement choice{Kind::choice, at};
    choice.body.push_back(std::move(branch));
    return choice;
  }

  std::string parse_dotted_name() {
    std::string name = lexer_.expect_name().text;
    while (lexer_.accept(".")) name += '.' + lexer_.expect_name().text;
    return name;
  }

  /// A deck has NumPy's names already. Any other import is an assignment.
  void parse_import(Block& block) {
    bool const is_whole = lexer_.take().text == "import";
    std::string const prefix = is_whole ? "" : parse_dotted_name() + '.';
    if (!is_whole) lexer_.expect("import");
    bool const is_bracketed = lexer_.accept("(");
    do {
      if (lexer_.sees(")")) break;
      Location const at = lexer_.peek().at;
      std::string const name = lexer_.accept("*") ? "*" : parse_dotted_name();
      std::string const first = name.substr(0, name.find('.'));
      bool const renames = lexer_.accept("as");
      std::string const own = renames ? lexer_.expect_name().text : first;
      std::string const path = prefix + (renames ? name : first);
      if (is_deck_ && path.starts_with("numpy") && (!renames || own == "np")) {
        imports.has_module = imports.has_module || is_whole;
        if (!is_whole) imports.names.insert(name);
      } else if (name == "*") {
        block.push_back(unsupported(at, "'import *' is not supported: name what is imported"));
      } else {
        block.push_back({Kind::assignment,
                         at,
                         "",
                         {{Expression::Kind::name, at, own}},
                         {Expression::Kind::module, at, path}});
      }
    } while (lexer_.accept(","));
    if (is_bracketed) lexer_.expect(")");
  }

  static bool is_sequence(Expression const& expression) {
    return expression.kind == Expression::Kind::tuple || expression.kind == Expression::Kind::list;
  }

  void check_target(Expression const& target) const {
    using enum Expression::Kind;
    if (is_sequence(target) || target.kind == starred) {
      for (Expression const& item : target.operands) check_target(item);
    } else if (target.kind != name && target.kind != subscript && target.kind != attribute) {
      lexer_.fail(target.at, "this cannot be assigned to: write a name");
    }
  }

  Lexer lexer_;
  bool is_deck_;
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

// Strings. A field of an f-string is a call of `format`.

#include <tally/deck/detail/expressions.hpp>

#include <tally/error.hpp>

namespace tally::deck::detail {
namespace {

Expression call_of(char const* function, Location at, std::vector<Expression> arguments) {
  arguments.insert(arguments.begin(), {Expression::Kind::module, at, function});
  return {Expression::Kind::call, at, "", std::move(arguments)};
}

/// Takes what precedes the first of some marks that is outside brackets and quotes.
std::string_view take_until(std::string_view& text, std::string_view marks) {
  std::size_t end = 0;
  for (int depth = 0; end < text.size(); ++end) {
    char const letter = text[end];
    if (depth == 0 && marks.find(letter) != marks.npos && !text.substr(end).starts_with("!="))
      break;
    if (letter == '\'' || letter == '"')
      end = std::min(text.find(letter, end + 1), text.size() - 1);
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
  }
  std::string_view const taken = text.substr(0, end);
  text.remove_prefix(end);
  return taken;
}

class Pieces {
 public:
  Pieces(Lexer& lexer, Location at) : lexer_(lexer), at_(at) {
    add({Expression::Kind::string, at});
  }

  void add_text(std::string_view text) { pieces_.back().text += text; }

  void add_format(std::string_view text) {
    for (auto brace = text.find_first_of("{}"); brace != text.npos;
         brace = text.find_first_of("{}")) {
      bool const is_doubled = text.substr(brace + 1).starts_with(text[brace]);
      add_text(text.substr(0, brace + (is_doubled ? 1 : 0)));
      text.remove_prefix(brace + (is_doubled ? 2 : 1));
      if (!is_doubled) add_field(text);
    }
    add_text(text);
  }

  /// `whole` is the text as it is written, which a failure gives as its message.
  Expression sum(std::string whole = {}) && {
    if (pieces_.size() == 1) return std::move(pieces_[0]);
    std::vector<Operator> signs(pieces_.size() - 1, {"+", at_});
    return {Expression::Kind::binary, at_, std::move(whole), std::move(pieces_), std::move(signs)};
  }

 private:
  void add(Expression piece) { pieces_.push_back(std::move(piece)); }

  /// Takes `value=!conversion:format}`, where only the value is needed.
  void add_field(std::string_view& text) {
    Lexer::Nesting nesting(lexer_);
    nesting.deepen();
    std::string_view code = take_until(text, "!:}");
    char conversion = '\0';
    if (text.starts_with('!') && text.size() > 1) conversion = text[1], text.remove_prefix(2);
    if (auto const last = code.find_last_not_of(' '); last != code.npos && code[last] == '=') {
      add_text(code);
      code = code.substr(0, last);
      if (conversion == '\0' && !text.starts_with(':')) conversion = 'r';
    }
    Pieces format(lexer_, at_);
    if (text.starts_with(':')) format.add_format(take_until(text, "}").substr(1));
    text.remove_prefix(text.empty() ? 0 : 1);

    Expression value = parse_code(code);
    if (conversion != '\0') {
      char const* const function = conversion == 's'   ? "python.str"
                                   : conversion == 'r' ? "python.repr"
                                                       : "python.ascii";
      value = call_of(function, at_, {std::move(value)});
    }
    add(call_of("python.format", at_, {std::move(value), std::move(format).sum()}));
    add({Expression::Kind::string, at_});
  }

  /// The message of a `raise` is never evaluated, so a mistake in a field counts only if it is.
  Expression parse_code(std::string_view code) const {
    Source const field{"", '(' + std::string(code) + ')'};
    try {
      Lexer own(field, lexer_, at_);
      return parse_expression(own);
    } catch (DeckError const&) {
      return {Expression::Kind::unsupported, at_,
              "a field of this f-string cannot be read: assign it to a name first"};
    }
  }

  Lexer& lexer_;
  Location at_;
  std::vector<Expression> pieces_;
};

}  // namespace

Expression parse_strings(Lexer& lexer) {
  Pieces pieces(lexer, lexer.peek().at);
  std::string whole;
  while (lexer.sees(Token::Kind::string) || lexer.sees(Token::Kind::format)) {
    Token const token = lexer.take();
    whole += token.text;
    if (token.kind == Token::Kind::format)
      pieces.add_format(token.text);
    else
      pieces.add_text(token.text);
  }
  return std::move(pieces).sum(std::move(whole));
}

}  // namespace tally::deck::detail

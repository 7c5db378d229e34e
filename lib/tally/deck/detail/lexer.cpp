#include <tally/deck/detail/lexer.hpp>

#include <tally/deck/limits.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

namespace tally::deck::detail {
namespace {

/// The longer of two that start alike comes first.
constexpr std::string_view punctuation[] = {
    "(",  ")",  "[",  "]",  ",",  "**=", "//=", "<<=", ">>=", "...", "**", "//",
    "<<", ">>", "<=", ">=", "==", "!=",  "+=",  "-=",  "*=",  "/=",  "%=", "&=",
    "|=", "^=", "@=", "->", ":=", "+",   "-",   "*",   "/",   "%",   "&",  "|",
    "^",  "~",  "@",  "<",  ">",  "=",   ".",   ":",   ";",   "{",   "}"};

/// The Python that tally lacks, by the token that starts it.
std::map<std::string_view, std::string_view> const unsupported = {
    {"class", "'class' is not supported: keep state in variables or a dict, and code in a 'def'"},
    {"try", "'try' is not supported: test for the case with 'if'"},
    {"except", "'except' is not supported: test for the case with 'if'"},
    {"finally", "'finally' is not supported: an error ends the run"},
    {"global", "'global' is not supported: return the value and assign it"},
    {"nonlocal", "'nonlocal' is not supported: return the value and assign it"},
    {"yield", "'yield' is not supported: append each value to a list, and return that"},
    {"async", "'async' is not supported: write a plain 'def' or 'for'"},
    {"await", "'await' is not supported: call the function directly"},
    {":=", "':=' is not supported: assign on a line of its own"}};

bool is_reserved(std::string_view word) {
  static std::set<std::string_view> const words = {
      "False",  "None", "True", "and",  "as",    "assert", "break",  "continue", "def",
      "del",    "elif", "else", "for",  "from",  "if",     "import", "in",       "is",
      "lambda", "not",  "or",   "pass", "raise", "return", "while",  "with"};
  return words.contains(word) || unsupported.contains(word);
}

bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
bool is_quote(char byte) { return byte == '"' || byte == '\''; }
bool is_blank(char byte) { return byte == ' ' || byte == '\t' || byte == '\f'; }

/// Latin, Greek and Cyrillic. Other characters are more often a pasted dash or quote than a name.
bool is_letter(char32_t code) {
  if (code >= 0x80) return code >= 0xC0 && code < 0x530 && code != 0xD7 && code != 0xF7;
  return code == '_' || (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
}

std::string describe(Token const& token) {
  switch (token.kind) {
    case Token::Kind::string:
    case Token::Kind::format: return "a string";
    case Token::Kind::newline: return "the end of the line";
    case Token::Kind::indent: return "an indented line";
    case Token::Kind::dedent: return "the end of the block";
    case Token::Kind::end: return "the end of the deck";
    default: return fmt::format("'{:.40}'", token.text);
  }
}

}  // namespace

Lexer::Lexer(Source const& source) : source_(source) {
  here_.source = source.number;
  if (source.first_line > 0) {
    here_.line = source.first_line;
    indents_[0] = rest().substr(0, rest().find_first_not_of(" \t"));
  }
  if (std::ssize(source.text) > max_bytes) {
    fail(here_, fmt::format("the deck is larger than the limit of {} MiB", max_bytes >> 20));
  }
  if (rest().starts_with(byte_order_mark)) here_.offset = byte_order_mark.size();
  start_line();
  next_ = scan();
}

Lexer::Lexer(Source const& field, Lexer const& outer, Location at) : Lexer(field) {
  pinned_ = next_.at = at;
  depth_ = outer.depth_;
}

Token Lexer::take() {
  if (sees(Token::Kind::newline)) start_line();
  Token token = scan();
  token.at = pinned_.value_or(token.at);
  return std::exchange(next_, std::move(token));
}

void Lexer::expect(std::string_view symbol) {
  if (!accept(symbol)) unexpected(fmt::format("'{}'", symbol));
}

Token Lexer::expect_name() {
  if (!sees(Token::Kind::name)) unexpected("a name");
  return take();
}

std::optional<std::string_view> Lexer::sees_unsupported() const {
  if (!sees(Token::Kind::symbol) || !unsupported.contains(next_.text)) return std::nullopt;
  return unsupported.at(next_.text);
}

void Lexer::unexpected(std::string_view wanted) const {
  if (auto const message = sees_unsupported()) fail(next_.at, *message);
  std::string message = fmt::format("expected {}, found {}", wanted, describe(next_));
  if (!brackets_.empty() && brackets_.back().at.line < next_.at.line) {
    message += fmt::format(" (inside the '{}' of line {})", brackets_.back().text,
                           brackets_.back().at.line);
  }
  fail(next_.at, message);
}

void Lexer::Nesting::deepen() {
  if (++lexer_.depth_ > max_nesting) {
    lexer_.fail(lexer_.next_.at,
                fmt::format("this is nested deeper than the limit of {} levels", max_nesting));
  }
}

/// Moves past one character, and returns it. Every kind of line end is one line feed.
std::string_view Lexer::advance() {
  if (rest().empty()) return "";
  if (at_line_end()) {
    here_ = {here_.line + 1, 1, here_.offset + (rest().starts_with("\r\n") ? 2 : 1), here_.source};
    return "\n";
  }
  auto const [code, bytes] = first_character(rest());
  if (bytes == 0 || code == 0) fail(here_, "a deck must be text, saved as UTF-8");
  std::string_view const character = rest().substr(0, bytes);
  here_.offset += bytes;
  ++here_.column;
  return character;
}

void Lexer::skip_blanks() {
  while (!rest().empty()) {
    if (look() == '#') {
      while (!at_line_end()) advance();
    } else if (look() == '\\') {
      Location const backslash = here_;
      advance();
      if (!at_line_end()) fail(backslash, "nothing may follow a '\\' that continues a line");
      advance();
    } else if (is_blank(look()) || (at_line_end() && !brackets_.empty())) {
      advance();
    } else {
      return;
    }
  }
}

/// Moves to the next line that has code, and compares its indentation with the open blocks'.
void Lexer::start_line() {
  std::string_view indent;
  do {
    if (at_line_end()) advance();
    indent = rest().substr(0, rest().find_first_not_of(" \t"));
    skip_blanks();
  } while (at_line_end() && !rest().empty());
  if (rest().empty()) indent = indents_[0];

  if (indent.size() > indents_.back().size() && indent.starts_with(indents_.back())) {
    indents_.push_back(indent);
    pending_indents_ = 1;
  }
  for (; indents_.size() > 1 && indent.size() < indents_.back().size(); indents_.pop_back())
    --pending_indents_;
  if (indent != indents_.back()) {
    fail(here_, "this indentation matches no enclosing block's spaces and tabs");
  }
}

Token Lexer::scan() {
  if (pending_indents_ != 0) {
    bool const deeper = pending_indents_ > 0;
    pending_indents_ += deeper ? -1 : 1;
    return {deeper ? Token::Kind::indent : Token::Kind::dedent, here_};
  }
  skip_blanks();
  if (at_line_end()) {
    if (!brackets_.empty()) {
      fail(brackets_.back().at, fmt::format("this '{}' is never closed", brackets_.back().text));
    }
    bool const line_is_open =
        !sees(Token::Kind::newline) && !sees(Token::Kind::dedent) && !sees(Token::Kind::end);
    return {line_is_open ? Token::Kind::newline : Token::Kind::end, here_};
  }
  char32_t const code = first_character(rest()).code;
  if (is_letter(code)) return scan_word();
  if (is_digit(code) || (code == '.' && is_digit(look(1)))) return scan_number();
  return is_quote(look()) ? scan_string(here_, false) : scan_symbol();
}

Token Lexer::scan_word() {
  Token token{Token::Kind::name, here_};
  while (is_letter(first_character(rest()).code) || is_digit(look())) token.text += advance();
  if (is_reserved(token.text)) {
    token.kind = Token::Kind::symbol;
  } else if (is_quote(look()) && token.text.size() <= 2) {
    auto const has = [&](char const* letters) {
      return token.text.find_first_of(letters) != std::string::npos;
    };
    if (has("fF")) return {Token::Kind::format, token.at, scan_string(token.at, has("rR")).text};
    if (has("bB")) fail(token.at, "bytes are not supported: write a plain string");
    if (token.text.size() == 1 && has("rRuU")) return scan_string(token.at, has("rR"));
  }
  return token;
}

/// Takes all that looks like part of the number, so that `1.5x` is one mistake and not two tokens.
Token Lexer::scan_number() {
  Token token{Token::Kind::number, here_};
  bool const hexadecimal = look(1) == 'x' || look(1) == 'X';
  while (is_letter(first_character(rest()).code) || is_digit(look()) || look() == '.') {
    bool const exponent = !hexadecimal && (look() == 'e' || look() == 'E');
    token.text += advance();
    if (exponent && (look() == '+' || look() == '-')) token.text += advance();
  }
  return token;
}

Token Lexer::scan_string(Location start, bool raw) {
  Token token{Token::Kind::string, start};
  std::string const quotes(look(1) == look() && look(2) == look() ? 3 : 1, look());
  auto const skip_quotes = [&] {
    for (std::size_t k = 0; k < quotes.size(); ++k) advance();
  };
  skip_quotes();
  while (!rest().starts_with(quotes)) {
    if (rest().empty() || (at_line_end() && quotes.size() == 1)) {
      fail(start, "this string is never closed");
    }
    if (look() == '\\' && raw) {
      token.text += advance();
      token.text += advance();
    } else {
      token.text += look() == '\\' ? scan_escape() : std::string(advance());
    }
  }
  skip_quotes();
  return token;
}

std::string Lexer::scan_escape() {
  constexpr std::string_view letters = "\\'\"abfnrtv", meanings = "\\'\"\a\b\f\n\r\t\v";
  Location const start = here_;
  advance();
  char const letter = look();
  if (auto const k = letters.find(letter); k != std::string_view::npos || at_line_end()) {
    advance();
    return k == std::string_view::npos ? "" : std::string{meanings[k]};
  }
  bool const octal = letter >= '0' && letter <= '7';
  if (!octal && letter != 'x' && letter != 'u' && letter != 'U') return "\\";
  if (!octal) advance();

  int const wanted = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
  std::string_view const digits = rest().substr(0, wanted);
  std::uint32_t code = 0;
  auto const found =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, octal ? 8 : 16).ptr -
      digits.data();
  if ((!octal && found < wanted) || code == 0 || code > 0x10FFFF || code >> 11 == 0x1B) {
    fail(start, "this escape is not a valid character: write '\\\\' for a backslash");
  }
  for (int k = 0; k < found; ++k) advance();
  std::string bytes;
  Utf8::encode(code, std::back_inserter(bytes));
  return bytes;
}

Token Lexer::scan_symbol() {
  Token token{Token::Kind::symbol, here_};
  auto const* const symbol = std::find_if(std::begin(punctuation), std::end(punctuation),
                                          [&](auto known) { return rest().starts_with(known); });
  if (symbol == std::end(punctuation)) {
    std::uint32_t const code = first_character(rest()).code;
    fail(token.at, fmt::format("unexpected character '{}' (U+{:04X})", advance(), code));
  }
  while (token.text.size() < symbol->size()) token.text += advance();
  match_bracket(token);
  return token;
}

void Lexer::match_bracket(Token const& token) {
  constexpr std::string_view opening = "([{", closing = ")]}";
  if (opening.find(token.text) != std::string_view::npos) brackets_.push_back(token);
  auto const kind = closing.find(token.text);
  if (kind == std::string_view::npos) return;
  if (brackets_.empty()) fail(token.at, fmt::format("this '{}' closes nothing", token.text));
  if (Token const& open = brackets_.back(); open.text[0] != opening[kind]) {
    fail(token.at, fmt::format("this '{}' does not match the '{}' of line {}", token.text,
                               open.text, open.at.line));
  }
  brackets_.pop_back();
}

}  // namespace tally::deck::detail

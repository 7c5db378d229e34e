#pragma once

#include <tally/deck/source.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace tally::deck::detail {

struct Token {
  enum class Kind : std::uint8_t {
    name,
    symbol,  ///< Punctuation, or a word that Python reserves.
    number,
    string,  ///< `text` has its escapes resolved.
    format,  ///< Likewise, an f-string.
    newline,
    indent,
    dedent,
    end
  };

  Kind kind = Kind::newline;
  Location at;
  std::string text;
};

/// Python's tokens, one at a time, so that the first mistake in the text is the one reported.
class Lexer {
 public:
  explicit Lexer(Source const& source);
  /// For a field of one of another's f-strings. All its tokens are placed `at` that string.
  Lexer(Source const& field, Lexer const& outer, Location at);

  Token const& peek() const { return next_; }
  Token take();

  bool sees(Token::Kind kind) const { return next_.kind == kind; }
  bool sees(std::string_view symbol) const {
    return sees(Token::Kind::symbol) && next_.text == symbol;
  }

  /// Takes the next token if it is this one.
  template <class Wanted>
  bool accept(Wanted wanted) {
    if (!sees(wanted)) return false;
    take();
    return true;
  }

  void expect(std::string_view symbol);
  Token expect_name();

  /// What to say of the next token, if it starts Python that tally lacks.
  std::optional<std::string_view> sees_unsupported() const;
  /// Refuses the next token.
  [[noreturn]] void unexpected(std::string_view wanted) const;
  [[noreturn]] void fail(Location at, std::string_view message) const { source_.fail(at, message); }

  /// Counts levels of nesting for as long as it lives, and refuses too many.
  class Nesting {
   public:
    explicit Nesting(Lexer& lexer) : lexer_(lexer), outer_(lexer.depth_) {}
    Nesting(Nesting const&) = delete;
    Nesting& operator=(Nesting const&) = delete;
    ~Nesting() { lexer_.depth_ = outer_; }
    void deepen();

   private:
    Lexer& lexer_;
    int outer_;
  };

 private:
  std::string_view rest() const { return std::string_view(source_.text).substr(here_.offset); }
  char look(std::size_t ahead = 0) const { return ahead < rest().size() ? rest()[ahead] : '\0'; }
  bool at_line_end() const { return rest().empty() || look() == '\n' || look() == '\r'; }
  std::string_view advance();
  void skip_blanks();
  void start_line();

  Token scan();
  Token scan_word();
  Token scan_number();
  Token scan_string(Location start, bool raw);
  std::string scan_escape();
  Token scan_symbol();
  void match_bracket(Token const& token);

  Source const& source_;
  Location here_;
  std::optional<Location> pinned_;
  Token next_;
  std::vector<std::string_view> indents_{""};
  int pending_indents_ = 0;  ///< Negative for dedents.
  std::vector<Token> brackets_;
  int depth_ = 0;
};

}  // namespace tally::deck::detail

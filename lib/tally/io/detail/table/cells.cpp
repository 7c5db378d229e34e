#include <tally/io/detail/table/cells.hpp>

#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <string>

namespace tally::io::detail::table {
namespace {

/// Bounds the search for a closing quote, which a stray opening one would make quadratic.
constexpr std::size_t longest_quoted_cell = 1 << 16;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

bool ends_cell(char c, char delimiter) {
  return c == delimiter || is_line_end(c) || (delimiter == blanks && c == '\t');
}

void skip_padding(std::string_view& text, char delimiter) {
  while (!text.empty() && is_blank(text[0]) && (text[0] == ' ' || delimiter != '\t'))
    text.remove_prefix(1);
}

/// Takes a cell only if its quotes close where a cell can end. Any other quote is an ordinary
/// character, as in prose.
std::optional<Cell> take_quoted(std::string_view& text, char delimiter) {
  if (text.empty() || (text[0] != '"' && text[0] != '\'')) return {};
  char const quote = text[0];
  std::string_view const within = text.substr(0, longest_quoted_cell);
  std::size_t close = within.find(quote, 1);
  while (close != std::string_view::npos && close + 1 < text.size() && text[close + 1] == quote)
    close = within.find(quote, close + 2);
  if (close == std::string_view::npos) return {};
  std::string_view const content = text.substr(1, close - 1);
  if (quote == '\'' && content.find_first_of("\r\n") != std::string_view::npos) return {};
  std::string_view rest = text.substr(close + 1);
  if (delimiter != blanks) skip_padding(rest, delimiter);
  if (!rest.empty() && !ends_cell(rest[0], delimiter)) return {};
  text = rest;
  return Cell{trim(content), true};
}

/// A `#` after a number and a space starts a comment. In a text cell it does not.
Cell take_bare(std::string_view& text, char delimiter) {
  std::size_t end = 0;
  for (; end < text.size() && !ends_cell(text[end], delimiter); ++end) {
    if (text[end] == '#' && end > 0 && is_blank(text[end - 1]) &&
        kind_of(trim(text.substr(0, end))) == Kind::number)
      break;
  }
  Cell const cell{trim(text.substr(0, end))};
  text.remove_prefix(end);
  return cell;
}

/// `#N/A`, `#DIV/0!`, `#NAME?`, and the `####` of a narrow column when it is not a whole line.
bool starts_with_spreadsheet_error(std::string_view text) {
  std::size_t const end =
      std::min(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1), text.size());
  if (text.substr(0, end) == "#N/A") return true;
  if (end > 3 && end < text.size() && (text[end] == '!' || text[end] == '?')) return true;
  std::size_t const hashes = text.find_first_not_of('#');
  return hashes > 2 && hashes != std::string_view::npos &&
         (text[hashes] == ',' || text[hashes] == ';');
}

/// The length of the mark between groups of thousands at the start of `text`, or 0.
std::size_t group_mark(std::string_view text, char decimal_mark) {
  for (std::string_view const mark : {decimal_mark == '.' ? "," : ".", " ", "'", "\xc2\xa0",
                                      "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"})
    if (text.starts_with(mark)) return mark.size();
  return 0;
}

std::optional<double> parse_spelled(std::string_view text, char decimal_mark) {
  constexpr std::string_view minus = "\xe2\x88\x92";
  std::string plain;
  auto const take_digits = [&] {
    std::size_t const count = std::min(text.find_first_not_of("0123456789"), text.size());
    plain += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  if (text.starts_with('-') || text.starts_with('+') || text.starts_with(minus)) {
    plain = text[0] == '+' ? "" : "-";
    text.remove_prefix(is_ascii(text[0]) ? 1 : minus.size());
  }
  bool const starts_with_zero = text.starts_with('0');
  std::size_t const leading = take_digits();
  while (std::size_t const mark = group_mark(text, decimal_mark)) {
    text.remove_prefix(mark);
    if (leading < 1 || leading > 3 || starts_with_zero || take_digits() != 3) return {};
  }
  if (text.starts_with(decimal_mark)) {
    plain += '.';
    text.remove_prefix(1);
    if (take_digits() == 0 && decimal_mark == ',') return {};
  }
  if (!text.empty() && !is_letter(text[0])) return {};
  return parse_real(plain += text);
}

bool is_missing(std::string_view text) {
  constexpr std::size_t longest = 6;  // A longer run of stars is a rule, or Fortran's overflow.
  if (text.size() > longest) return false;
  std::string const word = lower_case(text);
  return word == "na" || word == "n/a" || word == "#n/a" || word == "null" ||
         text.find_first_not_of('*') == std::string_view::npos;
}

bool is_typo(std::string_view text) {
  if (text[0] == '#') return starts_with_spreadsheet_error(text);
  if (text >= "０" && text < "：") return true;  // It starts with a full-width digit.
  auto const count = [&](auto const& test) {
    return std::count_if(text.begin(), text.end(), test);
  };
  auto const is_mark = [](char c) { return c == '.' || c == ',' || c == '-' || c == '+'; };
  auto const digits = count(is_digit);
  auto const strangers = std::ssize(text) - digits - count(is_mark);
  bool const is_date = std::count(text.begin() + 1, text.end(), '-') == 2;
  // `x1` is a name, and `O.5` and `l234` are not.
  bool const is_name =
      is_letter(text[0]) && digits < 3 && text.find_first_of(".,") == std::string_view::npos;
  return digits > 0 && strangers <= (digits > 2 && !is_letter(text[0]) ? 2 : 1) && !is_date &&
         !is_name;
}

}  // namespace

void take_row(std::string_view& text, char delimiter, Cells& cells) {
  cells.clear();
  while (true) {
    skip_padding(text, delimiter);
    bool const is_over = text.empty() || is_line_end(text[0]) ||
                         (text[0] == '#' && !cells.empty() && is_comment(text));
    if (delimiter == blanks && is_over) break;
    auto const quoted = take_quoted(text, delimiter);
    cells.push_back(quoted ? *quoted : take_bare(text, delimiter));
    if (delimiter == blanks) continue;
    if (!text.starts_with(delimiter)) break;
    text.remove_prefix(1);
  }
  take_line(text);
}

Cells split(std::string_view line, char delimiter) {
  Cells cells;
  take_row(line, delimiter, cells);
  return cells;
}

bool is_comment(std::string_view line) {
  while (line.starts_with(' ')) line.remove_prefix(1);
  if (line.starts_with('#')) return !starts_with_spreadsheet_error(line);
  return line.starts_with("% ") || line.starts_with("%%") || line.starts_with("//") ||
         line.starts_with("! ");
}

Readings::Readings(std::string_view text) : point(parse_real(text)) {
  if (point) {
    // Most cells end here, without a copy.
    std::size_t const dot = text.find('.');
    if (dot == std::string_view::npos)
      comma = point;
    else if (dot + 4 == text.size() && dot <= 4)
      comma = parse_spelled(text, ',');
  } else if (!text.empty() && !is_letter(text[0])) {
    point = parse_spelled(text, '.');
    comma = parse_spelled(text, ',');
  }
}

Kind kind_of(std::string_view text) {
  if (text.empty()) return Kind::empty;
  if (Readings const readings(text); readings.point || readings.comma) return Kind::number;
  return is_missing(text) ? Kind::missing : is_typo(text) ? Kind::typo : Kind::text;
}

}  // namespace tally::io::detail::table

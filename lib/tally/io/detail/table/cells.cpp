// The spellings are grammars of Boost.Spirit. No CSV library would do: in these files a quote may
// be prose, a comment may follow a number, and a comma may be part of one.

#include <tally/io/detail/table/cells.hpp>

#include <tally/io/detail/text.hpp>

#include <boost/spirit/home/x3.hpp>

#include <algorithm>

namespace tally::io::detail::table {
namespace {

namespace x3 = boost::spirit::x3;
using x3::char_, x3::lit, x3::repeat;

/// Two quotes that are further apart are strays, with rows between them.
constexpr std::size_t longest_quoted_cell = 1 << 16;

auto const digit = char_('0', '9');
auto const in_quotes =
    ('"' >> *("\"\"" | ~char_('"')) >> '"') | ('\'' >> *("''" | ~char_("'\r\n")) >> '\'');

/// `#N/A`, `#DIV/0!`, `#NAME?`, and the `####` of a narrow column when it is not a whole line.
auto const spreadsheet_error = '#' >> (("N/A" >> !char_("A-Z/0")) |
                                       (repeat(3, x3::inf)[char_("A-Z/0")] >> char_("!?")) |
                                       (repeat(2, x3::inf)[lit('#')] >> char_(",;")));

auto const comment = *lit(' ') >> (('#' - spreadsheet_error) | "% " | "%%" | "//" | "! ");

/// Removes and returns what a grammar matches at the start of `text`, which may be nothing.
std::string_view take(std::string_view& text, auto const& grammar) {
  auto end = text.begin();
  if (!x3::parse(end, text.end(), grammar)) return {};
  std::string_view const taken(text.begin(), end);
  text.remove_prefix(taken.size());
  return taken;
}

bool starts_with(std::string_view text, auto const& grammar) {
  return x3::parse(text.begin(), text.end(), grammar);
}

/// With thousands in groups, a decimal comma or a typographer's minus.
std::optional<double> parse_spelled(std::string_view text, char decimal_mark) {
  bool const is_point = decimal_mark == '.';
  auto const gap = lit(is_point ? ',' : '.') | ' ' | '\'' | "\u00a0" | "\u202f" | "\u2009" | "’";
  auto const groups = !lit('0') >> repeat(1, 3)[digit] >> +(gap >> repeat(3)[digit]);
  auto const fraction = decimal_mark >> repeat(is_point ? 0 : 1, x3::inf)[digit];
  std::string_view const sign = take(text, lit('+') | '-' | "−");
  std::string plain = sign.empty() || sign == "+" ? "" : "-";
  for (char const c : take(text, (groups | *digit) >> -fraction))
    if (is_digit(c) || c == decimal_mark) plain += is_digit(c) ? c : '.';
  return text.empty() || is_letter(text[0]) ? parse_real(plain += text) : std::nullopt;
}

/// What pandas takes for NaN, and Microsoft's C prints for it. More stars are a rule, or Fortran's
/// overflow.
bool is_missing(std::string_view text) {
  auto const word = x3::no_case[lit("na") | "n/a" | "#n/a" | "null" | "<na>"] | "None";
  auto const printed = -lit('-') >> ("1.#" >> (lit("IND") | "QNAN") >> *lit('0') | "nan(ind)");
  return starts_with(text, (word | printed | repeat(1, 6)[lit('*')]) >> x3::eoi);
}

bool is_typo(std::string_view text) {
  if (text[0] == '#') return starts_with(text, spreadsheet_error);
  if (text >= "０" && text < "：") return true;  // It starts with a full-width digit.
  auto const is_mark = [](char c) { return c == '.' || c == ',' || c == '-' || c == '+'; };
  auto const digits = std::ranges::count_if(text, is_digit);
  auto const strangers = std::ssize(text) - digits - std::ranges::count_if(text, is_mark);
  bool const is_date = std::ranges::count(text.substr(1), '-') == 2;
  // `x1` is a name, and `O.5` and `l234` are not.
  bool const is_name = is_letter(text[0]) && digits < 3 && !has_any_of(text, ".,");
  return digits > 0 && strangers <= (digits > 2 && !is_letter(text[0]) ? 2 : 1) && !is_date &&
         !is_name;
}

bool ends_cell(char c, char delimiter) {
  return c == delimiter || c == '\n' || c == '\r' || (delimiter == blanks && c == '\t');
}

void skip_padding(std::string_view& text, char delimiter) {
  while (text.starts_with(' ') || (text.starts_with('\t') && delimiter != '\t'))
    text.remove_prefix(1);
}

Cell take_cell(std::string_view& text, char delimiter) {
  // Quotes count only if they close where a cell can end. Others are characters, as in prose.
  std::string_view rest = text;
  if (auto const quoted = take(rest, in_quotes); !quoted.empty()) {
    if (delimiter != blanks) skip_padding(rest, delimiter);
    if (quoted.size() <= longest_quoted_cell && (rest.empty() || ends_cell(rest[0], delimiter))) {
      text = rest;
      return {trim(quoted.substr(1, quoted.size() - 2)), true};
    }
  }
  // A `#` after a number and a space starts a comment. In a text cell it does not.
  char const *const begin = text.data(), *end = begin;
  for (char const* const last = begin + text.size(); end != last && !ends_cell(*end, delimiter);
       ++end)
    if (*end == '#' && end != begin && is_blank(end[-1]) && Cell{trim({begin, end})}.is_number())
      break;
  text.remove_prefix(end - begin);
  return {trim({begin, end})};
}

}  // namespace

Cells take_row(std::string_view& text, char delimiter) {
  Cells cells;
  do {
    skip_padding(text, delimiter);
    if (delimiter == blanks && (text.empty() || ends_cell(text[0], delimiter) ||
                                (text[0] == '#' && !cells.empty() && is_comment(text))))
      break;
    cells.push_back(take_cell(text, delimiter));
  } while (delimiter == blanks || !take(text, lit(delimiter)).empty());
  take_line(text);
  return cells;
}

bool is_comment(std::string_view line, std::optional<std::string> const& mark) {
  if (!mark) return starts_with(line, comment);
  skip_padding(line, blanks);
  return !mark->empty() && line.starts_with(*mark);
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

Kind Cell::kind() const {
  if (text.empty()) return Kind::empty;
  // Most cells are plainly numbers, which shows without their values.
  if (starts_with(text, -lit('-') >> +digit >> -('.' >> *digit) >> x3::eoi)) return Kind::number;
  if (Readings const readings(text); readings.point || readings.comma) return Kind::number;
  return is_missing(text) ? Kind::missing : is_typo(text) ? Kind::typo : Kind::text;
}

}  // namespace tally::io::detail::table

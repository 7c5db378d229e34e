#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

namespace tally::io::detail {
namespace {

/// What IEEE 754 rounds a number beyond float64's range to.
double out_of_range(std::string_view text) {
  std::size_t const exponent = text.find_first_of("eE");
  bool const is_tiny = exponent == std::string_view::npos
                           ? text[text.find_first_not_of("-0")] == '.'
                           : text[exponent + 1] == '-';
  double const magnitude = is_tiny ? 0 : std::numeric_limits<double>::infinity();
  return text[0] == '-' ? -magnitude : magnitude;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space)))
    text.remove_prefix(is_blank(text.front()) ? 1 : 2);
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space)))
    text.remove_suffix(is_blank(text.back()) ? 1 : 2);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  char previous = 0;
  for (char& c : result) {
    auto const byte = static_cast<unsigned char>(c);
    bool const is_accented = previous == '\xc3' && byte >= 0x80 && byte <= 0x9e && byte != 0x97;
    previous = c;
    if (is_letter(c) || is_accented) c = static_cast<char>(byte | 0x20U);
  }
  return result;
}

std::string_view take_line(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
  std::string_view const line = text.substr(0, end);
  text.remove_prefix(end);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

std::string_view take_word(std::string_view& text) {
  while (!text.empty() && is_blank(text[0])) text.remove_prefix(1);
  std::size_t end = 0;
  while (end < text.size() && !is_blank(text[end])) ++end;
  std::string_view const word = text.substr(0, end);
  text.remove_prefix(end);
  return word;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty() || text.back() == ')') return {};  // from_chars would accept `nan(text)`.
  double value = 0;
  char const* const end = text.data() + text.size();
  auto const [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::invalid_argument) return {};
  if (stop == end) return error == std::errc{} ? value : out_of_range(text);
  // Fortran leaves out the letter to make room for an exponent's third digit.
  std::string const mantissa(text.data(), stop), rest(stop, end);
  if (has_any_of(mantissa, "eEnN")) return {};
  if (rest[0] == 'D' || rest[0] == 'd') return parse_real(mantissa + 'e' + rest.substr(1));
  bool const is_exponent = rest.size() == 4 && has_any_of(rest.substr(0, 1), "+-") &&
                           rest[1] != '0' &&
                           mantissa.find('.') <= mantissa.find_first_not_of('-') + 1;
  return is_exponent ? parse_real(mantissa + 'e' + rest) : std::nullopt;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return '\'' + std::string(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string join(std::vector<std::string> const& names) {
  constexpr std::size_t most = 40;
  std::string result;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
    result.append(i > 0 ? ", " : "").append(names[i]);
  if (names.size() > most) result += " and " + std::to_string(names.size() - most) + " more";
  return result;
}

}  // namespace tally::io::detail

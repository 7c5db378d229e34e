#include <tally/deck/number.hpp>

#include <cctype>
#include <charconv>
#include <limits>
#include <string>

namespace tally::deck {
namespace {

/// Removes a leading sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  bool const negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

int base_of(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') return 10;
  int const letter = std::tolower(static_cast<unsigned char>(text[1]));
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

/// Drops each underscore that lies between two digits. Any other stays, and spoils the number.
std::string without_separators(std::string_view text, int base) {
  auto const is_digit = [&](std::size_t k) {
    if (k >= text.size()) return false;
    auto const byte = static_cast<unsigned char>(text[k]);
    return (base == 16 ? std::isxdigit(byte) : std::isdigit(byte)) != 0;
  };
  std::string digits;
  for (std::size_t k = 0; k < text.size(); ++k) {
    bool const separates = text[k] == '_' && (k == 0 ? base != 10 : is_digit(k - 1));
    if (!separates || !is_digit(k + 1)) digits += text[k];
  }
  return digits;
}

}  // namespace

bool looks_integral(std::string_view text) {
  take_sign(text);
  return base_of(text) != 10 || text.find_first_not_of("0123456789_") == std::string_view::npos;
}

std::optional<std::int64_t> read_integer(std::string_view text) {
  bool const negative = take_sign(text);
  int const base = base_of(text);
  std::string const digits = without_separators(text.substr(base == 10 ? 0 : 2), base);
  char const* const end = digits.data() + digits.size();
  std::uint64_t magnitude = 0;
  auto const [stop, error] = std::from_chars(digits.data(), end, magnitude, base);
  std::uint64_t const greatest = std::numeric_limits<std::int64_t>::max();
  if (error != std::errc{} || stop != end || magnitude > greatest + (negative ? 1 : 0)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(negative ? -magnitude : magnitude);
}

std::optional<double> read_real(std::string_view text) {
  bool const negative = take_sign(text);
  std::string const digits = without_separators(text, 10);
  char const* const end = digits.data() + digits.size();
  double value = 0;
  auto const [stop, error] = std::from_chars(digits.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end || digits[0] == '-') return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    bool const has_exponent = digits.find_first_of("eE") != std::string::npos;
    bool const tiny = has_exponent ? digits.find('-') != std::string::npos : digits[0] <= '0';
    value = tiny ? 0 : std::numeric_limits<double>::infinity();
  }
  return negative ? -value : value;
}

}  // namespace tally::deck

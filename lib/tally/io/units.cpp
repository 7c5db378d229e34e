// Nothing is converted, so it is enough to tell which symbols have which powers.

#include <tally/io/units.hpp>

#include <tally/io/detail/text.hpp>

#include <charconv>
#include <map>

namespace tally::io {
namespace {

using namespace detail;

/// Case matters in a symbol, such as `mm` or `Mm`, and not in a word.
std::string symbol_for(std::string_view name) {
  static std::map<std::string, std::string> const symbols = {
      {"kelvin", "K"},      {"degk", "K"},        {"celsius", "degc"}, {"degcelsius", "degc"},
      {"degkelvin", "K"},   {"°c", "degc"},       {"degnorth", "deg"}, {"degn", "deg"},
      {"degeast", "deg"},   {"dege", "deg"},      {"meter", "m"},      {"metre", "m"},
      {"millimeter", "mm"}, {"millimetre", "mm"}, {"kilometer", "km"}, {"kilometre", "km"},
      {"second", "s"},      {"sec", "s"},         {"minute", "min"},   {"hour", "h"},
      {"hr", "h"},          {"day", "d"},         {"pascal", "Pa"},    {"millibar", "hPa"},
      {"mbar", "hPa"},      {"mb", "hPa"},        {"hpa", "hPa"},      {"percent", "%"},
      {"kilogram", "kg"},   {"watt", "W"},        {"none", ""},        {"dimensionless", ""},
      {"unitless", ""}};
  std::string word = lower_case(name);
  std::erase(word, '_');
  for (std::string_view const prefix : {"degrees", "degree"})
    if (word.starts_with(prefix)) word.replace(0, prefix.size(), "deg");
  if (word.size() > 3 && word.ends_with('s') && !word.ends_with("us")) word.pop_back();
  if (symbols.contains(word)) return symbols.at(word);
  return word.size() > 3 || word == "deg" ? word : std::string(name);
}

std::map<std::string, double> powers_in(std::string_view text) {
  auto const take = [&](auto belongs) {
    std::string_view const taken(text.begin(), std::ranges::find_if_not(text, belongs));
    text.remove_prefix(taken.size());
    return taken;
  };
  auto const is_in_name = [](char c) {
    return is_letter(c) || c == '_' || c == '%' || !is_ascii(c);
  };
  auto const is_in_number = [](char c) { return is_digit(c) || c == '.'; };
  std::map<std::string, double> powers;
  int outer_sign = 1;  // Within brackets.
  while (!text.empty()) {
    std::string_view const marks = take([&](char c) { return !is_in_name(c) && !is_digit(c); });
    if (has_any_of(marks, ")")) outer_sign = 1;
    int const sign = has_any_of(marks, "/") ? -outer_sign : outer_sign;
    if (has_any_of(marks, "(")) outer_sign = sign;
    std::string name(take(is_in_name));
    if (lower_case(name).starts_with("deg") && text.starts_with(' ')) {  // As in `degrees C`.
      text.remove_prefix(1);
      name += take(is_in_name);
    }
    if (name.empty()) name = take(is_in_number);
    take([](char c) { return c == '^' || c == '*'; });
    int power = 1;
    text.remove_prefix(std::from_chars(text.begin(), text.end(), power).ptr - text.begin());
    if (name != "1") powers[symbol_for(name)] += sign * static_cast<double>(power);
  }
  std::erase_if(powers, [](auto const& entry) { return entry.first.empty() || entry.second == 0; });
  return powers;
}

}  // namespace

bool are_same_units(std::string_view a, std::string_view b) { return powers_in(a) == powers_in(b); }

}  // namespace tally::io

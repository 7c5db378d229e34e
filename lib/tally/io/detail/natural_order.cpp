// strverscmp knows no signs, fractions or exponents, and takes leading zeros for a fraction.

#include <tally/io/detail/natural_order.hpp>

#include <tally/io/detail/text.hpp>

#include <boost/spirit/home/x3.hpp>

#include <cmath>
#include <set>
#include <tuple>

namespace tally::io::detail {
namespace {

/// Some text, and the number after it. Its digits tell apart what a double cannot.
struct Token {
  std::string text;
  double value = -HUGE_VAL;
  std::string digits;

  bool operator<(Token const& other) const {
    auto const key = [](Token const& own) {
      return std::tuple<std::string_view, double, std::size_t, std::string_view>(
          own.text, own.value, own.digits.size(), own.digits);
    };
    return key(*this) < key(other);
  }
};

/// What the names show of how their points are meant.
struct Signs {
  std::set<std::string_view> stems;  ///< What comes before a number, from the start of a name.
  std::set<std::size_t> widths;
  std::optional<std::size_t> sign_place;  ///< Where all the names part, if each has a number there.
  bool has_final_zero = false;  ///< As in `1.10`, where no program would print a fraction so.
  bool has_fraction = false;    ///< As in `0.5`, `1.05` or `1.0`.
};

/// With `signs`, a number may have a point, an exponent and, after a separator or a stem, a sign.
std::vector<Token> tokens_of(std::string_view name, Signs* signs) {
  auto const end_of_digits = [&](std::size_t from) {
    return std::min(name.find_first_not_of("0123456789", from), name.size());
  };
  auto const has_digit = [&](std::size_t at) { return at < name.size() && is_digit(name[at]); };
  std::vector<Token> tokens;
  for (std::size_t done = 0; done < name.size();) {
    std::size_t start = std::min(name.find_first_of("0123456789", done), name.size());
    std::size_t end = end_of_digits(start);
    std::string_view whole = name.substr(start, end - start);
    whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
    // `0p5` keeps points out of a name, but `r1i1p1` is three counters.
    bool const is_apart = start == 0 || !is_letter(name[start - 1]);
    auto const has_point = [&](std::size_t at) {
      return has_digit(at + 1) && (name[at] == '.' || (name[at] == 'p' && is_apart));
    };
    // More points than one make a version or a date.
    bool const is_dotted = (start > 1 && has_digit(start - 2) && has_point(start - 1)) ||
                           (has_point(end) && has_point(end_of_digits(end + 1)));
    if (signs != nullptr && start < end && !is_dotted) {
      bool const is_decimal = has_point(end);
      if (is_decimal) {
        std::string_view const fraction = name.substr(end + 1, end_of_digits(end + 1) - end - 1);
        signs->widths.insert(fraction.size());
        signs->has_final_zero |= fraction.back() == '0' && fraction[0] != '0';
        signs->has_fraction |= whole.empty() || fraction[0] == '0';
        end += 1 + fraction.size();
      }
      if (has_digit(end + 2) && name[end] == 'e' && has_any_of(name.substr(end + 1, 1), "+-"))
        end = end_of_digits(end + 2);
      signs->stems.insert(name.substr(0, start));
      char const sign = start > done ? name[start - 1] : ' ';
      bool const is_negative =
          sign == '-' &&
          (start == 1 || (is_decimal && signs->stems.contains(name.substr(0, start - 1))) ||
           has_any_of(name.substr(start - 2, 1), "_=-/ "));
      if (is_negative || (start - 1 == signs->sign_place && (sign == '-' || sign == '+'))) --start;
    }
    std::string number(name.substr(start, end - start));
    std::ranges::replace(number, 'p', '.');
    tokens.push_back({std::string(name.substr(done, start - done)),
                      parse_real(number).value_or(-HUGE_VAL), std::string(whole)});
    done = end;
  }
  return tokens;
}

/// `lag-1` is negative beside `lag0` or `lag+1`, though `run-1` is not beside `run-2`.
std::optional<std::size_t> find_sign_place(std::vector<std::string> const& names) {
  if (names.empty()) return {};
  auto const [least, greatest] = std::ranges::minmax(names);
  std::size_t const place = std::ranges::mismatch(least, greatest).in1 - least.begin();
  auto const has_number = [&](std::string const& name) {
    return is_digit(name[name[place] == '-' || name[place] == '+' ? place + 1 : place]);
  };
  return std::ranges::all_of(names, has_number) ? std::optional(place) : std::nullopt;
}

std::vector<std::string> sorted(std::vector<std::string> const& names, Signs* signs) {
  std::vector<std::pair<std::vector<Token>, std::string>> keyed;
  keyed.reserve(names.size());
  for (std::string const& name : names) keyed.emplace_back(tokens_of(name, signs), name);
  std::sort(keyed.begin(), keyed.end());
  std::vector<std::string> in_order(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) in_order[i] = std::move(keyed[i].second);
  return in_order;
}

}  // namespace

bool sort_naturally(std::vector<std::string>& names) {
  Signs signs{.sign_place = find_sign_place(names)};
  for (std::string const& name : names) tokens_of(name, &signs);
  auto const as_reals = sorted(names, &signs), as_counters = sorted(names, nullptr);
  bool const is_uneven = signs.widths.size() > 1;
  names = is_uneven && signs.has_final_zero ? as_counters : as_reals;
  return as_reals == as_counters || !is_uneven || signs.has_final_zero || signs.has_fraction;
}

bool differ_in_unsortable_dates(std::vector<std::string> const& names) {
  namespace x3 = boost::spirit::x3;
  static x3::symbols<> const months = {"jan",  "january", "feb",    "february", "mar",  "march",
                                       "apr",  "april",   "may",    "jun",      "june", "jul",
                                       "july", "aug",     "august", "sep",      "sept", "september",
                                       "oct",  "october", "nov",    "november", "dec",  "december"};
  auto const digit = x3::char_('0', '9'), letter = x3::char_('a', 'z');
  auto const part = x3::repeat(1, 2)[digit] >> x3::char_("._-");
  auto const date =
      (months >> !letter) | (part >> part >> (x3::lit("19") | "20") >> digit >> digit >> !digit);
  std::set<std::string> dates;
  for (std::string const& name : names) {
    std::string const text = lower_case(name);
    std::string found;
    auto const keep = [&](auto& match) { found.append(_attr(match).begin(), _attr(match).end()); };
    x3::parse(text.begin(), text.end(),
              *(x3::raw[date][keep] | x3::omit[+letter | +digit | x3::char_]));
    dates.insert(found);
  }
  return dates.size() > 1;
}

}  // namespace tally::io::detail

// The standard library has the Gregorian calendar alone, and UDUNITS only the mixed one.

#include <tally/io/calendar.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/ops/functions.hpp>

#include <boost/spirit/home/x3.hpp>

#include <cmath>

namespace tally::io {
namespace {

using namespace detail;

constexpr long double second = 1e6L, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
/// 15 October 1582, in days from the start of the Gregorian year 1.
constexpr Index reform_day = 577735;

/// Not of the mixed calendar.
Index first_day_of(Index year, Calendar calendar) {
  Index const past = year - 1, julian = 365 * past + ops::floor_divide<Index>(past, 4);
  switch (calendar) {
    case Calendar::julian: return julian - 2;
    case Calendar::no_leap: return 365 * past;
    case Calendar::all_leap: return 366 * past;
    case Calendar::days_360: return 360 * past;
    default:
      return julian - ops::floor_divide<Index>(past, 100) + ops::floor_divide<Index>(past, 400);
  }
}

Index length_of(Index year, Index month, Calendar calendar) {
  constexpr Index lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (calendar == Calendar::days_360) return 30;
  Index const leap_days = first_day_of(year + 1, calendar) - first_day_of(year, calendar) - 365;
  return lengths[month - 1] + (month == 2 ? leap_days : 0);
}

Index day_number(Index year, Index month, Index day_of_month, Calendar calendar) {
  if (calendar == Calendar::mixed) {
    Index const late = day_number(year, month, day_of_month, Calendar::gregorian);
    return late >= reform_day ? late : day_number(year, month, day_of_month, Calendar::julian);
  }
  Index number = first_day_of(year, calendar) + day_of_month - 1;
  for (Index past = 1; past < month; ++past) number += length_of(year, past, calendar);
  return number;
}

Calendar calendar_named(std::string const& name) {
  static std::map<std::string, Calendar> const calendars = {
      {"", Calendar::mixed},           {"standard", Calendar::mixed},
      {"gregorian", Calendar::mixed},  {"proleptic_gregorian", Calendar::gregorian},
      {"julian", Calendar::julian},    {"noleap", Calendar::no_leap},
      {"no_leap", Calendar::no_leap},  {"365_day", Calendar::no_leap},
      {"365", Calendar::no_leap},      {"all_leap", Calendar::all_leap},
      {"366_day", Calendar::all_leap}, {"360_day", Calendar::days_360},
      {"360", Calendar::days_360}};
  auto const found = calendars.find(lower_case(trim(name)));
  if (found == calendars.end()) fail("its calendar is {}, which CF does not have", excerpt(name));
  return found->second;
}

long double unit_named(std::string_view name, Calendar calendar) {
  static std::map<std::string_view, long double> const units = {
      {"nanosecond", 1e-3L}, {"ns", 1e-3L},      {"microsecond", 1}, {"us", 1},
      {"millisecond", 1e3L}, {"ms", 1e3L},       {"second", second}, {"sec", second},
      {"s", second},         {"minute", minute}, {"min", minute},    {"hour", hour},
      {"hr", hour},          {"h", hour},        {"day", day},       {"d", day},
      {"week", 7 * day}};
  if (name.size() > 2 && name.ends_with('s')) name.remove_suffix(1);
  if (units.contains(name)) return units.at(name);
  if (name == "month" && calendar == Calendar::days_360) return 30 * day;
  if (name == "common_year" || (name == "year" && calendar == Calendar::no_leap)) return 365 * day;
  if (name == "year" && calendar == Calendar::days_360) return 360 * day;
  fail("it counts in {}, which has no one length in its calendar", excerpt(name));
}

/// In these, as in history, the year before 1 is -1.
bool lacks_year_zero(Calendar calendar) {
  return calendar == Calendar::mixed || calendar == Calendar::julian;
}

/// `1850-1-1`, `1970-01-01T00:00:00Z`, `1992-10-8 15:15:42.5 -6:00`, `19700101T0600`, in lower
/// case.
long double origin_of(std::string_view text, Calendar calendar) {
  namespace x3 = boost::spirit::x3;
  Index year = 0, month = 1, day_of_month = 1;
  long double time = 0, zone = 0, sign = 1;
  auto const into = [](auto& place) { return [&place](auto& match) { place = _attr(match); }; };
  auto const add = [](long double& total, long double unit) {
    return [&total, unit](auto& match) { total += unit * _attr(match); };
  };
  x3::uint_parser<unsigned, 10, 1, 2> const two;
  auto const blanks = *x3::lit(' ');
  auto const dashed = x3::int_parser<int, 10, 1, 5>()[into(year)] >>
                      -('-' >> two[into(month)] >> -('-' >> two[into(day_of_month)]));
  auto const packed = &x3::repeat(8)[x3::char_('0', '9')] >>
                      x3::uint_parser<unsigned, 10, 4, 4>()[into(year)] >> two[into(month)] >>
                      two[into(day_of_month)];
  auto const date = (packed | dashed) >> !x3::char_('0', '9');
  auto const colon = -x3::lit(':');
  auto const clock =
      two[add(time, hour)] >> -(colon >> two[add(time, minute)] >>
                                -(colon >> &x3::char_('0', '9') >> x3::double_[add(time, second)]));
  auto const shift = -(x3::lit('+') | x3::lit('-')[([&](auto&) { sign = -1; })]) >>
                     two[add(zone, hour)] >> -(colon >> two[add(zone, minute)]);
  auto const all = date >> -(+x3::char_(" t_") >> clock) >> blanks >>
                   -(x3::lit('z') | "utc" | "gmt") >> blanks >> -shift >> x3::eoi;
  bool const is_whole = x3::parse(text.begin(), text.end(), all);
  if (year < 0 && lacks_year_zero(calendar)) ++year;
  Calendar const own = calendar == Calendar::mixed && year <= 1582 ? Calendar::julian : calendar;
  if (!is_whole || month < 1 || month > 12 || day_of_month < 1 ||
      day_of_month > length_of(year, month, own) || time > day)
    fail("it counts from {}, which is not a date such as 2000-01-31 in its calendar",
         excerpt(text));
  return static_cast<long double>(day_number(year, month, day_of_month, calendar)) * day + time -
         sign * zone;
}

}  // namespace

TimeScale::TimeScale(Attributes const& attributes)
    : calendar(calendar_named(text_of(attributes, "calendar"))) {
  std::string const units = lower_case(text_of(attributes, "units"));
  std::string_view words = units;
  std::string_view const name = take_word(words);
  if (take_word(words) != "since")
    fail("its units are {}, and not such as 'days since 2000-01-01'", excerpt(units));
  unit = unit_named(name, calendar);
  origin = origin_of(trim(words), calendar);
}

Date TimeScale::date_of(long double time) const {
  long double const instant = std::round(origin + time * unit);
  if (!(std::abs(instant) < 1e12L * day)) fail("the time {} is missing, or is no date", time);
  auto const number = static_cast<Index>(std::floor(instant / day));
  auto const seconds = static_cast<Index>((instant - number * day) / second);
  Calendar const own = calendar != Calendar::mixed ? calendar
                       : number < reform_day       ? Calendar::julian
                                                   : Calendar::gregorian;
  Index year = number * 400 / (first_day_of(401, own) - first_day_of(1, own)) - 1;
  while (first_day_of(year + 1, own) <= number) ++year;
  Index month = 1, days = number - first_day_of(year, own);
  for (; days >= length_of(year, month, own); ++month) days -= length_of(year, month, own);
  return {year <= 0 && lacks_year_zero(calendar) ? year - 1 : year,
          month,
          days + 1,
          seconds / 3600,
          seconds / 60 % 60,
          seconds % 60,
          number - day_number(year, 1, 1, calendar) + 1,
          length_of(year, month, own)};
}

bool is_time(Axis const& axis) {
  std::string const name = lower_case(axis.name);
  return name == "t" || name.find("time") != std::string::npos ||
         text_of(axis.attributes, "axis") == "T" ||
         lower_case(text_of(axis.attributes, "units")).find(" since ") != std::string::npos;
}

std::vector<Date> dates_of(Axis const& axis) {
  return about(fmt::format("the axis '{}' has no dates", axis.name), [&] {
    if (!axis.coordinate) fail("it has no coordinate");
    TimeScale const scale(axis.attributes);
    std::vector<Date> dates;
    dates.reserve(axis.coordinate->shape[0]);
    for (long double const time : values_of<long double>(*axis.coordinate))
      dates.push_back(scale.date_of(time));
    return dates;
  });
}

}  // namespace tally::io

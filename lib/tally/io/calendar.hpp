#pragma once

// Times as the CF conventions count them: `days since 1850-01-01`, in one of their calendars.

#include <tally/io/array.hpp>

namespace tally::io {

/// `mixed` is Julian until October 1582, and Gregorian from then on.
enum class Calendar { mixed, gregorian, julian, no_leap, all_leap, days_360 };

/// Months and days count from 1.
struct Date {
  Index year, month, day, hour, minute, second, day_of_year, days_in_month;
};

struct TimeScale {
  /// From an axis's `units` and `calendar`. Throws InputError, saying why, if they give no dates.
  explicit TimeScale(Attributes const& attributes);

  /// Throws InputError for a time that is missing.
  Date date_of(long double time) const;
  /// A time on another scale of the same calendar, on this one.
  long double convert(long double time, TimeScale const& from) const {
    return (time * from.unit + (from.origin - origin)) / unit;
  }

  Calendar calendar;
  long double unit = 0, origin = 0;  ///< In microseconds, the second from the start of year 1.
};

/// Whether its name or its attributes say so.
bool is_time(Axis const& axis);

/// Throws InputError, saying why, if it has none.
std::vector<Date> dates_of(Axis const& axis);

}  // namespace tally::io

#pragma once

// Numbers as people read them.

#include <tally/io/results.hpp>
#include <tally/ops/scalar.hpp>

namespace tally::report {

inline constexpr int brief_digits = 6;

/// A float is rounded to `digits` significant digits; other types are given whole.
std::string format_brief(ops::Scalar value, int digits = brief_digits);

/// The shortest text that reads back as this value. Every NaN is `nan`.
std::string format_exact(ops::Scalar value);

/// `12.5 us`, `3 s`, `20 min`.
std::string format_seconds(double seconds);

/// `1 row`, `2 rows`.
std::string format_count(Index count, std::string_view noun);

/// A saved value or a record's last row, cut short.
std::string last_value(io::Result const& result);

}  // namespace tally::report

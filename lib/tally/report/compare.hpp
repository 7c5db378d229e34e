#pragma once

#include <tally/io/results.hpp>

namespace tally::report {

/// As `numpy.isclose`: |a - b| <= absolute + relative |b|. NaNs equal each other.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// A line for each result that differs, saying where it first does. With no tolerance, types and
/// bits must match. How the runs were made (parameters, device, engine) is not compared.
std::vector<std::string> compare(io::Results const& first, io::Results const& second,
                                 std::optional<Tolerance> const& tolerance);

}  // namespace tally::report

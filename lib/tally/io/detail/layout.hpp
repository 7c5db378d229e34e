#pragma once

// Results as netCDF sees them: uniquely named variables over uniquely named dimensions.

#include <tally/io/results.hpp>

namespace tally::io::detail {

/// The attribute that tells results from coordinates. Its value is `record` or `save`.
inline constexpr char const* kind_attribute = "tally_kind";

/// Below netCDF's limit of 256 bytes by room for suffixes.
inline constexpr std::size_t longest_name = 200;

struct Variable {
  std::string name;
  Shape shape;
  Array const* array = nullptr;  ///< Null for a dimension with no coordinate.
  bool is_dimension = false;
  std::vector<std::size_t> dimensions;  ///< Positions in the layout; none for a dimension itself.
  Attributes attributes;
};

/// Each dimension comes before the variables that use it. The variables point into `results`.
std::vector<Variable> lay_out(std::vector<Result> const& results);

}  // namespace tally::io::detail

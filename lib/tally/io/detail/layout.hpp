#pragma once

// Results as netCDF sees them: uniquely named variables over uniquely named dimensions.

#include <tally/io/results.hpp>

namespace tally::io::detail {

/// The attribute that tells results from coordinates. Its value is `record`, `save` or `state`.
inline constexpr char const* kind_attribute = "tally_kind";

/// Underscores are added to it for as long as a variable has the name.
inline constexpr char const* checkpoint_group = "checkpoint";

struct Variable {
  std::string name;
  Shape shape;
  Array const* array = nullptr;  ///< Null for a dimension with no coordinate.
  bool is_dimension = false;
  std::vector<std::size_t> dimensions;  ///< Positions in the layout; none for a dimension itself.
  Attributes attributes;
  std::shared_ptr<FileArray const> large;  ///< Set if it has the elements, and `array` does not.
  bool grows = false;
};

/// The variables point into `results`, which come first and in their order.
std::vector<Variable> lay_out(std::vector<Result> const& results);
std::vector<Variable> lay_out(Checkpoint const& checkpoint);
/// Of records alone. All that lies along their rows `grows`.
std::vector<Variable> lay_out_growing(std::vector<Result> const& records);

}  // namespace tally::io::detail

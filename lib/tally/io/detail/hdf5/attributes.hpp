#pragma once

// Reading attributes, and the dimension scales that are made of them. Callers hold the Lock.

#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/hdf5/handle.hpp>

namespace tally::io::detail::hdf5 {

/// How netCDF starts the NAME attribute of a dimension that has no coordinate.
inline constexpr std::string_view empty_scale_name =
    "This is a netCDF dimension but not a netCDF variable.";

bool has_attribute(hid_t object, char const* name);

/// Nothing if it is absent, or is not one string.
std::optional<std::string> text_attribute(hid_t object, char const* name);

/// Empty if it is absent, or is not numeric.
Numbers number_attribute(hid_t object, char const* name);
std::vector<Index> integer_attribute(hid_t object, char const* name);

Metadata metadata_of(hid_t object);

/// Whether a dataset only stands for a dimension, and has no data.
bool is_empty_scale(hid_t dataset);

/// The first dimension scale of a dataset's axis; empty if it has none. A scale is its own.
Handle scale_of(hid_t dataset, int axis);

/// An entry of a scale's REFERENCE_LIST, and its type.
struct ScaleUse {
  hobj_ref_t dataset;
  std::int32_t axis;
};
Handle scale_use_type();

/// The datasets that have a scale, each with its axis.
std::vector<std::pair<Handle, int>> users_of(hid_t scale);

}  // namespace tally::io::detail::hdf5

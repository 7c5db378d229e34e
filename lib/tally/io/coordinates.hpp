#pragma once

// Whether the axes of two files mean the same.

#include <tally/io/array.hpp>

namespace tally::io {

/// The coordinate of `axis` in the units of `model`. Throws InputError if they cannot be converted.
std::vector<long double> converted(Axis const& axis, Axis const& model);

/// Throws InputError, saying where they differ.
void require_same_coordinate(Axis const& axis, Axis const& model);

/// What to say if two coordinates of one length are a cell or more apart, as staggered ones are
/// not.
std::optional<std::string> difference_between(Axis const& model, Axis const& axis);

}  // namespace tally::io

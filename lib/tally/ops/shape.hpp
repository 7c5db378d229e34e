#pragma once

#include <tally/ops/types.hpp>

#include <string>
#include <vector>

namespace tally {

/// The extents of a row-major array; empty for a scalar.
using Shape = std::vector<Index>;

/// The most elements an array may have. Byte counts and Philox's counter layout both fit below it.
inline constexpr Index max_elements = Index{1} << 48;

/// Throws InputError for a negative extent or more than `max_elements`.
Index element_count(Shape const& shape);

/// The distance in elements between neighbours along each axis.
std::vector<Index> strides_of(Shape const& shape);

/// As Python prints it: `()`, `(3,)`, `(3, 4)`.
std::string to_string(Shape const& shape);

/// A size for people: `512 B`, `1.50 GB`.
std::string format_bytes(double bytes);

}  // namespace tally

#pragma once

#include <tally/ops/shape.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tally::io {

/// A row-major array in host memory.
struct Array {
  Storage storage = Storage::float64;
  Shape shape;
  std::vector<std::byte> bytes;

  template <class T>
  static Array of(std::vector<T> const& values) {
    auto const raw = std::as_bytes(std::span(values));
    return {storage_of(type_for<T>), {std::ssize(values)}, {raw.begin(), raw.end()}};
  }

  /// `T` must be the C++ type of `storage`.
  template <class T>
  std::span<T const> elements() const {
    return {reinterpret_cast<T const*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  auto operator<=>(Array const&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// The elements at one index along an axis, and the array whose slices some others are.
Array slice(Array const& array, int axis, Index index);
Array stack(std::span<Array const> slices, int axis);
/// The first elements along each of the leading axes.
Array corner(Array array, std::span<Index const> extents);

/// The first NaN or infinity among the bytes of an array. An array of integers has none.
struct NotFinite {
  Index offset;  ///< In bytes.
  bool is_nan;
};

std::optional<NotFinite> find_not_finite(Storage storage, std::span<std::byte const> bytes);

/// Gives every NaN the same bits. Processors differ in the sign and payload that they give one.
void unify_nans(Storage storage, std::span<std::byte> bytes);

/// Text attributes, such as `units` and `calendar`.
using Attributes = std::map<std::string, std::string>;

/// Empty if there is none of that name.
inline std::string text_of(Attributes const& attributes, std::string const& name) {
  auto const found = attributes.find(name);
  return found == attributes.end() ? "" : found->second;
}

/// What an axis means. Arrays that have an axis in common share one Axis object.
struct Axis {
  std::string name;
  std::optional<Array> coordinate;  ///< Shape (extent,).
  std::optional<Array> bounds;      ///< Shape (extent, 2): the edges of each bin.
  Attributes attributes;

  auto operator<=>(Axis const&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

}  // namespace tally::io

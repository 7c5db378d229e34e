#pragma once

// NumPy's types. The graph has five, and holds each of the others in a wider one, or in two.

#include <tally/ops/types.hpp>

#include <optional>
#include <string_view>

namespace tally::graph::detail {

/// It goes on from Type and Storage.
enum class Dtype : std::uint8_t {
  boolean,
  int32,
  int64,
  float32,
  float64,
  int8,
  uint8,
  int16,
  uint16,
  uint32,
  float16,
  uint64,  ///< Held as the int64 with the same bits.
  complex64,
  complex128
};

constexpr Dtype dtype_of(Storage storage) { return static_cast<Dtype>(storage); }
static_assert(dtype_of(Storage::float16) == Dtype::float16, "Dtype must begin with all of Storage");
constexpr Dtype dtype_of(Type type) { return static_cast<Dtype>(type); }
constexpr bool is_type(Dtype dtype) { return dtype <= Dtype::float64; }

char const* name_of(Dtype dtype);
/// NumPy's letter: one of `buifc`.
char kind_of(Dtype dtype);
int size_of(Dtype dtype);
/// That holds its elements or, if it is complex, their parts.
Type type_of(Dtype dtype);
/// By any of NumPy's names or codes, such as `double` and `f8`.
std::optional<Dtype> find_dtype(std::string_view name);

Dtype promote(Dtype a, Dtype b);

}  // namespace tally::graph::detail

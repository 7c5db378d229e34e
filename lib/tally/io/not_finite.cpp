#include <tally/io/array.hpp>

#include <tally/ops/functions.hpp>

#include <algorithm>
#include <limits>

namespace tally::io {
namespace {

template <class T>
std::optional<NotFinite> find_among(std::span<std::byte const> bytes) {
  std::span const values(reinterpret_cast<T const*>(bytes.data()), bytes.size() / sizeof(T));
  // A loop without an exit vectorises. The first 32 bits of a float hold all of its exponent.
  constexpr std::uint32_t exponent = sizeof(T) == 4 ? 0x7f800000 : 0x7ff00000;
  std::uint32_t any = 0;
  for (T const value : values) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    auto const head = static_cast<std::uint32_t>(from_bits<Bits>(value) >> (8 * sizeof(T) - 32));
    any |= (head & exponent) == exponent ? 1 : 0;
  }
  if (any == 0) return std::nullopt;
  auto const first = std::find_if_not(values.begin(), values.end(), ops::isfinite<T>);
  return NotFinite{(first - values.begin()) * Index{sizeof(T)}, ops::isnan(*first)};
}

template <class T>
void unify_among(std::span<std::byte> bytes) {
  for (T& value : std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T))) {
    if (ops::isnan(value)) value = std::numeric_limits<T>::quiet_NaN();
  }
}

}  // namespace

std::optional<NotFinite> find_not_finite(Storage storage, std::span<std::byte const> bytes) {
  if (storage == Storage::float32) return find_among<float>(bytes);
  return storage == Storage::float64 ? find_among<double>(bytes) : std::nullopt;
}

void unify_nans(Storage storage, std::span<std::byte> bytes) {
  if (storage == Storage::float32) unify_among<float>(bytes);
  if (storage == Storage::float64) unify_among<double>(bytes);
}

}  // namespace tally::io

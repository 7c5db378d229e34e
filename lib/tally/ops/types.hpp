#pragma once

// The types of values and of stored data. Generated kernels include this file: keep it light.

#include <cstdint>
#include <cstring>
#include <type_traits>

// Whether the compiler is one for GPUs, and whether it is now making the device's code.
#if defined(__CUDACC__) || defined(__HIPCC__) || defined(SYCL_LANGUAGE_VERSION)
#define TALLY_GPU_COMPILER
#endif
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define TALLY_GPU_CODE
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
#define TALLY_HOST_DEVICE __host__ __device__
#else
#define TALLY_HOST_DEVICE
#endif
#define TALLY_INLINE TALLY_HOST_DEVICE inline __attribute__((always_inline))
#define TALLY_OUTLINE TALLY_HOST_DEVICE __attribute__((noinline))
/// For lambdas inside kernels, whose captures are in registers only once they are inlined.
#define TALLY_INLINED __attribute__((always_inline))

#ifdef TALLY_GPU_CODE
#define TALLY_PRAGMA(text) _Pragma(#text)
#define TALLY_UNROLL _Pragma("unroll")
#define TALLY_DO_NOT_UNROLL _Pragma("unroll 1")
#define TALLY_UNROLL_BY(count) TALLY_PRAGMA(unroll count)
#else
#define TALLY_UNROLL
#define TALLY_DO_NOT_UNROLL
#define TALLY_UNROLL_BY(count)
#endif

/// For a loop over a CPU's pack. GCC leaves a vectorised loop rolled, which nearly halves its
/// speed. Unless it is told that the elements are independent, it tests for overlap or gives up.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define TALLY_UNROLL_VECTORS _Pragma("GCC unroll 8")
#define TALLY_INDEPENDENT _Pragma("GCC ivdep")
/// It vectorises an outer loop only once the inner one is gone.
#define TALLY_UNROLL_WHOLLY _Pragma("GCC unroll 16")
#else
#define TALLY_UNROLL_VECTORS
#define TALLY_INDEPENDENT
#define TALLY_UNROLL_WHOLLY TALLY_UNROLL
#endif

namespace tally {

using Index = std::int64_t;

inline constexpr int max_rank = 6;

/// The type of a value in a deck.
enum class Type : std::uint8_t { boolean, int32, int64, float32, float64 };

/// How elements lie in memory, in native byte order. The first five are the Types; the others widen
/// to one as they are loaded. A bool is one byte, 0 or 1.
enum class Storage : std::uint8_t {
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
  float16
};

/// The bits of an IEEE 754 binary16 number.
struct Half {
  std::uint16_t bits;
};

constexpr Storage storage_of(Type type) { return static_cast<Storage>(type); }

TALLY_INLINE constexpr Type type_of(Storage storage) {
  if (storage <= Storage::float64) return static_cast<Type>(storage);
  if (storage == Storage::float16) return Type::float32;
  return storage == Storage::uint32 ? Type::int64 : Type::int32;
}

constexpr bool is_float(Type type) { return type == Type::float32 || type == Type::float64; }
constexpr bool is_integer(Type type) { return type == Type::int32 || type == Type::int64; }

/// Calls `f` with a value of the C++ type that `type` names.
template <class F>
TALLY_INLINE decltype(auto) visit(Type type, F&& f) {
  switch (type) {
    case Type::boolean: return f(bool{});
    case Type::int32: return f(std::int32_t{});
    case Type::int64: return f(std::int64_t{});
    case Type::float32: return f(float{});
    default: return f(double{});
  }
}

template <class F>
TALLY_INLINE decltype(auto) visit(Storage storage, F&& f) {
  switch (storage) {
    case Storage::int8: return f(std::int8_t{});
    case Storage::uint8: return f(std::uint8_t{});
    case Storage::int16: return f(std::int16_t{});
    case Storage::uint16: return f(std::uint16_t{});
    case Storage::uint32: return f(std::uint32_t{});
    case Storage::float16: return f(Half{});
    default: return visit(static_cast<Type>(storage), f);
  }
}

TALLY_INLINE Index size_of(Storage storage) {
  return visit(storage, [](auto value) -> Index { return sizeof(value); });
}
inline Index size_of(Type type) { return size_of(storage_of(type)); }

/// NumPy's name for it.
inline char const* name_of(Storage storage) {
  constexpr char const* names[] = {"bool",  "int32", "int64",  "float32", "float64", "int8",
                                   "uint8", "int16", "uint16", "uint32",  "float16"};
  return names[static_cast<int>(storage)];
}
inline char const* name_of(Type type) { return name_of(storage_of(type)); }

template <class T>
inline constexpr Type type_for = std::is_same_v<T, bool>     ? Type::boolean
                                 : std::is_same_v<T, float>  ? Type::float32
                                 : std::is_same_v<T, double> ? Type::float64
                                 : sizeof(T) == 8            ? Type::int64
                                                             : Type::int32;

/// The leading bytes of `from` as a `To`, padded with zeros.
template <class To, class From>
TALLY_INLINE To from_bits(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

/// A stored element as the value that a deck sees.
template <class Stored>
TALLY_INLINE auto widen(Stored const& stored) {
  if constexpr (std::is_same_v<Stored, bool>) {
    // It may be any byte: a selection also loads the result of work that was skipped.
    return reinterpret_cast<unsigned char const&>(stored) != 0;
  } else if constexpr (std::is_same_v<Stored, Half>) {
    std::uint32_t const sign = (stored.bits & 0x8000U) << 16;
    std::uint32_t const shifted = (stored.bits & 0x7fffU) << 13;
    // Multiplying by 2^112 moves the exponent to float32's bias, subnormal numbers included.
    auto const finite = from_bits<std::uint32_t>(from_bits<float>(shifted) * 0x1p112F);
    return from_bits<float>(sign | (shifted >= 0x0f800000U ? shifted | 0x7f800000U : finite));
  } else if constexpr (std::is_same_v<Stored, std::uint32_t>) {
    return static_cast<std::int64_t>(stored);
  } else if constexpr (sizeof(Stored) < 4) {
    return static_cast<std::int32_t>(stored);
  } else {
    return stored;
  }
}

}  // namespace tally

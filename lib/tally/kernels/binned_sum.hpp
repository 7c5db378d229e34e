#pragma once

// A sum whose bits do not depend on the order or grouping of its terms, in one pass. It follows the
// idea of Demmel and Nguyen, "Parallel Reproducible Summation" (2015), with integers for bins.
//
// The float64 range is cut into bins of 27 bits at fixed places, and a term into one digit for each
// bin. A state keeps the exact sums of the digits in four neighbouring bins, the highest of which
// is the highest that any term has reached. What lies below them, at least 80 bits under the
// largest term, is dropped; and it is the same whether that term comes first or last.

#include <tally/kernels/launch.hpp>
#include <tally/ops/functions.hpp>

namespace tally::kernels {

struct BinnedSum {
  static constexpr int bins = 4, bits = 27;
  /// A bin's sum fits 64 bits for this many terms.
  static constexpr Index most_terms = Index{1} << (63 - bits);

  using Term = double;
  struct State {
    Index level;       ///< The last bin counts units of 2^(bits * level - 1074).
    Index sums[bins];  ///< The highest first.
  };
  using Partial = State;
  static constexpr bool vectorises = true, takes_whole_tiles = true;

  TALLY_INLINE static Partial start() { return {}; }
  TALLY_INLINE static void add(Partial& partial, double term) {
    add_each(partial, [&](auto const& take) TALLY_INLINED { take(term); });
  }
  TALLY_INLINE static void combine(Partial& partial, Partial const& other) {
    merge(partial, other);
  }
  TALLY_INLINE static State lift(Partial const& partial) { return partial; }

  /// Adds the terms that `for_each(take)` passes to `take`. It goes over them twice, so that
  /// neither loop has a branch.
  template <class ForEach>
  TALLY_INLINE static void add_each(State& state, ForEach const& for_each) {
#ifdef TALLY_GPU_CODE
    using Bits = std::int32_t;
#else
    using Bits = Index;  // A vector of the terms' own width needs no shuffle.
#endif
    constexpr int mantissa = 8 * sizeof(Bits) - 12;
    Bits greatest = 0;
    Word count = 0;
    for_each([&](double term) TALLY_INLINED {
      auto const high = static_cast<Bits>(from_bits<Index>(term) >> (52 - mantissa));
      greatest = ops::maximum<Bits>(greatest, high & ops::greatest<Bits>());
      ++count;
    });
    raise(state, level_of(static_cast<int>(greatest >> mantissa)));
    Word sums[bins] = {};
    if (state.level == not_finite) {
      for_each([&](double term) TALLY_INLINED {
        sums[0] += term < ops::greatest<double>() ? 0 : 1;
        sums[1] += term > ops::least<double>() ? 0 : 1;
      });
    } else {
      double const scale = power_of_two(-top_exponent(state));
      for_each([&](double term) TALLY_INLINED { deposit<0>(sums, term * scale); });
      remove_rounders(sums, count);
    }
    for (int k = 0; k < bins; ++k) state.sums[k] += static_cast<Index>(sums[k]);
  }

  /// The same digits for a CPU's full tile of float32, without widening them, and only as many as
  /// they have. Returns false, having added nothing, if their scale is too extreme for that.
  template <int Packs, int Width, class Terms>
  TALLY_INLINE static bool add_floats(State& state, Terms const& terms) {
    static_assert(Packs < 32, "a column's digits must fit an int32");
    alignas(cache_line) float rests[Packs][Width];
    std::int32_t greatest = 0;
    for (int p = 0; p < Packs; ++p) {
      for (int k = 0; k < Width; ++k) {
        rests[p][k] = terms(p, k);
        greatest = ops::maximum(greatest, from_bits<std::int32_t>(ops::abs(rests[p][k])));
      }
    }
    auto const wide = from_bits<Index>(static_cast<double>(from_bits<float>(greatest)));
    raise(state, level_of(static_cast<int>(wide >> 52)));
    if (ops::abs(top_exponent(state)) > 100) return false;

    auto scale = static_cast<float>(power_of_two(-top_exponent(state)));
    for (Index& total : state.sums) {
      Index sum = 0;
      std::uint32_t left = 0;
      for (int k = 0; k < Width; ++k) {
        std::int32_t column = 0;
        for (int p = 0; p < Packs; ++p) {
          float const scaled = rests[p][k] * scale, digit = ops::rint(scaled);
          column += static_cast<std::int32_t>(digit);
          rests[p][k] = scaled - digit;
          left |= from_bits<std::uint32_t>(rests[p][k]);
        }
        sum += column;
      }
      total += sum;
      if (left == 0) break;
      scale = 1 << bits;
    }
    return true;
  }

  TALLY_INLINE static void merge(State& state, State other) {
    raise(state, other.level);
    raise(other, state.level);
    for (int k = 0; k < bins; ++k) state.sums[k] += other.sums[k];
  }

  TALLY_INLINE static double finish(State const& state) {
    if (state.level == not_finite) {
      return (state.sums[0] != 0 ? ops::greatest<double>() : 0) +
             (state.sums[1] != 0 ? ops::least<double>() : 0);
    }
    Index digits[bins];
    Index lead = carry_up(state, 1, digits);
    double const sign = lead < 0 ? -1 : 1;
    if (lead < 0) lead = carry_up(state, -1, digits);

    // The leading 62 bits, the last of them set if any later one is, round as the whole would.
    int exponent = bits;
    bool full = false;
    for (Index const digit : digits) {
      int const room = 62 - ops::binary_exponent(static_cast<double>(lead));
      int const taken = full || room < 0 ? 0 : room < bits ? room : bits;
      Index const kept = digit >> (bits - taken);
      lead = lead << taken | kept | (kept << (bits - taken) != digit ? 1 : 0);
      exponent -= taken;
      full = taken < bits;
    }
    return sign * static_cast<double>(lead) * power_of_two(exponent) *
           power_of_two(top_exponent(state));
  }

  /// What rounding has left out of `mean`, the finished sum over the `count` of its terms.
  TALLY_INLINE static double error_of_mean(State state, double mean, Index count) {
    if (!ops::isfinite(mean)) return 0;
    Word digits[bins] = {};
    deposit<0>(digits, mean * power_of_two(-top_exponent(state)));
    remove_rounders(digits, 1);
    for (int k = 0; k < bins; ++k)
      state.sums[k] = ops::subtract(state.sums[k], static_cast<Index>(digits[k] * count));
    return finish(state) / static_cast<double>(count);
  }

 private:
  /// Far above every finite level. Here the first bin counts the terms that pull the sum up to
  /// infinity, and the second those that pull it down. NaN does both.
  static constexpr int not_finite = 100;

  /// The least level at which a term rounds to zero in the bin above the highest.
  TALLY_INLINE static int level_of(int exponent) {
    constexpr int within_level_zero = bins * bits - 53;
    return exponent == 2047 ? not_finite
                            : ops::maximum(exponent - within_level_zero + bits - 1, 0) / bits;
  }

  TALLY_INLINE static int top_exponent(State const& state) {
    return bits * (static_cast<int>(state.level) + bins - 1) - 1074;
  }

  TALLY_INLINE static double power_of_two(int exponent) {
    return from_bits<double>(static_cast<Word>(exponent + 1023) << 52);
  }

  TALLY_INLINE static void raise(State& state, Index level) {
    if (level <= state.level) return;
    for (Index step = ops::minimum<Index>(level - state.level, bins); step > 0; --step) {
      for (int k = bins - 1; k > 0; --k) state.sums[k] = state.sums[k - 1];
      state.sums[0] = 0;
    }
    state.level = level;
  }

  /// Writes `sign` times the sum in digits that are not negative, and returns what lies above them.
  TALLY_INLINE static Index carry_up(State const& state, int sign, Index (&digits)[bins]) {
    Index carry = 0;
    for (int k = bins - 1; k >= 0; --k) {
      carry += sign * state.sums[k];
      digits[k] = carry & ((Index{1} << bits) - 1);
      carry >>= bits;
    }
    return carry;
  }

  /// Adding it rounds to whole units of the bin, and leaves their number in the low bits.
  TALLY_INLINE static double rounder(int bin) { return 1.5 * power_of_two(52 - bits * bin); }

  TALLY_INLINE static void remove_rounders(Word (&sums)[bins], Word count) {
    for (int k = 0; k < bins; ++k) sums[k] -= count * from_bits<Word>(rounder(k));
  }

  /// Adds a term's digits, each with the bits of its rounder.
  template <int Bin>
  TALLY_INLINE static void deposit(Word (&sums)[bins], double rest) {
    double const rounded = rest + rounder(Bin);
    sums[Bin] += from_bits<Word>(rounded);
    if constexpr (Bin + 1 < bins) deposit<Bin + 1>(sums, rest - (rounded - rounder(Bin)));
  }
};

}  // namespace tally::kernels

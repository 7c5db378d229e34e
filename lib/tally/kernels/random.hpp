#pragma once

// Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC11). A value
// depends only on the seed, the call, the tick and the element's index, never on who computes it.

#include <tally/kernels/memory.hpp>
#include <tally/ops/functions.hpp>

namespace tally::kernels {

struct Stream {
  Index seed, tick;
  int call;
};

TALLY_INLINE Pack<std::uint32_t, 4> philox(Stream const& stream, Index block) {
  auto const low = [](Word word) { return static_cast<std::uint32_t>(word); };
  auto const high = [](Word word) { return static_cast<std::uint32_t>(word >> 32); };
  Pack<std::uint32_t, 4> c{{low(block),
                            high(block) + (static_cast<std::uint32_t>(stream.call) << 16),
                            low(stream.tick), high(stream.tick)}};
  std::uint32_t key0 = low(stream.seed);
  std::uint32_t key1 = high(stream.seed);
  TALLY_UNROLL_WHOLLY
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    Word const p = Word{c[0]} * 0xD2511F53U;
    Word const q = Word{c[2]} * 0xCD9E8D57U;
    c = {{high(q) ^ c[1] ^ key0, low(q), high(p) ^ c[3] ^ key1, low(p)}};
  }
  return c;
}

template <class T>
inline constexpr int randoms_per_block = 16 / sizeof(T);

/// Writes the values of `Blocks` blocks of the generator, in loops that a CPU vectorises.
template <class T, bool Normal, int Blocks>
TALLY_INLINE void generate(Stream const& stream, Index first, T* values) {
  constexpr int run = randoms_per_block<T>;
  for (int block = 0; block < Blocks; ++block) {
    auto const words = philox(stream, first + block);
    TALLY_UNROLL_WHOLLY
    for (int k = 0; k < run; ++k) {
      // Vectors convert signed 32-bit integers, and not all of them convert any other.
      if constexpr (sizeof(T) == 4) {
        values[block * run + k] = static_cast<float>(static_cast<int>(words[k] >> 8)) * 0x1p-24F;
      } else if constexpr (Blocks > 1) {
        values[block * run + k] =
            static_cast<int>(words[2 * k + 1] >> 1) * 0x1p-31 +
            static_cast<int>((words[2 * k + 1] & 1) << 21 | words[2 * k] >> 11) * 0x1p-53;
      } else {
        values[k] =
            static_cast<double>((Word{words[2 * k + 1]} << 32 | words[2 * k]) >> 11) * 0x1p-53;
      }
    }
  }
  if constexpr (Normal) {
#ifdef TALLY_GPU_CODE
    namespace maths = ops;
#else
    namespace maths = ops::series;  // They cover all these operands.
#endif
    TALLY_UNROLL
    for (int k = 0; k < Blocks * run; k += 2) {
      T const radius = ops::sqrt(T(-2) * maths::log(1 - values[k]));
      T const angle = T(2 * ops::pi) * values[k + 1];
      values[k] = radius * maths::cos(angle);
      values[k + 1] = radius * maths::sin(angle);
    }
  }
}

/// Out of line, since a tile needs several.
template <class T, bool Normal>
TALLY_OUTLINE Pack<T, randoms_per_block<T>> random_block(Stream stream, Index block) {
  Pack<T, randoms_per_block<T>> values;
  generate<T, Normal, 1>(stream, block, values.elements);
  return values;
}

/// The values from index `first` on, for a CPU. That is negative under a view that overhangs.
template <class T, bool Normal>
TALLY_INLINE void draw_run(Stream const stream, Index first, int count, T* values) {
  constexpr int run = randoms_per_block<T>, batch = 64;
  for (int done = -static_cast<int>(first & (run - 1)); done < count; done += batch) {
    T made[batch];
    generate<T, Normal, batch / run>(stream, (first + done) / run, made);
    if (done >= 0 && done + batch <= count) {
      memcpy(values + done, made, sizeof(made));
    } else {
      int const from = done < 0 ? 0 : done, end = done + batch < count ? done + batch : count;
      memcpy(values + from, made + (from - done), (end - from) * sizeof(T));
    }
  }
}

template <class T, bool Normal>
TALLY_INLINE T random_at(Stream const& stream, Index index) {
  auto const values = random_block<T, Normal>(stream, Word(index) / randoms_per_block<T>);
  T value = values[0];
  // A run-time subscript would move the block out of registers.
  TALLY_UNROLL
  for (int k = 1; k < randoms_per_block<T>; ++k) {
    if (Word(index) % randoms_per_block<T> == Word(k)) value = values[k];
  }
  return value;
}

/// A block's worth of values, from some way into one.
template <class T, bool Normal>
TALLY_INLINE auto random_run(Stream const& stream, Index block, int skipped) {
  constexpr int run = randoms_per_block<T>;
  auto values = random_block<T, Normal>(stream, block);
  if (skipped == 0) return values;
  auto const next = random_block<T, Normal>(stream, block + 1);
  TALLY_UNROLL
  for (int step = 0; step < run - 1; ++step) {
    if (step >= skipped) continue;
    TALLY_UNROLL
    for (int k = 0; k < run; ++k) values[k] = k + 1 < run ? values[k + 1] : next[step];
  }
  return values;
}

/// Fills a tile with the values at the indices that `access` gives.
template <class T, bool Normal, class Tile>
TALLY_ON_TILES void draw(Tile const& tile, Access const& access, Stream const& stream,
                         Values<T, Tile>& values) {
  constexpr int run = randoms_per_block<T>;
  if constexpr (Tile::width % run == 0) {
    if (access.strides[max_rank - 1] == 1) {
      TALLY_UNROLL
      for (int p = 0; p < Tile::packs; ++p) {
        Index const first = position<Stride::unit>(tile, access, p, 0);
        int const count = tile.padded_width(p);
        if constexpr (Tile::unrolled) {
          auto const skipped = static_cast<int>(first & (run - 1));
          TALLY_UNROLL
          for (int k = 0; k < count; k += run) {
            auto const block = random_run<T, Normal>(stream, (first + k - skipped) / run, skipped);
            TALLY_UNROLL
            for (int j = 0; j < run; ++j) values[p][k + j] = block[j];
          }
        } else {
          draw_run<T, Normal>(stream, first, count, values[p].elements);
        }
      }
      return;
    }
  }
  tile.fill(values, [&](int p, int k) TALLY_INLINED {
    return random_at<T, Normal>(stream, position(tile, access, p, k));
  });
}

}  // namespace tally::kernels

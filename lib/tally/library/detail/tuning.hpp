#pragma once

// The sizes of tiles and teams, which the planner chooses for a deck.

#include <tally/kernels/kokkos_ext.hpp>
#include <tally/kernels/launch.hpp>

#include <algorithm>
#include <span>

namespace tally::detail {

/// A GPU's team keeps its totals and its tables in 48 KB of scratch.
inline constexpr int most_words = 256;

template <bool Gpu>
struct Machine {
  static constexpr int most_threads = Gpu ? 256 : 1, least_threads = Gpu ? 32 : 1;
  static constexpr Index table_bytes = Gpu ? 40 << 10 : 4 << 20;
};

/// For a kernel whose threads each hold `Words` of totals, and whose elements each have `Bytes` of
/// terms for stores and bins. Those wait in a GPU's registers until the whole tile is made.
template <bool Gpu, int Words, int Bytes, bool Whole>
struct Tiling {
  /// A user's function loads single elements, so a GPU's neighbouring lanes take neighbouring ones.
  static constexpr int width = Gpu ? 1 : 64;
  static constexpr int packs = !Gpu ? 4 : Bytes > 64 ? 2 : Bytes > 16 || Words > 24 ? 4 : 8;
  /// Fewer teams on a multiprocessor leave each thread more registers.
  static constexpr int resident_teams = !Gpu || Words > 24       ? 1
                                        : Words > 4 || Bytes > 8 ? 2
                                        : Whole                  ? 4
                                                                 : 3;
};

/// The scratch that a table must have. Others use what is left, if they fit.
inline Index private_bytes(kernels::Table const& table, int threads) {
  return kernels::scratch_words(table, threads) * static_cast<Index>(sizeof(kernels::Word));
}

struct Teams {
  int threads, count;
};

template <class Space>
Teams choose_teams(Space const& space, int resident_teams, int words,
                   std::span<kernels::Table const> tables) {
  if constexpr (kernels::is_gpu<Space>) {
    using Limits = Machine<true>;
    constexpr Index scratch_per_team = 44 << 10, scratch_per_processor = 220 << 10, reserved = 1536;
    auto const scratch = [&](int threads) {
      Index bytes = Index{threads / 32 + 1} * words * static_cast<Index>(sizeof(kernels::Word));
      for (kernels::Table const& table : tables) bytes += private_bytes(table, threads);
      return bytes;
    };
    int threads = Limits::most_threads;
    while (threads > Limits::least_threads && scratch(threads) > scratch_per_team) threads /= 2;
    Index const each = std::min<Index>(resident_teams * Limits::most_threads / threads,
                                       scratch_per_processor / (scratch(threads) + reserved));
    return {threads, space.cuda_device_prop().multiProcessorCount * static_cast<int>(each)};
  } else {
    // With at least four, one thread runs the same merges as many.
    int const threads = space.concurrency();
    return {1, threads * ((threads + 3) / threads)};
  }
}

}  // namespace tally::detail

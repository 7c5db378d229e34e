#pragma once

// What a deck may ask for. Each limit is far above real use, and is there so that a mistake or a
// generated deck gets a message at once, not a stack overflow or all of the machine's memory.

#include <cstdint>

namespace tally::deck {

inline constexpr std::int64_t max_bytes = 2 << 20;

/// Of brackets, blocks, prefix operators and suffixes. A chain like `a + b + c` is one level.
inline constexpr int max_nesting = 100;

/// The same with every `def` inlined.
inline constexpr int max_inlined_nesting = 400;

/// Expressions evaluated with every `def` inlined, and also nodes of the graph.
inline constexpr std::int64_t max_inlined_size = 500'000;

inline constexpr std::int64_t max_string_bytes = 4096;
inline constexpr std::int64_t max_bins = 1 << 26;

/// Records and saved values together.
inline constexpr int max_outputs = 10'000;

/// Calls of `uniform` and `normal`. Their number takes 16 bits of the counter of Philox.
inline constexpr int max_random_calls = 1 << 16;

/// Loops within loops, with every `def` inlined. It is Python's limit too.
inline constexpr int max_loop_depth = 20;

/// Iterations that are written out one by one, in a nest of loops.
inline constexpr std::int64_t max_unrolled = 1024;

/// Calls of a function within itself.
inline constexpr int max_recursion = 32;

/// In one loop.
inline constexpr int max_breaks = 32;

}  // namespace tally::deck

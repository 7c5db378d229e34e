#pragma once

// Threads for reading and decompressing. They sleep when there is no work.

#include <tally/ops/types.hpp>

#include <functional>

namespace tally::io::detail {

/// The cores that this process may use, or TALLY_READ_THREADS.
Index worker_count();

/// Calls `task(begin, end)` on ranges that cover [0, count), on all workers and this thread. A
/// range is as many items of `item_bytes` as are worth waking a thread for. Calls may nest. The
/// first exception is rethrown, once no task is running.
void share_work(Index count, Index item_bytes, std::function<void(Index, Index)> const& task);

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

}  // namespace tally::io::detail

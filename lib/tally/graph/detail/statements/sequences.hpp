#pragma once

// What a `for` runs over, or is unpacked.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

struct Sequence {
  Index count = 0;
  std::optional<Array> length;  ///< If only the run knows it. `count` is then the most.
  /// Takes a plain integer. It reads what is in memory when it is called.
  std::function<Value(Array const&)> item;
  Index start = 0, step = 1;  ///< That number a loop's rows.
  bool is_tuple =
      false;  ///< Whether its items are not all numbers, and cannot be indexed in a loop.
  bool streams = false;  ///< Whether only a loop's own counter can index it.
  bool stepped = false;

  Array size(Context& context) const { return length.value_or(context.extent(count)); }
  /// Refuses too many.
  std::vector<Value> all(Context& context) const;
};

Sequence read_sequence(Context& context, Value const& iterable);

/// What `steps()` gives.
Value start_steps(Context const& context, deck::Expression const& call);

}  // namespace tally::graph::detail

#pragma once

// The one table of what differs between a deck and a Python function.

namespace tally::graph::detail {

struct Dialect {
  /// Whether arrays, lists and dicts are objects that names share, and not values that they hold.
  bool aliases;
  /// Whether every type is NumPy's: narrow ones wrap, and a reduction is not a plain number.
  bool numpy_types;
  /// Whether a deck's own functions come first, and NumPy's need no `np.`.
  bool deck_names;
};

inline constexpr Dialect deck_dialect{false, false, true};
/// Of a deck's `def` that neither returns nor records, and so is there to change its arguments.
inline constexpr Dialect procedure_dialect{true, false, true};
/// Of `tally.jit`, and of the functions in graph/numpy.
inline constexpr Dialect numpy_dialect{true, true, false};

}  // namespace tally::graph::detail

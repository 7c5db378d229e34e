#pragma once

// What `reduce` can do with a term. Each function only names a View for the result.

#include <tally/library/detail/bin.hpp>
#include <tally/library/detail/store.hpp>
#include <tally/library/detail/total.hpp>

namespace tally {

template <detail::AnyView View>
auto sum(View const& result) {
  return detail::Total<View, kernels::Reduction::sum>{"sum", result};
}

template <detail::AnyView View>
auto product(View const& result) {
  return detail::Total<View, kernels::Reduction::product>{"product", result};
}

template <detail::AnyView View>
auto mean(View const& result) {
  return detail::Total<View, kernels::Reduction::sum, detail::Finish::mean>{"mean", result};
}

/// Divides by the number of terms less `ddof`.
template <detail::AnyView View>
auto variance(View const& result, Index ddof = 0) {
  return detail::Total<View, kernels::Reduction::deviations, detail::Finish::mean>{"variance",
                                                                                   result, ddof};
}

template <detail::AnyView View>
auto standard_deviation(View const& result, Index ddof = 0) {
  return detail::Total<View, kernels::Reduction::deviations, detail::Finish::root_of_mean>{
      "standard_deviation", result, ddof};
}

/// The root of the sum of squares.
template <detail::AnyView View>
auto norm(View const& result) {
  return detail::Total<View, kernels::Reduction::sum, detail::Finish::norm>{"norm", result};
}

template <detail::AnyView View>
auto min(View const& result) {
  return detail::Total<View, kernels::Reduction::minimum>{"min", result};
}

template <detail::AnyView View>
auto max(View const& result) {
  return detail::Total<View, kernels::Reduction::maximum>{"max", result};
}

/// The first position of the least term, counted row-major over the reduced axes of the range.
template <detail::AnyView View>
auto argmin(View const& result) {
  return detail::Total<View, kernels::Reduction::argmin>{"argmin", result};
}

template <detail::AnyView View>
auto argmax(View const& result) {
  return detail::Total<View, kernels::Reduction::argmax>{"argmax", result};
}

/// Writes each term to `result`, at the index that it was made for.
template <detail::AnyView View>
auto store(View const& result) {
  return detail::Store<View>{result};
}

/// Counts integer terms, or adds their weights, in the bins that they name. A table with two axes
/// takes `keys`.
template <detail::AnyView View>
auto bincount(View const& table) {
  using detail::ByNumber;
  if constexpr (detail::rank_of<View> == 2)
    return detail::Bin<detail::ByBoth<ByNumber>, View>{"bincount", table, {table, {}, {}}};
  else
    return detail::Bin<ByNumber, View>{"bincount", table, {}};
}

/// Likewise in equal bins from `low` to `high`, the last of which is closed.
template <detail::AnyView View>
auto histogram(View const& table, double low, double high) {
  return detail::Bin<detail::ByValue, View>{
      "histogram", table, {"histogram", {low, high}, static_cast<Index>(table.size())}};
}

/// Likewise for `keys(x, y)`, with the bins of `x` along the table's first axis.
template <detail::AnyView View>
auto histogram2d(View const& table, BinRange x, BinRange y) {
  using detail::ByValue;
  auto const along = [&](int axis, BinRange range) {
    return ByValue("histogram2d", range, static_cast<Index>(table.extent(axis)), false);
  };
  return detail::Bin<detail::ByBoth<ByValue>, View>{
      "histogram2d", table, {table, along(0, x), along(1, y)}};
}

}  // namespace tally

#pragma once

// The one table of reductions. The graph, both engines, the merge between ranks and the library all
// find a reducer here.
//
//   sum, product       To float64, or from integers and bools to an int64 that wraps.
//   minimum, maximum   To the terms' type. NaN propagates. Of nothing, its greatest or least value.
//   argmin, argmax     Of values and int64 labels: the least label among the extreme values or, if
//                      there are any, among the NaNs. Of nothing, the greatest int64.
//   deviations         Of float64 values and a mask: the sum of squared distances from their mean.
//   binned_sum         Of float64 values, to the same bits in any order.
//   exponentials       Of floats: the float64 sum of exp(value - greatest value).

#include <tally/kernels/reducers.hpp>

// X(name, its reducer for terms of type T)
#define TALLY_REDUCTIONS(X)     \
  X(sum, Sum<T>)                \
  X(product, Product<T>)        \
  X(minimum, Extreme<T, false>) \
  X(maximum, Extreme<T, true>)  \
  X(argmin, Locate<T, false>)   \
  X(argmax, Locate<T, true>)    \
  X(deviations, Deviations)     \
  X(binned_sum, BinnedSum)      \
  X(exponentials, Exponentials<T>)

namespace tally::kernels {

#define TALLY_ROW(name, ...) name,
enum class Reduction : std::uint8_t { TALLY_REDUCTIONS(TALLY_ROW) };
#undef TALLY_ROW

#define TALLY_ROW(name, ...) \
  template <class T>         \
  __VA_ARGS__ reducer_in_row(std::integral_constant<Reduction, Reduction::name>);
TALLY_REDUCTIONS(TALLY_ROW)
#undef TALLY_ROW

template <Reduction Kind, class T>
using ReducerFor = decltype(reducer_in_row<T>(std::integral_constant<Reduction, Kind>{}));

/// Whether the reproducible mode puts binned sums in its place.
constexpr bool needs_binned_sums(Reduction kind, Type terms) {
  return kind == Reduction::deviations || (kind == Reduction::sum && is_float(terms));
}

template <Reduction Kind, class F>
TALLY_INLINE void visit_reducer(Type terms, F& f) {
  using Narrow = ReducerFor<Kind, float>;
  using Wide = ReducerFor<Kind, double>;
  if constexpr (std::is_same_v<Narrow, Wide>)
    f(Wide{});
  else if constexpr (std::is_same_v<ReducerFor<Kind, bool>, Wide>)
    terms == Type::float32 ? f(Narrow{}) : f(Wide{});
  else
    visit(terms, [&]<class T>(T) TALLY_INLINED { f(ReducerFor<Kind, T>{}); });
}

/// Calls `f` with the reducer of that kind, for terms of that type.
template <class F>
TALLY_INLINE void visit_reducer(Reduction kind, Type terms, F&& f) {
#define TALLY_ROW(name, ...) \
  case Reduction::name: return visit_reducer<Reduction::name>(terms, f);
  switch (kind) { TALLY_REDUCTIONS(TALLY_ROW) }
#undef TALLY_ROW
}

/// Likewise, but with one reducer for all whose states merge alike, which makes far less code.
template <class F>
TALLY_INLINE void visit_merger(Reduction kind, Type terms, F&& f) {
  bool const real = terms == Type::float32 || terms == Type::float64;
  bool const wide = terms == Type::int64 || terms == Type::float64;
  switch (kind) {
    case Reduction::sum: return real ? f(Sum<double>{}) : f(Sum<Index>{});
    case Reduction::product: return real ? f(Product<double>{}) : f(Product<Index>{});
    case Reduction::minimum:
    case Reduction::maximum: return wide ? f(Extreme<Index, true>{}) : f(Extreme<int, true>{});
    case Reduction::deviations: return f(Deviations{});
    case Reduction::binned_sum: return f(BinnedSum{});
    case Reduction::exponentials: return visit_reducer<Reduction::exponentials>(terms, f);
    default: return wide ? f(Locate<Index, true>{}) : f(Locate<int, true>{});
  }
}

}  // namespace tally::kernels

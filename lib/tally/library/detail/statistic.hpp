#pragma once

// Each statistic as one of the kernels' reducers, with arithmetic before and after.

#include <tally/kernels/binned_sum.hpp>
#include <tally/kernels/reducers.hpp>

namespace tally::detail {

/// A centre is a mean in two parts: its rounded value, and what the rounding left out.
enum class Statistic {
  sum,
  product,
  mean,
  centre,
  variance,
  deviation,
  norm,
  min,
  max,
  argmin,
  argmax
};

/// The type among a deck's that a number is reduced as.
template <class T>
using Promoted = std::conditional_t<
    ops::is_real<T> || ops::is_bool<T>, T,
    std::conditional_t<(sizeof(T) < 4 || (sizeof(T) == 4 && std::is_signed_v<T>)), std::int32_t,
                       std::int64_t>>;

template <class T, bool Reproducible>
using Adder =
    std::conditional_t<Reproducible && ops::is_real<T>, kernels::BinnedSum, kernels::Sum<T>>;

template <Statistic Kind, class Number, bool Reproducible>
class Recipe {
  using T = Promoted<Number>;
  static_assert(sizeof(Number) <= 8, "terms have at most 64 bits");
  static constexpr bool spreads = Kind == Statistic::variance || Kind == Statistic::deviation;

  static auto choose_reducer() {
    if constexpr (Kind == Statistic::sum)
      return Adder<T, Reproducible>{};
    else if constexpr (Kind == Statistic::product)
      return kernels::Product<T>{};
    else if constexpr (Kind == Statistic::mean)  // A sum of int64 could wrap.
      return Adder<std::conditional_t<sizeof(T) == 8, double, T>, Reproducible>{};
    else if constexpr (spreads && !Reproducible)
      return kernels::Deviations{};
    else if constexpr (spreads || Kind == Statistic::norm || Kind == Statistic::centre)
      return Adder<double, Reproducible>{};
    else if constexpr (Kind == Statistic::min || Kind == Statistic::max)
      return kernels::Extreme<T, Kind == Statistic::max>{};
    else
      return kernels::Locate<T, Kind == Statistic::argmax>{};
  }

 public:
  using Reducer = decltype(choose_reducer());

  /// One-pass variances depend on the order, so this one subtracts a centre that a survey found.
  static constexpr bool centres = spreads && Reproducible;
  static constexpr bool is_centre = Kind == Statistic::centre;
  static constexpr bool squares = centres || Kind == Statistic::norm;
  static constexpr bool locates = Kind == Statistic::argmin || Kind == Statistic::argmax;
  static constexpr bool divides = spreads || Kind == Statistic::mean || is_centre;
  static constexpr bool is_real = divides || squares || (ops::is_real<T> && !locates);

  TALLY_INLINE static auto finish(typename Reducer::State const& state, double divisor) {
    auto const total = Reducer::finish(state);
    if constexpr (Kind == Statistic::deviation)
      return ops::sqrt(total / divisor);
    else if constexpr (divides)
      return static_cast<double>(total) / divisor;
    else if constexpr (Kind == Statistic::norm)
      return ops::sqrt(total);
    else if constexpr (locates)
      return total == ops::greatest<Index>() ? Index{-1} : total;
    else
      return total;
  }
};

}  // namespace tally::detail

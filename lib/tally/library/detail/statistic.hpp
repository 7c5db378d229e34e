#pragma once

// Each statistic is one of the kernels' reductions, with arithmetic before and after it.

#include <tally/kernels/reductions.hpp>
#include <tally/library/detail/describe.hpp>

namespace tally::detail {

using kernels::Reduction;

/// What is made of a total. A centre is a mean in two parts: its rounded value, and what the
/// rounding left out.
enum class Finish { total, mean, centre, root_of_mean, norm };

/// The type among a deck's that a number is reduced as.
template <class T>
using Promoted = std::conditional_t<
    ops::is_real<T> || ops::is_bool<T>, T,
    std::conditional_t<(sizeof(T) < 4 || (sizeof(T) == 4 && std::is_signed_v<T>)), std::int32_t,
                       std::int64_t>>;

template <Reduction Kind, Finish How, class Number, bool Reproducible>
class Statistic {
  static_assert(sizeof(Number) <= 8, "terms have at most 64 bits");
  /// A mean widens int64, whose sum could wrap.
  static constexpr bool widens =
      How == Finish::mean ? sizeof(Promoted<Number>) == 8 : How != Finish::total;
  using T = std::conditional_t<widens, double, Promoted<Number>>;
  static constexpr bool in_bins = Reproducible && kernels::needs_binned_sums(Kind, type_for<T>);

 public:
  using Reducer = kernels::ReducerFor<in_bins ? Reduction::binned_sum : Kind, T>;

  /// One-pass variances depend on the order, so this one subtracts a centre that a survey found.
  static constexpr bool centres = in_bins && Kind == Reduction::deviations;
  static constexpr bool is_centre = How == Finish::centre;
  static constexpr bool squares = centres || How == Finish::norm;
  static constexpr bool locates = Kind == Reduction::argmin || Kind == Reduction::argmax;
  static constexpr bool is_real = How != Finish::total || (ops::is_real<T> && !locates);

  static void require_room(char const* name, Index terms) {
    if (Reproducible && terms > kernels::BinnedSum::most_terms)
      refuse(name, "at most ", Index{kernels::BinnedSum::most_terms}, " terms fit, not ", terms);
  }

  TALLY_INLINE static auto finish(typename Reducer::State const& state, double divisor) {
    auto const total = Reducer::finish(state);
    if constexpr (How == Finish::root_of_mean)
      return ops::sqrt(total / divisor);
    else if constexpr (How == Finish::norm)
      return ops::sqrt(total);
    else if constexpr (How != Finish::total)
      return static_cast<double>(total) / divisor;
    else if constexpr (locates)
      return total == ops::greatest<Index>() ? Index{-1} : total;
    else
      return total;
  }
};

}  // namespace tally::detail

#pragma once

// Chooses where a table of bins is kept, and so how many launches it takes.

#include <tally/library/detail/bin_sinks.hpp>
#include <tally/library/detail/locators.hpp>

namespace tally::detail {

struct JoinWords {
  FixedPoint format;
  Word const *scales, *highs, *lows;
  double* sums;

  KOKKOS_FUNCTION void operator()(Index bin) const {
    sums[bin] = format.join({static_cast<Index>(highs[bin]), static_cast<Index>(lows[bin])},
                            static_cast<Index>(scales[bin]));
  }
};

/// It surveys, and joins the words, only if its table is in fixed point.
template <class Locator>
struct WeightTask : Task<WeightSink<Locator>, ScaleSink<Locator>> {
  double* sums;

  template <class Space>
  void conclude(Space const& space) const {
    if (!this->surveys) return;
    static std::string const label = "tally::join_bins";
    WeightSink<Locator> const& sink = this->main;
    Kokkos::parallel_for(
        label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, sink.table[0].length),
        JoinWords{sink.format, sink.scales, sink.destination[0], sink.destination[1], sums});
  }
};

template <class Term>
inline constexpr bool is_weighted = false;
template <class Key>
inline constexpr bool is_weighted<Weighted<Key>> = true;

template <class Locator, class View>
struct Bin {
  char const* name;
  View table;
  Locator locate;

  template <class Term, class Domain, class Resources>
  auto prepare(Domain const& domain, Resources& resources) const {
    using T = typename View::value_type;
    Resources::template require_writable<View>();
    static_assert(Domain::kept == 0, "bins take a whole range: use reduce, not reduce_along");
    static_assert(rank_of<View> == 1, "a table of bins has one axis");
    Index const length = checked_length();
    auto const placed = [&](Placement placement, bool greatest = false) {
      return kernels::Table{length, 0, 0, placement, greatest};
    };
    auto* const result = reinterpret_cast<Word*>(table.data());

    if constexpr (is_weighted<Term>) {
      static_assert(std::is_same_v<T, double>, "weighted bins need a View of double");
      FixedPoint const format(formulas::fixed_point_bits(domain.count(Domain::reduced_axes)));
      kernels::Table const own = placed(Placement::thread), words = placed(Placement::device);
      bool const fixed = Resources::reproducible || !resources.take_scratch(own);
      Word* const scales = resources.take_notes(fixed ? length : 0);
      ScaleSink<Locator> const survey{
          {{}, {placed(Placement::device, true)}, {scales}, fixed ? 1 : 0, locate}};
      WeightSink<Locator> main{{{}, {own}, {result}, 1, locate}, format, scales};
      if (fixed) {
        Word* const highs = resources.take_notes(length);
        main = {
            {{}, {words, words}, {highs, resources.take_notes(length)}, 2, locate}, format, scales};
      }
      return WeightTask<Locator>{{main, survey, fixed}, table.data()};
    } else {
      static_assert(std::is_arithmetic_v<Term>, "bins take a number, or tally::weighted");
      static_assert(std::is_integral_v<T> && sizeof(T) == 8, "counts need a View of std::int64_t");
      bool const fits = resources.take_scratch(placed(Placement::team));
      kernels::Table const counts = placed(fits ? Placement::team : Placement::device);
      return Task<CountSink<Locator>>{{{{}, {counts}, {result}, 1, locate}}};
    }
  }

 private:
  Index checked_length() const {
    constexpr Index most_bins = Index{1} << 30;
    auto const length = static_cast<Index>(table.extent(0));
    if (length < 1 || length > most_bins)
      refuse(name, name_of_view(table), " has ", length, " bins, but needs 1 to ", most_bins);
    if (length > 1 && table.stride(0) != 1)
      refuse(name, name_of_view(table), " has the stride ", table.stride(0), ", but needs 1");
    return length;
  }
};

}  // namespace tally::detail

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

/// In fixed point, its notes are three tables: scales, high words and low words.
template <class Locator>
struct WeightTask : Task {
  static constexpr bool may_survey = true;
  Locator locate;
  FixedPoint format;
  double* sums;
  Index length;
  bool in_fixed_point;
  Index first_note;

  bool surveys() const { return in_fixed_point; }

  ScaleSink<Locator> survey(Word* notes) const {
    kernels::Table const maxima{length, 0, 0, Placement::device, true};
    return {{{}, {maxima}, {notes + first_note}, in_fixed_point ? 1 : 0}, locate};
  }

  WeightSink<Locator> main(Word* notes) const {
    if (!in_fixed_point) {
      kernels::Table const own{length, 0, 0, Placement::thread, false};
      return {{{}, {own}, {reinterpret_cast<Word*>(sums)}, 1}, locate, format, nullptr};
    }
    kernels::Table const words{length, 0, 0, Placement::device, false};
    Word* const scales = notes + first_note;
    return {
        {{}, {words, words}, {scales + length, scales + 2 * length}, 2}, locate, format, scales};
  }

  template <class Space>
  void conclude(Space const& space, Word* notes) const {
    if (!in_fixed_point) return;
    static std::string const label = "tally::join_bins";
    Word const* const scales = notes + first_note;
    Kokkos::parallel_for(label,
                         Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, length),
                         JoinWords{format, scales, scales + length, scales + 2 * length, sums});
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

    if constexpr (is_weighted<Term>) {
      static_assert(std::is_same_v<T, double>, "weighted bins need a View of double");
      bool const fixed =
          Resources::reproducible || !resources.take_scratch(length, Placement::thread);
      return WeightTask<Locator>{
          {},     locate, FixedPoint(domain.count(Domain::reduced_axes)), table.data(),
          length, fixed,  resources.take_notes(fixed ? 3 * length : 0)};
    } else {
      static_assert(std::is_arithmetic_v<Term>, "bins take a number, or tally::weighted");
      static_assert(std::is_integral_v<T> && sizeof(T) == 8, "counts need a View of std::int64_t");
      kernels::Table const counts{
          length, 0, 0,
          resources.take_scratch(length, Placement::team) ? Placement::team : Placement::device,
          false};
      return SimpleTask<CountSink<Locator>>{
          {}, {{{}, {counts}, {reinterpret_cast<Word*>(table.data())}, 1}, locate}};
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

#pragma once

// Chooses where a table of bins is kept, and so how many launches it takes.

#include <tally/library/detail/bin_shares.hpp>
#include <tally/library/detail/bin_sinks.hpp>
#include <tally/library/detail/column_record.hpp>
#include <tally/library/detail/locators.hpp>

namespace tally::detail {

/// It surveys only if its table is in fixed point. It then joins the words into `sums`, unless they
/// must first be added to those of other ranks, with which it has a `common` format.
template <class Locator>
struct WeightTask : Task<WeightSink<Locator>, ScaleSink<Locator>> {
  double* sums;
  std::shared_ptr<CommonFormat> common{};

  void resume() {
    if (common) this->main.format = common->format;
  }

  template <class Space>
  void conclude(Space const& space, Labels const& labels) const {
    if (!this->surveys || common) return;
    WeightSink<Locator> const& sink = this->main;
    Kokkos::parallel_for(
        labels.of("join_bins"),
        Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, sink.table[0].length),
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
    Resources::template require_writable<View>();
    static_assert(Domain::kept == 0, "bins take a whole range: use reduce, not reduce_along");
    static_assert(
        rank_of<View> == Locator::axes,
        "a table has one axis for histogram, two for histogram2d, and either for bincount");
    check_table();
    note_bins();
    if constexpr (is_weighted<Term>)
      return prepare_weights(domain.count(Domain::reduced_axes), resources);
    else
      return prepare_counts(resources);
  }

 private:
  using T = typename View::value_type;

  Index length() const { return static_cast<Index>(table.size()); }

  kernels::Table placed(Placement placement, bool greatest = false) const {
    return {length(), 0, 0, placement, greatest};
  }

  template <class Resources>
  auto prepare_counts(Resources& resources) const {
    static_assert(std::is_integral_v<T> && sizeof(T) == 8, "counts need a View of std::int64_t");
    bool const fits = resources.take_scratch(placed(Placement::team));
    kernels::Table const counts = placed(fits ? Placement::team : Placement::device);
    return Task<CountSink<Locator>>{{{{}, {counts}, {destination(resources)}, 1, locate}}};
  }

  template <class Resources>
  WeightTask<Locator> prepare_weights(Index terms, Resources& resources) const {
    static_assert(std::is_same_v<T, double>, "weighted bins need a View of double");
    kernels::Table const own = placed(Placement::thread), words = placed(Placement::device);
    bool const fixed = Resources::reproducible || !resources.take_scratch(own);
    Word* const scales = resources.notes.take(fixed ? length() : 0);
    FixedPoint const format(formulas::fixed_point_bits(terms));
    auto const in_words = [&](Pool& pool) {
      return WeightSink<Locator>{
          {{}, {words, words}, {pool.take(length()), pool.take(length())}, 2, locate},
          format,
          scales};
    };
    ScaleSink<Locator> const survey{
        {{}, {placed(Placement::device, true)}, {scales}, fixed ? 1 : 0, locate}};

    if constexpr (Resources::across_ranks && Resources::reproducible) {
      auto const common = std::make_shared<CommonFormat>();
      WeightSink<Locator> const main = in_words(resources.states);
      resources.surveyed.push_back(share_term_count(terms, common));
      resources.surveyed.push_back(share_scales(scales, length(), common));
      resources.shares.push_back(described(share_words(table, main.destination[0], common)));
      return {{main, survey, true}, nullptr, common};
    } else {
      Word* const sums = destination(resources);
      WeightSink<Locator> const direct{{{}, {own}, {sums}, 1, locate}, format, scales};
      return {{fixed ? in_words(resources.notes) : direct, survey, fixed},
              reinterpret_cast<double*>(sums)};
    }
  }

  /// Where this rank's finished table goes.
  template <class Resources>
  Word* destination(Resources& resources) const {
    if constexpr (Resources::across_ranks) {
      Word* const own = resources.states.take(length());
      resources.shares.push_back(described(share_table(table, own)));
      return own;
    } else {
      return reinterpret_cast<Word*>(table.data());
    }
  }

  Share described(Share share) const {
    share.digest.add(extents_of(table), is_row_major());
    for (BinRange const& range : locate.ranges()) share.digest.add(range);
    return share;
  }

  bool is_row_major() const {
    return table.extent(rank_of<View> - 1) == 1 || table.stride(rank_of<View> - 1) == 1;
  }

  void note_bins() const {
    auto const ranges = locate.ranges();
    ColumnRecord::note_bins(
        table.data(), extents_of(table),
        std::span<BinRange const>(ranges.data(), is_row_major() ? ranges.size() : 0));
  }

  void check_table() const {
    constexpr Index most_bins = Index{1} << 30;
    if (length() < 1 || length() > most_bins)
      refuse(name, name_of_view(table), " has ", length(), " bins, but needs 1 to ", most_bins);
    if constexpr (rank_of<View> == 1) {
      if (!is_row_major())
        refuse(name, name_of_view(table), " has the stride ", table.stride(0), ", but needs 1");
    } else {
      std::array const strides{Index(table.stride(0)), Index(table.stride(1))};
      auto const [rows, columns] = extents_of(table);
      if ((rows - 1) * strides[0] + (columns - 1) * strides[1] + 1 != length()) {
        refuse(name, name_of_view(table), " has the extents ", listed(extents_of(table)),
               " and the strides ", listed(strides), ", but must be contiguous");
      }
    }
  }
};

}  // namespace tally::detail

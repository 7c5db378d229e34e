#pragma once

// Reductions to one number for each output. A TotalSink adds a tile's terms to the thread's totals.
// Once the sweep has merged those, `finish` makes the statistic of them and writes it straight to
// the result's View, such as a row of a History, so that no copy or second launch follows.
// Across ranks it writes the reducer's state instead, and the statistic is made after the merge.

#include <tally/formulas/variance.hpp>
#include <tally/library/detail/sink.hpp>
#include <tally/library/detail/statistic.hpp>
#include <tally/library/detail/total_shares.hpp>

namespace tally::detail {

template <class Statistic, class T, int Count, int Rank, bool Finishes = true>
struct TotalSink : NumberSink<typename Statistic::Reducer::Term, Count> {
  using Reducer = typename Statistic::Reducer;
  using Term = typename Reducer::Term;
  static constexpr int totals = Count;

  Strided<T, Rank> result;
  double divisor;
  Optional<Statistic::locates, Strides<Rank>> labels{};
  Optional<Statistic::centres, Strided<double, Rank>> means{};

  template <int Outputs>
  using Held = kernels::Totals<Reducer, Count, Outputs>;

  template <class Context, class Tile, class Staged, class Held>
  TALLY_INLINE void consume(Context const& /*context*/, Tile const& tile, Staged& staged,
                            Held& held) const {
    TALLY_UNROLL
    for (int c = 0; c < Count; ++c) {
      adjust(tile, staged.terms[c], c);
      auto const terms = staged.terms[c].reader();
      if constexpr (Statistic::locates)
        kernels::accumulate<Reducer>(tile, held.states[c], terms, labels.of(tile));
      else
        kernels::accumulate<Reducer>(tile, held.states[c], terms);
    }
  }

  template <class Tile, class Held>
  TALLY_INLINE void finish(Tile const& outputs, Held const& held) const {
    Offsets const offsets = result.strides.of(outputs);
    TALLY_UNROLL
    for (int c = 0; c < Count; ++c) {
      outputs.for_pack(0, [&](int, int k) TALLY_INLINED {
        T* const out = result.data + offsets(0, k) + c * result.component_stride;
        if constexpr (Finishes)
          *out = static_cast<T>(Statistic::finish(held.states[c][k], divisor));
        else
          kernels::detail::write_state<Reducer>(out, held.states[c][k]);
        if constexpr (Finishes && Statistic::is_centre) {
          out[Count * result.component_stride] =
              Reducer::error_of_mean(held.states[c][k], *out, static_cast<Index>(divisor));
        }
      });
    }
  }

 private:
  template <class Tile>
  TALLY_INLINE void adjust(Tile const& tile, Buffer<Term, Tile>& terms, int c) const {
    if constexpr (Statistic::centres) {
      double const* const mean = means.data + c * means.component_stride;
      Offsets const offsets = means.strides.of(tile);
      double const* const error = mean + Count * means.component_stride;
      tile.for_each([&](int p, int k) TALLY_INLINED {
        auto const offset = offsets(0, Tile::across ? k : 0);
        terms(p, k) = formulas::distance_from(terms(p, k), mean[offset], error[offset]);
      });
    }
    if constexpr (Statistic::squares)
      tile.for_each([&](int p, int k) TALLY_INLINED { terms(p, k) *= terms(p, k); });
    // A product must not fuse into the sum. On a CPU the call to `accumulate` sees to that.
    if constexpr (Tile::unrolled && std::is_same_v<Reducer, kernels::BinnedSum>)
      tile.for_each([&](int p, int k)
                        TALLY_INLINED { terms(p, k) = formulas::unfused(terms(p, k)); });
  }
};

template <class View, Reduction Kind, Finish How = Finish::total>
struct Total {
  char const* name;
  View result;
  Index ddof = 0;

  template <class Term, class Domain, class Resources>
  auto prepare(Domain const& domain, Resources& resources) const {
    using Parts = Components<Term>;
    using Main = Statistic<Kind, How, typename Parts::Number, Resources::reproducible>;
    Resources::template require_writable<View>();
    static_assert(ops::is_real<T> || !Main::is_real, "this result needs a View of float or double");
    static_assert(rank_of<View> == Domain::kept + Parts::axes,
                  "a result has the axes that are kept, and one more for an array of terms");
    if (!Resources::across_ranks && domain.whole != domain.extents) {
      refuse(name, "a box of ", listed(domain.extents), " within ", listed(domain.whole),
             " needs a Workspace that has a Communicator");
    }
    Main::require_room(name, domain.count(Domain::reduced_axes));

    auto sink = main_sink<Main, Parts::count>(domain, resources);
    if constexpr (Main::locates) sink.labels = domain.row_major(Domain::reduced_axes);
    if constexpr (Main::centres) {
      Index const outputs = domain.count(Domain::kept_axes);
      sink.means = {reinterpret_cast<double*>(resources.notes.take(2 * outputs * Parts::count)),
                    domain.row_major(Domain::kept_axes), outputs};
      auto const survey = survey_sink<Parts::count>(domain, resources, sink.means);
      return Task<decltype(sink), std::remove_const_t<decltype(survey)>>{sink, survey};
    } else {
      return Task<decltype(sink)>{sink};
    }
  }

 private:
  using T = typename View::value_type;

  static double divisor_of(Index terms, Index ddof) {
    return static_cast<double>(std::max<Index>(terms - ddof, 0));
  }

  template <class Main, int Count, class Domain, class Resources>
  auto main_sink(Domain const& domain, Resources& resources) const {
    auto const strides = checked_strides(domain, Count);
    Index component_stride = 0;
    if constexpr (rank_of<View> != 0) component_stride = result.stride(rank_of<View> - 1);

    if constexpr (Resources::across_ranks) {
      auto const sink = unfinished_sink<Main, Count>(domain, resources.states);
      auto const deliver = [=, *this](Index output, int c, auto const& total, Index terms,
                                      Parcels& parcels) {
        parcels.send(result.data() + domain.offset_of(output, strides) + c * component_stride,
                     static_cast<T>(Main::finish(total, divisor_of(terms, ddof))));
      };
      Share& share = resources.shares.emplace_back(
          share_totals<Main>(name, domain, Count, sink.result.data, deliver));
      share.digest.add(ddof);
      share.result = result.data();
      return sink;
    } else {
      return TotalSink<Main, T, Count, Domain::rank>{
          {},
          {result.data(), domain.arranged(strides), component_stride},
          divisor_of(domain.count(Domain::reduced_axes), ddof)};
    }
  }

  /// It finds the `means` from which the main launch measures.
  template <int Count, class Domain, class Resources>
  auto survey_sink(Domain const& domain, Resources& resources,
                   Strided<double, Domain::rank> const& means) const {
    using Centre = Statistic<Reduction::sum, Finish::centre, double, true>;
    if constexpr (Resources::across_ranks) {
      auto const sink = unfinished_sink<Centre, Count>(domain, resources.notes);
      auto const deliver = [=](Index output, int c, kernels::BinnedSum::State const& total,
                               Index terms, Parcels& parcels) {
        std::optional<Index> const own = domain.own_output(output);
        if (!own) return;
        double* const place = means.data + *own + c * means.component_stride;
        double const mean = Centre::finish(total, static_cast<double>(terms));
        parcels.send(place, mean);
        parcels.send(place + Count * means.component_stride,
                     kernels::BinnedSum::error_of_mean(total, mean, terms));
      };
      resources.surveyed.push_back(
          share_totals<Centre>(name, domain, Count, sink.result.data, deliver));
      return sink;
    } else {
      return TotalSink<Centre, double, Count, Domain::rank>{
          {}, means, static_cast<double>(domain.count(Domain::reduced_axes))};
    }
  }

  template <class Statistic, int Count, class Domain>
  static TotalSink<Statistic, Word, Count, Domain::rank, false> unfinished_sink(
      Domain const& domain, Pool& pool) {
    constexpr Index words = kernels::words_of<typename Statistic::Reducer>;
    Word* const states = pool.take(domain.count(Domain::kept_axes) * Count * words);
    return {{}, {states, domain.row_major(Domain::kept_axes, Count * words), words}, 0};
  }

  /// The result's, along the range's axes.
  template <class Domain>
  typename Domain::Numbers checked_strides(Domain const& domain, int components) const {
    typename Domain::Numbers strides{};
    if constexpr (rank_of<View> != 0) {
      std::array<Index, rank_of<View>> needed{};
      needed.back() = components;
      for (int axis = 0, own = 0; axis < Domain::rank; ++axis) {
        if (!Domain::keeps(axis)) continue;
        needed[own] = domain.whole[axis];
        strides[axis] = result.stride(own++);
      }
      if (needed != extents_of(result)) {
        refuse(name, name_of_view(result), " has the extents ", listed(extents_of(result)),
               ", but needs ", listed(needed));
      }
    }
    if (result.data() == nullptr && domain.whole_count(Domain::kept_axes) > 0)
      refuse(name, "the View for the result was never allocated");
    return strides;
  }
};

}  // namespace tally::detail

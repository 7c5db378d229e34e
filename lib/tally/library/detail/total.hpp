#pragma once

// Reductions to one number for each output. A TotalSink adds a tile's terms to the thread's totals.
// Once the sweep has merged those, `finish` makes the statistic of them and writes it straight to
// the result's View, such as a row of a History, so that no copy or second launch follows.

#include <tally/formulas/variance.hpp>
#include <tally/library/detail/sink.hpp>
#include <tally/library/detail/statistic.hpp>

namespace tally::detail {

template <class Statistic, class T, int Count, int Rank>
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
        *out = static_cast<T>(Statistic::finish(held.states[c][k], divisor));
        if constexpr (Statistic::is_centre) {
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
    using T = typename View::value_type;
    using Parts = Components<Term>;
    using Main = Statistic<Kind, How, typename Parts::Number, Resources::reproducible>;
    Resources::template require_writable<View>();
    static_assert(ops::is_real<T> || !Main::is_real, "this result needs a View of float or double");
    static_assert(rank_of<View> == Domain::kept + Parts::axes,
                  "a result has the axes that are kept, and one more for an array of terms");

    Index const terms = domain.count(Domain::reduced_axes);
    if (Resources::reproducible && terms > kernels::BinnedSum::most_terms)
      refuse(name, "at most ", Index{kernels::BinnedSum::most_terms}, " terms fit, not ", terms);
    auto const divisor = static_cast<double>(std::max<Index>(terms - ddof, 0));
    TotalSink<Main, T, Parts::count, Domain::rank> sink{{}, place(domain, Parts::count), divisor};
    if constexpr (Main::locates) sink.labels = domain.row_major(Domain::reduced_axes);
    if constexpr (Main::centres) {
      Index const outputs = domain.count(Domain::kept_axes);
      sink.means = {reinterpret_cast<double*>(resources.take_notes(2 * outputs * Parts::count)),
                    domain.row_major(Domain::kept_axes), outputs};
      using Centre = Statistic<Reduction::sum, Finish::centre, double, true>;
      return Task<decltype(sink), TotalSink<Centre, double, Parts::count, Domain::rank>>{
          sink, {{}, sink.means, static_cast<double>(terms)}};
    } else {
      return Task<decltype(sink)>{sink};
    }
  }

 private:
  template <class Domain>
  Strided<typename View::value_type, Domain::rank> place(Domain const& domain,
                                                         int components) const {
    typename Domain::Numbers strides{};
    Index component_stride = 0;
    if constexpr (rank_of<View> != 0) {
      std::array<Index, rank_of<View>> needed{};
      needed.back() = components;
      for (int axis = 0, own = 0; axis < Domain::rank; ++axis) {
        if (!Domain::keeps(axis)) continue;
        needed[own] = domain.extents[axis];
        strides[axis] = result.stride(own++);
      }
      if (needed != extents_of(result)) {
        refuse(name, name_of_view(result), " has the extents ", listed(extents_of(result)),
               ", but needs ", listed(needed));
      }
      component_stride = result.stride(rank_of<View> - 1);
    }
    if (result.data() == nullptr && domain.count(Domain::kept_axes) > 0)
      refuse(name, "the View for the result was never allocated");
    return {result.data(), domain.arranged(strides), component_stride};
  }
};

}  // namespace tally::detail

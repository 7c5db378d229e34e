#pragma once

// A rank's share in the totals of a call. It has a state for every output of the whole, which is
// the identity outside its own part.

#include <tally/kernels/detail/merge.hpp>
#include <tally/library/detail/domain.hpp>
#include <tally/library/detail/share.hpp>

namespace tally::detail {

/// A total, and the number of its terms. If it `Joins`, the labels of each rank go on from those of
/// the ranks before it.
template <class Reducer, bool Joins = false>
struct Counted {
  struct State {
    typename Reducer::State total;
    Index terms;
  };

  static void merge(State& state, State later) {
    if constexpr (Joins) {
      if (later.terms > 0) later.total.label += state.terms;
    }
    Reducer::merge(state.total, later.total);
    state.terms += later.terms;
  }
};

/// For states in `own` that are row-major over the kept axes and then the components. Once they are
/// merged, it calls `deliver(output, component, total, terms, parcels)` for all of the whole's.
template <class Statistic, class Domain, class Deliver>
Share share_totals(char const* name, Domain const& domain, int components, Word const* own,
                   Deliver const& deliver) {
  using Reducer = typename Statistic::Reducer;
  using Plain = Counted<Reducer>;
  constexpr int words = kernels::words_of<Plain>, own_words = kernels::words_of<Reducer>;
  Index const count = domain.whole_count(Domain::kept_axes) * components;

  Share share = domain.is_placed ? share_of<Plain>(count, own)
                                 : share_of<Counted<Reducer, Statistic::locates>>(count, own);
  share.digest.add_bytes(name).add(domain.is_placed);
  for (int axis = 0; axis < Domain::rank; ++axis)
    if (domain.is_placed || Domain::keeps(axis)) share.digest.add(domain.whole[axis]);

  share.lift = [=](Word const* left, Word* states) {
    using kernels::detail::read_state, kernels::detail::write_state;
    for (Index k = 0; k < count; ++k)
      write_state<Plain>(states + k * words, {kernels::identity<Reducer>(), 0});
    Index const terms = domain.count(Domain::reduced_axes);
    for (Index k = 0; terms > 0 && k < domain.count(Domain::kept_axes) * components; ++k) {
      auto total = read_state<Reducer>(left + k * own_words);
      if constexpr (Statistic::locates)
        total.label = domain.in_whole(total.label, Domain::reduced_axes);
      Index const output = domain.in_whole(k / components, Domain::kept_axes);
      write_state<Plain>(states + (output * components + k % components) * words, {total, terms});
    }
  };
  share.deliver = [=](Word const* states, Parcels& parcels) {
    for (Index k = 0; k < count; ++k) {
      auto const [total, terms] = kernels::detail::read_state<Plain>(states + k * words);
      Statistic::require_room(name, terms);
      deliver(k / components, static_cast<int>(k % components), total, terms, parcels);
    }
  };
  return share;
}

}  // namespace tally::detail

#pragma once

#include <tally/library/detail/sink.hpp>

namespace tally::detail {

template <class T, int Count, int Rank>
struct StoreSink : NumberSink<T, Count> {
  static constexpr int waiting_bytes = Count * sizeof(T);
  Strided<T, Rank> result;

  template <class Context, class Tile, class Staged, class Held>
  TALLY_INLINE void consume(Context const& /*context*/, Tile const& tile, Staged& staged,
                            Held& /*held*/) const {
    Offsets const offsets = result.strides.of(tile);
    TALLY_UNROLL
    for (int c = 0; c < Count; ++c) {
      T* const data = result.data + c * result.component_stride;
      auto const write = [&](Offsets const at) TALLY_INLINED {
        tile.for_each([&](int p, int k) TALLY_INLINED { data[at(p, k)] = staged.terms[c](p, k); });
      };
      // A CPU needs a constant stride to store whole vectors.
      if (!Tile::unrolled && offsets.next == 1)
        write({offsets.first, offsets.next_pack, 1});
      else
        write(offsets);
    }
  }
};

template <class View>
struct Store {
  View result;

  template <class Term, class Domain, class Resources>
  auto prepare(Domain const& domain, Resources& /*resources*/) const {
    using Parts = Components<Term>;
    constexpr int rank = Domain::rank;
    Resources::template require_writable<View>();
    static_assert(rank_of<View> == rank + Parts::axes,
                  "a stored View has the range's axes, and one more for an array of terms");
    require_covering("store", result, domain.begin, domain.end);
    if (Parts::axes > 0 && extents_of(result).back() != Parts::count) {
      refuse("store", name_of_view(result), " has the extents ", listed(extents_of(result)),
             ", but a term has ", int{Parts::count}, " components");
    }

    typename Domain::Numbers strides{};
    Index first = 0;
    for (int axis = 0; axis < rank; ++axis) {
      strides[axis] = result.stride(axis);
      if (domain.count(all_axes(rank)) > 0) first += domain.begin[axis] * strides[axis];
    }
    Index const component_stride = Parts::axes > 0 ? result.stride(rank_of<View> - 1) : 0;
    return Task<StoreSink<typename View::value_type, Parts::count, rank>>{
        {{}, {result.data() + first, domain.arranged(strides), component_stride}}};
  }
};

}  // namespace tally::detail

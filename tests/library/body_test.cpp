// A type is a Body only if it has every part, and each part's concept blames its own.

#include "views.hpp"

namespace tally::tests::body {

using kernels::Body;

/// Counts the elements of a vector, with nothing of the library's.
struct Counter {
  static constexpr bool gpu = kernels::is_gpu<Space>;
  static constexpr kernels::Tiling tiling = kernels::machine_of<gpu>.usual;
  static constexpr int rank = 1, kept = 0, packs = tiling.packs, width = tiling.width;
  static constexpr int threads = tiling.threads, resident_teams = 1;
  static constexpr bool across = false, specialises_full_tiles = false, spills = false;
  using Sum = kernels::Sum<Index>;
  using Arguments = Kokkos::View<Index>;

  Arguments const& result;
  Index total[1];

  TALLY_INLINE Counter(Arguments const& view, kernels::Context<kernels::TeamOf<Space>> const&)
      : result(view) {}

  TALLY_INLINE bool active() const { return true; }
  TALLY_INLINE void apply(kernels::Tile<rank, across, packs, width, false> const& tile) {
    kernels::accumulate<Sum>(tile, total, kernels::Same<Index>{1});
  }
  template <class Tile>
  TALLY_INLINE void finish(Tile const& /*outputs*/) {
    result() = total[0];
  }
  template <class F>
  TALLY_INLINE void for_each_total(F const& f) {
    f(Sum{}, 0, total);
  }
  template <class F>
  TALLY_INLINE void for_each_reducer(F const& f) {
    f(Sum{}, 0, 1);
  }
  template <class F>
  TALLY_INLINE void for_each_table(F const& /*f*/) {}
};

struct WithoutWidth : Counter {
  using Counter::Counter;
  static int width;
};
struct WithoutConstructor : Counter {};
struct WithoutFinish : Counter {
  using Counter::Counter;
  void finish();
};
struct WithoutTables : Counter {
  using Counter::Counter;
  void for_each_table();
};

static_assert(Body<Counter, Space> && !Body<int, Space>);
static_assert(!Body<WithoutWidth, Space> && !kernels::HasForm<WithoutWidth>);
static_assert(!Body<WithoutConstructor, Space> && kernels::HasForm<WithoutConstructor>);
static_assert(!Body<WithoutFinish, Space> && !kernels::TakesTiles<WithoutFinish>);
static_assert(!Body<WithoutTables, Space> && kernels::TakesTiles<WithoutTables>);

TEST(Sweep, RunsAnyBody) {
  Space const space;
  std::array<Index, 1> const extents{100003};
  kernels::Demand demand;
  demand.extents = extents;
  demand.tiling = Counter::tiling;
  demand.words = demand.widest_total = 1;
  kernels::Geometry const geometry = kernels::choose_geometry(demand);
  kernels::WorkspaceSize size;
  size.cover(geometry, {});
  kernels::WorkspaceViews<Space> views;
  Kokkos::View<Index> const count("count");
  kernels::sweep<Counter>(space, "count", {geometry, views.reserve(space, size), {}}, count);
  EXPECT_THAT(fetch(count), ElementsAre(extents[0]));
}

}  // namespace tally::tests::body

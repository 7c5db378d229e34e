#include "views.hpp"

namespace tally::tests {
namespace {

TEST(Range, LeavesOutGhostsAlongEachAxis) {
  Range<3> const all = range(10, 20, 30);
  EXPECT_THAT(all.interior(2).end, ElementsAre(8, 18, 28));
  EXPECT_THAT(all.interior({1, 2, 0}).begin, ElementsAre(1, 2, 0));
  EXPECT_THAT(all.interior(std::array{1, 2, 0}).end, ElementsAre(9, 18, 30));
  Range<3> const staggered = all.interior({1, 2, 0}, {0, 3, std::size_t{4}});
  EXPECT_THAT(staggered.begin, ElementsAre(1, 2, 0));
  EXPECT_THAT(staggered.end, ElementsAre(10, 17, 26));
  static_assert(!std::is_constructible_v<PerAxis<3>, int, int>);
}

TEST(Range, FollowsAPolicy) {
  using Kokkos::Iterate;
  Kokkos::MDRangePolicy<Kokkos::Rank<2, Iterate::Right, Iterate::Left>> const left({1, 2}, {4, 6});
  Range<2, Kokkos::LayoutLeft> const indices = range_of(left);
  EXPECT_THAT(indices.begin, ElementsAre(1, 2));
  EXPECT_THAT(indices.end, ElementsAre(4, 6));
  using Right = Kokkos::MDRangePolicy<Kokkos::Rank<3, Iterate::Left, Iterate::Right>>;
  static_assert(std::is_same_v<decltype(range_of(Right())), Range<3, Kokkos::LayoutRight>>);
}

struct Digits {
  KOKKOS_FUNCTION Index operator()(Index i, Index j = 0) const { return 100 * i + j; }
};

TEST_F(Library, ReducesOverPolicies) {
  Kokkos::View<Index> const total("total");
  Kokkos::MDRangePolicy<Kokkos::Rank<2>, Kokkos::IndexType<Index>> const box({-1, 2}, {3, 4});
  tally::reduce(space, workspace, box, Digits{}, sum(total));
  EXPECT_THAT(fetch(total), ElementsAre(2 * 200 + 4 * 5));
  tally::reduce(space, workspace, Kokkos::RangePolicy<>(3, 6), Digits{}, sum(total));
  EXPECT_THAT(fetch(total), ElementsAre(1200));
}

TEST_F(Library, RefusesABoxThatItCannotPlace) {
  Kokkos::View<Index> const total("total");
  auto const place = [&](Index extent, Index corner) {
    Range<1> const box = range(6).interior(1).within({extent}, {corner});
    return refusal([&] { tally::reduce(space, workspace, box, Digits{}, sum(total)); });
  };
  EXPECT_EQ(place(4, 0), "nothing was refused");
  EXPECT_EQ(place(8, 5),
            "tally::Range: a box of (4) with its corner at (5) does not lie within (8)");
  EXPECT_THAT(place(8, -1), testing::HasSubstr("does not lie within"));
  EXPECT_EQ(place(8, 4),
            "tally::sum: a box of (4) within (8) needs a Workspace that has a Communicator");
}

}  // namespace
}  // namespace tally::tests

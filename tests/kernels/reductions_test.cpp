#include <tally/kernels/reductions.hpp>

#include <gtest/gtest.h>

#include <array>

namespace tally::kernels {
namespace {

using Words = std::array<Word, words_of<BinnedSum>>;

template <class Reducer>
Words state_with(double value, Index label) {
  auto partial = Reducer::start();
  auto const term = static_cast<typename Reducer::Term>(value);
  if constexpr (requires { partial.label; })
    Reducer::add(partial, term, label);
  else
    Reducer::add(partial, term);
  Words words{};
  for (int k = 0; k < words_of<Reducer>; ++k)
    words[k] = word_of<Reducer>(Reducer::lift(partial), k);
  return words;
}

template <class Reducer>
auto merged(Words const& first, Words const& second) {
  auto state = from_bits<typename Reducer::State>(first);
  Reducer::merge(state, from_bits<typename Reducer::State>(second));
  return state;
}

// The interpreter fills states with one reducer, and merges them with another.
TEST(Reductions, MergeAsTheirMergersDo) {
#define TALLY_ROW(name, ...) Reduction::name,
  for (Reduction const kind : {TALLY_REDUCTIONS(TALLY_ROW)}) {
#undef TALLY_ROW
    for (Type const type :
         {Type::boolean, Type::int32, Type::int64, Type::float32, Type::float64}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(kind) << " of " << name_of(type));
      visit_reducer(kind, type, [&]<class Reducer>(Reducer) {
        Words const first = state_with<Reducer>(-3.5, 1), second = state_with<Reducer>(2.25, 0);
        visit_merger(kind, type, [&]<class Merger>(Merger) {
          EXPECT_EQ(sizeof(typename Merger::State), sizeof(typename Reducer::State));
          auto const state = from_bits<typename Reducer::State>(merged<Merger>(first, second));
          EXPECT_EQ(Reducer::finish(state), Reducer::finish(merged<Reducer>(first, second)));
        });
      });
    }
  }
}

}  // namespace
}  // namespace tally::kernels

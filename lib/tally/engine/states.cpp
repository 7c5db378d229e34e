#include <tally/engine/states.hpp>

#include <tally/kernels/reductions.hpp>

#include <cstring>

namespace tally::engine {
namespace {

using kernels::Word;

/// Of `count` states, each word has an array of its own.
template <class Reducer>
typename Reducer::State load_state(std::byte const* arrays, Index count, Index element) {
  Word words[kernels::words_of<Reducer>];
  for (int k = 0; k < kernels::words_of<Reducer>; ++k)
    std::memcpy(words + k, arrays + (k * count + element) * sizeof(Word), sizeof(Word));
  typename Reducer::State state;
  std::memcpy(static_cast<void*>(&state), words, sizeof(state));
  return state;
}

template <class Reducer>
void store_state(typename Reducer::State const& state, std::byte* arrays, Index count,
                 Index element) {
  for (int k = 0; k < kernels::words_of<Reducer>; ++k) {
    Index const word = kernels::word_of<Reducer>(state, k);
    std::memcpy(arrays + (k * count + element) * sizeof(Word), &word, sizeof(Word));
  }
}

/// Calls `f(reducer, element)` for each of an item's states.
template <class Item, class F>
void for_each_state(Item const& item, F const& f) {
  visit_reducer(item.merge->reducer, item.merge->terms, [&](auto reducer) {
    for (Index element = 0; element < item.count; ++element) f(reducer, element);
  });
}

}  // namespace

int States::add(graph::Node const& merge, Index rows) {
  items_.push_back({merge.as<graph::Merge>(), bytes_, rows * element_count(merge.shape)});
  int const item = static_cast<int>(items_.size()) - 1;
  bytes_ = offset_of(item, merge.operands.size());
  return item;
}

Index States::offset_of(int item, std::size_t word) const {
  return items_[item].offset + static_cast<Index>(word * sizeof(Word)) * items_[item].count;
}

void States::clear(std::byte* own) const {
  for (Item const& item : items_) {
    for_each_state(item, [&]<class Reducer>(Reducer, Index element) {
      store_state<Reducer>(kernels::identity<Reducer>(), own + item.offset, item.count, element);
    });
  }
}

void States::merge(ranks::Transport const& transport, std::byte const* own, std::byte* all) const {
  if (bytes_ == 0) return;
  transport.merge({own, own + bytes_}, all, [this](std::byte const* lower, std::byte* higher) {
    for (Item const& item : items_) {
      for_each_state(item, [&]<class Reducer>(Reducer, Index element) {
        auto state = load_state<Reducer>(lower + item.offset, item.count, element);
        Reducer::merge(state, load_state<Reducer>(higher + item.offset, item.count, element));
        store_state<Reducer>(state, higher + item.offset, item.count, element);
      });
    }
  });
}

void States::finish(int item, std::byte const* all, std::byte* results) const {
  Item const& own = items_[item];
  for_each_state(own, [&]<class Reducer>(Reducer, Index element) {
    auto const result = Reducer::finish(load_state<Reducer>(all + own.offset, own.count, element));
    std::memcpy(results + element * sizeof(result), &result, sizeof(result));
  });
}

}  // namespace tally::engine

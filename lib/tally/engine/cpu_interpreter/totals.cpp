// The actions that feed a block to a reducer, and read its totals.

#include <tally/engine/cpu_interpreter/machine.hpp>
#include <tally/kernels/accumulate.hpp>

#include <algorithm>

namespace tally::engine::cpu {
namespace {

/// A partial takes at most this many terms: see kernels::Sum.
constexpr int lanes = 32;
static_assert(2 * block_capacity <= lanes * lanes);

template <class Reducer>
auto* totals_of(Step const& step, Frame const& frame) {
  return reinterpret_cast<typename Reducer::State*>(frame.totals + step.slot * frame.outputs);
}

/// Combines the lanes' partials until so many are `Left`, and merges those.
template <class Reducer, int Left>
TALLY_INLINE auto fold(typename Reducer::Partial* partials) {
  using kernels::detail::halve;
  halve<lanes, Left>(partials, [](auto& a, auto b) { Reducer::combine(a, b); });
  typename Reducer::State states[Left];
  for (int k = 0; k < Left; ++k) states[k] = Reducer::lift(partials[k]);
  halve<Left, 1>(states, [](auto& a, auto b) { Reducer::merge(a, b); });
  return states[0];
}

/// For a reducer whose partials are plain numbers. `add(partial, k)` adds element k.
template <class Reducer, class Add>
TALLY_INLINE void add_plainly(Frame const& frame, typename Reducer::State* __restrict totals,
                              Add const& add) {
  using Partial = typename Reducer::Partial;
  int const lines = frame.lines, terms = frame.terms, width = frame.width;
  for (int line = 0, first = 0; line < lines; ++line, totals += width) {
    if (width > 1) {
      auto const add_rows = [&](auto... rows) TALLY_INLINED {
        TALLY_INDEPENDENT
        for (int k = 0; k < width; ++k) {
          Partial partial = Reducer::start();
          (add(partial, first + rows * width + k), ...);
          Reducer::merge(totals[k], Reducer::lift(partial));
        }
        first += int{sizeof...(rows)} * width;
      };
      for (int left = terms; left > 0; left -= left < 3 ? 1 : 3)
        left < 3 ? add_rows(0) : add_rows(0, 1, 2);
    } else if (terms < lanes) {
      Partial partial = Reducer::start();
      for (int const end = first + terms; first < end; ++first) add(partial, first);
      Reducer::merge(*totals, Reducer::lift(partial));
    } else {
      int const end = first + terms;
      Partial partials[lanes];
      TALLY_UNROLL_VECTORS
      for (int k = 0; k < lanes; ++k) add(partials[k] = Reducer::start(), first + k);
      for (first += lanes; first + lanes <= end; first += lanes) {
        TALLY_UNROLL_VECTORS
        for (int k = 0; k < lanes; ++k) add(partials[k], first + k);
      }
      // The last lanes' worth overlaps those before, and counts only its new terms.
      if (first < end)
        for (int k = 0; k < lanes; ++k) {
          Partial more = partials[k];
          add(more, end - lanes + k);
          partials[k] = end - lanes + k >= first ? more : partials[k];
        }
      first = end;
      Reducer::merge(*totals, terms <= 4 * lanes ? fold<Reducer, 4>(partials)
                                                 : fold<Reducer, lanes / 2>(partials));
    }
  }
}

/// Along rows: the greatest key and then, if that matters, its least label.
template <class Reducer, class T>
TALLY_INLINE void locate(Frame const& frame, typename Reducer::State* totals, Lane<T> const* terms,
                         Index const* labels) {
  int const count = frame.terms;
  for (int line = 0; line < frame.lines; ++line, terms += count, labels += count) {
    auto key = Reducer::start().key;
    decltype(key) keys[block_capacity];
    for (int k = 0; k < count; ++k) keys[k] = Reducer::key_of(static_cast<T>(terms[k]));
    for (int k = 0; k < count; ++k) key = std::max(key, keys[k]);
    if (key < totals[line].key) continue;
    Index label = ops::greatest<Index>();
    for (int k = 0; k < count; ++k)
      label = std::min(label, ops::where(keys[k] == key, labels[k], ops::greatest<Index>()));
    Reducer::merge(totals[line], {label, key});
  }
}

template <class T>
struct Terms {
  Lane<T> const* first;
  int stride;
  TALLY_INLINE T operator()(int p, int k) const { return static_cast<T>(first[p * stride + k]); }
};

/// For the others, in the tiles that compiled code gives them. `Operands` is the one after the
/// terms.
template <class Reducer, class... Operands>
TALLY_INLINE void add_in_tiles(Frame const& frame, typename Reducer::State* totals,
                               Lane<Operands> const*... operands) {
  constexpr int packs = 4;
  int const terms = frame.terms, width = frame.width;
  int const step = width > 1 ? packs : packs * group;
  for (int line = 0; line < frame.lines; ++line, totals += width) {
    int const start = line * terms * width;
    for (int term = 0; term < terms; term += step) {
      if (width == 1 && !requires { &Reducer::key_of; }) {
        kernels::Tile<1, false, packs, group, false> const tile{
            {}, 0, {packs, terms - term, group}};
        kernels::accumulate_inline<Reducer>(tile, totals,
                                            Terms<Operands>{operands + start + term, group}...);
        continue;
      }
      for (int k = 0; k < width; k += group) {
        kernels::Tile<2, true, packs, group, false> const tile{
            {}, 0, {std::min(packs, terms - term), width - k, 0}};
        kernels::accumulate_inline<Reducer>(
            tile, totals + k, Terms<Operands>{operands + start + term * width + k, width}...);
      }
    }
  }
}

template <class Reducer>
TALLY_INLINE void accumulate(Step const& step, Frame& frame) {
  using T = typename Reducer::Term;
  auto* const totals = totals_of<Reducer>(step, frame);
  auto const* const terms = frame.whole<T>(step.operands[0], 0);
  if constexpr (!Reducer::vectorises) {
    using Second = std::conditional_t<std::is_same_v<Reducer, kernels::Deviations>, bool, Index>;
    auto const* const seconds = frame.whole<Second>(step.operands[1], 1);
    if constexpr (requires { &Reducer::key_of; }) {
      if (frame.width == 1) return locate<Reducer, T>(frame, totals, terms, seconds);
    }
    add_in_tiles<Reducer, T, Second>(frame, totals, terms, seconds);
  } else if constexpr (requires { Reducer::takes_whole_tiles; }) {
    add_in_tiles<Reducer, T>(frame, totals, terms);
  } else {
    if constexpr (ops::is_real<T> && std::is_same_v<Reducer, kernels::Sum<T>>) {
      if (step.operands[1] != none) {
        T const* const factors = frame.whole<T>(step.operands[1], 1);
        return add_plainly<Reducer>(frame, totals, [=](T& partial, int k) TALLY_INLINED {
          Reducer::add(partial, terms[k], factors[k]);
        });
      }
    }
    add_plainly<Reducer>(frame, totals, [=](auto& partial, int k) TALLY_INLINED {
      Reducer::add(partial, static_cast<T>(terms[k]));
    });
  }
}

template <class Reducer>
void finish(Step const& step, Frame& frame) {
  auto const* const totals = totals_of<Reducer>(step, frame);
  auto* const to = frame.result<decltype(Reducer::finish(*totals))>(step);
  for (int k = 0, count = frame.count; k < count; ++k) to[k] = Reducer::finish(totals[k]);
}

template <class Reducer>
void read_word(Step const& step, Frame& frame) {
  auto const* const totals = totals_of<Reducer>(step, frame);
  Index* const to = frame.result<Index>(step);
  for (int k = 0; k < frame.count; ++k)
    to[k] = kernels::word_of<Reducer>(totals[k], static_cast<int>(step.value));
}

}  // namespace

Action accumulate_for(kernels::Reduction reducer, Type type) {
  Action action = nullptr;
  visit_reducer(reducer, type,
                [&]<class Reducer>(Reducer) { action = widest<accumulate<Reducer>>(); });
  return action;
}

Action total_for(plan::Code code, kernels::Reduction reducer, Type type) {
  Action action = nullptr;
  visit_reducer(reducer, type, [&]<class Reducer>(Reducer) {
    action = code == plan::Code::total ? finish<Reducer> : read_word<Reducer>;
  });
  return action;
}

}  // namespace tally::engine::cpu

#include <tally/engine/combine.hpp>

#include <tally/kernels/reductions.hpp>

#include <cstring>

namespace tally::engine {
namespace {

template <class Reducer>
void merge_states(std::span<Shares const> words, Index count, int ranks, std::byte* out) {
  for (Index element = 0; element < count; ++element) {
    auto total = kernels::identity<Reducer>();
    for (int rank = 0; rank < ranks; ++rank) {
      kernels::Word own[kernels::words_of<Reducer>];
      for (int k = 0; k < kernels::words_of<Reducer>; ++k) {
        std::memcpy(own + k, words[k].first + rank * words[k].stride + element * sizeof(own[k]),
                    sizeof(own[k]));
      }
      typename Reducer::State state;
      std::memcpy(&state, own, sizeof(state));
      Reducer::merge(total, state);
    }
    auto const result = Reducer::finish(total);
    std::memcpy(out + element * sizeof(result), &result, sizeof(result));
  }
}

}  // namespace

void join(graph::Split const& split, Shape const& shape, Type type, Shares parts, std::byte* out) {
  Index const row_bytes = strides_of(shape)[split.axis] * size_of(type);
  Index const lines = element_count({shape.begin(), shape.begin() + split.axis});
  Index const block = split.block();
  for (Index line = 0; line < lines; ++line) {
    for (int rank = 0; rank < split.ranks(); ++rank) {
      out = std::copy_n(parts.first + rank * parts.stride + line * block * row_bytes,
                        split.rows(rank).count * row_bytes, out);
    }
  }
}

void combine(graph::Node const& node, std::span<Shares const> operands, int ranks, std::byte* out) {
  if (auto const* parts = node.as<graph::Join>())
    return join(parts->split, node.shape, node.type, operands[0], out);
  auto const* merge = node.as<graph::Merge>();
  visit_reducer(merge->reducer, merge->terms, [&]<class Reducer>(Reducer) {
    merge_states<Reducer>(operands, element_count(node.shape), ranks, out);
  });
}

}  // namespace tally::engine

#pragma once

// The CPU's interpreter takes a sweep a *block* at a time: the whole of its last few axes, and a
// stretch of the one before. A value is a flat array of the block's elements, however short the
// rows are, so each Step is one call and then one loop over whole vectors.

#include <tally/kernels/instant.hpp>
#include <tally/plan/code.hpp>

#include <algorithm>
#include <vector>

namespace tally::engine::cpu {

using kernels::Word;
using plan::none;

/// Loops take this many elements at once. Those past the end of a block are computed, and ignored.
inline constexpr int group = 64;
/// Elements in a block: enough to pay for the calls, and few enough to stay in the first cache.
inline constexpr int block_capacity = 512;

/// Bools are bytes, which vectorise.
template <class T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

struct Value {
  void const* data;
  int stride;  ///< From one group to the next: 0 if all elements are alike, and one group has them.

  template <class T>
  Lane<T> const* lanes() const {
    return static_cast<Lane<T> const*>(data);
  }
};

/// How an access lies in a block.
struct Pattern {
  kernels::Access const* access = nullptr;
  std::vector<Index> offsets;  ///< Of each element from the first.
  int run = 1;                 ///< Elements come in runs of this many, `stride` apart.
  Index stride = 0, lowest = 0, highest = 0;
};

struct Step;
struct Frame;
using Action = void (*)(Step const&, Frame&);

/// One of a plan's instructions. Operands, rows and guards name the values of others.
struct Step {
  Action action;
  int id, guard, row, operands[3];
  int slot;  ///< As in plan::Instruction, except that a total is named by its word.
  Word value;
  int block_place, group_place;  ///< Of its result in the thread's memory, in either form.
  bool borrows;                  ///< Whether a load may point into its array, in place of a copy.
  Pattern pattern;
};

/// What one thread has, and where it is. A block is `lines` by `terms` by `width` elements, of
/// which the terms are reduced: along rows the width is 1.
struct Frame {
  kernels::Instant const* instant;
  Index at[max_rank];
  int count, lines, terms, width;
  Value* values;
  std::byte* memory;  ///< It starts with two spare blocks.
  Word* totals;       ///< For each word of a state's, those of `outputs`.
  int outputs;
  Word* const* tables;

  template <class T>
  Lane<T>* spare(int which) const {
    return reinterpret_cast<Lane<T>*>(memory + which * spare_bytes);
  }

  /// Makes a step's own memory its value, and returns it.
  template <class T>
  TALLY_INLINE Lane<T>* result(Step const& step, bool is_alike = false) {
    std::byte* const place = memory + (is_alike ? step.group_place : step.block_place);
    values[step.id] = {place, is_alike ? 0 : group};
    return reinterpret_cast<Lane<T>*>(place);
  }

  /// A value with all the block's elements, if need be in a spare.
  template <class T>
  TALLY_INLINE Lane<T> const* whole(int id, int which) const {
    Lane<T> const* const lanes = values[id].template lanes<T>();
    if (values[id].stride != 0 || count <= group) return lanes;
    Lane<T> const each = *lanes;
    for (int k = 0; k < count; k += group) std::fill_n(spare<T>(which) + k, group, each);
    return spare<T>(which);
  }

  template <class T>
  T first(int id) const {
    return static_cast<T>(*values[id].template lanes<T>());
  }
  bool holds(int guard) const { return guard == none || first<bool>(guard); }
  Index row(int id) const { return id == none ? 0 : first<Index>(id); }

  /// The index of the block's first element.
  TALLY_INLINE Index start(Pattern const& pattern) const {
    Index index = pattern.access->offset;
    for (int axis = 0; axis < max_rank; ++axis) index += at[axis] * pattern.access->strides[axis];
    return index;
  }

  static constexpr int spare_bytes = (block_capacity + group) * sizeof(Word);
};

// The program is built for any processor of its family, so on x86-64 each action also has forms for
// wider vectors. No product and sum are contracted, so all give the same bits.
#if defined(__x86_64__) && !defined(__AVX512F__) && !defined(__SANITIZE_ADDRESS__)
template <Action F>
__attribute__((target("avx2,fma,bmi2"), flatten)) void with_avx2(Step const& step, Frame& frame) {
  F(step, frame);
}

template <Action F>
__attribute__((target("avx2,fma,bmi2,avx512f,avx512vl,avx512bw,avx512dq"), flatten)) void
with_avx512(Step const& step, Frame& frame) {
  F(step, frame);
}

template <Action F>
Action widest() {
  if (__builtin_cpu_supports("avx512vl")) return with_avx512<F>;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? with_avx2<F> : F;
}
#else
template <Action F>
Action widest() {
  return F;
}
#endif

// The actions. One that `is_single` computes its first element alone.

Action operation_for(ops::Operation operation, Type type, bool is_single);
/// Gives the rest of a group its first element.
Action broadcast_for(Type type);

/// For a load, a gather, a store or a scatter.
Action move_for(plan::Code code, Storage storage, bool is_single);
Action position_for(bool is_single);
/// Whether positions lie on the sides `value` of the operand.
Action position_test();
Action draw_for(Type type, bool is_normal);

Action accumulate_for(kernels::Reduction reducer, Type type);
Action total_for(plan::Code code, kernels::Reduction reducer, Type type);

}  // namespace tally::engine::cpu

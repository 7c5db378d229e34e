#pragma once

// The elementwise instructions. Cheap ones keep several packs in flight, and the others take one at
// a time, in little code.

#include <tally/engine/gpu_interpreter/registers.hpp>
#include <tally/ops/table.hpp>

namespace tally::engine::gpu {
namespace detail {

template <class Row, class... T>
TALLY_OUTLINE auto call(T... operands) {
  return Row::apply(operands...);
}

template <class Row, class T, int Run, class Address>
TALLY_INLINE void apply_row(Registers<Address> const& registers, Bytecode const& op, int count) {
  auto const each = [](int, int, auto... operands) TALLY_INLINED {
    if constexpr (Row::cost <= (std::is_same_v<T, float> ? ops::library_cost : 8))
      return Row::apply(operands...);
    else
      return call<Row>(operands...);
  };
  auto const map = [&]<class... U>(Pack<U> const*... operands) TALLY_INLINED {
    registers.template fill<decltype(Row::apply(U{}...)), Run>(op.result, count, each, operands...);
  };
  auto const operand = [&](int k) { return registers.template packs_at<T>(op.operands[k]); };
  if constexpr (Row::arity == 1)
    map(operand(0));
  else if constexpr (Row::arity == 2)
    map(operand(0), operand(1));
  else
    map(registers.template packs_at<bool>(op.operands[0]), operand(1), operand(2));
}

}  // namespace detail

/// Any operation, on `count` packs.
TALLY_OUTLINE inline void apply_any(Registers<char*> const registers, Place code, int count) {
  Bytecode const op = registers.code(code);
  ops::visit(op.operation, [&]<class Row>(Row) TALLY_INLINED {
    visit(type_of(op.storage), [&]<class T>(T) TALLY_INLINED {
      if constexpr (contains(Row::accepts, type_for<T>))
        detail::apply_row<Row, T, Row::cost <= 2 && sizeof(T) <= 4 ? 2 : 1>(registers, op, count);
    });
  });
}

template <ops::Operation Which, class T, class Address>
TALLY_INLINE void apply_to_tile(Registers<Address> const& registers, Bytecode const& op) {
  detail::apply_row<ops::Row<Which>, T, 16 / sizeof(T)>(registers, op, packs);
}

template <class Address>
TALLY_INLINE void intersect(Registers<Address> const& registers, Bytecode const& op) {
  Mask const a = registers.mask(op.operands[0]), b = registers.mask(op.operands[1]);
  *registers.template at<Mask>(op.result) = Mask{a.low & b.low, a.high & b.high};
}

/// A `where` on elements of 4 or 8 bytes, if it takes the whole tile from one side. Away from the
/// edges, rolls and assignments to slices do.
template <class Address>
TALLY_INLINE bool try_to_copy(Registers<Address> const& registers, Bytecode const& op) {
  Mask const mask = registers.mask(op.operands[0]);
  if (!mask.all_are((mask.low & 1) != 0)) return false;
  Place const source = (mask.low & 1) != 0 ? op.operands[1] : op.operands[2];
  int const bytes = source == op.result ? 0 : op.size * packs * width;
  TALLY_DO_NOT_UNROLL
  for (int at = 0; at < bytes; at += sizeof(Values<float>)) {
    registers.template fill<float, packs>(
        op.result + at, packs, [](int, int, float bits) TALLY_INLINED { return bits; },
        registers.template packs_at<float>(source + at));
  }
  return true;
}

}  // namespace tally::engine::gpu

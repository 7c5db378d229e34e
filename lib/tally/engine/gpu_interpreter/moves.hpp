#pragma once

// The instructions that follow an access: loads, stores, positions and random numbers.

#include <tally/engine/gpu_interpreter/registers.hpp>
#include <tally/kernels/random.hpp>

namespace tally::engine::gpu {

/// A tile of any rank, as one access sees it: the index of its first element, and the step from
/// pack to pack. To the functions of kernels/ it is a matrix with a pack in each row.
struct Span {
  using Tile = kernels::Tile<2, true, packs, width, false>;

  Index first, next;
  kernels::Footprint footprint;

  TALLY_INLINE Tile tile() const { return {{0, 0}, 1, footprint}; }
  template <class Address>
  TALLY_INLINE kernels::Access access(Registers<Address> const& registers,
                                      Bytecode const& op) const {
    kernels::Access flat = registers.access_of(op);
    flat.offset = first;
    flat.strides[max_rank - 2] = next;
    return flat;
  }
};

using kernels::Stride;

/// Whatever the storage, `T` is a type of that size, 4 or 8 bytes. Declines a tile that overhangs.
template <class T, class Address>
TALLY_OUTLINE bool try_to_load(Registers<Address> const registers, Place code, Span const span) {
  Bytecode const op = registers.code(code);
  kernels::Access const access = span.access(registers, op);
  Span::Tile const tile = span.tile();
  if (op.kind != 0 && !kernels::detail::lies_inside<Stride::any>(tile, access)) return false;
  Index const row = registers.row(op.row);
  registers.template produce<T>(op.result, [&](Values<T>& values) TALLY_INLINED {
    if (access.strides[max_rank - 1] == 0)
      kernels::load<T, Stride::zero>(tile, access, row, values);
    else if (access.strides[max_rank - 1] != 1)
      kernels::load<T, Stride::any>(tile, access, row, values);
    else if (tile.is_full())
      kernels::load<T, Stride::unit>(tile.as_full(), access, row, values);
    else
      kernels::load<T, Stride::unit>(tile, access, row, values);
  });
  return true;
}

TALLY_OUTLINE inline void read(Registers<char*> const registers, Place code, Span const span) {
  Bytecode const op = registers.code(code);
  kernels::Access const access = span.access(registers, op);
  Span::Tile const tile = span.tile();
  Index const row = registers.row(op.row);
  bool const loads = op.action != Action::gather;
  bool const is_plain = loads && access.strides[max_rank - 1] == 1 &&
                        (op.kind == 0 || kernels::detail::lies_inside<Stride::unit>(tile, access));
  visit(op.storage, [&]<class Stored>(Stored) TALLY_INLINED {
    using T = kernels::Widened<Stored>;
    if constexpr (sizeof(Stored) < sizeof(T) || sizeof(T) == 1) {
      if (is_plain) {
        return registers.template produce<T>(op.result, [&](Values<T>& values) TALLY_INLINED {
          kernels::load<Stored, Stride::unit>(tile, access, row, values);
        });
      }
    }
    auto const gather = [&](int p, int k, Index index) TALLY_INLINED {
      return kernels::gather<Stored>(access, row,
                                     loads ? kernels::position(tile, access, p, k) : index);
    };
    // A load has no indices, and any numbers will do for them.
    registers.template fill<T, 2>(
        op.result, span.footprint.packs, gather,
        registers.template packs_at<Index>(loads ? spare : op.operands[0]));
  });
}

/// `T` is a type of the elements' size.
template <class T, class Address>
TALLY_OUTLINE void store(Registers<Address> const registers, Place code, Span const span) {
  Bytecode const op = registers.code(code);
  kernels::Access const access = span.access(registers, op);
  Span::Tile const tile = span.tile();
  Index const row = registers.row(op.row);
  Pack<T> const* const values = registers.template packs_at<T>(op.operands[0]);
  if (access.strides[max_rank - 1] == 1 && tile.is_full())
    return kernels::store<T, Stride::unit>(tile.as_full(), access, row, Copy<T, packs>(values));
  TALLY_DO_NOT_UNROLL
  for (int p = 0; p < span.footprint.packs; ++p) {
    kernels::Tile<1, false, 1, width, false> const pack{{0}, 0, {1, tile.width_of(p), 0}};
    kernels::Access own = access;
    own.offset += p * span.next;
    if (access.strides[max_rank - 1] == 1)
      kernels::store<T, Stride::unit>(pack, own, row, Copy<T, 1>(values + p));
    else
      kernels::store<T, Stride::any>(pack, own, row, Copy<T, 1>(values + p));
  }
}

TALLY_OUTLINE inline void scatter(Registers<char*> const registers, Place code, Span const span) {
  Bytecode const op = registers.code(code);
  auto const move = [&]<class T>(T) TALLY_INLINED {
    Pack<Index> const* const indices = registers.packs_at<Index>(op.operands[0]);
    Pack<T> const* const values = registers.template packs_at<T>(op.operands[1]);
    kernels::scatter<T>(
        span.tile(), registers.access_of(op), [&](int p, int k) { return indices[p][k]; },
        [&](int p, int k) { return values[p][k]; });
  };
  op.size == 1 ? move(bool{}) : op.size == 4 ? move(float{}) : move(double{});
}

template <class Address>
TALLY_OUTLINE void test(Registers<Address> const registers, Place code, Span const span) {
  Bytecode const op = registers.code(code);
  kernels::Access const access = span.access(registers, op);
  Index const bound = *registers.template at<Index>(op.operands[0]);
  Index const down = (packs - 1) * span.next, along = (width - 1) * access.strides[max_rank - 1];
  Side const side =
      side_of(span.first + ops::minimum<Index>(down, 0) + ops::minimum<Index>(along, 0), bound);
  if (side ==
      side_of(span.first + ops::maximum<Index>(down, 0) + ops::maximum<Index>(along, 0), bound)) {
    Word const bools = (op.kind & side) != 0 ? Mask::ones : 0;
    *registers.template at<Mask>(op.result) = Mask{bools, bools};
    return;
  }
  registers.template fill<bool, packs>(op.result, packs, [&](int p, int k) TALLY_INLINED {
    return (op.kind & side_of(kernels::position(span.tile(), access, p, k), bound)) != 0;
  });
}

TALLY_OUTLINE inline void count_or_draw(Registers<char*> const registers, Place code,
                                        Span const span) {
  Bytecode const op = registers.code(code);
  kernels::Access const access = span.access(registers, op);
  if (op.action == Action::position) {
    return registers.template fill<Index>(
        op.result, span.footprint.packs,
        [&](int p, int k) TALLY_INLINED { return kernels::position(span.tile(), access, p, k); });
  }
  kernels::Stream const stream{registers.row(op.operands[0]), registers.row(op.operands[1]),
                               op.value};
  auto const draw = [&]<class T>(Pack<T>* result) TALLY_INLINED {
    kernels::Tile<1, false, 1, width, true> const pack{};
    kernels::Access own = access;
    TALLY_DO_NOT_UNROLL
    for (int p = 0; p < span.footprint.packs; ++p, own.offset += span.next) {
      Pack<T> values[1];
      if (op.action == Action::normal)
        kernels::draw<T, true>(pack, own, stream, values);
      else
        kernels::draw<T, false>(pack, own, stream, values);
      result[p] = values[0];
    }
  };
  op.size == 4 ? draw(registers.template at<Pack<float>>(op.result))
               : draw(registers.template at<Pack<double>>(op.result));
}

}  // namespace tally::engine::gpu

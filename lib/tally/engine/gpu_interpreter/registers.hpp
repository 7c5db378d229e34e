#pragma once

// One thread's view of the interpreter's scratch: its totals, then registers at their Places. A
// register is a tile of values for each thread, or one pack for the whole team if it is uniform.
// Most instructions go through `fill`, a pack at a time, which keeps the code small. The commonest
// have forms for full tiles, with several packs in flight on a GPU and whole vectors on a CPU.

#include <tally/engine/gpu_interpreter/bytecode.hpp>
#include <tally/kernels/accumulate.hpp>
#include <tally/kernels/memory.hpp>
#include <tally/ops/table.hpp>

namespace tally::engine {

template <class Tile>
class Registers {
 public:
  template <class T>
  using Pack = kernels::Pack<T, Tile::width>;

  TALLY_INLINE Registers(void* scratch, int thread, int threads)
      : scratch_(static_cast<char*>(scratch)), thread_(thread), threads_(threads) {}

  template <class Reducer>
  TALLY_INLINE typename Reducer::State* totals(int word) const {
    constexpr int held = Tile::across ? Tile::width : 1;
    return reinterpret_cast<typename Reducer::State*>(scratch_ + word * threads_ * held *
                                                                     sizeof(kernels::Word)) +
           thread_ * held;
  }

  /// The threads' packs are interleaved, which keeps them out of one another's banks.
  template <class T>
  TALLY_INLINE Pack<T>& pack(Place place, int p) const {
    return reinterpret_cast<Pack<T>*>(scratch_ +
                                      (place & ~1))[(place & 1) != 0 ? 0 : p * threads_ + thread_];
  }

  template <class T>
  TALLY_INLINE T first(Place place) const {
    return pack<T>(place, 0)[0];
  }

  /// A function from an element to its value.
  template <class T>
  TALLY_INLINE auto read(Place place) const {
    if constexpr (Tile::unrolled) {
      Copy<T> copy;
      TALLY_UNROLL
      for (int p = 0; p < Tile::packs; ++p) copy.values[p] = pack<T>(place, p);
      return copy;
    } else {
      return refer<T>(place);
    }
  }

  /// Likewise, but it reads the register at each call.
  template <class T>
  TALLY_INLINE auto refer(Place place) const {
    return Reference<T>{&pack<T>(place, 0), (place & 1) != 0 ? 0 : threads_};
  }

  /// Sets a register to what `f` leaves in a tile of values.
  template <class T, class AnyTile, class F>
  TALLY_INLINE void produce(Place place, AnyTile const& tile, F&& f) const {
    if constexpr (Tile::unrolled) {
      kernels::Values<T, Tile> values;
      f(values);
      TALLY_UNROLL
      for (int p = 0; p < Tile::packs; ++p) {
        if (AnyTile::full || p < tile.footprint.packs) pack<T>(place, p) = values[p];
      }
    } else {
      f(reinterpret_cast<kernels::Values<T, Tile>&>(pack<T>(place, 0)));
    }
  }

  /// Sets a register to `f(p, k)`, one pack at a time, in little code.
  template <class T, class F>
  TALLY_INLINE void fill(Place place, Tile const& tile, F&& f) const {
    TALLY_DO_NOT_UNROLL
    for (int p = 0; p < tile.footprint.packs; ++p) {
      if constexpr (Tile::unrolled) {
        Pack<T> values;
        TALLY_UNROLL
        for (int k = 0; k < Tile::width; ++k) values[k] = f(p, k);
        pack<T>(place, p) = values;
      } else {
        Pack<T>& values = pack<T>(place, p);
        tile.for_pack(p, [&](int, int k) TALLY_INLINED { values[k] = f(p, k); });
      }
    }
  }

  /// Adds, subtracts or multiplies full tiles of floats, and declines anything else.
  template <class T>
  TALLY_INLINE bool try_arithmetic(Bytecode const& op) const {
    using ops::Operation;
    auto const each = [&](auto row) TALLY_INLINED {
      map_full(row, op.result, refer<T>(op.operands[0]), refer<T>(op.operands[1]));
      return true;
    };
    switch (op.operation) {
      case Operation::add: return each(ops::Row<Operation::add>{});
      case Operation::subtract: return each(ops::Row<Operation::subtract>{});
      case Operation::multiply: return each(ops::Row<Operation::multiply>{});
      default: return false;
    }
  }

  /// Moves a full tile whose packs are contiguous in memory.
  template <class T, class FullTile>
  TALLY_INLINE void load_full(Place place, FullTile const& tile, kernels::Access const& access,
                              Index row) const {
    if constexpr (Tile::unrolled) {
      produce<T>(place, tile, [&](auto& values) TALLY_INLINED {
        kernels::load<T, kernels::Stride::unit>(tile, access, row, values);
      });
    } else {
      T const* from = kernels::row_of<T>(access, row) + tile.first(access, 1);
      for (int p = 0; p < Tile::packs; ++p, from += tile.pack_stride(access, 1))
        set_vectors(pack<T>(place, p).elements,
                    [&](int k) TALLY_INLINED { return widen(from[k]); });
    }
  }

  template <class T, class FullTile>
  TALLY_INLINE void store_full(Place place, FullTile const& tile, kernels::Access const& access,
                               Index row) const {
    auto const values = read<T>(place);
    if constexpr (Tile::unrolled) {
      kernels::store<T, kernels::Stride::unit>(tile, access, row, values);
    } else {
      T* to = kernels::row_of<T>(access, row) + tile.first(access, 1);
      for (int p = 0; p < Tile::packs; ++p, to += tile.pack_stride(access, 1))
        set_vectors(to, [&](int k) TALLY_INLINED { return values(p, k); });
    }
  }

  TALLY_INLINE void apply(Bytecode const& op, kernels::Footprint const& footprint) const {
    apply(*this, op, footprint);
  }

 private:
  template <class T>
  struct Copy {
    kernels::Values<T, Tile> values;
    TALLY_INLINE T operator()(int p, int k) const { return values[p][k]; }
  };

  template <class T>
  struct Reference {
    Pack<T> const* first;
    int stride;
    TALLY_INLINE T operator()(int p, int k) const { return first[p * stride][k]; }
    TALLY_INLINE Reference from_pack(int p) const { return {first + p * stride, 0}; }
  };

  /// Sets a CPU's pack to `f(k)`, which may read that element of it, but no other.
  template <class T, class F>
  TALLY_INLINE static void set_vectors(T* to, F const& f) {
    TALLY_INDEPENDENT
    TALLY_UNROLL_VECTORS
    for (int k = 0; k < Tile::width; ++k) to[k] = f(k);
  }

  template <class Row, class T>
  TALLY_INLINE void map_full(Row row, Place result, Reference<T> a, Reference<T> b) const {
    if constexpr (Tile::unrolled) {
      constexpr int run = 16 / sizeof(T);  // Packs in flight.
      TALLY_UNROLL
      for (int first = 0; first < Tile::packs; first += run) {
        Pack<T> values[run];
        TALLY_UNROLL
        for (int p = 0; p < run; ++p) {
          Pack<T> const x = a.first[(first + p) * a.stride];
          Pack<T> const y = b.first[(first + p) * b.stride];
          TALLY_UNROLL
          for (int k = 0; k < Tile::width; ++k) values[p][k] = row.apply(x[k], y[k]);
        }
        TALLY_UNROLL
        for (int p = 0; p < run; ++p) pack<T>(result, first + p) = values[p];
      }
    } else {
      for (int p = 0; p < Tile::packs; ++p)
        set_vectors(pack<T>(result, p).elements,
                    [&](int k) TALLY_INLINED { return row.apply(a(p, k), b(p, k)); });
    }
  }

  template <class Row, class... T>
  TALLY_OUTLINE static auto call(T... operands) {
    return Row::apply(operands...);
  }

  TALLY_OUTLINE static void apply(Registers const self, Bytecode const op,
                                  kernels::Footprint const footprint) {
    Tile const tile{{}, 0, footprint};
    ops::visit(op.operation, [&]<class Row>(Row) TALLY_INLINED {
      visit(static_cast<Type>(op.storage), [&]<class T>(T) TALLY_INLINED {
        auto const operand = [&](int k) { return self.template refer<T>(op.operands[k]); };
        if constexpr (!contains(Row::accepts, type_for<T>))
          return;
        else if constexpr (Row::arity == 1)
          self.template map<Row>(op.result, tile, operand(0));
        else if constexpr (Row::arity == 2)
          self.template map<Row>(op.result, tile, operand(0), operand(1));
        else
          self.template map<Row>(op.result, tile, self.template refer<bool>(op.operands[0]),
                                 operand(1), operand(2));
      });
    });
  }

  template <class Row, class... T>
  TALLY_INLINE void map(Place result, Tile const& tile, Reference<T>... operands) const {
    fill<decltype(Row::apply(T{}...))>(result, tile, [&](int p, int k) TALLY_INLINED {
      if constexpr (Row::cost > (Tile::unrolled ? 4 : 10))
        return call<Row>(operands(p, k)...);
      else
        return Row::apply(operands(p, k)...);
    });
  }

  char* scratch_;
  int thread_, threads_;
};

}  // namespace tally::engine

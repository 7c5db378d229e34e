#pragma once

// One thread's view of the interpreter's scratch: its totals, then registers at their Places. A
// register is a tile of values for each thread, or one pack for the whole team if it is uniform.
// Cheap operations keep several packs in flight, and the others take one at a time, in little code.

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
    Copy<T> copy;
    TALLY_UNROLL
    for (int p = 0; p < Tile::packs; ++p) copy.values[p] = pack<T>(place, p);
    return copy;
  }

  /// Likewise, but it reads the register at each call.
  template <class T>
  TALLY_INLINE auto refer(Place place) const {
    return Reference<T>{&pack<T>(place, 0), (place & 1) != 0 ? 0 : threads_};
  }

  /// Sets a register to what `f` leaves in a tile of values.
  template <class T, class F>
  TALLY_INLINE void produce(Place place, F&& f) const {
    kernels::Values<T, Tile> values;
    f(values);
    TALLY_UNROLL
    for (int p = Tile::packs - 1; p >= 0; --p) pack<T>(place, p) = values[p];
  }

  /// Sets some packs of a register to `f(p, k)`, and `Run` of them at a time.
  template <class T, int Run = 1, class F>
  TALLY_INLINE void fill(Place place, int packs, F&& f) const {
    TALLY_DO_NOT_UNROLL
    for (int first = 0; first < packs; first += Run) {
      Pack<T> values[Run];
      TALLY_UNROLL
      for (int k = 0; k < Run * Tile::width; ++k)
        values[k / Tile::width][k % Tile::width] = f(first + k / Tile::width, k % Tile::width);
      TALLY_UNROLL
      for (int p = 0; p < Run; ++p) pack<T>(place, first + p) = values[p];
    }
  }

  /// Adds, subtracts or multiplies whole tiles of floats, and declines anything else.
  template <class T>
  TALLY_INLINE bool try_arithmetic(Bytecode const& op) const {
    using ops::Operation;
    auto const each = [&]<class Row>(Row) TALLY_INLINED {
      map<Row, 16 / sizeof(T)>(op.result, Tile::packs, refer<T>(op.operands[0]),
                               refer<T>(op.operands[1]));
      return true;
    };
    switch (op.operation) {
      case Operation::add: return each(ops::Row<Operation::add>{});
      case Operation::subtract: return each(ops::Row<Operation::subtract>{});
      case Operation::multiply: return each(ops::Row<Operation::multiply>{});
      default: return false;
    }
  }

  TALLY_INLINE void apply(Bytecode const& op, int packs) const {
    apply(*this, op.operation, static_cast<Type>(op.storage), op.result, op.operands[0],
          op.operands[1], op.operands[2], packs);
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

  template <class Row, class... T>
  TALLY_OUTLINE static auto call(T... operands) {
    return Row::apply(operands...);
  }

  /// Its arguments are all numbers, which a call passes in registers.
  TALLY_OUTLINE static void apply(Registers const self, ops::Operation operation, Type type,
                                  Place result, Place a, Place b, Place c, int packs) {
    ops::visit(operation, [&]<class Row>(Row) TALLY_INLINED {
      visit(type, [&]<class T>(T) TALLY_INLINED {
        constexpr int run = Row::cost <= 2 ? 2 : 1;
        if constexpr (!contains(Row::accepts, type_for<T>))
          return;
        else if constexpr (Row::arity == 1)
          self.template map<Row, run>(result, packs, self.template refer<T>(a));
        else if constexpr (Row::arity == 2)
          self.template map<Row, run>(result, packs, self.template refer<T>(a), self.template refer<T>(b));
        else
          self.template map<Row, run>(result, packs, self.template refer<bool>(a),
                                      self.template refer<T>(b), self.template refer<T>(c));
      });
    });
  }

  template <class Row, int Run, class... T>
  TALLY_INLINE void map(Place result, int packs, Reference<T>... operands) const {
    fill<decltype(Row::apply(T{}...)), Run>(result, packs, [&](int p, int k) TALLY_INLINED {
      // A whole pack is one load, which its elements share.
      if constexpr (Row::cost > 8)
        return call<Row>(Pack<T>(operands.first[p * operands.stride])[k]...);
      else
        return Row::apply(Pack<T>(operands.first[p * operands.stride])[k]...);
    });
  }

  char* scratch_;
  int thread_, threads_;
};

}  // namespace tally::engine

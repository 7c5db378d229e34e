#pragma once

// One thread's view of the interpreter's scratch.

#include <tally/engine/gpu_interpreter/bytecode.hpp>
#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/tile.hpp>
#include <tally/kernels/tuning.hpp>

namespace tally::engine::gpu {

using kernels::Word;

inline constexpr int packs = kernels::gpu_interpreter_tiling.packs;
inline constexpr int width = kernels::gpu_interpreter_tiling.width;

template <class T>
using Pack = kernels::Pack<T, width>;
template <class T>
using Values = Pack<T>[packs];

/// A tile's bools, which one instruction loads.
struct alignas(16) Mask {
  static constexpr Word ones = 0x0101010101010101;
  Word low, high;

  TALLY_INLINE bool all_are(bool value) const {
    return ((low ^ (value ? ones : 0)) | (low ^ high)) == 0;
  }
};
static_assert(sizeof(Mask) == sizeof(Values<bool>));

/// Some packs of a register, as a function of an element. Read one by one, each element would be a
/// load of its own, and a slow one.
template <class T, int Packs>
struct Copy {
  Pack<T> values[Packs];

  TALLY_INLINE explicit Copy(Pack<T> const* from) {
    TALLY_UNROLL
    for (int p = 0; p < Packs; ++p) values[p] = from[p];
  }
  TALLY_INLINE T operator()(int p, int k) const { return values[p][k]; }
};

struct alignas(16) AlignedAccess : kernels::Access {};

/// `Address` is a pointer or, on chip, the short form of one.
template <class Address>
struct Registers {
  Address scratch;
  int own;  ///< Where the thread's part starts.

  /// Rare instructions have one form, for any scratch.
  TALLY_INLINE Registers<char*> anywhere() const {
    return {kernels::detail::lengthen(scratch), own};
  }

  template <class T>
  TALLY_INLINE T* shared(Place place) const {
    return reinterpret_cast<T*>(kernels::detail::lengthen(scratch + place));
  }
  template <class T>
  TALLY_INLINE T* at(Place place) const {
    return shared<T>(place + (place & own_bit) * (own - own_bit));
  }
  template <class T>
  TALLY_INLINE Pack<T>* packs_at(Place place) const {
    return at<Pack<T>>(place);
  }
  TALLY_INLINE Bytecode code(Place place) const { return *shared<Bytecode>(place); }
  TALLY_INLINE AlignedAccess access_of(Bytecode const& op) const {
    return *shared<AlignedAccess>(op.access);
  }
  /// `Held` outputs have their totals side by side.
  template <class Reducer, int Held>
  TALLY_INLINE auto* totals(int word) const {
    return at<typename Reducer::State>(word * Held * int{sizeof(Word)} | own_bit);
  }

  TALLY_INLINE Mask mask(Place place) const { return *at<Mask>(place); }
  TALLY_INLINE bool holds(Place guard) const {
    return guard == plan::none || !mask(guard).all_are(false);
  }
  TALLY_INLINE Index row(Place place) const { return place == plan::none ? 0 : *at<Index>(place); }

  /// Sets a register to what `f` leaves in a tile of values.
  template <class T, class F>
  TALLY_INLINE void produce(Place place, F&& f) const {
    Values<T> values;
    f(values);
    TALLY_UNROLL
    for (int p = 0; p < packs; ++p) at<Pack<T>>(place)[p] = values[p];
  }

  /// Sets a register's first packs to `f(p, k, operands' elements...)`, `Run` of them at a time.
  template <class T, int Run = 1, class F, class... U>
  TALLY_INLINE void fill(Place place, int count, F&& f, Pack<U> const*... operands) const {
    Pack<T>* const result = packs_at<T>(place);
    TALLY_DO_NOT_UNROLL
    for (int first = 0; first < count; first += Run) {
      Pack<T> values[Run];
      [&](Copy<U, Run> const&... copies) TALLY_INLINED {
        TALLY_UNROLL
        for (int k = 0; k < Run * width; ++k) {
          int const p = k / width;
          values[p][k % width] = f(first + p, k % width, copies(p, k % width)...);
        }
      }(Copy<U, Run>(operands + first)...);
      TALLY_UNROLL
      for (int p = 0; p < Run; ++p) result[first + p] = values[p];
    }
  }

  /// Moves a uniform value from the spare to its home, as often as its readers want it.
  TALLY_INLINE void send_home(Bytecode const& op) const {
    Word const bits = *at<Word>(spare);
    Word const repeated = op.size == 8   ? bits
                          : op.size == 4 ? (bits & 0xffffffff) * 0x100000001
                                         : (bits & 1) * Mask::ones;
    TALLY_DO_NOT_UNROLL
    for (int k = 0; k < op.words; ++k) at<Word>(op.home)[k] = repeated;
  }
};

}  // namespace tally::engine::gpu

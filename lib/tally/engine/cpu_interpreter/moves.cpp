// The actions that follow a Pattern: loads, stores, positions and random numbers.

#include <tally/engine/cpu_interpreter/machine.hpp>
#include <tally/engine/position_test.hpp>
#include <tally/kernels/random.hpp>

namespace tally::engine::cpu {
namespace {

using kernels::row_of, kernels::Widened;
using kernels::detail::clamp_index;

/// Runs are written in pieces this long. The last may spill into the next run, which comes later.
constexpr int piece = 16;
/// Shorter ones go faster an element at a time.
constexpr int least_run = 6;

template <class Stored>
TALLY_INLINE Lane<Widened<Stored>> lane_of(Stored const& stored) {
  return widen(stored);
}

/// Where a view overhangs its array, any value will do.
template <class Stored>
TALLY_INLINE void copy_run(Stored const* array, Index size, Index first, int count,
                           Lane<Widened<Stored>>* __restrict to) {
  for (int done = 0; done < count; done += piece) {
    Index const from = first + done;
    if (from >= 0 && from + piece <= size) {
      for (int k = 0; k < piece; ++k) to[done + k] = lane_of(array[from + k]);
    } else if (from > -piece && from < size) {
      for (int k = 0; k < piece; ++k)
        to[done + k] = lane_of(array[std::clamp<Index>(from + k, 0, size - 1)]);
    }
  }
}

template <class Stored>
TALLY_INLINE void load(Step const& step, Frame& frame) {
  using T = Widened<Stored>;
  Pattern const& pattern = step.pattern;
  kernels::Access const access = *pattern.access;
  auto const* const array = row_of<Stored const>(access, frame.row(step.row));
  Index const start = frame.start(pattern);
  int const count = frame.count, run = std::min(pattern.run, count);
  if ((run == count && pattern.stride == 0) || start + pattern.highest < 0 ||
      start + pattern.lowest >= access.size) {
    std::fill_n(frame.result<T>(step, true), group, lane_of(array[clamp_index(access, start)]));
    return;
  }
  if (std::is_same_v<Stored, Lane<T>> && step.borrows && run == count && pattern.stride == 1 &&
      start >= 0 && start + ((count + group - 1) & -group) <= access.size) {
    frame.values[step.id] = {array + start, group};
    return;
  }

  Lane<T>* __restrict const to = frame.result<T>(step);
  Index const* const offsets = pattern.offsets.data();
  if (run >= least_run && pattern.stride == 1) {
    for (int k = 0; k < count; k += run)
      copy_run(array, access.size, start + offsets[k], run, to + k);
  } else if (run >= least_run && pattern.stride == 0) {
    for (int k = 0; k < count; k += run) {
      auto const value = lane_of(array[clamp_index(access, start + offsets[k])]);
      for (int done = 0; done < run; done += piece) std::fill_n(to + k + done, piece, value);
    }
  } else if (start + pattern.lowest >= 0 && start + pattern.highest < access.size) {
    for (int k = 0; k < count; ++k) to[k] = lane_of(array[start + offsets[k]]);
  } else {
    for (int k = 0; k < count; ++k) to[k] = lane_of(array[clamp_index(access, start + offsets[k])]);
  }
}

template <class Stored>
void load_single(Step const& step, Frame& frame) {
  *frame.result<Widened<Stored>>(step, true) = kernels::gather<Stored>(
      *step.pattern.access, frame.row(step.row),
      step.operands[0] == none ? frame.start(step.pattern) : frame.first<Index>(step.operands[0]));
}

template <class Stored>
TALLY_INLINE void gather(Step const& step, Frame& frame) {
  kernels::Access const access = *step.pattern.access;
  auto const* const array = row_of<Stored const>(access, frame.row(step.row));
  Index const* const indices = frame.whole<Index>(step.operands[0], 0);
  auto* const to = frame.result<Widened<Stored>>(step);
  int const count = frame.count;
  if (kernels::is_run(access, count, [&](int k) TALLY_INLINED { return indices[k]; })) {
    auto const* const first = array + indices[0];
    for (int k = 0; k < count; ++k) to[k] = lane_of(first[k]);
  } else {
    for (int k = 0; k < count; ++k) to[k] = lane_of(array[clamp_index(access, indices[k])]);
  }
}

/// `T` is any type of the elements' size.
template <class T>
TALLY_INLINE void store(Step const& step, Frame& frame) {
  Pattern const& pattern = step.pattern;
  T* const to = row_of<T>(*pattern.access, frame.row(step.row)) + frame.start(pattern);
  auto const* const from = static_cast<T const*>(frame.whole<T>(step.operands[0], 0));
  Index const* const offsets = pattern.offsets.data();
  int const count = frame.count, run = std::min(pattern.run, count);
  if (run >= least_run && pattern.stride == 1) {
    for (int k = 0; k < count; k += run) memmove(to + offsets[k], from + k, run * sizeof(T));
  } else {
    for (int k = 0; k < count; ++k) memcpy(to + offsets[k], from + k, sizeof(T));
  }
}

/// Likewise.
template <class T>
void scatter(Step const& step, Frame& frame) {
  kernels::Access const access = *step.pattern.access;
  Index const* const indices = frame.whole<Index>(step.operands[0], 0);
  T const* const from = frame.whole<T>(step.operands[1], 1);
  T* const to = row_of<T>(access, 0);
  if (kernels::is_run(access, frame.count, [&](int k) TALLY_INLINED { return indices[k]; })) {
    memcpy(to + indices[0], from, frame.count * sizeof(T));
    return;
  }
  for (int k = 0, count = frame.count; k < count; ++k) {
    if (indices[k] >= 0 && indices[k] < access.size) memcpy(to + indices[k], from + k, sizeof(T));
  }
}

template <int Width>
TALLY_INLINE void position(Step const& step, Frame& frame) {
  Pattern const& pattern = step.pattern;
  bool const is_alike = Width == 1 || (pattern.run >= frame.count && pattern.stride == 0);
  Index const start = frame.start(pattern);
  Index const* const offsets = pattern.offsets.data();
  Index* __restrict const to = frame.result<Index>(step, is_alike);
  for (int first = 0, count = is_alike ? 1 : frame.count; first < count; first += Width) {
    for (int k = 0; k < Width; ++k) to[first + k] = start + (is_alike ? 0 : offsets[first + k]);
  }
}

TALLY_INLINE void test(Step const& step, Frame& frame) {
  Pattern const& pattern = step.pattern;
  Index const start = frame.start(pattern), bound = frame.first<Index>(step.operands[0]);
  bool const is_alike =
      side_of(start + pattern.lowest, bound) == side_of(start + pattern.highest, bound);
  auto const passes = [&, sides = step.value](Index offset) TALLY_INLINED {
    return static_cast<std::uint8_t>((sides & side_of(start + offset, bound)) != 0);
  };
  std::uint8_t* __restrict const to = frame.result<bool>(step, is_alike);
  if (is_alike)
    std::fill_n(to, group, passes(0));
  else
    std::transform(pattern.offsets.begin(), pattern.offsets.begin() + frame.count, to, passes);
}

template <class T, bool Normal>
TALLY_INLINE void draw(Step const& step, Frame& frame) {
  Pattern const& pattern = step.pattern;
  kernels::Stream const stream{frame.row(step.operands[0]), frame.row(step.operands[1]),
                               static_cast<int>(step.value)};
  Index const start = frame.start(pattern);
  int const count = frame.count, run = std::min(pattern.run, count);
  T* const to = frame.result<T>(step);
  if (run >= piece && pattern.stride == 1) {
    for (int k = 0; k < count; k += run)
      kernels::draw_run<T, Normal>(stream, start + pattern.offsets[k], run, to + k);
    return;
  }
  for (int k = 0; k < count; ++k) {
    T block[kernels::randoms_per_block<T>];
    auto const index = static_cast<Word>(start + pattern.offsets[k]);
    kernels::generate<T, Normal, 1>(stream, static_cast<Index>(index / std::size(block)), block);
    to[k] = block[index % std::size(block)];
  }
}

}  // namespace

Action move_for(plan::Code code, Storage storage, bool is_single) {
  Index const size = size_of(storage);
  if (code == plan::Code::store)
    return size == 1 ? store<std::uint8_t> : size == 4 ? store<std::uint32_t> : store<Word>;
  if (code == plan::Code::scatter)
    return size == 1 ? scatter<std::uint8_t> : size == 4 ? scatter<std::uint32_t> : scatter<Word>;
  return visit(storage, [&]<class Stored>(Stored) -> Action {
    if (is_single) return load_single<Stored>;
    return code == plan::Code::load ? widest<load<Stored>>() : gather<Stored>;
  });
}

Action position_for(bool is_single) { return is_single ? position<1> : widest<position<group>>(); }

Action position_test() { return widest<test>(); }

Action draw_for(Type type, bool is_normal) {
  if (type == Type::float32)
    return is_normal ? widest<draw<float, true>>() : widest<draw<float, false>>();
  return is_normal ? widest<draw<double, true>>() : widest<draw<double, false>>();
}

}  // namespace tally::engine::cpu

#include <tally/engine/backend.hpp>
#include <tally/engine/device.hpp>

#include <algorithm>

namespace tally::engine {
namespace {

constexpr int last = max_rank - 1;
/// Elements along the last axis that one thread copies.
constexpr Index stretch = kernels::is_gpu<Space> ? 1 : 4096;

template <class T>
KOKKOS_INLINE_FUNCTION void copy_step(BoxCopy const& box, Index step) {
  Index const each_line = (box.extents[last] + stretch - 1) / stretch;
  Index const first = step % each_line * stretch;
  auto* to = static_cast<T*>(box.to);
  auto const* from = static_cast<T const*>(box.from);
  step /= each_line;
  for (int axis = last - 1; axis >= 0 && step > 0; --axis) {
    to += step % box.extents[axis] * box.to_strides[axis];
    from += step % box.extents[axis] * box.from_strides[axis];
    step /= box.extents[axis];
  }
  Index const end = first + stretch < box.extents[last] ? first + stretch : box.extents[last];
  Index const to_stride = box.to_strides[last], from_stride = box.from_strides[last];
  for (Index k = first; k < end; ++k) to[k * to_stride] = from[k * from_stride];
}

struct CopyBox {
  BoxCopy box;

  KOKKOS_FUNCTION static void copy(BoxCopy const& box, Index step) {
    switch (box.element_bytes) {
      case 1: return copy_step<std::uint8_t>(box, step);
      case 2: return copy_step<std::uint16_t>(box, step);
      case 4: return copy_step<std::uint32_t>(box, step);
      default: return copy_step<std::uint64_t>(box, step);
    }
  }
  KOKKOS_FUNCTION void operator()(Index step) const { copy(box, step); }
};

struct CopyBoxes {
  BoxCopy const* boxes;
  Index count;

  KOKKOS_FUNCTION void operator()(Index step) const {
    Index low = 0;
    for (Index high = count; high - low > 1;) {
      Index const middle = (low + high) / 2;
      (boxes[middle].first <= step ? low : high) = middle;
    }
    CopyBox::copy(boxes[low], step - boxes[low].first);
  }
};

template <class Functor>
void launch_copy(void const* space, Index steps, Functor const& functor) {
  using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
  if (steps > 0)
    Kokkos::parallel_for("tally::copy_boxes", Range(instance(space), 0, steps), functor);
}

}  // namespace

BoxCopy BoxCopy::of(void* to, std::vector<Index> const& to_strides, void const* from,
                    std::vector<Index> const& from_strides, std::vector<Index> const& shape,
                    Index element_bytes) {
  BoxCopy box{to, from, element_bytes, {}, {}, {}};
  std::fill_n(box.extents, max_rank, 1);
  int own = max_rank;
  for (auto axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (own == max_rank || to_strides[axis] != box.extents[own] * box.to_strides[own] ||
        from_strides[axis] != box.extents[own] * box.from_strides[own]) {
      --own;
      box.to_strides[own] = to_strides[axis];
      box.from_strides[own] = from_strides[axis];
    }
    box.extents[own] *= shape[axis];
  }
  return box;
}

Index BoxCopy::steps() const {
  Index count = (extents[last] + stretch - 1) / stretch;
  for (int axis = 0; axis < last; ++axis) count *= extents[axis];
  return count;
}

void Device::copy_box(BoxCopy const& box) const { launch_copy(space(), box.steps(), CopyBox{box}); }

void Device::copy_boxes(BoxCopy const* boxes, Index count, Index steps) const {
  launch_copy(space(), steps, CopyBoxes{boxes, count});
}

}  // namespace tally::engine

#include <tally/plan/detail/passes/make_passes.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// Makes one axis of neighbours that every access walks as one.
void merge_axes(Sweep& sweep, std::vector<bool>& reduced) {
  for (auto axis = std::ssize(sweep.extents) - 1; axis > 0; --axis) {
    auto const continues = [&](Access const& access) {
      return access.strides[axis - 1] == access.strides[axis] * sweep.extents[axis];
    };
    if (reduced[axis - 1] != reduced[axis] ||
        !std::all_of(sweep.accesses.begin(), sweep.accesses.end(), continues))
      continue;
    sweep.extents[axis] *= sweep.extents[axis - 1];
    sweep.extents.erase(sweep.extents.begin() + axis - 1);
    reduced.erase(reduced.begin() + axis - 1);
    for (Access& access : sweep.accesses) access.strides.erase(access.strides.begin() + axis - 1);
  }
}

/// The bytes that the elements' loads and stores touch, through the accesses that `counts`.
template <class Predicate>
double bytes_where(Sweep const& sweep, Plan const& plan, Predicate const& counts) {
  double bytes = 0;
  for (Instruction const& instruction : sweep.elements) {
    if (instruction.code != Code::load && instruction.code != Code::store) continue;
    Access const& access = sweep.accesses[instruction.slot];
    if (counts(access)) {
      bytes += static_cast<double>(footprint(sweep, access)) *
               size_of(plan.buffers[access.buffer].storage);
    }
  }
  return bytes;
}

/// The axis along which a thread's elements, and a GPU's threads, are to be neighbours.
int choose_inner(Sweep const& sweep, Plan const& plan, std::vector<int> const& kept,
                 std::vector<int> const& reduced) {
  constexpr double cached_bytes = 1 << 20;
  constexpr Index least_sharers = 4, most_scattered_row = 64;
  Machine const& machine = plan.options.machine;
  double const all = bytes_where(sweep, plan, [](Access const&) { return true; });
  auto const bytes_at = [&](int axis, Index stride) {
    return bytes_where(sweep, plan, [&](Access const& access) {
      return std::abs(access.strides[axis]) == stride;
    });
  };
  // Outputs that all read the same large arrays must do so together, as a product's columns do.
  for (auto axis = kept.rbegin(); axis != kept.rend(); ++axis) {
    if (all > cached_bytes && bytes_at(*axis, 0) > 0.9 * all &&
        sweep.extents[*axis] >= (machine.gpu ? least_sharers : 4 * least_sharers))
      return *axis;
  }
  int inner = static_cast<int>(sweep.extents.size()) - 1;
  for (int axis = inner; axis-- > 0;) {
    if (bytes_at(axis, 1) > bytes_at(inner, 1)) inner = axis;
  }
  // The blocks of a CPU's interpreter take in several rows.
  if (plan.options.interpreted && !machine.gpu) return inner;
  if (std::ranges::count(kept, inner) > 0)
    return !machine.gpu && sweep.extents[inner] < 8 ? reduced.back() : inner;
  // Too few neighbours leave a tile nearly empty, and then strided loads are the lesser evil.
  Index const short_row = bytes_at(inner, 1) < all / 2 ? most_scattered_row : machine.short_row;
  bool const is_short = !kept.empty() && sweep.extents[inner] <= short_row &&
                        sweep.extents[kept.back()] > sweep.extents[inner];
  return is_short ? kept.back() : inner;
}

template <class T>
void permute(std::vector<T>& values, std::vector<int> const& order) {
  std::vector<T> const old = values;
  for (std::size_t k = 0; k < order.size(); ++k) values[k] = old[order[k]];
}

}  // namespace

Index footprint(Sweep const& sweep, Access const& access) {
  Index elements = 1;
  for (std::size_t axis = 0; axis < access.strides.size(); ++axis) {
    if (access.strides[axis] != 0) elements *= sweep.extents[axis];
  }
  return elements;
}

void arrange_axes(Sweep& sweep, unsigned reduced_bits, Plan const& plan) {
  std::vector<bool> reduced;
  for (std::size_t axis = 0; axis < sweep.extents.size(); ++axis)
    reduced.push_back((reduced_bits >> axis & 1) != 0);
  if (reduced_bits == 0) {
    sweep.extents.push_back(1);
    reduced.push_back(true);
    for (Access& access : sweep.accesses) access.strides.push_back(0);
  }
  merge_axes(sweep, reduced);

  std::vector<int> kept;
  std::vector<int> others;
  for (int axis = 0; axis < std::ssize(reduced); ++axis)
    (reduced[axis] ? others : kept).push_back(axis);
  int const inner = choose_inner(sweep, plan, kept, others);
  sweep.across = !reduced[inner];
  std::erase(sweep.across ? kept : others, inner);
  sweep.kept = static_cast<int>(kept.size());
  std::vector<int> order = kept;
  order.insert(order.end(), others.begin(), others.end());
  order.push_back(inner);
  sweep.order = order;
  permute(sweep.extents, order);
  for (Access& access : sweep.accesses) permute(access.strides, order);
}

}  // namespace tally::plan::detail

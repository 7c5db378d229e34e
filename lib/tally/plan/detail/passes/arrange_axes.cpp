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

/// The axis along which the most bytes are contiguous.
int contiguous_axis(Sweep const& sweep, Plan const& plan) {
  std::vector<double> votes(sweep.extents.size());
  for (Instruction const& instruction : sweep.elements) {
    if (instruction.code != Code::load && instruction.code != Code::store) continue;
    Access const& access = sweep.accesses[instruction.slot];
    Index const bytes = footprint(sweep, access) * size_of(plan.buffers[access.buffer].storage);
    for (std::size_t axis = 0; axis < votes.size(); ++axis) {
      if (std::abs(access.strides[axis]) == 1) votes[axis] += static_cast<double>(bytes);
    }
  }
  return static_cast<int>(votes.rend() - std::max_element(votes.rbegin(), votes.rend())) - 1;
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
  int inner = contiguous_axis(sweep, plan);
  // Too few neighbours leave a tile nearly empty, and then strided loads are the lesser evil.
  Machine const& machine = plan.options.machine;
  if (reduced[inner] && !kept.empty() && sweep.extents[inner] <= machine.short_row) {
    if (sweep.extents[kept.back()] > sweep.extents[inner]) inner = kept.back();
  } else if (!reduced[inner] && !machine.gpu && sweep.extents[inner] < 8) {
    inner = others.back();
  }

  sweep.across = !reduced[inner];
  std::erase(sweep.across ? kept : others, inner);
  sweep.kept = static_cast<int>(kept.size());
  std::vector<int> order = kept;
  order.insert(order.end(), others.begin(), others.end());
  order.push_back(inner);
  permute(sweep.extents, order);
  for (Access& access : sweep.accesses) permute(access.strides, order);
}

}  // namespace tally::plan::detail

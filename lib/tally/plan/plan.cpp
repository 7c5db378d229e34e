#include <tally/plan/plan.hpp>

#include <tally/plan/detail/cone.hpp>

#include <algorithm>

namespace tally::plan {

int Total::words() const {
  int words = 0;
  visit_reducer(reducer, type, [&]<class Reducer>(Reducer) { words = kernels::words_of<Reducer>; });
  return words;
}

kernels::Table kernel_table(graph::Binning binning, Index length) {
  using kernels::Placement;
  Placement const placement = binning == graph::Binning::weights ? Placement::thread
                              : binning == graph::Binning::count ? Placement::team
                                                                 : Placement::device;
  return {length, 0, 0, placement, binning == graph::Binning::greatest};
}

int Sweep::words() const { return totals.empty() ? 0 : totals.back().word + totals.back().words(); }

int Sweep::cost() const {
  int sum = 0;
  for (Instruction const& instruction : elements) {
    if (instruction.is_uniform) continue;
    switch (instruction.code) {
      case Code::apply: sum += ops::signature(instruction.operation).cost; break;
      case Code::uniform: sum += detail::random_cost(false); break;
      case Code::normal: sum += detail::random_cost(true); break;
      case Code::accumulate:
        sum += totals[instruction.slot].words() * totals[instruction.slot].words();
        break;
      case Code::bin: sum += 8; break;
      default: ++sum;
    }
  }
  return sum;
}

int count_like(Sweep const& sweep, int first) {
  auto const begin = sweep.totals.begin() + first;
  auto const differs = [&](Total const& total) {
    return total.reducer != begin->reducer || total.type != begin->type;
  };
  return static_cast<int>(std::find_if(begin, sweep.totals.end(), differs) - begin);
}

Index Plan::device_bytes() const {
  Index bytes = 0;
  for (Index const allocation : allocations) {
    if (__builtin_add_overflow(bytes, allocation, &bytes)) return ops::greatest<Index>();
  }
  for (auto const& matrix : program.matrices) {
    bytes += std::ssize(matrix->values) * 12 + std::ssize(matrix->row_starts) * 4;
  }
  return bytes;
}

Index Plan::history_bytes() const {
  double bytes = 0;
  for (Buffer const& buffer : buffers) {
    if (buffer.role == Role::history) bytes += static_cast<double>(buffer.bytes());
  }
  return ops::to_int64(bytes);
}

double Plan::work() const {
  double sum = 0;
  for (Stage const& stage : stages) {
    constexpr double likely_steps = 1e4;
    graph::Loop const* const loop = stage.loop == none ? nullptr : &program.loops[stage.loop];
    double const iterations = loop == nullptr ? 1
                              : loop->stepped ? likely_steps
                                              : static_cast<double>(loop->count);
    for (int const pass : stage.plain.passes) {
      auto const* sweep = std::get_if<Sweep>(&passes[pass].work);
      if (sweep == nullptr) continue;
      sum += iterations * static_cast<double>(element_count(sweep->extents)) * sweep->cost();
    }
  }
  return sum;
}

}  // namespace tally::plan

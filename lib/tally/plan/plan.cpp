#include <tally/plan/plan.hpp>

#include <tally/plan/detail/passes/element_work.hpp>

#include <fmt/core.h>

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

std::vector<kernels::Table> kernel_tables(Sweep const& sweep) {
  std::vector<kernels::Table> tables;
  for (Table const& table : sweep.tables)
    tables.emplace_back(kernel_table(table.binning, table.length)).is_rare = table.is_rare;
  return tables;
}

kernels::Demand demand_of(Sweep const& sweep, int processors, std::span<kernels::Table> tables) {
  int widest = 0;
  for (Total const& total : sweep.totals) widest = std::max(widest, total.words());
  return {sweep.extents, sweep.kept,    sweep.across, sweep.tiling,
          processors,    sweep.words(), widest,       !sweep.epilogue.empty(),
          tables};
}

kernels::Certainties certainties_of(Sweep const& sweep) {
  return sweep.patches ? kernels::Certainties{} : certainties_of(demand_of(sweep, 1, {}));
}

int Sweep::words() const {
  int words = totals.empty() ? 0 : totals.back().word + totals.back().words();
  if (!residence) return words;
  for (Sweep const& stage : residence->stages) words = std::max(words, stage.words());
  return words;
}

int Sweep::cost_of(Instruction const& instruction) const {
  if (instruction.is_uniform) return 0;
  switch (instruction.code) {
    case Code::apply: return ops::signature(instruction.operation).cost;
    case Code::uniform: return detail::random_cost(false);
    case Code::normal: return detail::random_cost(true);
    case Code::accumulate:
      return totals[instruction.slot].words() * totals[instruction.slot].words();
    case Code::bin: return 8;
    case Code::inside:
    case Code::kept:
    case Code::keep:
    case Code::meet: return 0;
    default: return 1;
  }
}

int Sweep::cost() const {
  int sum = 0;
  for (Instruction const& instruction : elements) sum += cost_of(instruction);
  return sum;
}

int count_like(Sweep const& sweep, int first) {
  auto const begin = sweep.totals.begin() + first;
  auto const differs = [&](Total const& total) {
    return total.reducer != begin->reducer || total.type != begin->type;
  };
  return static_cast<int>(std::find_if(begin, sweep.totals.end(), differs) - begin);
}

std::string Buffer::label() const {
  constexpr std::array roles{"input", "external", "frames", "kept",     "saved",
                             "state", "history",  "count",  "temporary"};
  return fmt::format("tally::{}{}{}::line_{}", roles[static_cast<int>(role)],
                     name.empty() ? "" : "::", name, line);
}

Effects Plan::effects_of(Loop const& loop) const {
  Effects effects;
  for (Pass const& pass : passes_in(loop)) {
    effects.reads.insert(pass.effects.reads.begin(), pass.effects.reads.end());
    effects.writes.insert(pass.effects.writes.begin(), pass.effects.writes.end());
  }
  for (int const input : source_of(loop).frames) effects.writes.insert(inputs[input]);
  for (Column const& column : loop.columns) effects.reads.insert(column.buffer);
  return effects;
}

Cost Plan::cost_of(Block const& block) const {
  Cost cost;
  for (int const pass : block.passes) cost += {1, passes[pass].bytes, passes[pass].seconds};
  return cost;
}

Cost Plan::cost_of(Loop const& loop, Index iterations) const {
  Cost sum;
  auto const add = [&](Cost const& cost, Index times) { sum += cost * static_cast<double>(times); };
  if (loop.prefers_fused) {
    add(cost_of(loop.fused), iterations / loop.fused.iterations);
    iterations %= loop.fused.iterations;
  }
  for (Step const& step : loop.body) {
    auto const* inner = std::get_if<Loop>(&step.work);
    add(inner != nullptr ? cost_of(*inner, source_of(*inner).count)
                         : cost_of(std::get<Block>(step.work)),
        iterations);
  }
  return sum;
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

}  // namespace tally::plan

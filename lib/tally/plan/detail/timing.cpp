// A pass's time is a sum over a few kinds of work, each at its own rate. The rates are fitted to
// measurements, as docs/performance.md says.

#include <tally/plan/detail/timing.hpp>

#include <cmath>
#include <numeric>
#include <cstdio>

namespace tally::plan::detail {
int debug_k = -1;
namespace {

enum Kind {
  launches,
  serial_steps,  ///< Instructions, which some thread must go through from first to last.
  tile_steps,    ///< Instructions, once for each tile.
  words,         ///< Cheap instructions, for each four bytes of their values.
  effort,        ///< The others, by their cost too.
  scattered,     ///< Elements that are moved, or binned, one by one.
  near_bytes,    ///< Of a pass that fits the cache.
  far_bytes,
  products,      ///< Of a matrix product, for each four bytes.
  kinds
};
using Work = std::array<double, kinds>;

/// In nanoseconds: on a CPU and on a GPU, compiled and interpreted.
constexpr Work rates[2][2] = {{{1, 1, 1, 0.01, 0.01, 1, 0.01, 0.05, 0.02}, {1, 1, 1, 0.05, 0.01, 1, 0.01, 0.05, 0.02}},
                              {{2000, 1, 0, 0, 0, 0, 0, 0.00025, 0}, {5000, 100, 0.003, 0, 0, 0, 0, 0.00025, 0}}};

double words_in(Type type) { return size_of(type) == 8 ? 2 : 1; }

void add_routine(Sweep const& sweep, Routine const& routine, double elements, double tiles,
                 Work& work) {
  for (Instruction const& instruction : routine) {
    if (instruction.code == Code::literal || instruction.code == Code::argument) continue;
    work[serial_steps] += 1;
    if (instruction.is_uniform) continue;
    bool const moves = instruction.code == Code::load || instruction.code == Code::store;
    if (instruction.code == Code::gather || instruction.code == Code::bin ||
        (moves && &routine == &sweep.elements && std::abs(sweep.accesses[instruction.slot].strides.back()) > 1))
      work[scattered] += elements;
    int const cost = instruction.code == Code::bin ? 1 : sweep.cost_of(instruction);
    work[cost > 2 ? effort : words] += elements * words_in(instruction.type) * (cost > 2 ? cost : 1);
    work[tile_steps] += tiles;
  }
}

void add_sweep(Plan const& plan, Sweep const& sweep, Sweep const& shape, Work& work) {
  auto const elements = static_cast<double>(element_count(shape.extents));
  auto const tile = static_cast<double>(shape.tiling.packs * shape.tiling.width);
  double tiles = elements / tile;
  double outputs = 1;
  if (!shape.patches) {
    kernels::Division const division = choose_geometry(demand_of(shape, 1, {})).division;
    outputs = static_cast<double>(division.units);
    // Short rows leave tiles part empty, but a CPU's interpreter packs them.
    if (plan.options.machine.gpu || !plan.options.interpreted) {
      tiles = outputs * static_cast<double>(division.chunks) *
              (!shape.across ? division.group : shape.tiling.threads / division.group);
    }
  }
  add_routine(sweep, sweep.elements, elements, tiles, work);
  add_routine(sweep, sweep.epilogue, outputs * (shape.across ? shape.tiling.width : 1),
              plan.options.machine.gpu || !plan.options.interpreted ? outputs : 0, work);
}

Work work_of(Plan const& plan, Pass const& pass) {
  Work work{};
  auto const* const sweep = std::get_if<Sweep>(&pass.work);
  if (sweep != nullptr && sweep->residence) {
    std::span const stages(sweep->residence->stages);
    for (Sweep const& stage : stages.subspan(1, stages.size() - 2)) {
      add_sweep(plan, stage, *sweep, work);
      work[launches] += stage.totals.empty() ? 0 : 0.5;
    }
    return work;
  }
  work[launches] = 1;
  work[pass.bytes <= static_cast<double>(plan.options.machine.cache_bytes) ? near_bytes : far_bytes] = pass.bytes;
  if (sweep != nullptr) add_sweep(plan, *sweep, *sweep, work);
  if (auto const* const call = std::get_if<Call>(&pass.work)) {
    auto const count = [](Index a, Index b) { return static_cast<double>(a) * static_cast<double>(b); };
    if (call->kind == Call::Kind::dense_product)
      work[products] = count(call->m, call->k) * static_cast<double>(call->n) * words_in(call->type);
    else if (call->kind == Call::Kind::scan)
      work[scattered] = count(call->m, call->k) * static_cast<double>(call->n);
    else
      work[scattered] = count(std::ssize(plan.program.matrices[call->matrix]->values), call->n);
  }
  return work;
}

}  // namespace

double seconds_to_run(Plan const& plan, Pass const& pass, int threads) {
  Work work = work_of(plan, pass);
  if (debug_k >= 0) return work[debug_k];
  // A CPU's threads share its memory, and a small pass takes only one of them.
  auto const* const sweep = std::get_if<Sweep>(&pass.work);
  bool const is_small = sweep != nullptr && element_count(sweep->extents) <= sweep->tiling.lone_elements;
  for (int kind = tile_steps; kind < kinds && !is_small; ++kind)
    work[kind] /= kind == far_bytes ? std::sqrt(threads) : threads;
  Work const& rate = rates[plan.options.machine.gpu][plan.options.interpreted];
  return 1e-9 * std::inner_product(work.begin(), work.end(), rate.begin(), 0.0);
}

double seconds_to_compile(Plan const& plan, int) {
  if (debug_k == 0) for (Pass const& pass : plan.passes) if (auto const* s = std::get_if<Sweep>(&pass.work)) {
    int n[32] = {}; int heavy = 0, uni = 0, epi = 0, words = 0, divs = 0; std::set<std::pair<int,int>> kindsof;
    auto add = [&](Sweep const& w) { words += w.words();
      for (auto const& i : w.elements) { if (i.is_uniform) { ++uni; continue; } ++n[(int)i.code]; int c = w.cost_of(i); if (i.code == Code::apply && c >= 30) ++heavy; else if (i.code == Code::apply && c > 2) ++divs; }
      for (auto const& t : w.totals) kindsof.insert({(int)t.reducer, (int)t.type});
      epi += (int)w.epilogue.size(); };
    add(*s); if (s->residence) for (auto const& w : s->residence->stages) add(w);
    auto k = certainties_of(*s);
    std::printf("SWEEP tile=%d patches=%d resident=%d whole=%d across=%d either=%d full=%d uni=%d epi=%d words=%d kinds=%d heavy=%d divs=%d apply=%d moves=%d draws=%d acc=%d bins=%d all=%d\n", s->tiling.packs * s->tiling.width, (int)s->patches.has_value(), (int)s->residence.has_value(), s->kept == 0 && !s->across, s->across, !k.always_shares && !k.never_shares && !s->patches, k.has_only_full_tiles, uni, epi, words, (int)kindsof.size(), heavy, divs, n[(int)Code::apply], n[(int)Code::load] + n[(int)Code::store] + n[(int)Code::gather], n[(int)Code::uniform] + n[(int)Code::normal], n[(int)Code::accumulate], n[(int)Code::bin], std::accumulate(n, n + 32, 0));
  }
  return 1;
}

}  // namespace tally::plan::detail

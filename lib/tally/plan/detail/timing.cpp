// A pass's time is a sum over a few kinds of work, each at its own rate. The rates are fitted to
// measurements, as docs/performance.md says.

#include <tally/plan/detail/timing.hpp>

#include <bit>
#include <cmath>
#include <numeric>

namespace tally::plan::detail {
namespace {

enum Kind {
  launches,
  serial_steps,  ///< Instructions, which some thread must go through from first to last.
  tile_steps,    ///< Instructions, once for each tile.
  words,         ///< Cheap instructions, for each four bytes of their values.
  moves,         ///< Loads, stores and sums, likewise.
  effort,        ///< The others, by their cost too.
  scattered,     ///< Elements that are moved one by one.
  binned,
  near_bytes,  ///< Of a pass that fits the cache.
  far_bytes,
  products,  ///< Of a matrix product, for each four bytes.
  kinds
};
using Work = std::array<double, kinds>;

/// In nanoseconds: on a CPU and on a GPU, compiled and interpreted.
constexpr Work rates[2][2] = {
    {{370, 0, 3, 0.019, 0.064, 0.032, 0.23, 1.2, 0.0093, 0.042, 0.014},
     {160, 0, 0.14, 0.06, 0.058, 0.032, 0.67, 0.88, 0, 0.035, 0.014}},
    {{3700, 22, 1.3e-4, 0, 6.3e-5, 2.5e-5, 4.7e-4, 0.0014, 2.3e-4, 1.8e-4, 6.7e-5},
     {9700, 850, 0.0088, 0, 0, 4.9e-5, 0.0042, 0.007, 0, 3.3e-4, 6.7e-5}}};

double words_in(Type type) { return size_of(type) == 8 ? 2 : 1; }

int cost_of(Options const& options, Sweep const& sweep, Instruction const& instruction) {
  bool const adds = instruction.code == Code::accumulate;
  if (!adds && instruction.code != Code::add_to_rows) return sweep.cost_of(instruction);
  Total const& total = (adds ? sweep.totals : sweep.patches->row_totals)[instruction.slot];
  if (total.reducer != kernels::Reduction::exponentials) return total.words() * total.words();
  // It rescales its totals for each tile, and a CPU's interpreter takes long rows one at a time.
  bool const is_shallow =
      options.interpreted && !options.machine.gpu && sweep.across && sweep.extents.back() > 128;
  return (is_shallow ? 6 : 2) * ops::library_cost;
}

void add_routine(Options const& options, Sweep const& sweep, Routine const& routine,
                 double all_elements, double tiles, Work& work) {
  for (Instruction const& instruction : routine) {
    Code const code = instruction.code;
    if (code == Code::literal || code == Code::argument) continue;
    work[serial_steps] += 1;
    if (instruction.is_uniform) continue;
    work[tile_steps] += tiles;
    double const elements =
        instruction.is_per_row ? all_elements / sweep.tiling.width : all_elements;
    if (code == Code::gather || code == Code::scatter ||
        ((code == Code::load || code == Code::store) && &routine == &sweep.elements &&
         std::abs(sweep.accesses[instruction.slot].strides.back()) > 1))
      work[scattered] += elements;
    int const cost = cost_of(options, sweep, instruction);
    if (code == Code::bin)
      work[binned] += elements;
    else if (cost > 2)
      work[effort] += elements * words_in(instruction.type) * cost;
    else if (cost > 0)
      work[code == Code::apply || code == Code::beside ? words : moves] +=
          elements * words_in(instruction.type);
  }
}

void add_sweep(Plan const& plan, Sweep const& sweep, Sweep const& shape, Work& work) {
  auto elements = static_cast<double>(element_count(shape.extents));
  int const tile = shape.tiling.packs * shape.tiling.width;
  double tiles = elements / tile;
  double outputs = 1;
  if (shape.patches) {
    kernels::Patching const grid =
        cover_plane(shape.extents, shape.tiling, patch_demand(shape)).value();
    tiles =
        static_cast<double>(shape.extents[0]) * grid.cells[0] * grid.cells[1] / efficiency(grid);
    elements = tiles * tile;
    // A CPU's step costs less with no loop over packs, and a narrow one is a few instructions.
    if (!plan.options.machine.gpu)
      tiles = std::min(shape.tiling.packs == 1 ? tiles / 2 : tiles, elements / 10);
  } else {
    kernels::Division const division = choose_geometry(demand_of(shape, 1, {})).division;
    outputs = static_cast<double>(division.units);
    // Short rows leave tiles part empty, but a CPU's interpreter packs them.
    if (plan.options.machine.gpu || !plan.options.interpreted) {
      tiles = outputs * static_cast<double>(division.chunks) *
              (!shape.across ? division.group : shape.tiling.threads / division.group);
    }
  }
  if (plan.options.has_few_registers()) {
    // The more scratch they take, the fewer threads there are to cover each other's waits.
    auto const& usual = kernels::gpu_interpreter_tiling;
    tiles *= 1.0 * usual.threads * usual.teams_per_processor /
             (shape.tiling.threads * std::max(shape.tiling.teams_per_processor, 1));
  }
  add_routine(plan.options, sweep, sweep.elements, elements, tiles, work);
  add_routine(plan.options, sweep, sweep.epilogue,
              outputs * (shape.across ? shape.tiling.width : 1),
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
  work[pass.bytes <= static_cast<double>(plan.options.machine.cache_bytes) ? near_bytes
                                                                           : far_bytes] =
      pass.bytes;
  if (sweep != nullptr) add_sweep(plan, *sweep, *sweep, work);
  if (auto const* const call = std::get_if<Call>(&pass.work)) {
    auto const count = [](Index a, Index b) {
      return static_cast<double>(a) * static_cast<double>(b);
    };
    if (call->kind == Call::Kind::dense_product)
      work[products] =
          count(call->m, call->k) * static_cast<double>(call->n) * words_in(call->type);
    else if (call->kind == Call::Kind::routine)
      work[scattered] = count(element_count(call->shape), std::bit_width<kernels::Word>(call->k));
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
  // A CPU's threads share its memory, and a small pass takes only one of them.
  auto const* const sweep = std::get_if<Sweep>(&pass.work);
  bool const is_small =
      sweep != nullptr && element_count(sweep->extents) <= sweep->tiling.lone_elements;
  for (int kind = tile_steps; kind < kinds && !is_small; ++kind)
    work[kind] /= kind == far_bytes ? std::sqrt(threads) : threads;
  Work const& rate = rates[plan.options.machine.gpu ? 1 : 0][plan.options.interpreted ? 1 : 0];
  return 1e-9 * std::inner_product(work.begin(), work.end(), rate.begin(), 0.0);
}

}  // namespace tally::plan::detail

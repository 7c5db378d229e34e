// Turns a sweep's routines into Bytecode. All that the host can decide is decided here, so that the
// interpreter looks little up: a value becomes its offset in scratch, and a total its word. Scratch
// holds the threads' totals, then the registers by type, then the uniform values. The code has the
// uniform instructions first, since they run once for a team and the others for each tile.

#include <tally/engine/gpu_interpreter/bytecode.hpp>
#include <tally/engine/interpret.hpp>
#include <tally/plan/registers.hpp>

#include <algorithm>

namespace tally::engine {
namespace {

using plan::Code;
using plan::none;

constexpr Index most_fast_scratch = 46 << 10;  ///< Bytes that Kokkos grants a team at level 0.

/// A Script that points nowhere yet, and its arrays on the host.
struct Assembly {
  Script script{};
  std::vector<Bytecode> code;
  std::vector<TotalRun> totals;
  std::vector<Delivery> deliveries;
  Index scratch_bytes = 0;
};

/// Gives each value of a routine a Place. Tiles start at `tiles`, and uniform values are added at
/// the end of the scratch.
std::vector<Place> place_values(plan::Routine const& routine, plan::Registers const& registers,
                                plan::Tiling const& tiling, Index tiles, Index& end) {
  Index const elements = Index{tiling.packs} * tiling.width * tiling.threads;
  std::array<Index, 5> starts{};
  for (std::size_t type = 0; type < starts.size(); ++type) {
    starts[type] = tiles;
    tiles += registers.counts[type] * elements * size_of(static_cast<Type>(type));
  }
  std::vector<Place> places;
  for (std::size_t k = 0; k < routine.size(); ++k) {
    Index const size = size_of(routine[k].type);
    if (routine[k].is_uniform) {
      places.push_back(static_cast<Place>(end) | 1);
      end += std::max<Index>(size * tiling.width, kernels::scratch_alignment(true));
    } else {
      places.push_back(static_cast<Place>(starts[static_cast<int>(routine[k].type)] +
                                          registers.of[k] * elements * size));
    }
  }
  return places;
}

Place place_of(std::vector<Place> const& places, int id) { return id == none ? none : places[id]; }

Bytecode encode(plan::Plan const& plan, plan::Sweep const& sweep, plan::Routine const& routine,
                std::vector<Place> const& places, int id) {
  plan::Instruction const& instruction = routine[id];
  Bytecode op{instruction.code,
              instruction.operation,
              storage_of(instruction.type),
              0,
              instruction.slot,
              place_of(places, instruction.guard),
              place_of(places, instruction.row),
              places[id],
              {none, none, none},
              instruction.value.bits};
  for (std::size_t k = 0; k < instruction.operands.size(); ++k)
    op.operands[k] = places[instruction.operands[k]];
  switch (instruction.code) {
    case Code::argument: op.value = sweep.constants[op.slot].bits; break;
    case Code::load:
    case Code::gather:
      op.storage = plan.buffers[sweep.accesses[op.slot].buffer].storage;
      op.kind = sweep.accesses[op.slot].overhangs ? 1 : 0;
      break;
    case Code::total:
    case Code::total_word:
    case Code::accumulate:
      op.storage = storage_of(sweep.totals[op.slot].type);
      op.kind = static_cast<std::uint8_t>(sweep.totals[op.slot].reducer);
      op.slot = sweep.totals[op.slot].word;
      break;
    case Code::apply:
    case Code::bin:
      op.key = routine[instruction.operands.front()].type;
      op.storage = storage_of(routine[instruction.operands.back()].type);
      break;
    default: break;
  }
  return op;
}

Assembly assemble(plan::Plan const& plan, plan::Sweep const& sweep) {
  plan::Tiling const& tiling = sweep.tiling;
  std::array const routines{&sweep.elements, &sweep.epilogue};
  std::array const registers = plan::allocate_registers(sweep);
  Index const total_bytes =
      sweep.words() * sizeof(kernels::Word) * tiling.threads * (sweep.across ? tiling.width : 1);
  Index const alignment = kernels::scratch_alignment(true);
  Index const tiles = (total_bytes + alignment - 1) / alignment * alignment;

  Assembly assembly;
  assembly.scratch_bytes =
      tiles + plan::shared_bytes(registers) * tiling.packs * tiling.width * tiling.threads;
  std::array const places{
      place_values(sweep.elements, registers[0], tiling, tiles, assembly.scratch_bytes),
      place_values(sweep.epilogue, registers[1], tiling, tiles, assembly.scratch_bytes)};
  auto const append = [&](int which, bool uniform) {
    plan::Routine const& routine = *routines[which];
    for (int id = 0; id < std::ssize(routine); ++id) {
      if (routine[id].is_uniform == uniform)
        assembly.code.push_back(encode(plan, sweep, routine, places[which], id));
    }
    return static_cast<int>(assembly.code.size());
  };
  append(0, true);
  assembly.script.elements = append(1, true);
  assembly.script.epilogue = append(0, false);
  assembly.script.end = append(1, false);

  for (int first = 0; first < std::ssize(sweep.totals); first += assembly.totals.back().count) {
    plan::Total const& total = sweep.totals[first];
    assembly.totals.push_back(
        {total.reducer, total.type, total.word, plan::count_like(sweep, first)});
  }
  for (plan::Table const& table : sweep.tables) {
    assembly.deliveries.push_back(
        {table.access, place_of(places[0], table.row), place_of(places[0], table.guard)});
  }
  assembly.script.total_runs = static_cast<int>(assembly.totals.size());
  assembly.script.tables = static_cast<int>(assembly.deliveries.size());
  assembly.script.guard = place_of(places[0], sweep.guard);
  return assembly;
}

}  // namespace

Launcher interpret(Device const& device, plan::Plan const& plan, plan::Sweep const& sweep,
                   BoundSweep& bound, int processors, kernels::Workspace const& workspace) {
  Assembly const assembly = assemble(plan, sweep);
  kernels::Policy& policy = bound.geometry.policy;
  Script script = assembly.script;
  script.home = static_cast<int>(assembly.scratch_bytes / sizeof(kernels::Word));
  script.words = static_cast<int>((assembly.code.size() * sizeof(Bytecode) + bound.accesses.size() * sizeof(kernels::Access)) / sizeof(kernels::Word));
  policy.scratch += script.home + script.words;
  script.is_on_chip = policy.scratch * Index{sizeof(kernels::Word)} <= most_fast_scratch;
  policy.scratch_level = script.is_on_chip ? 0 : 1;
  // A team takes long to start, so those that fit the device take all the jobs in turn.
  plan::Tiling const& tiling = sweep.tiling;
  if (!bound.geometry.merging.posts)
    policy.league = std::min(policy.league, processors * std::min(tiling.teams_per_processor, most_threads / tiling.threads));
  script.wave = Index{policy.league} * tiling.threads * tiling.packs * tiling.width;

  Uploads uploads(device);
  script.code = uploads(assembly.code);
  script.totals = uploads(assembly.totals);
  script.deliveries = uploads(assembly.deliveries);
  script.operands = bound.uploaded;
  auto* const queue = sweep.across ? interpret_across : interpret_along;
  return [&device, &bound, &workspace, queue, script, uploads](kernels::Moment const& moment) {
    queue(device.space(), bound.label, {bound.geometry, workspace, moment}, script);
    device.allow_early_start();
  };
}

}  // namespace tally::engine

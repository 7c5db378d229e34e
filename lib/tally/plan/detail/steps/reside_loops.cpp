// A loop can live inside one kernel (kernels/resident.hpp) if its passes are all whole sweeps of
// one shape, or scalar work, and if of what they write they read only scalars and their own
// elements. Its resident pass has their routines as stages, with registers in place of those
// buffers.

#include <tally/plan/detail/passes/routine_writer.hpp>
#include <tally/plan/detail/steps/rare_work.hpp>

#include <algorithm>
#include <map>

namespace tally::plan::detail {
namespace {

/// A GPU with fewer may find that it has no room, and launch the passes instead.
constexpr int usual_processors = 128;
constexpr Index most_held_bytes = 128 << 10;  ///< For a team: half of a multiprocessor's registers.
constexpr Index most_if_fusable = Index{1} << 21, most_resident = Index{1} << 22;
constexpr int most_gpu_tiles = 8, most_cpu_tiles = 64, most_stages = 8;
constexpr int most_unrolled_cost = 6000, most_mailed_words = 24, most_operands = 32;
constexpr Index least_iterations = 16;  ///< That pay for a launch which cannot be replayed.
constexpr Index lone_team_cost =
    100'000;  ///< The work that one team does while several would meet.

bool is_scalar_work(Sweep const& sweep) { return element_count(sweep.extents) == 1; }

template <class AnySweep, class F>
void for_each_move(AnySweep& sweep, F const& f) {
  for (auto* routine : {&sweep.elements, &sweep.epilogue}) {
    for (auto& instruction : *routine) {
      Code const code = instruction.code;
      if (code == Code::load || code == Code::gather || instruction.writes())
        f(instruction, *routine, sweep.accesses[instruction.slot]);
    }
  }
}

/// A loop's passes, as they bear on residence.
class Survey {
 public:
  Survey(Draft const& draft, Loop const& loop)
      : plan_(draft.plan), waits_(plan_.source_of(loop).ends_early()) {
    graph::Loop const& source = plan_.source_of(loop);
    is_fit_ = !plan_.options.interpreted && loop.is_innermost() && !source.stepped &&
              source.count >= least_iterations;
    if (!is_fit_) return;
    std::set<NodeId> const rare = rare_guards(draft, loop, least_iterations / 2);
    for (int const pass : loop.last_block().passes) {
      if (NodeId const guard = plan_.passes[pass].guard; rare.contains(guard))
        left_out_.insert(guard);
      else
        passes_.push_back(pass);
    }
    is_fit_ = passes_.size() <= most_stages;
    for (int const pass : passes_) {
      Effects const& effects = plan_.passes[pass].effects;
      reads_.insert(effects.reads.begin(), effects.reads.end());
      writes_.insert(effects.writes.begin(), effects.writes.end());
      auto const* sweep = std::get_if<Sweep>(&plan_.passes[pass].work);
      is_fit_ = is_fit_ && sweep != nullptr && sweep->kept == 0 && !sweep->across &&
                sweep->tables.empty() && !sweep->patches && sweep->words() <= most_mailed_words;
      if (is_fit_) sweeps_.push_back(sweep);
    }
    for (Sweep const* sweep : sweeps_) look_at(*sweep);
    for (Sweep const* sweep : sweeps_) waits_ = waits_ || feeds_back(*sweep);
  }

  /// The one tiling that all its passes need, if it can be resident.
  std::optional<Tiling> tiling() const {
    if (!is_fit_ || wide_ == nullptr || !meets_) return std::nullopt;
    Index const elements = element_count(wide_->extents);
    Tiling tiling = wide_->tiling;
    if (!plan_.options.machine.gpu) {
      bool const fits = elements <= tiling.lone_elements && tiles(tiling) <= most_cpu_tiles;
      return fits ? std::optional(tiling) : std::nullopt;
    }
    int cost = 1;
    for (Sweep const* sweep : sweeps_) {
      if (is_scalar_work(*sweep)) continue;
      tiling.packs = std::min(tiling.packs, sweep->tiling.packs);
      tiling.width = std::min(tiling.width, sweep->tiling.width);
      cost += sweep->cost();
    }
    tiling.teams_per_processor = 1;
    tiling.threads = gpu_machine.usual.threads;
    // Iterations that wait for each other gain from more teams, with less to do in each.
    if (waits_) tiling.lone_elements = std::min(tiling.lone_elements, lone_team_cost / cost);
    while (waits_ && tiling.packs > 1 &&
           elements * 8 <= Index{usual_processors} * tiling.threads * tiling.packs * tiling.width)
      tiling.packs /= 2;
    if (tiles(tiling) > 1) tiling.threads *= 2;
    Index const each = Index{tiles(tiling)} * tiling.packs * tiling.width;
    bool const fits = elements <= (waits_ ? most_resident : most_if_fusable) &&
                      tiles(tiling) <= most_gpu_tiles && each * cost <= most_unrolled_cost &&
                      each * tiling.threads * held_bytes_ <= most_held_bytes &&
                      std::ssize(accesses_) + 2 * std::ssize(own_) <= most_operands;
    return fits ? std::optional(tiling) : std::nullopt;
  }

  int tiles(Tiling const& tiling) const {
    return tiles_per_thread(kernels::resident_geometry(
        {.extents = wide_->extents, .tiling = tiling, .processors = usual_processors, .words = 1}));
  }

  /// Whether a buffer's values stay in registers.
  bool is_held(int id) const {
    Buffer const& buffer = plan_.buffers[id];
    return writes_.contains(id) && (buffer.role == Role::state || buffer.role == Role::temporary ||
                                    (buffer.size == 1 && reads_.contains(id)));
  }
  std::span<int const> passes() const { return passes_; }
  /// The guards of the passes that are not among those.
  std::set<NodeId> const& left_out() const { return left_out_; }
  Sweep const& wide() const { return *wide_; }
  std::span<Sweep const* const> sweeps() const { return sweeps_; }

 private:
  void look_at(Sweep const& sweep) {
    if (!is_scalar_work(sweep)) {
      is_fit_ = is_fit_ && (wide_ == nullptr || wide_->extents == sweep.extents);
      waits_ = waits_ || (wide_ != nullptr && sweep.guard == none);
      // Otherwise one team might leave its scalars before another has read the first ones.
      meets_ = meets_ || (sweep.words() > 0 && sweep.guard == none);
      wide_ = &sweep;
    }
    for (Access const& access : sweep.accesses) intern(accesses_, access);
    for_each_move(
        sweep, [&](Instruction const& move, Routine const& routine, Access const& access) {
          Buffer const& buffer = plan_.buffers[access.buffer];
          if (move.code == Code::scatter) {
            is_fit_ = is_fit_ && &routine == &sweep.epilogue && !reads_.contains(access.buffer);
            return;
          }
          if (!writes_.contains(access.buffer) ||
              (!reads_.contains(access.buffer) && !is_held(access.buffer)))
            return;
          bool const by_elements = &routine == &sweep.elements;
          auto const [first, is_new] = own_.try_emplace(access.buffer, access);
          if (buffer.size == 1) {
            is_fit_ = is_fit_ && move.code != Code::gather && buffer.role != Role::history &&
                      (move.is_uniform || !by_elements);
            if (by_elements) broadcast_.insert(access.buffer);
            return;
          }
          is_fit_ = is_fit_ && move.code != Code::gather && by_elements && !is_scalar_work(sweep) &&
                    first->second == access && buffer.size == element_count(sweep.extents) &&
                    access == Access{access.buffer, 0, strides_of(sweep.extents)};
          if (is_new && is_held(access.buffer)) held_bytes_ += size_of(buffer.storage);
        });
  }

  /// Whether elements read a scalar that comes of this sweep's totals.
  bool feeds_back(Sweep const& sweep) const {
    std::vector<bool> is_of_totals;
    for (Instruction const& own : sweep.epilogue) {
      is_of_totals.push_back(
          own.code == Code::total ||
          std::ranges::any_of(own.operands, [&](int k) { return bool{is_of_totals[k]}; }));
      if (own.code == Code::store && is_of_totals.back() &&
          broadcast_.contains(sweep.accesses[own.slot].buffer))
        return true;
    }
    return false;
  }

  Plan const& plan_;
  std::vector<Sweep const*> sweeps_;
  std::vector<int> passes_;
  std::set<NodeId> left_out_;
  Sweep const* wide_ = nullptr;
  std::set<int> reads_, writes_, broadcast_;
  std::vector<Access> accesses_;
  std::map<int, Access> own_;
  Index held_bytes_ = 0;  ///< For each element.
  bool is_fit_ = false, meets_ = false;
  bool waits_;  ///< Whether an iteration needs the totals of the one before, or its own.
};

class ResidentWriter {
 public:
  ResidentWriter(Plan const& plan, Survey const& survey) : plan_(plan), survey_(survey) {
    whole_.extents = survey.wide().extents;
    whole_.tiling = survey.wide().tiling;
  }

  Sweep write() {
    std::vector<Sweep> stages(1, blank());
    for (Sweep const* sweep : survey_.sweeps()) stages.push_back(stage_of(*sweep));
    stages.resize(stages.size() + 2, blank());
    Sweep &enter = stages.front(), &swap = stages.end()[-2], &leave = stages.back();
    for (auto const& [key, slot] : std::map(slots_)) {
      auto const [id, is_next] = key;
      if (plan_.buffers[id].role != Role::state) continue;
      int const current = slot_of(id, false);
      if (is_next)
        move(swap, id, {.code = Code::kept, .slot = slot}, {.code = Code::keep, .slot = current});
      if (is_next && slots_before_.contains({id, false})) continue;
      move(enter, id, {.code = Code::load, .slot = access_to(id)},
           {.code = Code::keep, .slot = current});
      move(leave, id, {.code = Code::kept, .slot = current},
           {.code = Code::store, .slot = access_to(id)});
    }
    for (Sweep& stage : stages) {
      stage.accesses = whole_.accesses;
      stage.extents = whole_.extents;
    }
    whole_.residence = Residence{std::move(stages), held_, survey_.tiles(whole_.tiling)};
    return std::move(whole_);
  }

 private:
  Sweep blank() const { return {.tiling = whole_.tiling}; }

  /// A pass, in terms of the whole's operands and registers.
  Sweep stage_of(Sweep stage) {
    for (Routine* const routine : {&stage.elements, &stage.epilogue}) {
      Routine stores;  // Of held scalars that others may read after the loop.
      for (Instruction& own : *routine) {
        if (own.code == Code::argument)
          own.slot = intern(whole_.constants, stage.constants[own.slot]);
        if (!own.has_access()) continue;
        Access access = stage.accesses[own.slot];
        access.strides.resize(whole_.extents.size());
        own.slot = intern(whole_.accesses, access);
        if (access.buffer == none || own.code == Code::scatter || !survey_.is_held(access.buffer))
          continue;
        Buffer const& buffer = plan_.buffers[access.buffer];
        if (own.code == Code::store && buffer.role != Role::state && buffer.role != Role::temporary)
          stores.push_back(own);
        own.slot =
            slot_of(access.buffer, own.row != none && (*routine)[own.row].code != Code::turn);
        own.code = own.code == Code::load ? Code::kept : Code::keep;
        own.row = none;
      }
      routine->insert(routine->end(), stores.begin(), stores.end());
    }
    slots_before_ = slots_;
    return stage;
  }

  int slot_of(int buffer, bool is_next) {
    auto const [entry, is_new] = slots_.try_emplace({buffer, is_next}, held_.size());
    if (is_new)
      held_.push_back({type_of(plan_.buffers[buffer].storage), plan_.buffers[buffer].size == 1});
    return entry->second;
  }

  int access_to(int id) {
    return intern(whole_.accesses, {id, 0,
                                    plan_.buffers[id].size == 1 ? Shape(whole_.extents.size())
                                                                : strides_of(whole_.extents)});
  }

  /// Adds a copy of a state from one place to another.
  void move(Sweep& stage, int id, Instruction from, Instruction to) const {
    Buffer const& buffer = plan_.buffers[id];
    Routine& routine = buffer.size == 1 ? stage.epilogue : stage.elements;
    int const turn = static_cast<int>(routine.size());
    from.type = to.type = type_of(buffer.storage);
    from.is_uniform = buffer.size == 1;
    from.row = from.code == Code::load ? turn : none;
    to.row = to.code == Code::store ? turn : none;
    to.operands = {turn + 1};
    routine.insert(routine.end(), {{.code = Code::turn, .is_uniform = true}, from, to});
  }

  Plan const& plan_;
  Survey const& survey_;
  Sweep whole_;
  std::vector<Residence::Slot> held_;
  std::map<std::pair<int, bool>, int> slots_,
      slots_before_;  ///< By buffer, and whether its next row.
};

}  // namespace

void tile_for_residence(Draft& draft) {
  Plan& plan = draft.plan;
  for (Loop* const loop : all<Loop>(plan.steps)) {
    Survey const survey(draft, *loop);
    auto const tiling = survey.tiling();
    loop->may_reside = tiling.has_value();
    if (!tiling) continue;
    for (int const pass : survey.passes()) {
      auto& sweep = std::get<Sweep>(plan.passes[pass].work);
      if (!is_scalar_work(sweep)) sweep.tiling = *tiling;
    }
  }
}

bool reside_loops(Draft& draft) {
  Plan& plan = draft.plan;
  bool any = false;
  for (Loop* const loop : all<Loop>(plan.steps)) {
    if (!loop->may_reside || !loop->fused.passes.empty()) continue;
    Survey const survey(draft, *loop);
    Pass pass{ResidentWriter(plan, survey).write()};
    std::set<int> lines;
    for (int const id : survey.passes()) {
      Pass const& own = plan.passes[id];
      lines.insert(own.lines.begin(), own.lines.end());
      pass.bytes += own.bytes;
      pass.effects.reads.insert(own.effects.reads.begin(), own.effects.reads.end());
      pass.effects.writes.insert(own.effects.writes.begin(), own.effects.writes.end());
    }
    pass.lines.assign(lines.begin(), lines.end());
    for (std::set<int>* const buffers : {&pass.effects.reads, &pass.effects.writes})
      std::erase_if(*buffers, [&](int id) { return plan.buffers[id].role == Role::temporary; });
    loop->fused = {.number = loop->last_block().number,
                   .unless = any_of(plan.program.graph, survey.left_out())};
    loop->prefers_fused = loop->is_resident = any = true;
    add_passes(plan, loop->fused, {std::move(pass)});
  }
  number_passes(plan);
  return any;
}

}  // namespace tally::plan::detail

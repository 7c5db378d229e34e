// A shift to another plane becomes a difference of lags: the value is kept in a ring, and its
// reader takes an older entry. A shift within the plane becomes a publication in one phase and a
// read in a later one. Results are made as early as their operands allow, and every other value as
// late as its readers do, which keeps the rings short. What follows from coordinates alone is
// computed again wherever it is read.

#include <tally/plan/detail/patches/patches.hpp>

#include <algorithm>
#include <map>
#include <utility>

namespace tally::plan::detail {
namespace {

constexpr int never = 1 << 20;

class Stager {
 public:
  Stager(Sweep& sweep, bool prefetches)
      : sweep_(sweep),
        patches_(*sweep.patches),
        given_(std::exchange(sweep.elements, {})),
        values_(given_.size()) {
    classify();
    choose_lags(prefetches);
    choose_phases();
    note_readers();
    write();
  }

 private:
  /// An operand, with any shift taken apart.
  struct Use {
    int source;
    std::array<int, 3> offsets;

    bool is_beside() const { return offsets[1] != 0 || offsets[2] != 0; }
  };
  struct Value {
    bool is_free = false, is_shifted = false;
    int lag = 0, phase = 0;
    int depth = 0, last_phase = 0;  ///< Of its oldest and its latest reader.
    std::map<int, int> edges;       ///< Its publications, by depth.
    std::map<int, int> slots;       ///< Likewise for what is kept of it.
  };

  std::vector<Use> uses_of(int id) const {
    std::vector<Use> uses;
    for (int const operand : given_[id].operands) {
      Instruction const& own = given_[operand];
      uses.push_back(own.code == Code::shift ? Use{own.operands[0], own.offsets}
                                             : Use{operand, {}});
    }
    return uses;
  }
  /// Whether an instruction has one place in the routine.
  bool is_staged(int id) const {
    return !given_[id].is_uniform && !values_[id].is_free && given_[id].code != Code::shift;
  }
  bool is_result(int id) const {
    return given_[id].code == Code::store || given_[id].code == Code::accumulate;
  }
  int depth_of(int reader, Use const& use) const {
    return values_[reader].lag - use.offsets[0] - values_[use.source].lag;
  }
  /// Phases that must pass between an operand and its reader.
  int gap(int reader, Use const& use) const {
    return use.is_beside() || given_[reader].code == Code::row_total ? 1 : 0;
  }

  /// Calls `f(reader, use)` for each read of one staged instruction by another.
  template <class F>
  void for_each_use(bool backwards, F const& f) {
    for (int k = 0, count = static_cast<int>(given_.size()); k < count; ++k) {
      int const id = backwards ? count - 1 - k : k;
      if (!is_staged(id)) continue;
      for (Use const& use : uses_of(id)) {
        if (is_staged(use.source)) f(id, use);
      }
    }
  }

  void classify() {
    for (Instruction const& instruction : given_) {
      if (instruction.code == Code::shift) values_[instruction.operands[0]].is_shifted = true;
    }
    for (int id = 0; id < std::ssize(given_); ++id) {
      Instruction& own = given_[id];
      if (own.is_uniform || !own.has_value() || own.code == Code::shift || values_[id].is_shifted)
        continue;
      auto const all = [&](auto const& holds) {
        return std::ranges::all_of(own.operands,
                                   [&](int k) { return given_[k].is_uniform || holds(k); });
      };
      bool const applies = own.code == Code::apply;
      bool const is_read = own.code == Code::load || own.code == Code::position;
      auto const stride = [&](int axis) { return sweep_.accesses[own.slot].strides[axis]; };
      bool const tests = own.code == Code::inside;
      own.is_per_row = own.code == Code::row_total ||
                       (tests && !patches_.boxes[own.box].sides[2]) ||
                       (is_read && stride(2) == 0) ||
                       (applies && all([&](int k) { return given_[k].is_per_row; }));
      bool const is_broadcast =
          is_read && (stride(2) == 0 || (stride(0) == 0 && stride(1) == 0 &&
                                         sweep_.extents[0] * sweep_.extents[1] > 1));
      values_[id].is_free = own.code == Code::position || tests || is_broadcast ||
                            (applies && ops::signature(own.operation).cost < ops::library_cost &&
                             all([&](int k) { return values_[k].is_free; }));
    }
  }

  void choose_lags(bool prefetches) {
    for_each_use(false, [&](int reader, Use const& use) {
      values_[reader].lag = std::max(values_[reader].lag, values_[use.source].lag + use.offsets[0]);
    });
    std::vector<int> earliest(given_.size(), 0);  // The first plane that is needed, in a job's.
    for (int id = 0; id < std::ssize(given_); ++id) {
      if (is_result(id))
        patches_.lag = std::max(patches_.lag, values_[id].lag);
      else
        values_[id].lag = earliest[id] = never;
    }
    for_each_use(true, [&](int reader, Use const& use) {
      int& lag = values_[use.source].lag;
      lag = std::min(lag, values_[reader].lag - use.offsets[0]);
      earliest[use.source] = std::min(earliest[use.source], earliest[reader] + use.offsets[0]);
    });
    for (int id = 0; id < std::ssize(given_); ++id) {
      if (!is_staged(id)) continue;
      if (prefetches && given_[id].code == Code::load) --values_[id].lag;
      patches_.least_lag = std::min(patches_.least_lag, values_[id].lag);
      patches_.most_lag = std::max(patches_.most_lag, values_[id].lag);
      patches_.lead = std::max(patches_.lead, -(earliest[id] + values_[id].lag));
    }
  }

  void choose_phases() {
    for_each_use(false, [&](int reader, Use const& use) {
      int const ready = depth_of(reader, use) == 0 ? values_[use.source].phase : 0;
      values_[reader].phase = std::max(values_[reader].phase, ready + gap(reader, use));
      last_ = std::max(last_, values_[reader].phase);
    });
    auto const waits = [&](int id) { return !is_result(id) && given_[id].code != Code::load; };
    for (int id = 0; id < std::ssize(given_); ++id) {
      if (waits(id)) values_[id].phase = last_;
    }
    for_each_use(true, [&](int reader, Use const& use) {
      int& phase = values_[use.source].phase;
      if (depth_of(reader, use) == 0)
        phase = std::min(phase, values_[reader].phase - gap(reader, use));
    });
  }

  void note_readers() {
    for_each_use(false, [&](int reader, Use const& use) {
      Value& value = values_[use.source];
      int const depth = depth_of(reader, use);
      value.depth = std::max(value.depth, depth);
      value.last_phase = std::max(value.last_phase, depth == 0 ? values_[reader].phase : last_);
      if (!use.is_beside()) return;
      auto const [entry, is_new] = value.edges.try_emplace(depth, patches_.edges.size());
      if (is_new) patches_.edges.push_back({given_[use.source].type});
      Patches::Edge& edge = patches_.edges[entry->second];
      edge.rows = std::max(edge.rows, std::abs(use.offsets[1]));
      edge.columns = std::max(edge.columns, std::abs(use.offsets[2]));
    });
  }

  void write() {
    for (int id = 0; id < std::ssize(given_); ++id) {
      if (given_[id].is_uniform) uniforms_[id] = copy(id, 0);
    }
    for (phase_ = 0; phase_ <= last_; ++phase_) {
      if (phase_ > 0) emit({.code = Code::meet});
      made_.clear();
      // Loads come first, so that they are in flight together.
      for (bool const loads : {true, false}) {
        for (int id = 0; id < std::ssize(given_); ++id) {
          if (is_staged(id) && (given_[id].code == Code::load) == loads) write_staged(id);
        }
      }
    }
    phase_ = last_;
    for (int id = 0; id < std::ssize(given_); ++id) {
      for (int depth = values_[id].depth; depth > 0; --depth) keep(id, depth, entry(id, depth - 1));
    }
  }

  void write_staged(int id) {
    Value& value = values_[id];
    if (value.phase == phase_) {
      int const made = made_[{id, 0, 0, 0}] = copy(id, value.lag);
      if (value.last_phase > phase_ && given_[id].has_value()) keep(id, 0, made);
    }
    for (auto const& [depth, edge] : value.edges) {
      if (phase_ == (depth == 0 ? value.phase : 0))
        emit({.code = Code::publish,
              .type = given_[id].type,
              .operands = {entry(id, depth)},
              .slot = edge});
    }
  }

  int copy(int id, int lag) {
    Instruction instruction = given_[id];
    instruction.lag = lag;
    instruction.operands.clear();
    for (Use const& use : instruction.code == Code::row_total ? std::vector<Use>{} : uses_of(id))
      instruction.operands.push_back(operand(use, lag));
    for (int* const reference : {&instruction.row, &instruction.guard}) {
      if (*reference != none) *reference = uniforms_.at(*reference);
    }
    return emit(std::move(instruction));
  }

  int operand(Use const& use, int lag) {
    int const id = use.source;
    if (given_[id].is_uniform) return uniforms_.at(id);
    if (values_[id].is_free) return once({id, lag, 0, 0}, [&] { return copy(id, lag); });
    int const depth = lag - use.offsets[0] - values_[id].lag;
    if (!use.is_beside()) return entry(id, depth);
    return once({id, depth, use.offsets[1], use.offsets[2]}, [&] {
      return emit({.code = Code::beside,
                   .type = given_[id].type,
                   .operands = {entry(id, depth)},
                   .slot = values_[id].edges.at(depth),
                   .offsets = use.offsets});
    });
  }

  /// A staged value as it was `depth` planes ago.
  int entry(int id, int depth) {
    return once({id, depth, 0, 0}, [&] {
      return emit({.code = Code::kept,
                   .type = given_[id].type,
                   .slot = slot(id, depth),
                   .is_per_row = given_[id].is_per_row});
    });
  }

  void keep(int id, int depth, int value) {
    emit({.code = Code::keep,
          .type = given_[id].type,
          .operands = {value},
          .slot = slot(id, depth),
          .is_per_row = given_[id].is_per_row});
  }

  int slot(int id, int depth) {
    auto const [found, is_new] = values_[id].slots.try_emplace(depth, patches_.slots.size());
    if (is_new) patches_.slots.push_back({given_[id].type, given_[id].is_per_row, depth > 0});
    return found->second;
  }

  template <class F>
  int once(std::array<int, 4> const& key, F const& make) {
    if (auto const found = made_.find(key); found != made_.end()) return found->second;
    int const made = make();
    return made_[key] = made;
  }

  int emit(Instruction instruction) {
    sweep_.elements.push_back(std::move(instruction));
    return static_cast<int>(sweep_.elements.size()) - 1;
  }

  Sweep& sweep_;
  Patches& patches_;
  Routine given_;
  std::vector<Value> values_;
  int last_ = 0, phase_ = 0;
  std::map<int, int> uniforms_;
  std::map<std::array<int, 4>, int> made_;  ///< In this phase: by value, depth or lag, and shift.
};

}  // namespace

void stage_routine(Sweep& sweep, bool prefetches) { Stager const stager(sweep, prefetches); }

}  // namespace tally::plan::detail

// Walks a sweep's blocks. A *strip* is a block of outputs, and has the blocks of all their terms.
// With many strips, each task takes some. With few, the tasks split each one's blocks, and their
// totals and tables are then merged in order. So the bits depend on the number of threads alone.

#include <tally/engine/backend.hpp>
#include <tally/engine/cpu_interpreter/program.hpp>
#include <tally/engine/interpret.hpp>

namespace tally::engine {
namespace cpu {
namespace {

using kernels::detail::divide_up;

/// The last axes whole, and a stretch of the one before, in equal parts as far as vectors allow.
Sides choose_sides(Index const (&extents)[max_rank]) {
  Sides sides{1, 1, 1, 1, 1, 1};
  for (int axis = max_rank - 1, room = block_capacity; axis >= 0; room /= sides[axis--]) {
    Index const even = divide_up(extents[axis], divide_up(extents[axis], room));
    Index const unit = even < extents[axis] && room == block_capacity ? group : 1;
    sides[axis] = static_cast<int>(divide_up(even, unit) * unit);
    if (sides[axis] < extents[axis]) break;
  }
  return sides;
}

class BlockSweep {
 public:
  BlockSweep(Device const& device, plan::Plan const& plan, plan::Sweep const& sweep,
             BoundSweep const& bound, int processors, kernels::Workspace const& workspace)
      : space_(instance(device.space())),
        sweep_(sweep),
        bound_(bound),
        workspace_(workspace),
        extents_(bound.geometry.axes.extents),
        sides_(choose_sides(extents_)) {
    Sides outputs = sides_;
    for (int axis = 0; axis < max_rank; ++axis) {
      if (is_reduced(axis)) outputs[axis] = 1;
      cuts_[axis] = divide_up(extents_[axis], sides_[axis]);
      (is_reduced(axis) ? blocks_ : strips_) *= cuts_[axis];
      outputs_ *= outputs[axis];
    }
    program_ = assemble(plan, sweep, bound, sides_, outputs);
    divide(processors);
    allocate(device);
  }

  void launch(kernels::Moment const& moment) {
    auto const for_tasks = [&](auto const& f) {
      Kokkos::parallel_for(bound_.label, Kokkos::RangePolicy<Space>(space_, 0, tasks_), f);
    };
    if (moment.repeat == 0) return;
    if (tasks_ > 1) return repeat(moment, for_tasks);
    for_tasks([&](int) { repeat(moment, [](auto const& f) { f(0); }); });
  }

 private:
  bool is_reduced(int axis) const {
    return axis >= bound_.geometry.axes.first_reduced && !(sweep_.across && axis == max_rank - 1);
  }

  void divide(int processors) {
    Index const elements = element_count(sweep_.extents);
    if (elements <= sweep_.tiling.lone_elements) return;
    Index most = kernels::Demand{.tiling = sweep_.tiling, .processors = processors}.teams();
    // A task must have enough terms to pay for its copy of a table.
    for (plan::Table const& table : sweep_.tables)
      most = std::clamp<Index>(elements / (8 * std::max<Index>(table.length, 1)), 1, most);
    tasks_ = static_cast<int>(std::min(most, std::max(strips_, blocks_)));
    splits_strips_ = tasks_ > 1 && strips_ < 4 * tasks_ && blocks_ >= tasks_;
  }

  void allocate(Device const& device) {
    strip_words_ = Index{outputs_} * sweep_.words();
    Index words = program_.bytes / 8 + strip_words_ * (splits_strips_ ? strips_ : 1);
    for (plan::Table const& table : sweep_.tables) words += table.length;
    Index const bytes = divide_up(8 * words, kernels::cache_line) * kernels::cache_line;
    memory_ = device.allocate("tally::interpreter", bytes * tasks_ + kernels::cache_line);
    std::byte* place =
        memory_.get() + -reinterpret_cast<std::uintptr_t>(memory_.get()) % kernels::cache_line;
    values_.resize(std::size_t{1} * tasks_ * program_.values);
    tables_.reserve(tasks_ * sweep_.tables.size());
    for (int task = 0; task < tasks_; ++task, place += bytes) {
      std::memset(place, 0, program_.bytes);
      auto* end = reinterpret_cast<Word*>(place + program_.bytes);
      frames_.push_back({.values = values_.data() + std::size_t{1} * task * program_.values,
                         .memory = place,
                         .outputs = outputs_,
                         .tables = tables_.data() + tables_.size()});
      for (plan::Table const& table : sweep_.tables)
        tables_.push_back(std::exchange(end, end + table.length));
      totals_.push_back(end);
    }
  }

  template <class ForTasks>
  void repeat(kernels::Moment const& moment, ForTasks const& for_tasks) {
    Index const first = moment.counter + (moment.relative ? workspace_.clock->counter : 0);
    for (int k = 0; k < moment.repeat; ++k) {
      kernels::Instant const instant{workspace_, first + Index{k} * moment.iterations,
                                     moment.turn + k, moment.depth};
      // Every task must see the time and the uniform values as they were before any of them ends.
      bool const is_past_end = moment.stoppable && instant.is_past_end();
      for (Frame& frame : frames_) {
        frame.instant = &instant;
        std::fill_n(frame.at, max_rank, 0);
        frame.count = 1;
        if (!is_past_end) run(program_.uniforms, frame);
      }
      bool const is_active = !is_past_end && frames_[0].holds(sweep_.guard);
      for_tasks([&](int task) {
        if (is_active) work(task);
      });
      if (is_past_end) return;
      if (is_active) close();
    }
  }

  static void run(std::vector<Step> const& steps, Frame& frame) {
    for (Step const& step : steps) {
      if (frame.holds(step.guard))
        step.action(step, frame);
      else
        frame.result<bool>(step, true);  // A selection may still read it.
    }
  }

  /// Moves a frame to a strip, or to one of that strip's blocks.
  void place(Frame& frame, Index number, bool reduced) const {
    for (int axis = max_rank - 1; axis >= bound_.geometry.axes.first; --axis) {
      if (is_reduced(axis) != reduced) continue;
      Index const rest = number < cuts_[axis] ? 0 : number / cuts_[axis];
      frame.at[axis] = (number - rest * cuts_[axis]) * sides_[axis];
      number = rest;
    }
  }

  void measure(Frame& frame) const {
    frame.lines = frame.terms = frame.width = 1;
    for (int axis = bound_.geometry.axes.first; axis < max_rank; ++axis) {
      (is_reduced(axis)       ? frame.terms
       : axis == max_rank - 1 ? frame.width
                              : frame.lines) *=
          static_cast<int>(std::min<Index>(sides_[axis], extents_[axis] - frame.at[axis]));
    }
    frame.count = frame.lines * frame.terms * frame.width;
  }

  /// Calls `f(Reducer, states, others...)` for each total, in the frame's strip and in some others.
  template <class F, class... Words>
  void for_each_total(F const& f, Words*... strips) const {
    for (plan::Total const& total : sweep_.totals) {
      visit_reducer(total.reducer, total.type, [&]<class Reducer>(Reducer reducer) {
        f(reducer, reinterpret_cast<typename Reducer::State*>(strips + total.word * outputs_)...);
      });
    }
  }

  void work(int task) {
    Frame& frame = frames_[task];
    for (std::size_t k = 0; k < sweep_.tables.size(); ++k)
      std::fill_n(frame.tables[k], sweep_.tables[k].length, 0);
    measure(frame);
    run(program_.fixed, frame);
    auto const share = [&](Index count, bool is_shared) {
      return is_shared ? std::pair(count * task / tasks_, count * (task + 1) / tasks_)
                       : std::pair(Index{0}, count);
    };
    auto const [first_block, end_block] = share(blocks_, splits_strips_);
    for (auto [strip, end] = share(strips_, !splits_strips_); strip < end; ++strip) {
      place(frame, strip, false);
      frame.totals = totals_[task] + (splits_strips_ ? strip * strip_words_ : 0);
      for_each_total(
          [&]<class Reducer>(Reducer, auto* states) {
            std::fill_n(states, outputs_, kernels::identity<Reducer>());
          },
          frame.totals);
      for (Index block = first_block; block < end_block; ++block) {
        place(frame, block, true);
        measure(frame);
        run(program_.elements, frame);
      }
      if (!splits_strips_) finish(frame);
    }
  }

  void finish(Frame& frame) const {
    if (program_.epilogue.empty()) return;
    place(frame, 0, true);
    frame.count = frame.lines * frame.width;
    run(program_.epilogue, frame);
  }

  /// Merges what the tasks have into the first, and delivers it.
  void close() {
    Frame& frame = frames_[0];
    for (std::size_t k = 0; k < sweep_.tables.size(); ++k) deliver(k);
    for (Index strip = 0; strip < (splits_strips_ ? strips_ : 0); ++strip) {
      frame.totals = totals_[0] + strip * strip_words_;
      for (int task = 1; task < tasks_; ++task) {
        for_each_total(
            [&]<class Reducer>(Reducer, auto* states, auto const* others) {
              for (int k = 0; k < outputs_; ++k) Reducer::merge(states[k], others[k]);
            },
            frame.totals, totals_[task] + strip * strip_words_);
      }
      place(frame, strip, false);
      measure(frame);
      finish(frame);
    }
  }

  void deliver(std::size_t which) const {
    plan::Table const& table = sweep_.tables[which];
    if (!frames_[0].holds(table.guard)) return;
    kernels::Access const& access = bound_.accesses[table.access];
    Word* const bins = static_cast<Word*>(access.data) +
                       (frames_[0].row(table.row) & access.row_mask) * access.row_stride;
    auto const merge = [&](Word a, Word b) {
      if (table.binning == graph::Binning::weights)
        return from_bits<Word>(from_bits<double>(a) + from_bits<double>(b));
      if (table.binning != graph::Binning::greatest) return a + b;
      return from_bits<Word>(std::max(from_bits<Index>(a), from_bits<Index>(b)));
    };
    std::copy_n(frames_[0].tables[which], table.length, bins);
    for (Frame const& frame : std::span(frames_).subspan(1))
      std::transform(bins, bins + table.length, frame.tables[which], bins, merge);
  }

  Space const& space_;
  plan::Sweep const& sweep_;
  BoundSweep const& bound_;
  kernels::Workspace const& workspace_;
  Index const (&extents_)[max_rank];
  Sides sides_;
  Index cuts_[max_rank]{};         ///< The blocks along each axis.
  Index strips_ = 1, blocks_ = 1;  ///< The latter in each of the former.
  int outputs_ = 1;                ///< In a whole strip.
  Index strip_words_ = 0;
  int tasks_ = 1;
  bool splits_strips_ = false;
  Program program_;
  Memory memory_;
  std::vector<Value> values_;
  std::vector<Word*> tables_, totals_;
  std::vector<Frame> frames_;
};

}  // namespace
}  // namespace cpu

Launcher interpret(Device const& device, plan::Plan const& plan, plan::Sweep const& sweep,
                   BoundSweep& bound, int processors, kernels::Workspace const& workspace) {
  return
      [own = std::make_shared<cpu::BlockSweep>(device, plan, sweep, bound, processors, workspace)](
          kernels::Moment const& moment) { own->launch(moment); };
}

}  // namespace tally::engine

// The calls that let a Monitor outlive its process.
//
// The history is flushed before a state is written, and later states are removed before it is cut
// short. So after a kill at any moment, each state that is there has its rows.

#include <tally/error.hpp>
#include <tally/io/draft.hpp>
#include <tally/io/rows.hpp>
#include <tally/monitor/parts.hpp>
#include <tally/run/provenance.hpp>
#include <tally/unicode.hpp>

#include <fmt/format.h>

namespace tally::monitor {
namespace {

// What a state holds beside the run's own arrays.
constexpr char const* counts_name = "record_rows";
constexpr char const* last_time_name = "last_time";

/// Empty if the state lacks it.
template <class T>
std::vector<T> values_in(io::Checkpoint const& state, std::string_view name) {
  for (auto const& [own, array] : state.arrays) {
    if (own == name && array.storage == storage_of(type_for<T>))
      return {array.template elements<T>().begin(), array.template elements<T>().end()};
  }
  return {};
}

/// Throws InputError unless a history of this deck has got as far as a step.
io::Results read_history(std::filesystem::path const& path, graph::Program const& program,
                         bool reproducible, Index step) {
  io::Results history = io::read_results(path, 0);
  run::Provenance(program).require_same(history, reproducible);
  if (!history.steps) throw InputError("it does not say how many steps it holds");
  if (*history.steps < step)
    throw InputError(fmt::format("only {} steps were flushed to it", *history.steps));
  for (io::Result const& result : history.results) {
    io::Axis const* const rows = result.axes.empty() ? nullptr : result.axes[0].get();
    bool const has_iterations =
        rows != nullptr && rows->coordinate && rows->coordinate->storage == Storage::int64;
    if (result.is_record && !has_iterations)
      throw InputError(fmt::format("its record '{}' has lost its iterations", result.name));
  }
  return history;
}

/// Empty if the deck needs none, and the step has none.
std::string find_state(States const& states, Index step, bool is_needed) {
  constexpr Index most_listed = 20;
  std::vector<Index> const steps = states.steps();
  if (std::ranges::count(steps, step) > 0) return states.path_of(step).string();
  if (!is_needed) return {};
  auto const listed = std::span(steps).last(std::min(std::ssize(steps), most_listed));
  throw InputError(fmt::format(
      "the deck keeps a state, and checkpoint() has stored it {}",
      steps.empty()
          ? "for no step"
          : fmt::format("only for the steps {}{}", listed.size() < steps.size() ? "..., " : "",
                        fmt::join(listed, ", "))));
}

/// The records as they were after a step.
io::Results rows_until(Index step, io::Results history, graph::Program const& program,
                       std::optional<io::Checkpoint> const& state) {
  std::vector<Index> const counts =
      state ? values_in<Index>(*state, counts_name) : std::vector<Index>();
  std::size_t next = 0;
  return io::first_rows(std::move(history), [&](io::Result const& record) {
    Index const rows = record.array.shape[0];
    if (!state) {
      auto const steps = steps_of(program, record);
      return steps ? std::ranges::lower_bound(*steps, step) - steps->begin() : rows;
    }
    if (next == counts.size() || counts[next] < 0 || counts[next] > rows)
      throw InputError(fmt::format("its record '{}' lacks rows that it had then", record.name));
    return counts[next++];
  });
}

/// Whether the steps of a history had times, if it has a record that tells. `plain` has none.
std::optional<bool> has_times(io::Results const& history, io::Results const& plain,
                              graph::Program const& program) {
  for (std::size_t k = 0; k < std::min(history.results.size(), plain.results.size()); ++k) {
    if (steps_of(program, plain.results[k]))
      return history.results[k].row_coordinates.size() > plain.results[k].row_coordinates.size();
  }
  return std::nullopt;
}

}  // namespace

void Stepper::append_to(std::filesystem::path const& path, Index every) {
  Parts& parts = *parts_;
  parts.begin({"append_to", path.native(), static_cast<double>(every)});
  if (every < 0)
    throw InputError(fmt::format(
        "append_to() cannot flush every {} steps: give a count, or 0 for never", every));
  if (!parts.appended_path) {
    parts.on_first([&] { parts.history.keep_in(path, parts.input_files()); });
  } else if (path != parts.appended_path) {
    throw InputError(
        printable(fmt::format("the Monitor appends to {} already: write() makes another file",
                              parts.appended_path->string())));
  }
  parts.appended_path = path;
  parts.flush_every = every;
}

void Stepper::flush() {
  parts_->begin_with_file({"flush"});
  parts_->flush();
}

void Stepper::checkpoint(std::optional<Index> keep) {
  Parts& parts = *parts_;
  parts.begin_with_file({"checkpoint", {}, keep});
  if (keep && *keep < 1)
    throw InputError(fmt::format("checkpoint() must keep at least one state, not {}", *keep));
  parts.flush();
  io::Results state = parts.run().step_state();
  parts.run().with_first([&] {
    auto& arrays = state.checkpoint->arrays;
    arrays.emplace_back(counts_name, io::Array::of(parts.history.counts()));
    if (auto const time = parts.timeline.time())
      arrays.emplace_back(last_time_name, io::Array::of(std::vector{*time}));
    parts.history.states().write(steps(), state);
    if (keep) parts.history.states().keep_newest(*keep);
  });
}

void Stepper::restart(Index step) {
  Parts& parts = *parts_;
  parts.roll_call.alone([&] { require_one_count(parts.views); });
  parts.begin_with_file({"restart", {}, static_cast<double>(step)});
  if (step < 0) throw InputError(fmt::format("cannot restart from step {}: it is negative", step));
  Parts::Past past;
  if (step > 0) past = parts.read_past(step);
  try {
    parts.go_back(step, std::move(past));
  } catch (...) {
    // It may be half way between two steps.
    parts.execution.reset();
    parts.forget_steps();
    throw;
  }
}

Stepper::Parts::Past Stepper::Parts::read_past(Index step) const {
  auto const reading = [&](std::function<void()> const& work) {
    communicator.together([&] {
      try {
        work();
      } catch (InputError const& error) {
        throw InputError(printable(fmt::format("cannot restart from step {} of {}: {}", step,
                                               appended_path->string(), error.what())));
      }
    });
  };
  Past past;
  std::string path;
  reading([&] {
    if (!communicator.is_first()) return;
    past.records = read_history(history.path(), program(), options.reproducible, step);
    path = find_state(history.states(), step, run().has_step_state());
  });
  path = communicator.broadcast(path);
  reading([&] {
    if (!path.empty()) {
      past.state = io::read_checkpoint(path, io::most_held_bytes);
      if (!past.state) throw InputError(path + " holds no state");
      run().check_step_state(*past.state);
    }
    past.records = rows_until(step, std::move(past.records), program(), past.state);
  });
  return past;
}

void Stepper::Parts::forget_steps() {
  timeline = {};
  history.clear();
  fault.reset();
  earlier_seconds = 0;
  flushed_steps = 0;
}

void Stepper::Parts::go_back(Index step, Past past) {
  if (timeline.steps() == 0 && step == 0) return;
  if (timeline.steps() > 0) {
    execution.reset();
    execution = execute_again(nullptr);
  }
  forget_steps();
  if (step == 0) return;

  communicator.together([&] { run().take_up(step, past.state ? &*past.state : nullptr); });
  io::Results form = io::first_rows(run().take_rows(), [](io::Result const&) { return 0; });
  auto const timed = has_times(past.records, form, program());
  Index verdict = timed ? 1 + (*timed ? 1 : 0) : 0;
  communicator.maximum({&verdict, 1});
  auto const time =
      past.state ? values_in<double>(*past.state, last_time_name) : std::vector<double>();
  timeline = Timeline(step, verdict > 0 ? std::optional(verdict == 2) : std::nullopt,
                      time.empty() ? std::nullopt : std::optional(time[0]));
  if (timeline.time()) execution->arrays.set_time(*timeline.time());
  timeline.stamp(program(), form);
  form.loop_seconds = earlier_seconds = past.records.loop_seconds;
  on_first([&] {
    io::Results const records = io::join_rows(past.records, std::move(form));
    history.states().remove_after(step);
    history.replace(records);
  });
  flushed_steps = step;
}

}  // namespace tally::monitor

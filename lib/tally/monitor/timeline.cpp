#include <tally/monitor/timeline.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

#include <cmath>

namespace tally::monitor {
namespace {

/// `iteration` has `time`, and `iteration_peak` has `time_peak`. No result may have the name, or
/// the output's layout would depend on whether their values are equal.
std::string name_of_times(graph::Program const& program, io::Axis const& iterations) {
  std::string name =
      graph::time_name + iterations.name.substr(std::string_view("iteration").size());
  auto const has_it = [&](auto const& outputs) {
    return std::ranges::count(outputs, name, &graph::Output::name) > 0;
  };
  while (has_it(program.saves) || std::ranges::any_of(program.loops, has_it, &graph::Loop::records))
    name += "_1";
  return name;
}

}  // namespace

Timeline::Timeline(Index steps, std::optional<bool> has_times, std::optional<double> time)
    : steps_(steps), has_times_(has_times), time_(time) {}

void Timeline::check(std::optional<double> time) const {
  if (time && !std::isfinite(*time))
    throw InputError(fmt::format("the time of step {} is {}: it must be finite", steps_, *time));
  if (has_times_.value_or(time.has_value()) == time.has_value()) return;
  throw InputError(fmt::format("the earlier steps had {0}, so step {1} must have {0} too",
                               time ? "no time" : "a time", steps_));
}

void Timeline::add(std::optional<double> time) {
  ++steps_;
  has_times_ = time.has_value();
  time_ = time;
  if (time) times_.push_back(*time);
}

void Timeline::stamp(graph::Program const& program, io::Results& rows) {
  rows.steps = steps_;
  std::vector<double> const times = std::exchange(times_, {});
  if (!has_times_.value_or(false)) return;
  std::map<io::Axis const*, std::shared_ptr<io::Axis const>> axes;
  for (io::Result& record : rows.results) {
    auto const steps = steps_of(program, record);
    if (!steps) continue;
    auto& axis = axes[record.axes[0].get()];
    if (!axis) {
      std::vector<double> own;
      for (Index const step : *steps) own.push_back(times.at(step - (steps_ - std::ssize(times))));
      axis = std::make_shared<io::Axis const>(
          io::Axis{name_of_times(program, *record.axes[0]), io::Array::of(own)});
    }
    record.row_coordinates.insert(record.row_coordinates.begin(), axis);
  }
}

std::optional<std::vector<Index>> steps_of(graph::Program const& program,
                                           io::Result const& record) {
  graph::Loop const& loop = stepped_loop(program);
  if (std::ranges::count(loop.records, record.name, &graph::Record::name) == 0) return std::nullopt;
  std::vector<Index> steps;
  for (Index const index : record.axes[0]->coordinate->elements<Index>())
    steps.push_back((index - loop.start) / loop.step);
  return steps;
}

}  // namespace tally::monitor

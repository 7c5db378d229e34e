#include <tally/monitor/parts.hpp>

#include <tally/error.hpp>
#include <tally/run/provenance.hpp>

#include <fmt/core.h>

namespace tally::monitor {
namespace {

/// A `break` between two records may leave one a row short, so a run keeps their axes apart. As
/// long as none has, they are one.
void share_rows(graph::Program const& program, io::Results& all) {
  auto result = all.results.begin();
  for (graph::Loop const& loop : program.loops) {
    std::map<std::pair<graph::NodeId, Index>, io::Result const*> firsts;
    for (graph::Record const& record : loop.records) {
      if (record.is_axis) continue;
      io::Result& own = *result++;
      io::Result const& first =
          *firsts.try_emplace({record.guard, own.array.shape[0]}, &own).first->second;
      own.axes[0] = first.axes[0];
      own.row_coordinates = first.row_coordinates;
    }
  }
}

}  // namespace

Stepper::Parts::~Parts() {
  try {
    if (roll_call.leave() && execution && appended_path && flushed_steps != timeline.steps())
      flush();
  } catch (std::exception const&) {  // NOLINT(bugprone-empty-catch): flush() would have told
  }
}

void Stepper::Parts::begin(Call const& call) {
  roll_call.answer(call);
  if (!execution) throw InputError("the Monitor has no deck: call load() first");
}

void Stepper::Parts::begin_with_file(Call const& call) {
  begin(call);
  if (!appended_path)
    throw InputError(fmt::format("{}() needs a file: call append_to() first", call.name));
}

void Stepper::Parts::begin_to_read(Call const& call, std::function<void()> const& check) {
  if (!execution) return begin(call);
  bool const lacks_room = roll_call.answer(call, [&] {
    if (check) check();
    require_one_count(views);
    return !execution->arrays.has_room_for(views);
  });
  if (lacks_room) make_more_room();
  execution->arrays.copy_varying(views);
}

void Stepper::Parts::on_first(std::function<void()> const& work) const {
  communicator.together([&] {
    if (communicator.is_first()) work();
  });
}

std::vector<std::filesystem::path> Stepper::Parts::input_files() const {
  std::vector<std::filesystem::path> files = run::input_files(program());
  files.push_back(deck_path);
  return files;
}

std::unique_ptr<Execution> Stepper::Parts::execute_again(Execution const* earlier) {
  auto const lower = [&](graph::Externals const& externals) {
    graph::Program lowered;
    communicator.together(
        [&] { lowered = graph::lower(deck_text, deck_path, options.parameters, &externals); });
    return lowered;
  };
  return std::make_unique<Execution>(device, communicator, options, views, lower, earlier);
}

void Stepper::Parts::make_more_room() {
  collect();
  std::unique_ptr<Execution> roomier = execute_again(execution.get());
  roomier->run().take_over(run());
  roomier->run().take_rows();  // Those of any loop before the steps are in the history already.
  if (timeline.time()) roomier->arrays.set_time(*timeline.time());
  earlier_seconds += run().progress().seconds;
  execution = std::move(roomier);
}

void Stepper::Parts::collect() {
  io::Results rows = run().take_rows();
  if (!fault) fault = run().first_fault();
  rows.loop_seconds += earlier_seconds;
  timeline.stamp(program(), rows);
  on_first([&] { history.add(std::move(rows)); });
}

void Stepper::Parts::flush() {
  engine::Region const region("tally::flush");
  collect();
  on_first([&] { history.flush(); });
  flushed_steps = timeline.steps();
}

io::Results Stepper::Parts::results_so_far() {
  collect();
  io::Results all = run().saves_so_far();
  all.loop_seconds += earlier_seconds;
  all.steps = timeline.steps();
  on_first([&] {
    io::Results records = history.all();
    share_rows(program(), records);
    all.results.insert(all.results.begin(), std::make_move_iterator(records.results.begin()),
                       std::make_move_iterator(records.results.end()));
  });
  return all;
}

}  // namespace tally::monitor

#include <tally/run/recorder.hpp>

#include <tally/error.hpp>
#include <tally/run/late_records.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tally::run {
namespace {

/// Rows that an earlier record has too, at the same times, are its rows.
void share_times(std::vector<std::shared_ptr<io::Axis const>>& axes,
                 std::vector<io::Result> const& earlier) {
  auto const same = std::ranges::find_if(earlier, [&](io::Result const& other) {
    return axes.size() > 1 && !other.row_coordinates.empty() &&
           other.axes[0]->coordinate == axes[0]->coordinate &&
           other.row_coordinates[0]->coordinate == axes[1]->coordinate &&
           other.row_coordinates[0]->attributes == axes[1]->attributes;
  });
  if (same != earlier.end()) axes = {same->axes[0], same->row_coordinates[0]};
}

}  // namespace

Recorder::Recorder(Site& site, plan::Loop const& loop)
    : site_(site),
      program_(site.plan.program),
      loop_(site.plan.source_of(loop)),
      batch_(loop.batch),
      most_iterations_(program_.most_iterations(loop.index)) {
  std::map<graph::NodeId, History*> axes;
  for (graph::Record const& record : loop_.records) {
    graph::NodeId const guard = record.rows == graph::no_node ? record.guard : graph::no_node;
    auto& cadence = cadences_.try_emplace(guard, program_.graph, guard).first->second;
    History& history =
        histories_.emplace_back(History{&record, &cadence, make_archive(record.value)});
    if (record.is_axis) axes.emplace(record.rows, &history);
    if (axes.contains(record.rows)) history.axis = axes[record.rows];
  }
  for (plan::Column const& column : loop.columns) {
    History& history = histories_[column.record];
    if (column.count != plan::none) history.count = site.buffers[column.count];
    history.columns.push_back(
        {column.value, &site.plan.buffers[column.buffer], site.buffers[column.buffer],
         column.value == history.record->value ? history.archive : make_archive(column.value)});
  }
}

std::shared_ptr<Archive> Recorder::make_archive(graph::NodeId value) const {
  graph::Node const& node = program_.graph[value];
  Shape shape = node.shape;
  shape.insert(shape.begin(), most_iterations_);
  return std::make_shared<Archive>(storage_of(node.type), shape, site_.plan.options.reproducible);
}

void Recorder::spill_to(io::Draft& draft) {
  for (History& history : histories_) {
    if (!history.record->is_axis) history.archive->spill_to(&draft);
  }
}

Index Recorder::count_rows(History const& history, Index iterations, int stop) const {
  if (history.count != nullptr) {
    Index rows = 0;
    site_.device.download(&rows, history.count, sizeof(rows));
    return rows;
  }
  if (stop != 0 && stop <= history.record->breaks_before) --iterations;
  history.cadence->extend(iterations);
  return history.cadence->rows(iterations);
}

void Recorder::drain(History& history, Index rows, bool hurry) {
  Index const first = std::exchange(history.rows, rows);
  if (!history.is_late() && site_.plan.options.rank.index != 0) return;
  std::size_t const earlier = history.transfers.size();
  for (Column const& column : history.columns) {
    Index const row_bytes = column.buffer->row_bytes(), held = column.buffer->rows * row_bytes;
    Index const start = history.is_late() ? history.settled * row_bytes : 0;
    for (Index offset = first * row_bytes, bytes = 0; offset < rows * row_bytes; offset += bytes) {
      bytes = std::min({rows * row_bytes - offset, held - offset % held, Drain::piece_bytes});
      auto const put = [archive = column.archive, to = offset - start, hurry](auto piece) {
        archive->put(to, piece, hurry);
      };
      history.transfers.push_back(
          {offset / row_bytes, site_.drain.take(std::span(column.history + offset % held, bytes),
                                                Buffers::has_history_on_host(loop_), put)});
    }
  }
  std::sort(history.transfers.begin() + static_cast<Index>(earlier), history.transfers.end(),
            [](Transfer const& a, Transfer const& b) { return a.row < b.row; });
}

/// Waits until this many rows have left the device.
void Recorder::await(History& history, Index rows) {
  while (!history.transfers.empty() && history.transfers.front().row < rows) {
    std::future<void> done = std::move(history.transfers.front().done);
    history.transfers.pop_front();
    done.get();
  }
}

// A ring has room for three batches beyond the rows that are left here.
void Recorder::keep_up(Index iterations) {
  for (History& history : histories_) {
    plan::Buffer const& ring = *history.columns[0].buffer;
    if (!ring.ring || history.count != nullptr) continue;
    Index const rows = count_rows(history, iterations, 0), waiting = rows - history.rows;
    // On a CPU, the threads that a hurry needs would take the loop's cores.
    if (waiting >= ring.rows / 4 || waiting * ring.row_bytes() >= Drain::piece_bytes)
      drain(history, rows, engine::Device::is_gpu());
  }
}

void Recorder::make_room(Index queued, Index iterations) {
  for (History& history : histories_) {
    plan::Buffer const& ring = *history.columns[0].buffer;
    if (!ring.ring) continue;
    // A rank's side of a large record must not fill its memory.
    if (history.is_late() && !loop_.stepped &&
        (history.rows - history.settled) * ring.row_bytes() >= io::most_held_bytes) {
      await(history, history.rows);
      settle(history);
    }
    if (history.count == nullptr) {
      if (!loop_.stepped) await(history, count_rows(history, queued + iterations, 0) - ring.rows);
      continue;
    }
    if (history.most_rows + iterations - history.rows > ring.rows / 2) {
      site_.device.fence();
      drain(history, history.most_rows = count_rows(history, 0, 0), engine::Device::is_gpu());
    }
    history.most_rows += iterations;
    await(history, history.most_rows - ring.rows);
  }
}

// Another thread drains each batch when the device has finished it. The host waits for that only a
// whole batch later, so the ring cannot overflow.
void Recorder::follow(Index queued) {
  if (queued % batch_ != 0) return;
  if (following_.valid()) following_.get();
  following_ = std::async(std::launch::async, [this, queued, wait = site_.device.mark()] {
    wait();
    // An inner loop's stop comes after these iterations.
    bool const has_ended = site_.engine.status().failure != 0 ||
                           site_.engine.status().end < 2 * kernels::time_of_depth;
    for (History& history : histories_) {
      if (has_ended || history.count != nullptr) continue;
      drain(history, count_rows(history, queued, 0), false);
      await(history, history.rows);
    }
  });
}

void Recorder::catch_up(Index iterations, int stop) {
  if (following_.valid()) following_.get();
  finished_ = iterations;
  for (History& history : histories_) drain(history, count_rows(history, iterations, stop), false);
  for (History& history : histories_) await(history, history.most_rows = history.rows);
}

void Recorder::restore(io::Results const& earlier, Index iterations, int stop) {
  std::map<std::string_view, io::Result const*> results;
  for (io::Result const& result : earlier.results) results[result.name] = &result;
  for (History& history : histories_) {
    if (history.record->is_axis) continue;
    graph::Node const& node = program_.graph[history.record->value];
    history.rows = history.settled = history.most_rows = count_rows(history, iterations, stop);
    Shape shape = node.shape;
    shape.insert(shape.begin(), history.rows);
    io::Result const* const result = results[history.record->name];
    if (result == nullptr || result->array.shape != shape ||
        result->array.storage != storage_of(node.type)) {
      throw InputError("its record '" + history.record->name + "' does not match its checkpoint");
    }
    if (site_.plan.options.rank.index == 0) history.archive->restore(*result);
    if (history.axis != nullptr && history.axis->rows < history.rows)
      restore_axis(*history.axis, *result);
  }
}

void Recorder::restore_axis(History& axis, io::Result const& sibling) const {
  auto const& given = sibling.axes[0];
  if (!given || !given->coordinate || given->coordinate->storage != Storage::int64)
    throw InputError("its record '" + sibling.name + "' has lost its iterations");
  auto const indices = given->coordinate->elements<Index>();
  std::vector<Index> iterations(indices.begin(), indices.end());
  for (Index& iteration : iterations)
    iteration = (iteration - index_of(0)) / (index_of(1) - index_of(0));
  axis.archive->put(0, std::as_writable_bytes(std::span(iterations)), false);
  axis.rows = axis.settled = axis.most_rows = std::ssize(iterations);
}

Index Recorder::iteration_of(History const& history, Index row) {
  return history.axis != nullptr ? history.axis->iterations[row - history.first]
                                 : history.cadence->iteration(row);
}

// An inner loop's index would repeat, so its iterations are counted through all its runs.
Index Recorder::index_of(Index iteration) const {
  return loop_.parent == graph::no_loop ? loop_.start + loop_.step * iteration : iteration;
}

/// Turns the ingredients that have been drained into rows of the record.
void Recorder::settle(History& history) const {
  Index const first = std::exchange(history.settled, history.rows);
  if (!history.is_late() || history.rows == first) return;
  Ingredients ingredients;
  for (Column const& column : history.columns) {
    io::Result own;
    column.archive->deliver(own, false);
    ingredients[column.value] = std::move(own.array.bytes);
  }
  finish_late_record(site_, history.record->value, std::move(ingredients), history.rows - first,
                     [&](Index offset, std::span<std::byte> bytes) {
                       history.archive->put(first * history.archive->row_bytes() + offset, bytes,
                                            false);
                     });
}

std::optional<std::string> Recorder::first_fault() const {
  if (fault_) return fault_;
  std::optional<std::string> message;
  Index earliest = ops::greatest<Index>();
  for (History const& history : histories_) {
    auto const fault = history.archive->first_fault();
    if (!fault ||
        (history.axis != nullptr &&
         fault->row - history.first >= std::ssize(history.axis->iterations)) ||
        iteration_of(history, fault->row) >= earliest)
      continue;
    earliest = iteration_of(history, fault->row);
    message = fmt::format("the record '{}' turns to {} at iteration {}", history.record->name,
                          fault->is_nan ? "NaN" : "infinity", index_of(earliest));
  }
  return message;
}

std::vector<std::shared_ptr<io::Axis const>> Recorder::make_axes(History const& history,
                                                                 std::string name) const {
  std::vector<Index> iterations, indices;
  for (Index row = history.first; row < history.rows; ++row)
    indices.push_back(index_of(iterations.emplace_back(iteration_of(history, row))));
  io::Axis own{std::move(name), io::Array::of(indices)};
  if (loop_.parent != graph::no_loop)
    own.attributes["long_name"] = fmt::format("iteration of the loop of line {}", loop_.line);
  std::vector<std::shared_ptr<io::Axis const>> axes{std::make_shared<io::Axis>(std::move(own))};

  for (int const input : loop_.frames) {
    auto const& frame_axis = program_.inputs[input].frames->description().axes[0];
    if (!frame_axis || !frame_axis->coordinate || axes.size() > 1 || loop_.parent != graph::no_loop)
      continue;
    axes.push_back(std::make_shared<io::Axis>(take_rows(*frame_axis, io::Picks(iterations))));
  }
  return axes;
}

void Recorder::report(std::vector<io::Result>& results, bool keep) {
  add_results(results, keep, false);
}

void Recorder::hand_over(std::vector<io::Result>& results) {
  add_results(results, false, true);
  fault_ = first_fault();
  for (History& history : histories_) {
    history.archive->start_at(history.first = history.rows);
    history.iterations.clear();
  }
  // If a break has cut the last iteration short, rows are counted up to the one before.
  for (auto& [guard, cadence] : cadences_) cadence.forget_before(finished_ - 1);
}

void Recorder::take_up(Index iterations, int stop) {
  for (auto& [guard, cadence] : cadences_) cadence.start_at(iterations);
  for (History& history : histories_) {
    history.first = history.rows = history.settled = history.most_rows =
        count_rows(history, iterations, stop);
    history.archive->start_at(history.first);
  }
}

std::optional<ranks::Bytes> Recorder::newest_row(std::string const& name) {
  for (History& history : histories_) {
    if (history.record->is_axis || history.record->name != name) continue;
    settle(history);
    if (site_.communicator.is_first() && history.rows > history.first)
      return history.archive->last_row();
  }
  return std::nullopt;
}

void Recorder::add_results(std::vector<io::Result>& results, bool keep, bool is_part) {
  bool names_the_axis = results.empty();
  std::map<std::pair<graph::NodeId, Index>, std::vector<std::shared_ptr<io::Axis const>>> known;
  for (History& history : histories_) {
    settle(history);
    if (!site_.communicator.is_first()) continue;
    graph::Record const& record = *history.record;
    if (record.is_axis) {
      io::Result own{.array = {Storage::int64}};
      history.archive->deliver(own, true);
      auto const iterations = own.array.elements<Index>();
      history.iterations.assign(iterations.begin(), iterations.end());
      continue;
    }
    graph::Node const& node = program_.graph[record.value];
    auto& axes = known[{record.guard, is_part ? record.breaks_before : history.rows}];
    if (axes.empty()) {
      bool const is_main = record.guard == graph::no_node && std::exchange(names_the_axis, false);
      axes = make_axes(history, is_main ? "iteration" : "iteration_" + record.name);
      if (!is_part) share_times(axes, results);
    }
    io::Result& result = results.emplace_back(io::Result{record.name,
                                                         {storage_of(node.type), node.shape},
                                                         record.axes,
                                                         true,
                                                         {axes.begin() + 1, axes.end()}});
    result.attributes = record.attributes;
    history.archive->deliver(result, keep);
    result.array.shape.insert(result.array.shape.begin(), history.rows - history.first);
    result.axes.insert(result.axes.begin(), axes[0]);
  }
}

}  // namespace tally::run

#include <tally/run/recorder.hpp>

#include <tally/error.hpp>
#include <tally/run/late_records.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tally::run {

Recorder::Recorder(engine::Device& device, plan::Plan const& plan, plan::Stage const& stage,
                   Buffers const& buffers, Drain& drain)
    : device_(device),
      plan_(plan),
      program_(plan.program),
      loop_(plan.program.loops[stage.loop]),
      drain_(drain) {
  for (graph::Record const& record : loop_.records) {
    auto& cadence = cadences_.try_emplace(record.guard, program_.graph, record.guard).first->second;
    histories_.push_back({&record, &cadence, make_archive(record.value)});
  }
  for (plan::Column const& column : stage.columns) {
    History& history = histories_[column.record];
    history.columns.push_back(
        {column.value, &plan.buffers[column.buffer], buffers[column.buffer],
         column.value == history.record->value ? history.archive : make_archive(column.value)});
  }
}

std::shared_ptr<Archive> Recorder::make_archive(graph::NodeId value) const {
  graph::Node const& node = program_.graph[value];
  Shape shape = node.shape;
  shape.insert(shape.begin(), loop_.count);
  return std::make_shared<Archive>(storage_of(node.type), shape, plan_.options.reproducible);
}

void Recorder::spill_to(io::Draft& draft) {
  for (History& history : histories_) history.archive->spill_to(&draft);
}

Index Recorder::count_rows(History const& history, Index iterations, int stop) {
  if (stop != 0 && stop <= history.record->breaks_before) --iterations;
  history.cadence->extend(iterations);
  return history.cadence->rows(iterations);
}

void Recorder::drain(History& history, Index rows, bool hurry) {
  Index const first = std::exchange(history.rows, rows);
  if (!history.is_late() && plan_.options.rank.index != 0) return;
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
          {offset / row_bytes, drain_.take(std::span(column.history + offset % held, bytes),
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
    if (!ring.ring) continue;
    Index const rows = count_rows(history, iterations, 0), waiting = rows - history.rows;
    // On a CPU, the threads that a hurry needs would take the loop's cores.
    if (waiting >= ring.rows / 4 || waiting * ring.row_bytes() >= Drain::piece_bytes)
      drain(history, rows, engine::Device::is_gpu());
  }
}

void Recorder::make_room(Index iterations) {
  for (History& history : histories_) {
    plan::Buffer const& ring = *history.columns[0].buffer;
    if (ring.ring) await(history, count_rows(history, iterations, 0) - ring.rows);
  }
}

void Recorder::catch_up(Index iterations, int stop) {
  for (History& history : histories_) drain(history, count_rows(history, iterations, stop), false);
  for (History& history : histories_) await(history, history.rows);
}

void Recorder::restore(io::Results const& earlier, Index iterations, int stop) {
  std::map<std::string_view, io::Result const*> results;
  for (io::Result const& result : earlier.results) results[result.name] = &result;
  for (History& history : histories_) {
    graph::Node const& node = program_.graph[history.record->value];
    history.rows = history.settled = count_rows(history, iterations, stop);
    Shape shape = node.shape;
    shape.insert(shape.begin(), history.rows);
    io::Result const* const result = results[history.record->name];
    if (result == nullptr || result->array.shape != shape ||
        result->array.storage != storage_of(node.type)) {
      throw InputError("its record '" + history.record->name + "' does not match its checkpoint");
    }
    if (plan_.options.rank.index == 0) history.archive->restore(*result);
  }
}

/// Turns the ingredients that have been drained into rows of the record.
void Recorder::settle(History& history, ranks::Communicator const& communicator) const {
  Index const first = std::exchange(history.settled, history.rows);
  if (!history.is_late() || history.rows == first) return;
  Ingredients ingredients;
  for (Column const& column : history.columns) {
    io::Result own;
    column.archive->deliver(own, false);
    ingredients[column.value] = communicator.gather(std::move(own.array.bytes));
  }
  communicator.together([&] {
    if (!communicator.is_first()) return;
    ranks::Bytes added = finish_late_record(device_, program_, history.record->value, ingredients,
                                            history.rows - first, communicator.size());
    history.archive->put(first * history.archive->row_bytes(), added, false);
  });
}

std::optional<std::string> Recorder::first_fault() const {
  std::optional<std::string> message;
  Index earliest = loop_.count;
  for (History const& history : histories_) {
    auto const fault = history.archive->first_fault();
    if (!fault || history.cadence->iteration(fault->row) >= earliest) continue;
    earliest = history.cadence->iteration(fault->row);
    message = fmt::format("the record '{}' turns to {} at iteration {}", history.record->name,
                          fault->is_nan ? "NaN" : "infinity", loop_.start + loop_.step * earliest);
  }
  return message;
}

std::vector<std::shared_ptr<io::Axis const>> Recorder::make_axes(History const& history,
                                                                 std::string name) const {
  std::vector<Index> indices(history.rows);
  for (Index row = 0; row < history.rows; ++row)
    indices[row] = loop_.start + loop_.step * history.cadence->iteration(row);
  std::vector<std::shared_ptr<io::Axis const>> axes{
      std::make_shared<io::Axis>(io::Axis{std::move(name), io::Array::of(indices)})};

  for (int const input : loop_.frames) {
    auto const& frame_axis = program_.inputs[input].frames->description().axes[0];
    if (!frame_axis || !frame_axis->coordinate || axes.size() > 1) continue;
    io::Array const& all = *frame_axis->coordinate;
    io::Array taken{all.storage, {history.rows}};
    Index const size = size_of(all.storage);
    for (Index row = 0; row < history.rows; ++row) {
      auto const first = all.bytes.begin() + history.cadence->iteration(row) * size;
      taken.bytes.insert(taken.bytes.end(), first, first + size);
    }
    axes.push_back(std::make_shared<io::Axis>(
        io::Axis{frame_axis->name, std::move(taken), std::nullopt, frame_axis->attributes}));
  }
  return axes;
}

void Recorder::report(std::vector<io::Result>& results, ranks::Communicator const& communicator,
                      bool keep) {
  bool names_the_axis = results.empty();
  std::map<std::pair<graph::Cadence const*, Index>, std::vector<std::shared_ptr<io::Axis const>>>
      known;
  for (History& history : histories_) {
    settle(history, communicator);
    if (!communicator.is_first()) continue;
    graph::Record const& record = *history.record;
    graph::Node const& node = program_.graph[record.value];
    auto& axes = known[{history.cadence, history.rows}];
    if (axes.empty()) {
      bool const is_main = record.guard == graph::no_node && std::exchange(names_the_axis, false);
      axes = make_axes(history, is_main ? "iteration" : "iteration_" + record.name);
    }
    io::Result& result = results.emplace_back(io::Result{record.name,
                                                         {storage_of(node.type), node.shape},
                                                         record.axes,
                                                         true,
                                                         {axes.begin() + 1, axes.end()}});
    history.archive->deliver(result, keep);
    result.array.shape.insert(result.array.shape.begin(), history.rows);
    result.axes.insert(result.axes.begin(), axes[0]);
  }
}

}  // namespace tally::run

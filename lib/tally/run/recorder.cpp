#include <tally/run/recorder.hpp>

#include <tally/error.hpp>
#include <tally/run/late_records.hpp>

#include <algorithm>
#include <utility>

namespace tally::run {

Recorder::Recorder(engine::Device& device, plan::Plan const& plan, plan::Stage const& stage,
                   Buffers const& buffers)
    : device_(device),
      program_(plan.program),
      loop_(plan.program.loops[stage.loop]),
      batch_(stage.batch) {
  for (graph::Record const& record : loop_.records) {
    histories_.push_back(
        {&record,
         &cadences_.try_emplace(record.guard, program_.graph, record.guard).first->second});
  }
  for (plan::Column const& column : stage.columns) {
    histories_[column.record].columns.push_back(
        {column.value, &plan.buffers[column.buffer], buffers[column.buffer]});
  }
}

Index Recorder::count_rows(History const& history, Index iterations, int stop) {
  if (stop != 0 && stop <= history.record->breaks_before) --iterations;
  history.cadence->extend(iterations);
  return history.cadence->rows(iterations);
}

void Recorder::drain(History& history, Index rows) const {
  for (Column& column : history.columns) {
    Index const row_bytes = column.buffer->row_bytes();
    column.bytes.resize((rows - history.settled) * row_bytes);
    for (Index row = history.rows, count = 0; row < rows; row += count) {
      Index const first = row % column.buffer->rows;
      count = std::min(rows - row, column.buffer->rows - first);
      std::byte const* const from = column.history + first * row_bytes;
      std::byte* const to = column.bytes.data() + (row - history.settled) * row_bytes;
      if (Buffers::has_history_on_host(loop_))
        std::copy_n(from, count * row_bytes, to);
      else
        device_.download(to, from, count * row_bytes);
    }
  }
  history.rows = rows;
}

// Less than one batch is left undrained, and two more are queued before the next call: a ring holds
// four.
void Recorder::keep_up(Index iterations) {
  if (iterations - drained_ < batch_) return;
  drained_ = iterations;
  for (History& history : histories_) {
    if (history.columns[0].buffer->ring) drain(history, count_rows(history, iterations, 0));
  }
}

void Recorder::catch_up(Index iterations, int stop) {
  drained_ = iterations;
  for (History& history : histories_) drain(history, count_rows(history, iterations, stop));
}

void Recorder::restore(io::Results const& earlier, Index iterations, int stop) {
  std::map<std::string_view, io::Array const*> arrays;
  for (io::Result const& result : earlier.results) arrays[result.name] = &result.array;
  drained_ = iterations;
  for (History& history : histories_) {
    graph::Node const& node = program_.graph[history.record->value];
    history.rows = history.settled = count_rows(history, iterations, stop);
    Shape shape = node.shape;
    shape.insert(shape.begin(), history.rows);
    io::Array const* const array = arrays[history.record->name];
    if (array == nullptr || array->shape != shape || array->storage != storage_of(node.type))
      throw InputError("its record '" + history.record->name + "' does not match its checkpoint");
    history.bytes = array->bytes;
  }
}

void Recorder::settle(History& history, ranks::Communicator const& communicator) const {
  Index const rows = history.rows - std::exchange(history.settled, history.rows);
  if (rows == 0) return;
  ranks::Bytes added;
  if (history.columns[0].value == history.record->value) {
    added = std::exchange(history.columns[0].bytes, {});
  } else {
    Ingredients ingredients;
    for (Column& column : history.columns)
      ingredients[column.value] = communicator.gather(std::exchange(column.bytes, {}));
    communicator.together([&] {
      if (communicator.is_first()) {
        added = finish_late_record(device_, program_, history.record->value, ingredients, rows,
                                   communicator.size());
      }
    });
  }
  if (!communicator.is_first()) return;
  if (history.bytes.empty())
    history.bytes = std::move(added);
  else
    history.bytes.insert(history.bytes.end(), added.begin(), added.end());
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
  std::map<std::pair<Cadence const*, Index>, std::vector<std::shared_ptr<io::Axis const>>> known;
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
    io::Result& result = results.emplace_back(io::Result{
        record.name,
        {storage_of(node.type), node.shape, keep ? history.bytes : std::move(history.bytes)},
        record.axes,
        true,
        {axes.begin() + 1, axes.end()}});
    result.array.shape.insert(result.array.shape.begin(), history.rows);
    result.axes.insert(result.axes.begin(), axes[0]);
  }
}

}  // namespace tally::run

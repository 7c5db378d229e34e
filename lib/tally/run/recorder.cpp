#include <tally/run/recorder.hpp>

#include <tally/plan/detail/cone.hpp>

#include <algorithm>
#include <utility>

namespace tally::run {

Cadence::Cadence(graph::Graph const& graph, graph::NodeId guard) {
  auto const ids = plan::detail::reach(graph, {guard}, [](graph::NodeId) { return false; });
  for (graph::NodeId const id : ids) {
    Step& step = nodes_.emplace_back(Step{&graph[id]});
    for (graph::NodeId const operand : graph[id].operands) {
      step.operands.push_back(std::lower_bound(ids.begin(), ids.end(), operand) - ids.begin());
    }
  }
}

void Cadence::extend(Index iterations) {
  std::vector<ops::Scalar> values(nodes_.size());
  for (; !nodes_.empty() && known_ < iterations; ++known_) {
    for (std::size_t k = 0; k < nodes_.size(); ++k) {
      graph::Node const* const node = nodes_[k].node;
      std::vector<std::size_t> const& operands = nodes_[k].operands;
      std::array<ops::Scalar, 3> given;
      std::transform(operands.begin(), operands.end(), given.begin(),
                     [&](std::size_t operand) { return values[operand]; });
      values[k] = node->is<graph::Counter>()    ? ops::Scalar::of(known_)
                  : node->is<graph::Constant>() ? node->as<graph::Constant>()->value
                                                : ops::evaluate(node->as<graph::Map>()->operation,
                                                                {given.data(), operands.size()});
    }
    if (values.back().as<bool>()) held_.push_back(known_);
  }
}

Index Cadence::rows(Index iterations) const {
  return nodes_.empty() ? iterations
                        : std::lower_bound(held_.begin(), held_.end(), iterations) - held_.begin();
}

Recorder::Recorder(engine::Device const& device, plan::Plan const& plan, plan::Stage const& stage,
                   std::span<std::byte* const> buffers)
    : device_(device),
      program_(plan.program),
      loop_(plan.program.loops[stage.loop]),
      batch_(stage.batch) {
  for (std::size_t k = 0; k < loop_.records.size(); ++k) {
    graph::Record const& record = loop_.records[k];
    Cadence& cadence =
        cadences_.try_emplace(record.guard, program_.graph, record.guard).first->second;
    columns_.push_back(
        {&record, &plan.buffers[stage.history[k]], buffers[stage.history[k]], &cadence});
  }
}

void Recorder::drain(Column& column, Index iterations) const {
  column.cadence->extend(iterations);
  Index const rows = column.cadence->rows(iterations);
  Index const row_bytes = column.buffer->row_bytes();
  column.bytes.resize(rows * row_bytes);
  while (column.rows < rows) {
    Index const first = column.rows % column.buffer->rows;
    Index const count = std::min(rows - column.rows, column.buffer->rows - first);
    device_.download(column.bytes.data() + column.rows * row_bytes,
                     column.history + first * row_bytes, count * row_bytes);
    column.rows += count;
  }
}

// Less than one batch is left undrained, and two more are queued before the next call: a ring holds
// four.
void Recorder::keep_up(Index iterations) {
  if (iterations - drained_ < batch_) return;
  drained_ = iterations;
  for (Column& column : columns_) {
    if (column.buffer->ring) drain(column, iterations);
  }
}

void Recorder::finish(Index iterations, int stop) {
  for (Column& column : columns_) {
    bool const skipped_last = stop != 0 && stop <= column.record->breaks_before;
    drain(column, skipped_last ? iterations - 1 : iterations);
  }
}

std::vector<std::shared_ptr<io::Axis const>> Recorder::make_axes(Column const& column,
                                                                 std::string name) const {
  std::vector<Index> indices(column.rows);
  for (Index row = 0; row < column.rows; ++row)
    indices[row] = loop_.start + loop_.step * column.cadence->iteration(row);
  std::vector<std::shared_ptr<io::Axis const>> axes{
      std::make_shared<io::Axis>(io::Axis{std::move(name), io::Array::of(indices)})};

  for (int const input : loop_.frames) {
    auto const& frame_axis = program_.inputs[input].frames->description().axes[0];
    if (!frame_axis || !frame_axis->coordinate || axes.size() > 1) continue;
    io::Array const& all = *frame_axis->coordinate;
    io::Array taken{all.storage, {column.rows}};
    Index const size = size_of(all.storage);
    for (Index row = 0; row < column.rows; ++row) {
      auto const first = all.bytes.begin() + column.cadence->iteration(row) * size;
      taken.bytes.insert(taken.bytes.end(), first, first + size);
    }
    axes.push_back(std::make_shared<io::Axis>(
        io::Axis{frame_axis->name, std::move(taken), std::nullopt, frame_axis->attributes}));
  }
  return axes;
}

void Recorder::take(std::vector<io::Result>& results) {
  bool names_the_axis = results.empty();
  std::map<std::pair<Cadence const*, Index>, std::vector<std::shared_ptr<io::Axis const>>> known;
  for (Column& column : columns_) {
    graph::Record const& record = *column.record;
    auto& axes = known[{column.cadence, column.rows}];
    if (axes.empty()) {
      bool const is_main = record.guard == graph::no_node && std::exchange(names_the_axis, false);
      axes = make_axes(column, is_main ? "iteration" : "iteration_" + record.name);
    }
    io::Result& result = results.emplace_back(io::Result{
        record.name,
        {column.buffer->storage, program_.graph[record.value].shape, std::move(column.bytes)},
        record.axes,
        true,
        {axes.begin() + 1, axes.end()}});
    result.array.shape.insert(result.array.shape.begin(), column.rows);
    result.axes.insert(result.axes.begin(), axes[0]);
  }
}

}  // namespace tally::run

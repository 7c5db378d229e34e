#include <tally/run/run.hpp>

#include <tally/compile/toolchain.hpp>

#include <sstream>

namespace tally::run {

Run::Run(engine::Device& device, plan::Plan const& plan, compile::Compilation* compilation,
         engine::Company const& company, Addresses const& externals)
    : site_(device, plan, compilation, company, externals), runner_(std::in_place, site_) {}

// Kernels that are still queued use the memory.
Run::~Run() { site_.device.fence(); }

void Run::spill_to(io::Draft& draft) {
  for (Loop& loop : runner_->loops()) loop.recorder.spill_to(draft);
}

void Run::resume(io::Results earlier) {
  Milestone const milestone = open_checkpoint(site_, earlier.checkpoint.value());
  std::istringstream counts(earlier.checkpoint->attributes[trial_attribute]);
  for (Loop& loop : runner_->loops()) {
    counts >> loop.earlier;
    loop.first = loop.finished = milestone.iterations[loop.steps.index];
    loop.stop = static_cast<int>(milestone.stops[loop.steps.index]);
    loop.recorder.restore(earlier, loop.first, loop.stop);
  }
  earlier_seconds_ = earlier.loop_seconds;
  resumed_.emplace(milestone, std::move(*earlier.checkpoint));
}

// A new runner records its graphs again, since they hold the externals' addresses.
void Run::rewind(Addresses const& externals) {
  for (auto const& [name, data] : externals) rebind(name, data);
  site_.buffers.read_inputs();
  runner_.emplace(site_);
}

void Run::return_to_checkpoint() {
  if (resumed_) runner_->return_to(resumed_->first, resumed_->second);
  resumed_.reset();
}

bool Run::step() {
  return_to_checkpoint();
  Loop const* const loop = runner_->open_loop();
  if (interrupted_ || runner_->is_done() || (loop != nullptr && loop->source.stepped)) return false;
  runner_->step();
  return !runner_->is_done() && !has_failed_trial();
}

void Run::interrupt() {
  if (interrupted_ || runner_->is_done()) return;
  interrupted_ = true;
  return_to_checkpoint();
  runner_->pause();
}

io::Results Run::checkpoint() {
  return_to_checkpoint();
  runner_->pause();
  return report_interruption(true);
}

io::Results Run::describe() const {
  graph::Program const& program = site_.plan.program;
  io::Results results{.status = "complete",
                      .deck = program.text,
                      .parameters = program.parameters,
                      .tally_version = compile::this_build().version,
                      .backend = engine::Device::backend(),
                      .device = site_.device.name(),
                      .engine = compile::engine_name(site_.plan),
                      .loop_seconds = earlier_seconds_ + progress().seconds,
                      .reproducible = site_.plan.options.reproducible,
                      .ranks = site_.communicator.size()};
  for (Loop const& loop : runner_->loops()) {
    if (loop.steps.depth == 1 && loop.stop > loop.source.opening_tests) results.status = "stopped";
  }
  return results;
}

io::Results Run::report(graph::Block end, bool keep) {
  engine::Region const region("tally::collect");
  io::Results results = describe();
  for (Loop& loop : runner_->loops()) loop.recorder.report(results.results, keep);
  add_saves(results, end);
  return results;
}

void Run::add_saves(io::Results& results, graph::Block end) {
  graph::Program const& program = site_.plan.program;
  site_.spread.clear();
  for (std::size_t k = 0; k < program.saves.size(); ++k) {
    graph::Output const& save = program.saves[k];
    auto const collect = [&](std::size_t own) {
      return site_.buffers.collect(site_.plan.saves[own], program.saves[own].value,
                                   program.saves[own].split, site_.spread, true);
    };
    if (save.is_ragged) ++k;
    if (std::max(program.graph[save.value].block, program.graph[program.saves[k].value].block) >=
        end)
      continue;
    io::Result result = collect(save.is_ragged ? k - 1 : k);
    if (save.is_ragged) {
      io::Result const extents = collect(k);
      with_first([&] {
        io::bring_in(result);
        result.array = io::corner(std::move(result.array), extents.array.elements<Index>());
      });
    }
    std::tie(result.name, result.axes, result.attributes) =
        std::tie(save.name, save.axes, save.attributes);
    if (site_.communicator.is_first()) results.results.push_back(std::move(result));
  }
}

io::Results Run::report_interruption(bool keep) {
  Milestone const milestone = runner_->milestone();
  io::Results results = report(milestone.block, keep);
  results.status = "interrupted";
  results.checkpoint = make_checkpoint(site_, milestone);
  for (Loop const& loop : runner_->loops()) {
    if (trial_ != nullptr)
      results.checkpoint->attributes[trial_attribute] += std::to_string(loop.earlier) + ' ';
  }
  return results;
}

io::Results Run::take_results() {
  return interrupted_ ? report_interruption(false) : report(runner_->milestone().block, false);
}

std::optional<std::string> Run::first_fault() const {
  for (Loop const& loop : runner_->loops()) {
    if (auto fault = loop.recorder.first_fault()) return fault;
  }
  return std::nullopt;
}

void Run::rebind(std::string const& name, std::byte* data) {
  for (std::size_t input = 0; input < site_.plan.inputs.size(); ++input) {
    graph::Feed const& feed = site_.plan.program.inputs[input];
    if (feed.external && feed.label == name) site_.engine.rebind(site_.plan.inputs[input], data);
  }
}

}  // namespace tally::run

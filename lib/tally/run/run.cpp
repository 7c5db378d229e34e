#include <tally/run/run.hpp>

#include <tally/compile/choice.hpp>
#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>
#include <tally/io/not_finite.hpp>
#include <tally/run/checkpoint.hpp>
#include <tally/run/loop.hpp>

namespace tally::run {

Run::Run(engine::Device& device, plan::Plan const& plan, std::filesystem::path const& library,
         engine::Company const& company, Addresses const& externals)
    : device_(device),
      plan_(plan),
      communicator_(company.communicator),
      buffers_(device, plan, externals),
      engine_(device, plan, buffers_.addresses(), library, company),
      drain_(device, plan) {
  if (plan.options.checks_memory) {
    check_.emplace(device, plan, buffers_);
    engine_.after_each_launch([this](int pass) { check_->after(pass); });
  } else {
    buffers_.read_inputs();
  }
  for (plan::Stage const& stage : plan.stages) {
    if (stage.loop != plan::none)
      loops_.push_back(
          std::make_unique<Loop>(device, engine_, plan, stage, buffers_, drain_, communicator_));
  }
  engine_.reset_clock();
}

// Kernels that are still queued use the memory.
Run::~Run() { device_.fence(); }

void Run::spill_to(io::Draft& draft) {
  for (auto const& loop : loops_) loop->recorder().spill_to(draft);
}

void Run::resume(io::Results earlier) {
  Milestone const milestone = check_checkpoint(plan_, earlier.checkpoint.value());
  for (std::size_t k = 0; k < loops_.size(); ++k)
    loops_[k]->restore(earlier, milestone.iterations[k], static_cast<int>(milestone.stops[k]));
  earlier_seconds_ = earlier.loop_seconds;
  resumed_ = std::move(earlier.checkpoint);
}

Loop* Run::loop() const {
  int const index = is_done() ? plan::none : plan_.stages[stage_].loop;
  return index == plan::none ? nullptr : loops_[index].get();
}

void Run::run_between_loops(plan::Stage const& stage) {
  for (int const pass : stage.plain.passes) {
    if (check_) check_->before(pass);
    engine_.launch(pass, {});
  }
  device_.fence();
  check_failure();
}

void Run::leave_stage() {
  if (loop() != nullptr) engine_.reset_clock();
  if (loop() != nullptr && check_) check_->after(plan_.stages[stage_]);
  ++stage_;
}

void Run::enter_next_stage() {
  leave_stage();
  if (loop() != nullptr && check_ && !plan_.stages[stage_].plain.passes.empty())
    check_->before(plan_.stages[stage_].plain.passes.front());
  if (!resumed_) return;
  if (loop() != nullptr &&
      restore_loop(plan_, buffers_, *resumed_, static_cast<graph::Scope>(stage_)))
    leave_stage();
  if (static_cast<graph::Scope>(stage_) >= stage_of(*resumed_)) resumed_.reset();
}

bool Run::step() {
  if (interrupted_ || is_done()) return false;
  if (loop() == nullptr) {
    run_between_loops(plan_.stages[stage_]);
    enter_next_stage();
  } else if (plan_.program.loops[plan_.stages[stage_].loop].stepped) {
    return false;
  } else if (!loop()->step()) {
    pause();
  }
  return !is_done();
}

/// Leaves the run between two iterations, or between two stages.
void Run::pause() {
  // Nothing that an earlier run had reached may be lost again.
  while (resumed_) {
    run_between_loops(plan_.stages[stage_]);
    enter_next_stage();
  }
  if (loop() == nullptr) return;
  loop()->pause();
  check_failure();
  if (loop()->is_over()) enter_next_stage();
}

void Run::interrupt() {
  if (interrupted_ || is_done()) return;
  interrupted_ = true;
  pause();
}

io::Results Run::checkpoint() {
  pause();
  return report_interruption(true);
}

void Run::check_failure() const {
  communicator_.together([&] {
    if (int const failure = engine_.status().failure; failure != 0)
      throw RunError(plan_.program.checks[failure - 1].message);
  });
}

Progress Run::progress() const {
  Progress sum;
  for (auto const& loop : loops_) {
    Progress const own = loop->progress();
    sum = {sum.iterations + own.iterations, sum.most_iterations + own.most_iterations,
           sum.seconds + own.seconds, sum.bytes + own.bytes};
  }
  return sum;
}

io::Results Run::report(graph::Scope end, bool keep) {
  graph::Program const& program = plan_.program;
  io::Results results{.status = "complete",
                      .deck = program.text,
                      .parameters = program.parameters,
                      .tally_version = compile::this_build().version,
                      .backend = engine::Device::backend(),
                      .device = device_.name(),
                      .engine = compile::engine_name(plan_),
                      .loop_seconds = earlier_seconds_ + progress().seconds,
                      .reproducible = plan_.options.reproducible,
                      .ranks = communicator_.size()};
  for (auto const& loop : loops_) {
    if (loop->stop() != 0) results.status = "stopped";
    loop->recorder().report(results.results, communicator_, keep);
  }
  for (std::size_t k = 0; k < program.saves.size(); ++k) {
    graph::Output const& save = program.saves[k];
    if (program.graph[save.value].scope >= end) continue;
    io::Array array = buffers_.collect(plan_.saves[k], save.value, save.split, communicator_);
    if (results.reproducible) io::unify_nans(array.storage, array.bytes);
    if (communicator_.is_first())
      results.results.push_back({save.name, std::move(array), save.axes});
  }
  return results;
}

io::Results Run::report_interruption(bool keep) {
  Milestone milestone{static_cast<graph::Scope>(stage_)};
  for (auto const& loop : loops_) {
    milestone.iterations.push_back(loop->iterations());
    milestone.stops.push_back(loop->stop());
  }
  io::Results results = report(milestone.stage, keep);
  results.status = "interrupted";
  results.checkpoint = make_checkpoint(plan_, buffers_, communicator_, milestone);
  return results;
}

io::Results Run::take_results() {
  return interrupted_ ? report_interruption(false)
                      : report(static_cast<graph::Scope>(stage_), false);
}

std::optional<std::string> Run::first_fault() const {
  for (auto const& loop : loops_) {
    if (auto fault = loop->recorder().first_fault()) return fault;
  }
  return std::nullopt;
}

void Run::step_once() { loop()->step_once(); }

void Run::rebind(std::string const& name, std::byte* data) {
  for (std::size_t input = 0; input < plan_.inputs.size(); ++input) {
    graph::Feed const& feed = plan_.program.inputs[input];
    if (feed.external && feed.label == name) engine_.rebind(plan_.inputs[input], data);
  }
}

bool Run::has_stopped() {
  loop()->pause();
  check_failure();
  return loop()->stop() != 0;
}

io::Results Run::results_so_far() {
  loop()->pause();
  check_failure();
  auto const scope = static_cast<graph::Scope>(stage_);
  // Until it has run, the loop has left nothing for the statements after it.
  if (loop()->iterations() == 0) return report(scope, true);
  run_between_loops(plan_.stages.back());
  return report(scope + 2, true);
}

Index least_result_bytes(graph::Program const& program) {
  auto const bytes_of = [&](graph::Output const& output) {
    graph::Node const& node = program.graph[output.value];
    return static_cast<double>(element_count(node.shape) * size_of(node.type));
  };
  double bytes = 0;
  for (graph::Output const& save : program.saves) bytes += bytes_of(save);
  for (graph::Loop const& loop : program.loops) {
    for (graph::Record const& record : loop.records) {
      if (loop.breaks.empty() && record.guard == graph::no_node)
        bytes += bytes_of(record) * static_cast<double>(loop.count);
    }
  }
  return ops::to_int64(bytes);
}

}  // namespace tally::run

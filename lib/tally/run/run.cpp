#include <tally/run/run.hpp>

#include <tally/compile/choice.hpp>
#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>
#include <tally/run/loop.hpp>

#include <fmt/core.h>

namespace tally::run {
namespace {

constexpr Index reserve_bytes = 32 << 20;  ///< For the kernels' own workspace.

std::vector<engine::Memory> allocate(engine::Device const& device, plan::Plan const& plan) {
  require_memory(device, plan);
  std::vector<engine::Memory> allocations(plan.allocations.size());
  for (plan::Buffer const& buffer : plan.buffers) {
    if (buffer.allocation == plan::none || allocations[buffer.allocation]) continue;
    allocations[buffer.allocation] =
        device.allocate("tally::" + buffer.label, plan.allocations[buffer.allocation]);
  }
  return allocations;
}

std::vector<std::byte*> addresses(plan::Plan const& plan,
                                  std::vector<engine::Memory> const& allocations) {
  std::vector<std::byte*> buffers;
  buffers.reserve(plan.buffers.size());
  for (plan::Buffer const& buffer : plan.buffers) {
    buffers.push_back(buffer.allocation == plan::none ? nullptr
                                                      : allocations[buffer.allocation].get());
  }
  return buffers;
}

}  // namespace

void require_memory(engine::Device const& device, plan::Plan const& plan) {
  Index const needed = plan.device_bytes();
  if (Index const free = device.free_bytes(); needed > free - reserve_bytes) {
    throw InputError(fmt::format("the deck's arrays need {} of memory, but {} has {} free",
                                 format_bytes(static_cast<double>(needed)),
                                 engine::Device::is_gpu() ? "the GPU" : "this machine",
                                 format_bytes(static_cast<double>(free))));
  }
}

Run::Run(engine::Device& device, plan::Plan const& plan, std::filesystem::path const& library)
    : device_(device),
      plan_(plan),
      allocations_(allocate(device, plan)),
      buffers_(addresses(plan, allocations_)),
      engine_(device, plan, buffers_, library) {
  upload_inputs();
  for (plan::Stage const& stage : plan.stages) {
    if (stage.loop != plan::none)
      loops_.push_back(std::make_unique<Loop>(device, engine_, plan, stage, buffers_));
  }
  engine_.reset_clock();
}

Run::~Run() = default;

void Run::upload_inputs() {
  for (std::size_t input = 0; input < plan_.inputs.size(); ++input) {
    auto const& source = plan_.program.inputs[input].source;
    std::byte* const buffer = buffers_[plan_.inputs[input]];
    if (!source || buffer == nullptr) continue;
    auto const bytes = static_cast<std::size_t>(plan_.buffers[plan_.inputs[input]].row_bytes());
    if (engine::Device::is_gpu()) {
      auto const staging = std::make_unique_for_overwrite<std::byte[]>(bytes);
      source->read({staging.get(), bytes});
      device_.upload(buffer, staging.get(), static_cast<Index>(bytes));
    } else {
      source->read({buffer, bytes});
    }
  }
}

bool Run::step() {
  if (interrupted_ || stage_ == plan_.stages.size()) return false;
  plan::Stage const& stage = plan_.stages[stage_];
  if (stage.loop == plan::none) {
    for (int const pass : stage.plain.passes) engine_.launch(pass, {});
    device_.fence();
  } else if (loops_[stage.loop]->step()) {
    return true;
  } else {
    loops_[stage.loop]->finish();
  }
  check_failure();
  return ++stage_ < plan_.stages.size();
}

void Run::interrupt() {
  if (interrupted_ || stage_ == plan_.stages.size()) return;
  interrupted_ = true;
  if (int const loop = plan_.stages[stage_].loop; loop != plan::none) loops_[loop]->finish();
  check_failure();
}

void Run::check_failure() const {
  if (int const failure = engine_.status().failure; failure != 0)
    throw RunError(plan_.program.checks[failure - 1].message);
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

io::Results Run::take_results() {
  graph::Program const& program = plan_.program;
  io::Results results{.status = "complete",
                      .deck = program.text,
                      .parameters = program.parameters,
                      .tally_version = compile::this_build().version,
                      .backend = engine::Device::backend(),
                      .device = device_.name(),
                      .engine = compile::engine_name(plan_),
                      .loop_seconds = progress().seconds};
  for (auto const& loop : loops_) {
    if (loop->was_stopped()) results.status = "stopped";
    loop->take_records(results.results);
  }
  if (interrupted_) results.status = "interrupted";

  for (std::size_t k = 0; k < program.saves.size(); ++k) {
    graph::Node const& node = program.graph[program.saves[k].value];
    if (node.scope >= static_cast<graph::Scope>(stage_)) continue;
    io::Array array{storage_of(node.type), node.shape,
                    std::vector<std::byte>(plan_.buffers[plan_.saves[k]].row_bytes())};
    device_.download(array.bytes.data(), buffers_[plan_.saves[k]], std::ssize(array.bytes));
    results.results.push_back({program.saves[k].name, std::move(array), program.saves[k].axes});
  }
  return results;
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

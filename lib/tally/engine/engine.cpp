#include <tally/engine/engine.hpp>

#include <tally/error.hpp>
#include <tally/graph/cadence.hpp>
#include <tally/kernels/geometry.hpp>

#include <fmt/core.h>

#include <utility>

namespace tally::engine {
namespace {

Index mail_words(kernels::Geometry const& geometry) {
  int const teams = geometry.policy.league;
  return Index{2} * kernels::mailboxes(teams) *
         kernels::mailbox_words(teams, geometry.merging.words);
}

std::string label_of(plan::Plan const& plan, int pass) {
  std::vector<int> const& lines = plan.passes[pass].lines;
  return fmt::format("tally::pass_{}::lines_{}_to_{}", pass + 1, lines.front(), lines.back());
}

}  // namespace

Engine::Engine(Device& device, plan::Plan const& plan, std::vector<std::byte*> buffers,
               Company company)
    : device_(device), plan_(plan), buffers_(std::move(buffers)), company_(std::move(company)) {
  if (company_.processors == 0) company_.processors = device.processors();
  for (auto const& matrix : plan.program.matrices) {
    matrices_.push_back({matrix->row_starts.back(), uploads_(matrix->row_starts),
                         uploads_(matrix->column_indices), uploads_(matrix->values)});
  }
  for (int pass = 0; pass < std::ssize(plan.passes); ++pass) {
    auto const& work = plan.passes[pass].work;
    if (auto const* sweep = std::get_if<plan::Sweep>(&work))
      passes_.push_back(prepare(pass, *sweep));
    else if (auto const* call = std::get_if<plan::Call>(&work))
      passes_.push_back(prepare(label_of(plan, pass), *call));
    else
      passes_.emplace_back();  // An exchange needs the workspace.
  }
  for (auto& [buffer, uses] : external_uses_) uses.uploaded = uploads_(uses.on_device);
  kernels::WorkspaceSize size{1, 1, 1};
  for (auto const& sweep : sweeps_) {
    size.cover(sweep->geometry, sweep->tables);
    if (sweep->residence != nullptr)
      size.partials = std::max(size.partials, mail_words(sweep->geometry));
  }
  workspace_views_ = device_.allocate_workspace(size);
  workspace_ = *workspace_views_;
  for (int pass = 0; pass < std::ssize(plan.passes); ++pass) {
    if (auto const* exchange = std::get_if<plan::Exchange>(&plan.passes[pass].work))
      passes_[pass] = prepare(plan.passes[pass], *exchange);
  }
  // A first launch loads code and sizes Kokkos's scratch. A sweep that repeats no times does no
  // more, but a call cannot be kept from writing its result.
  for (Ready const& pass : passes_) {
    if (pass.launch) pass.launch({.repeat = 0});
  }
  restart();
  device_.fence();
}

Engine::~Engine() = default;

void Engine::load(compile::Compilation& compilation) {
  compilation.wait();
  std::map<std::pair<std::filesystem::path, std::string>, CompiledSweep> loaded;
  for (auto const& sweep : sweeps_) {
    compile::EntryPoint const entry = compilation.entry_point_of(sweep->pass);
    CompiledSweep& compiled = loaded[{entry.file, entry.name}];
    if (!compiled) compiled = load_sweep(device_, entry);
    adopt(*sweep, compiled);
  }
  device_.fence();
}

kernels::Access Engine::bind(plan::Access const& access) const {
  kernels::Access bound{.offset = access.offset, .cached = access.cached};
  std::copy_backward(access.strides.begin(), access.strides.end(), std::end(bound.strides));
  if (access.buffer == plan::none) return bound;
  plan::Buffer const& buffer = plan_.buffers[access.buffer];
  bound.data = buffers_[access.buffer];
  bound.size = buffer.size;
  bound.row_stride = buffer.row_stride;
  bound.row_mask = buffer.ring ? buffer.rows - 1 : ~Index{0};
  return bound;
}

Engine::Ready Engine::prepare(int pass, plan::Sweep const& sweep) {
  BoundSweep& bound = *sweeps_.emplace_back(std::make_unique<BoundSweep>());
  bound.pass = pass;
  bound.residence = sweep.residence ? &*sweep.residence : nullptr;
  bound.label = label_of(plan_, pass);
  for (plan::Access const& access : sweep.accesses) bound.accesses.push_back(bind(access));
  for (ops::Scalar const& constant : sweep.constants) bound.constants.push_back(constant.bits);
  bound.tables = kernel_tables(sweep);
  for (std::size_t k = 0; k < sweep.tables.size(); ++k) {
    if (sweep.tables[k].is_in_place)
      bound.tables[k].target = static_cast<Index*>(bound.accesses[sweep.tables[k].access].data);
  }
  kernels::Demand const demand = demand_of(sweep, company_.processors, bound.tables);
  bound.geometry = sweep.patches     ? choose_geometry(demand, patch_demand(sweep))
                   : sweep.residence ? resident_geometry(demand)
                                     : choose_geometry(demand);
  kernels::Access* const uploaded = uploads_(bound.accesses);
  for (std::size_t k = 0; k < sweep.accesses.size(); ++k) {
    int const buffer = sweep.accesses[k].buffer;
    if (buffer == plan::none || plan_.buffers[buffer].role != plan::Role::external) continue;
    external_uses_[buffer].on_host.push_back(&bound.accesses[k]);
    external_uses_[buffer].on_device.push_back(uploaded + k);
  }
  bound.uploaded = {uploaded, uploads_(bound.constants), uploads_(bound.tables)};
  return {plan_.options.interpreted
              ? interpret(device_, plan_, sweep, bound, company_.processors, workspace_)
              : nullptr,
          bound.geometry.policy.league == 1};
}

void Engine::adopt(BoundSweep& sweep, CompiledSweep const& compiled) {
  Ready& pass = passes_[sweep.pass];
  bool const resides = sweep.residence != nullptr;
  if (resides &&
      (Device::is_watched() || tiles_per_thread(sweep.geometry) > sweep.residence->tiles))
    return;
  // Several teams of a resident loop wait for each other, so they may only be launched together.
  bool const together = resides && !pass.is_one_team;
  auto const launch = [this, &sweep, compiled, together](kernels::Moment const& moment) {
    pack_closure(sweep.closure, {sweep.geometry, workspace_, moment}, sweep.accesses,
                 sweep.constants, sweep.tables, sweep.uploaded);
    return compiled(sweep.label, sweep.geometry.policy, sweep.closure.data(), together);
  };
  if (!launch({.repeat = 0})) return;
  Index const mail = together ? mail_words(sweep.geometry) : 0;
  pass.launch = [this, launch, mail, together](kernels::Moment const& moment) {
    if (mail > 0) device_.fill(workspace_.partials, mail * Index{sizeof(kernels::Word)}, {});
    if (!launch(moment))
      throw RunError("the GPU has no more room for a resident loop: try --disable reside-loops");
    if (!together) device_.allow_early_start();
  };
}

Engine::Ready Engine::prepare(std::string const& label, plan::Call const& call) {
  using Kind = plan::Call::Kind;
  CallShape const shape{
      call.type, call.m, call.k, call.n, call.transposes_left, call.transposes_right};
  RoutineShape const routine{call.library.routine, call.library.axes, call.type, call.shape};
  Call const function = call.kind == Kind::routine ? make_routine(device_.space(), label, routine)
                        : call.kind == Kind::scan  ? make_scan(device_.space(), label, shape)
                        : call.kind == Kind::dense_product
                            ? make_dense_product(device_.space(), label, shape)
                            : make_sparse_product(device_.space(), shape, matrices_[call.matrix]);
  return {[this, label, call, function](kernels::Moment const& moment) {
    Region const region(label);  // Kokkos Kernels labels its launches as it likes.
    function(address(call.left, moment.turn), address(call.right, moment.turn),
             address(call.result, moment.turn));
  }};
}

Engine::Ready Engine::prepare(plan::Pass const& pass, plan::Exchange const& exchange) {
  auto const exchanger = std::make_shared<Exchanger>(
      device_, plan_, exchange, company_.communicator.transport(),
      [this](plan::Operand const& operand, Index turn) { return address(operand, turn); },
      workspace_.status);
  // Ranks need not meet for work that the index alone rules out.
  graph::Program const& program = plan_.program;
  int const loop = program.owners[program.graph[exchange.items[0].node].block];
  bool const is_foreseen = pass.guard != graph::no_node && loop != graph::no_loop &&
                           follows_from(program.graph, pass.guard, program.loops[loop].counter);
  graph::Cadence const cadence(program.graph, is_foreseen ? pass.guard : graph::no_node);
  return {[=, this](kernels::Moment const& moment) {
    if (moment.repeat == 0 || !cadence.holds(moment.counter)) return;
    exchanger->start(moment);
    under_way_ = exchanger.get();
  }};
}

std::byte* Engine::address(plan::Operand const& operand, Index turn) const {
  if (operand.buffer == plan::none) return nullptr;
  plan::Buffer const& buffer = plan_.buffers[operand.buffer];
  Index const row = operand.turn == plan::Turn::fixed
                        ? 0
                        : (turn + (operand.turn == plan::Turn::next ? 1 : 0)) % 2;
  return buffers_[operand.buffer] + row * buffer.row_stride * size_of(buffer.storage);
}

void Engine::rebind(int buffer, std::byte* data) {
  if (std::exchange(buffers_[buffer], data) == data || !external_uses_.contains(buffer)) return;
  Uses const& uses = external_uses_.at(buffer);
  for (kernels::Access* const access : uses.on_host) access->data = data;
  device_.repoint(uses.uploaded, std::ssize(uses.on_device), data);
}

void Engine::restart() const {
  workspace_.status->end = ops::greatest<Index>();
  device_.wind(&workspace_.clock->end, ops::greatest<Index>(), false);
}

}  // namespace tally::engine

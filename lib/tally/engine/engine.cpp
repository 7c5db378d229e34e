#include <tally/engine/engine.hpp>

#include <tally/compile/source.hpp>
#include <tally/compile/toolchain.hpp>
#include <tally/engine/assemble.hpp>
#include <tally/error.hpp>
#include <tally/kernels/geometry.hpp>

#include <fmt/core.h>

#include <dlfcn.h>

#include <utility>

namespace tally::engine {
namespace {

constexpr Index most_fast_scratch = 46
                                    << 10;  ///< Bytes that Kokkos grants a GPU's team at level 0.

kernels::Launcher const* load_launchers(std::filesystem::path const& library) {
  // It stays loaded: Kokkos and CUDA keep pointers into it until the program ends.
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const symbol = handle == nullptr ? nullptr : dlsym(handle, compile::launchers_symbol);
  if (symbol == nullptr)
    throw compile::CompileError(fmt::format("cannot load the compiled kernels: {}", dlerror()));
  return static_cast<kernels::Launcher const*>(symbol);
}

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

struct Engine::BoundSweep {
  int pass;
  plan::Residence const* residence;
  std::string label;
  std::vector<kernels::Access> accesses;
  std::vector<kernels::Word> constants;
  std::vector<kernels::Table> tables;
  kernels::Geometry geometry;
};

Engine::Engine(Device& device, plan::Plan const& plan, std::vector<std::byte*> buffers,
               std::filesystem::path const& library, Company company)
    : device_(device), plan_(plan), buffers_(std::move(buffers)), company_(std::move(company)) {
  if (company_.processors == 0) company_.processors = device.processors();
  kernels::Launcher const* const launchers =
      plan.options.interpreted ? nullptr : load_launchers(library);
  for (auto const& matrix : plan.program.matrices) {
    matrices_.push_back({std::ssize(matrix->values), upload(matrix->row_starts),
                         upload(matrix->column_indices), upload(matrix->values)});
  }
  for (int pass = 0; pass < std::ssize(plan.passes); ++pass) {
    auto const& work = plan.passes[pass].work;
    if (auto const* sweep = std::get_if<plan::Sweep>(&work))
      passes_.push_back(prepare(pass, *sweep, launchers == nullptr ? nullptr : launchers[pass]));
    else if (auto const* call = std::get_if<plan::Call>(&work))
      passes_.push_back(prepare(label_of(plan, pass), *call));
    else
      passes_.push_back(prepare(std::get<plan::Exchange>(work)));
  }
  for (auto& [buffer, uses] : external_uses_) uses.uploaded = upload(uses.on_device);
  kernels::WorkspaceSize size{1, 1, 1};
  for (auto const& sweep : sweeps_) {
    size.cover(sweep->geometry, sweep->tables);
    if (sweep->residence != nullptr)
      size.partials = std::max(size.partials, mail_words(sweep->geometry));
  }
  workspace_views_ = device_.allocate_workspace(size);
  workspace_ = *workspace_views_;
  // A first launch loads code and sizes Kokkos's scratch. A sweep that repeats no times does no
  // more, but a call cannot be kept from writing its result.
  for (Ready const& pass : passes_) pass.launch({.repeat = 0});
  for (auto const& sweep : sweeps_) {
    if (sweep->residence != nullptr) settle_in(*sweep);
  }
  restart();
  device_.fence();
}

Engine::~Engine() = default;

template <class T>
T* Engine::upload(std::vector<T> const& values) {
  if (values.empty()) return nullptr;
  Index const bytes = std::ssize(std::as_bytes(std::span(values)));
  memory_.push_back(device_.allocate("tally::operands", bytes));
  device_.upload(memory_.back().get(), values.data(), bytes);
  return reinterpret_cast<T*>(memory_.back().get());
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

Engine::Ready Engine::prepare(int pass, plan::Sweep const& sweep, kernels::Launcher launcher) {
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
  kernels::Access* const uploaded = upload(bound.accesses);
  for (std::size_t k = 0; k < sweep.accesses.size(); ++k) {
    int const buffer = sweep.accesses[k].buffer;
    if (buffer == plan::none || plan_.buffers[buffer].role != plan::Role::external) continue;
    external_uses_[buffer].on_host.push_back(&bound.accesses[k]);
    external_uses_[buffer].on_device.push_back(uploaded + k);
  }
  kernels::Operands const operands{
      {bound.accesses.data(), bound.constants.data(), bound.tables.data()},
      {uploaded, upload(bound.constants), upload(bound.tables)}};
  bool const is_one_team = bound.geometry.policy.league == 1;
  if (launcher != nullptr) {
    return {
        [this, &bound, launcher, operands](kernels::Moment const& moment) {
          launcher(device_.space(), bound.label, {bound.geometry, workspace_, moment}, operands);
          device_.allow_early_start();
        },
        is_one_team};
  }

  Assembly const assembly = assemble(plan_, sweep);
  kernels::Policy& policy = bound.geometry.policy;
  policy.scratch += assembly.scratch_bytes / sizeof(kernels::Word);
  if (policy.scratch * sizeof(kernels::Word) > most_fast_scratch) policy.scratch_level = 1;
  Script script = assembly.script;
  script.code = upload(assembly.code);
  script.totals = upload(assembly.totals);
  script.deliveries = upload(assembly.deliveries);
  script.operands = operands.device;
  auto* const interpret = sweep.across ? interpret_across : interpret_along;
  return {[this, &bound, interpret, script](kernels::Moment const& moment) {
            interpret(device_.space(), bound.label, {bound.geometry, workspace_, moment}, script);
            device_.allow_early_start();
          },
          is_one_team};
}

/// Several teams of a resident loop wait for each other, so they may only be launched together.
void Engine::settle_in(BoundSweep const& sweep) {
  Ready& pass = passes_[sweep.pass];
  auto const launch = std::exchange(pass.launch, nullptr);
  if (Device::is_watched() || tiles_per_thread(sweep.geometry) > sweep.residence->tiles) return;
  if (pass.is_one_team) {
    pass.launch = launch;
  } else if (device_.launch_together([&] { launch({.repeat = 0}); })) {
    pass.launch = [this, launch,
                   words = mail_words(sweep.geometry)](kernels::Moment const& moment) {
      device_.fill(workspace_.partials, words * Index{sizeof(kernels::Word)}, std::byte{});
      if (!device_.launch_together([&] { launch(moment); }))
        throw RunError("the GPU has no more room for a resident loop: try --disable reside-loops");
    };
  }
}

Engine::Ready Engine::prepare(std::string const& label, plan::Call const& call) {
  using Kind = plan::Call::Kind;
  CallShape const shape{
      call.type, call.m, call.k, call.n, call.transposes_left, call.transposes_right};
  Call const function = call.kind == Kind::scan ? make_scan(device_.space(), label, shape)
                        : call.kind == Kind::dense_product
                            ? make_dense_product(device_.space(), label, shape)
                            : make_sparse_product(device_.space(), shape, matrices_[call.matrix]);
  return {[this, label, call, function](kernels::Moment const& moment) {
    Region const region(label);  // Kokkos Kernels labels its launches as it likes.
    function(address(call.left, moment.turn), address(call.right, moment.turn),
             address(call.result, moment.turn));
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

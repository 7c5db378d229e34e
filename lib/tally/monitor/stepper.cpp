#include <tally/monitor/stepper.hpp>

#include <tally/error.hpp>
#include <tally/run/job.hpp>
#include <tally/run/provenance.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace tally::monitor {
namespace {

Shape shape_of(Binding const& binding) { return {binding.extents, binding.extents + binding.rank}; }

/// Along an axis with at most one element, any stride means the same.
std::vector<Index> significant_strides(Binding const& binding) {
  std::vector<Index> strides = strides_of(shape_of(binding));
  for (int axis = 0; axis < binding.rank; ++axis) {
    if (binding.extents[axis] > 1) strides[axis] = binding.strides[axis];
  }
  return strides;
}

bool is_alike(Binding const& a, Binding const& b) {
  bool alike = a.storage == b.storage && a.rank == b.rank;
  for (int axis = 0; alike && axis < a.rank; ++axis)
    alike = a.extents[axis] == b.extents[axis] &&
            (a.extents[axis] <= 1 || a.strides[axis] == b.strides[axis]);
  return alike;
}

std::string describe(Binding const& binding) {
  return fmt::format("{} of shape {} and strides {}", name_of(binding.storage),
                     to_string(shape_of(binding)), to_string(significant_strides(binding)));
}

/// Throws on all ranks unless their Views agree in all but their first extents.
void require_agreement(std::map<std::string, Binding> const& bindings,
                       ranks::Communicator const& communicator) {
  std::string own;
  for (auto const& [name, binding] : bindings) {
    own += fmt::format("{}{}: {}{}", own.empty() ? "" : ", ", name, name_of(binding.storage),
                       binding.rank > 0 ? "[:]" : "");
    for (int axis = 1; axis < binding.rank; ++axis)
      own += fmt::format("[{}]", binding.extents[axis]);
  }
  std::string const first = communicator.broadcast(own);
  communicator.together([&] {
    if (own == first) return;
    throw InputError(
        printable(fmt::format("the ranks' Views may differ in their first extents alone, but "
                              "rank 0 has {} and another has {}",
                              first, own)));
  });
}

/// The whole array, of which each rank's View is some rows.
std::shared_ptr<graph::External const> make_external(Binding const& binding,
                                                     ranks::Communicator const& communicator) {
  graph::External external{{binding.storage, shape_of(binding)}, significant_strides(binding), 1};
  if (element_count(external.description.shape) > 0) {
    for (int axis = 0; axis < binding.rank; ++axis)
      external.span += (binding.extents[axis] - 1) * binding.strides[axis];
  }
  if (communicator.size() > 1 && binding.rank > 0) {
    std::vector<Index> starts(communicator.size() + 1);
    communicator.all_gather(std::as_bytes(std::span(binding.extents, 1)),
                            reinterpret_cast<std::byte*>(&starts[1]));
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    external.description.shape[0] = starts.back();
    std::vector boxes(communicator.size(), graph::Box::all_of(external.description.shape));
    for (int rank = 0; rank < communicator.size(); ++rank)
      std::tie(boxes[rank].first[0], boxes[rank].end[0]) = std::tie(starts[rank], starts[rank + 1]);
    external.split = graph::Split::of_boxes(external.description.shape, std::move(boxes));
  }
  return std::make_shared<graph::External const>(std::move(external));
}

}  // namespace

struct Stepper::State {
  engine::Device device;
  ranks::Communicator communicator;
  Options options;
  /// Padding rows are read, and then ignored. For an empty View they are read from here.
  engine::Memory nothing = device.allocate("tally::monitor::nothing", sizeof(Index));
  std::map<std::string, Binding> bindings;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> deck_warnings;
  std::optional<run::Job> job;

  std::byte* address_of(Binding const& binding) const {
    bool const is_empty = std::count(binding.extents, binding.extents + binding.rank, 0) > 0;
    return is_empty ? nothing.get() : static_cast<std::byte*>(const_cast<void*>(binding.data));
  }

  run::Run& run() {
    if (!job) throw InputError("the Monitor has no deck: call load() first");
    return job->run();
  }
};

Stepper::Stepper(void const* space, ranks::Communicator communicator, Options options)
    : state_(new State{engine::Device(space), std::move(communicator), std::move(options)}) {}

Stepper::~Stepper() = default;
Stepper::Stepper(Stepper&&) noexcept = default;
Stepper& Stepper::operator=(Stepper&&) noexcept = default;

void Stepper::bind(std::string const& name, Binding const& binding) {
  auto const known = state_->bindings.find(name);
  auto const refuse = [&](std::string const& reason) {
    throw InputError(printable(fmt::format("cannot bind '{}': {}", name, reason)));
  };
  if (state_->address_of(binding) == nullptr) refuse("the View has no memory");
  if (state_->job) {
    if (known == state_->bindings.end()) refuse("no View had that name when the deck was loaded");
    if (!is_alike(known->second, binding))
      refuse(fmt::format("it is {}, but the new View is {}", describe(known->second),
                         describe(binding)));
    state_->run().rebind(name, state_->address_of(binding));
  }
  state_->bindings[name] = binding;
}

void Stepper::load(std::filesystem::path const& path, std::optional<std::string> const& text) {
  State& state = *state_;
  if (state.job) throw InputError("the Monitor has a deck already: make another for a second");
  require_agreement(state.bindings, state.communicator);
  graph::Externals externals;
  run::Addresses addresses;
  for (auto const& [name, binding] : state.bindings) {
    externals[name] = make_external(binding, state.communicator);
    addresses[name] = state.address_of(binding);
  }

  graph::Program program;
  state.communicator.together([&] {
    program = text ? graph::lower(*text, path, state.options.parameters, &externals)
                   : graph::lower_file(path, state.options.parameters, &externals);
  });
  state.deck_warnings = program.warnings;
  state.files = run::input_files(program);
  state.files.push_back(path);
  // The statements after the loop run at each write, and must leave the loop's memory alone.
  compile::Request const request{
      state.options.engine, {plan::Optimisation::reuse_buffers}, state.options.reproducible};
  try {
    state.job.emplace(program, request, state.communicator).start(state.device, addresses);
    while (state.run().step()) {
    }
  } catch (...) {
    state.job.reset();
    throw;
  }
}

void Stepper::step() { state_->run().step_once(); }

bool Stepper::has_stopped() { return state_->run().has_stopped(); }

io::Results Stepper::results() {
  io::Results all = state_->run().results_so_far();
  state_->run().with_first([&] { std::ranges::for_each(all.results, io::bring_in); });
  return all;
}

void Stepper::write(std::filesystem::path const& path) {
  io::Results const all = state_->run().results_so_far();
  state_->run().with_first([&] {
    io::check_output(path, state_->files, false, 0);
    io::write_results(path, all);
  });
}

std::vector<std::string> Stepper::warnings() const {
  if (!state_->job) return {};
  std::vector<std::string> all = state_->deck_warnings;
  all.insert(all.end(), state_->job->warnings().begin(), state_->job->warnings().end());
  if (auto fault = state_->run().first_fault()) all.push_back(std::move(*fault));
  return all;
}

}  // namespace tally::monitor

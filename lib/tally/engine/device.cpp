#include <tally/engine/device.hpp>

#include <tally/engine/backend.hpp>
#include <tally/kernels/workspace.hpp>

#include <algorithm>
#include <utility>

namespace tally::engine {
namespace {

using DeviceMemory = Space::memory_space;
using Kokkos::view_alloc, Kokkos::WithoutInitializing;

template <class MemorySpace>
using Bytes = Kokkos::View<char*, MemorySpace, Kokkos::MemoryUnmanaged>;

template <class T>
using History = Kokkos::View<T**, Kokkos::LayoutRight, DeviceMemory>;

/// Uninitialised, so that the thread that first writes a page decides where it lies.
template <class View, class Properties, class... Extents>
Memory allocate_view(Properties const& properties, Extents... extents) {
  auto const view = std::make_shared<View>(properties, extents...);
  return {view, reinterpret_cast<std::byte*>(view->data())};
}

template <class To, class From>
void copy_bytes(Space const& space, void* to, void const* from, Index bytes) {
  if (bytes == 0) return;
  Kokkos::deep_copy(space, Bytes<To>(static_cast<char*>(to), bytes),
                    Bytes<From>(static_cast<char*>(const_cast<void*>(from)), bytes));
}

struct OwnedWorkspace {
  kernels::WorkspaceViews<Space> views;
  Kokkos::View<kernels::Clock, DeviceMemory> clock;
  Kokkos::View<kernels::Clock, kernels::PinnedSpace> status;
  kernels::Workspace pointers;
};

struct Fill {
  std::byte* bytes;
  std::byte value;

  KOKKOS_FUNCTION void operator()(Index k) const { bytes[k] = value; }
};

struct Wind {
  Index* word;
  Index value;
  bool adds;

  KOKKOS_FUNCTION void operator()(int /*only*/) const { *word = adds ? *word + value : value; }
};

struct Repoint {
  kernels::Access* const* accesses;
  void* data;

  KOKKOS_FUNCTION void operator()(int k) const { accesses[k]->data = data; }
};

}  // namespace

Runtime::Runtime(std::vector<std::string> kokkos_options) {
  backend::require_device();
  kokkos_options.insert(kokkos_options.begin(), "tally");
  std::vector<char*> words(kokkos_options.size() + 1);
  std::transform(kokkos_options.begin(), kokkos_options.end(), words.begin(),
                 [](std::string& word) { return word.data(); });
  int count = static_cast<int>(kokkos_options.size());
  Kokkos::initialize(count, words.data());
}

Runtime::~Runtime() { Kokkos::finalize(); }

Region::Region(std::string const& label) { Kokkos::Profiling::pushRegion(label); }

Region::~Region() { Kokkos::Profiling::popRegion(); }

struct Device::Queues {
  Space kernels;
  Space copies = backend::second_queue(kernels);
  std::function<void()> previous_mark = [] {};
};

Device::Device(void const* space)
    : queues_(new Queues{space != nullptr ? instance(space) : Space()}) {
  kernels::reserve_scratch(queues_->kernels, 8);
}

Device::~Device() = default;

bool Device::is_gpu() { return kernels::is_gpu<Space>; }
std::string Device::backend() { return Space::name(); }
int Device::processors() const { return kernels::processors_of(queues_->kernels); }
void const* Device::space() const { return &queues_->kernels; }

std::string Device::kokkos_version() {
  return std::to_string(KOKKOS_VERSION / 10000) + '.' + std::to_string(KOKKOS_VERSION / 100 % 100) +
         '.' + std::to_string(KOKKOS_VERSION % 100);
}

// Without the instance, Kokkos would allocate on the default one's device.
Memory Device::allocate(std::string const& label, Index bytes) const {
  Memory memory = allocate_view<Kokkos::View<char*, DeviceMemory>>(
      view_alloc(queues_->kernels, label, WithoutInitializing), bytes);
  backend::advise(memory.get(), bytes);
  return memory;
}

Memory Device::allocate_history(std::string const& label, Type type, Index rows,
                                Index row_size) const {
  auto const properties = view_alloc(queues_->kernels, label, WithoutInitializing);
  switch (type) {
    case Type::boolean: return allocate_view<History<bool>>(properties, rows, row_size);
    case Type::int32: return allocate_view<History<std::int32_t>>(properties, rows, row_size);
    case Type::int64: return allocate_view<History<std::int64_t>>(properties, rows, row_size);
    case Type::float32: return allocate_view<History<float>>(properties, rows, row_size);
    default: return allocate_view<History<double>>(properties, rows, row_size);
  }
}

Memory Device::allocate_pinned(std::string const& label, Index bytes) {
  return allocate_view<Kokkos::View<char*, kernels::PinnedSpace>>(
      view_alloc(label, WithoutInitializing), bytes);
}

std::shared_ptr<kernels::Workspace const> Device::allocate_workspace(
    kernels::WorkspaceSize const& size) const {
  auto const owned = std::make_shared<OwnedWorkspace>();
  auto& [views, clock, status, pointers] = *owned;
  clock = decltype(clock)(
      view_alloc(queues_->kernels, std::string("tally::clock"), WithoutInitializing));
  status = decltype(status)(view_alloc(std::string("tally::status"), WithoutInitializing));
  fill(clock.data(), sizeof(kernels::Clock), {});
  pointers = views.reserve(queues_->kernels, size);
  pointers.clock = clock.data();
  pointers.status = new (status.data()) kernels::Clock;
  return {owned, &pointers};
}

void Device::upload(void* to, void const* from, Index bytes) const {
  copy_bytes<DeviceMemory, Kokkos::HostSpace>(queues_->copies, to, from, bytes);
  kernels::fence(queues_->copies, "tally::upload");
}

void Device::download(void* to, void const* from, Index bytes) const {
  copy_bytes<Kokkos::HostSpace, DeviceMemory>(queues_->copies, to, from, bytes);
  kernels::fence(queues_->copies, "tally::download");
}

void Device::copy(void* to, void const* from, Index bytes) const {
  copy_bytes<DeviceMemory, DeviceMemory>(queues_->kernels, to, from, bytes);
}

void Device::fill(void* to, Index bytes, std::byte value) const {
  using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
  Kokkos::parallel_for("tally::fill", Range(queues_->kernels, 0, bytes),
                       Fill{static_cast<std::byte*>(to), value});
}

void Device::wind(Index* word, Index value, bool adds) const {
  Kokkos::parallel_for("tally::wind_clock", Kokkos::RangePolicy<Space>(queues_->kernels, 0, 1),
                       Wind{word, value, adds});
}

void Device::repoint(kernels::Access* const* accesses, Index count, void* data) const {
  Kokkos::parallel_for("tally::rebind", Kokkos::RangePolicy<Space>(queues_->kernels, 0, count),
                       Repoint{accesses, data});
}

void Device::fence() const { kernels::fence(queues_->kernels, "tally::fence"); }

void Device::wait_for_previous_mark() { std::exchange(queues_->previous_mark, mark())(); }

void Device::allow_early_start() const { backend::allow_early_start(queues_->kernels); }

bool Device::is_watched() { return Kokkos::Tools::profileLibraryLoaded(); }

bool Device::can_replay() { return is_gpu() && !is_watched(); }

}  // namespace tally::engine

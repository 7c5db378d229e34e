#include <tally/engine/device.hpp>

#include <tally/engine/backend.hpp>

#include <algorithm>
#include <utility>

namespace tally::engine {
namespace {

using DeviceMemory = Space::memory_space;

template <class MemorySpace>
using Bytes = Kokkos::View<char*, MemorySpace, Kokkos::MemoryUnmanaged>;

template <class MemorySpace, class... Instance>
Memory allocate_in(std::string const& label, Index bytes, Instance const&... space) {
  // Uninitialised, so that the thread that first writes a page decides where it lies.
  auto const view = std::make_shared<Kokkos::View<char*, MemorySpace>>(
      Kokkos::view_alloc(space..., label, Kokkos::WithoutInitializing), bytes);
  return {view, reinterpret_cast<std::byte*>(view->data())};
}

template <class To, class From>
void copy_bytes(Space const& space, void* to, void const* from, Index bytes) {
  if (bytes == 0) return;
  Kokkos::deep_copy(space, Bytes<To>(static_cast<char*>(to), bytes),
                    Bytes<From>(static_cast<char*>(const_cast<void*>(from)), bytes));
}

struct Idle {
  KOKKOS_FUNCTION void operator()(Kokkos::TeamPolicy<Space>::member_type const& /*team*/) const {}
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
    : queues_(new Queues{space != nullptr ? *static_cast<Space const*>(space) : Space()}) {
  // Until it has some level-1 scratch, Kokkos's CUDA back end allocates 0 bytes of it at every team
  // launch.
  Kokkos::TeamPolicy<Space> policy(queues_->kernels, 1, 1);
  Kokkos::parallel_for("tally::reserve_scratch", policy.set_scratch_size(1, Kokkos::PerTeam(8)),
                       Idle{});
}

Device::~Device() = default;

bool Device::is_gpu() { return kernels::is_gpu<Space>; }
std::string Device::backend() { return Space::name(); }
std::string Device::name() const { return backend::name(queues_->kernels); }
int Device::processors() const { return kernels::processors_of(queues_->kernels); }
Index Device::free_bytes() const { return backend::free_bytes(queues_->kernels); }
std::size_t Device::identity() const { return backend::identity(queues_->kernels); }
void const* Device::space() const { return &queues_->kernels; }

std::string Device::kokkos_version() {
  return std::to_string(KOKKOS_VERSION / 10000) + '.' + std::to_string(KOKKOS_VERSION / 100 % 100) +
         '.' + std::to_string(KOKKOS_VERSION % 100);
}

Memory Device::allocate(std::string const& label, Index bytes) const {
  // Without the instance, Kokkos would allocate on the default one's device.
  return allocate_in<DeviceMemory>(label, bytes, queues_->kernels);
}

Memory Device::allocate_pinned(std::string const& label, Index bytes) {
  return allocate_in<kernels::PinnedSpace>(label, bytes);
}

void Device::upload(void* to, void const* from, Index bytes) const {
  copy_bytes<DeviceMemory, Kokkos::HostSpace>(queues_->copies, to, from, bytes);
  kernels::fence(queues_->copies, "tally::upload");
}

void Device::download(void* to, void const* from, Index bytes) const {
  copy_bytes<Kokkos::HostSpace, DeviceMemory>(queues_->copies, to, from, bytes);
  kernels::fence(queues_->copies, "tally::download");
}

std::function<void(void*, void const*, Index)> Device::downloader() const {
  return backend::downloader(queues_->kernels);
}

void Device::copy(void* to, void const* from, Index bytes) const {
  copy_bytes<DeviceMemory, DeviceMemory>(queues_->kernels, to, from, bytes);
}

void Device::fill(void* to, Index bytes, std::byte value) const {
  Kokkos::deep_copy(queues_->kernels, Bytes<DeviceMemory>(static_cast<char*>(to), bytes),
                    static_cast<char>(value));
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

std::function<void()> Device::mark() const { return backend::mark(queues_->kernels); }

void Device::wait_for_previous_mark() { std::exchange(queues_->previous_mark, mark())(); }

bool Device::can_replay() { return is_gpu() && !Kokkos::Tools::profileLibraryLoaded(); }

std::function<void()> Device::capture(std::function<void()> const& queue, bool overlap) const {
  return backend::capture(queues_->kernels, queue, overlap);
}

}  // namespace tally::engine

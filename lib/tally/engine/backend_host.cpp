// On the host, a kernel has finished when its launch returns.

#include <tally/engine/backend.hpp>
#include <tally/engine/device.hpp>
#include <tally/engine/routines_host.hpp>
#include <tally/engine/shared_library.hpp>
#include <tally/io/host_memory.hpp>
#include <tally/kernels/queue.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace tally::engine {

void backend::require_device() {}

std::string Device::name() const { return kernels::device_name(instance(space())); }

void backend::allow_early_start(Space const& /*space*/) {}

// Small pages take longer to touch first than a pass over them does.
void backend::advise(void* data, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, data, bytes) != nullptr) madvise(data, bytes, MADV_HUGEPAGE);
}

void backend::forbid_early_start() {}

void backend::select(Space const& /*space*/) {}

int Device::number() const { return 0; }

std::size_t Device::identity() const { return backend::identify_machine(); }

std::function<void(void*, void const*, Index)> Device::downloader() const {
  return [](void* to, void const* from, Index bytes) { std::memcpy(to, from, bytes); };
}

Index Device::free_bytes() const { return io::free_host_bytes(); }

Space backend::second_queue(Space const& space) { return space; }

std::function<void()> Device::mark() const {
  return [] {};
}

std::function<void()> Device::capture(std::function<void()> const& queue) const { return queue; }

bool Device::launch_together(std::function<void()> const& /*queue*/) const { return false; }

CompiledSweep Device::load_direct(std::string const& file, std::string const& name) const {
  auto* const work =
      load_function<void(void const* closure, int rank, int league, void* scratch)>(file, name);
  return [this, work](std::string const& label, kernels::Policy const& sizes, void const* closure,
                      bool together) {
    if (together) return false;
    Kokkos::parallel_for(label, kernels::team_policy(instance(space()), sizes),
                         [&](kernels::TeamOf<Space> const& team) {
                           work(closure, team.league_rank(), team.league_size(),
                                team.team_scratch(1).get_shmem_aligned(
                                    sizes.scratch * sizeof(kernels::Word), kernels::cache_line));
                         });
    return true;
  };
}

Call make_routine(void const* space, std::string const& label, RoutineShape const& call) {
  return make_host_routine(instance(space), label, call);
}

}  // namespace tally::engine

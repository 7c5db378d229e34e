// For a device that has no file of its own, such as HIP's or SYCL's. Where Kokkos has no word for
// something, such as events and graphs, this gets the same results by waiting or launching again.

#include <tally/compile/toolchain.hpp>
#include <tally/engine/backend.hpp>
#include <tally/engine/device.hpp>
#include <tally/error.hpp>
#include <tally/io/host_memory.hpp>

#include <cstring>
#include <string>

namespace tally::engine {
namespace {

// Three things have no such way round: a device's number, its free memory, and a copy that a second
// thread may make, which Kokkos's tools must not see.

[[maybe_unused]] void require(bool succeeded, char const* action) {
  if (!succeeded) throw RunError(std::string(Space::name()) + " could not " + action);
}

#if defined(KOKKOS_ENABLE_HIP)

int number_of(Space const& space) { return space.hip_device(); }

Index free_bytes_of(Space const& space) {
  std::size_t free = 0;
  std::size_t total = 0;
  require(
      hipSetDevice(number_of(space)) == hipSuccess && hipMemGetInfo(&free, &total) == hipSuccess,
      "measure its memory");
  return static_cast<Index>(free);
}

void copy_unseen(Space const& /*space*/, void* to, void const* from, Index bytes) {
  require(hipMemcpy(to, from, bytes, hipMemcpyDefault) == hipSuccess, "copy the history");
}

#elif defined(KOKKOS_ENABLE_SYCL)

int number_of(Space const& /*space*/) { return Kokkos::device_id(); }

// SYCL tells only how much there is in all, so half is left to others.
Index free_bytes_of(Space const& space) {
  return space.sycl_queue().get_device().get_info<sycl::info::device::global_mem_size>() / 2;
}

void copy_unseen(Space const& space, void* to, void const* from, Index bytes) {
  space.sycl_queue().memcpy(to, from, bytes).wait_and_throw();
}

#elif defined(KOKKOS_ENABLE_CUDA)

int number_of(Space const& space) { return space.cuda_device(); }

Index free_bytes_of(Space const& space) {
  std::size_t free = 0;
  std::size_t total = 0;
  require(cudaSetDevice(number_of(space)) == cudaSuccess &&
              cudaMemGetInfo(&free, &total) == cudaSuccess,
          "measure its memory");
  return static_cast<Index>(free);
}

void copy_unseen(Space const& /*space*/, void* to, void const* from, Index bytes) {
  require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault) == cudaSuccess, "copy the history");
}

#else

int number_of(Space const& /*space*/) { return 0; }

Index free_bytes_of(Space const& /*space*/) { return io::free_host_bytes(); }

void copy_unseen(Space const& /*space*/, void* to, void const* from, Index bytes) {
  std::memcpy(to, from, bytes);
}

#endif

}  // namespace

void backend::require_device() {}

void backend::select(Space const& /*space*/) {}

void backend::advise(void* /*data*/, std::size_t /*bytes*/) {}

void backend::allow_early_start(Space const& /*space*/) {}

void backend::forbid_early_start() {}

Space backend::second_queue(Space const& space) { return space; }

std::string Device::name() const { return kernels::device_name(instance(space())); }

int Device::number() const { return number_of(instance(space())); }

// Ranks that each see one GPU of several all call it 0. They then share out less memory than they
// have, which is the safe side.
std::size_t Device::identity() const { return backend::identify_machine() + number(); }

Index Device::free_bytes() const { return free_bytes_of(instance(space())); }

std::function<void(void*, void const*, Index)> Device::downloader() const {
  return [&space = instance(space())](void* to, void const* from, Index bytes) {
    copy_unseen(space, to, from, bytes);
  };
}

std::function<void()> Device::mark() const {
  fence();
  return [] {};
}

std::function<void()> Device::capture(std::function<void()> const& queue) const { return queue; }

bool Device::launch_together(std::function<void()> const& /*queue*/) const { return false; }

CompiledSweep Device::load_direct(std::string const& file, std::string const& /*name*/) const {
  throw compile::CompileError("cannot load " + file + ": this build compiles only through Kokkos");
}

}  // namespace tally::engine

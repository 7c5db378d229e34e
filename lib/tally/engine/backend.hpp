#pragma once

// What Kokkos cannot express. backend_cuda.cpp, backend_host.cpp and backend_portable.cpp each
// define these functions, and the members of Device that device.cpp does not.

#include <tally/kernels/device_name.hpp>
#include <tally/kernels/kokkos_ext.hpp>

#include <fstream>

namespace tally::engine {

using Space = Kokkos::DefaultExecutionSpace;

/// For `Device::space()`.
inline Space const& instance(void const* space) { return *static_cast<Space const*>(space); }

/// A buffer, where its type and rank are known.
template <class Data, class Layout = Kokkos::LayoutLeft>
using Unmanaged = Kokkos::View<Data, Layout, Space::device_type, Kokkos::MemoryUnmanaged>;

namespace backend {

/// Throws InputError, where Kokkos would abort, if there is no device that this build can use.
void require_device();

/// Makes this thread's calls to the vendor's libraries go to the instance's device.
void select(Space const& space);

/// Tells the system of a new array, before anything touches it.
void advise(void* data, std::size_t bytes);

/// As Device::allow_early_start.
void allow_early_start(Space const& space);

/// Leaves the capture under way as it is recorded. The vendor's libraries may put their workspace
/// in it, and no edge of a graph that allocates can be altered.
void forbid_early_start();

/// An instance whose work may overlap with that of `space`.
Space second_queue(Space const& space);

/// Equal for the processes of one machine, even in different containers.
inline std::size_t identify_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return std::hash<std::string>{}(boot);
}

}  // namespace backend
}  // namespace tally::engine

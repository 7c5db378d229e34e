#pragma once

// What Kokkos cannot express, for CUDA and for the host.

#include <tally/kernels/kokkos_ext.hpp>

#include <functional>
#include <string>

namespace tally::engine {

using Space = Kokkos::DefaultExecutionSpace;

namespace backend {

/// Throws InputError, where Kokkos would abort, if there is no device that this build can use.
void require_device();

std::string name(Space const& space);
Index free_bytes(Space const& space);
/// Equal for processes that share the device's memory.
std::size_t identity(Space const& space);

/// Makes this thread's calls to the vendor's libraries go to the instance's device.
void select(Space const& space);

/// A copy to pinned memory, which waits for itself alone. It makes no call to Kokkos, whose tools
/// expect one thread.
std::function<void(void*, void const*, Index)> downloader(Space const& space);

/// An instance whose work may overlap with that of `space`.
Space second_queue(Space const& space);

/// Marks the end of a queue. The result waits until the device has got that far.
std::function<void()> mark(Space const& space);

std::function<void()> capture(Space const& space, std::function<void()> const& queue, bool overlap);

}  // namespace backend
}  // namespace tally::engine

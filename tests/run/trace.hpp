#pragma once

#include <functional>
#include <set>
#include <string>

namespace tally::run {

struct Trace {
  // As Kokkos Tools see them.
  int launches = 0, allocations = 0, copies = 0, fences = 0;
  std::set<std::string> labels, regions, views;
  // As CUPTI sees the calls to CUDA's driver. A wait is for an event, and a fence for everything.
  int cuda_launches = 0, cuda_allocations = 0, cuda_copies = 0, cuda_fences = 0, cuda_waits = 0;
};

bool traces_cuda();

/// Call it before Kokkos is initialised.
void prepare_tracing();
/// Call it afterwards, so that runs are prepared as they are without a tool.
void unload_tools();

Trace record_trace(std::function<void()> const& work);

}  // namespace tally::run

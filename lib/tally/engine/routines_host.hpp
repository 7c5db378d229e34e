#pragma once

#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>

namespace tally::engine {

using Host = Kokkos::DefaultHostExecutionSpace;

/// As `make_routine`, for arrays in the host's memory.
Call make_host_routine(Host const& space, std::string const& label, RoutineShape const& call);

}  // namespace tally::engine

#pragma once

#include <tally/graph/split.hpp>
#include <tally/ranks/communicator.hpp>

namespace tally::monitor {

/// The shape of the grid that the ranks' boxes of a View make up. Throws InputError on all ranks if
/// two overlap, or a cell is in none.
Shape tiled_shape(std::string const& name, std::vector<graph::Box> const& boxes,
                  ranks::Communicator const& communicator);

}  // namespace tally::monitor

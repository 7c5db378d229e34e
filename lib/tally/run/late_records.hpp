#pragma once

// Finishes a record whose exchanges were left out of the loop.

#include <tally/engine/device.hpp>
#include <tally/graph/program.hpp>
#include <tally/ranks/communicator.hpp>

namespace tally::run {

/// The rows of each of a record's columns: all of the first rank's, then the second's, and so on.
using Ingredients = std::map<graph::NodeId, ranks::Bytes>;

/// The rows of `value`.
ranks::Bytes finish_late_record(engine::Device& device, graph::Program const& program,
                                graph::NodeId value, Ingredients const& ingredients, Index rows,
                                int ranks);

}  // namespace tally::run

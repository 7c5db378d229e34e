#pragma once

#include <tally/graph/program.hpp>

namespace tally::run {

/// What a run's results need, as far as that is certain before it.
struct ResultSizes {
  Index on_disk;
  Index in_memory;  ///< Of the host, if large records go to a draft of the output.
};

ResultSizes least_result_sizes(graph::Program const& program, int ranks = 1);

}  // namespace tally::run

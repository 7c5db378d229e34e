#pragma once

#include <tally/kernels/reductions.hpp>

namespace tally::graph {

using Reducer = kernels::Reduction;

}  // namespace tally::graph

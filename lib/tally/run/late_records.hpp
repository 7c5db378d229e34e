#pragma once

// Finishes a record whose exchanges were left out of the loop.

#include <tally/run/site.hpp>

namespace tally::run {

/// The rows of each of a record's columns: all of the first rank's, then the second's, and so on.
using Ingredients = std::map<graph::NodeId, ranks::Bytes>;

/// The rows of `value`.
ranks::Bytes finish_late_record(Site const& site, graph::NodeId value,
                                Ingredients const& ingredients, Index rows);

}  // namespace tally::run

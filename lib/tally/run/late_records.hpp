#pragma once

// Finishes a record whose exchanges were left out of the loop.

#include <tally/run/site.hpp>

namespace tally::run {

/// This rank's rows of each of a record's columns.
using Ingredients = std::map<graph::NodeId, ranks::Bytes>;

/// All ranks make the call. The first calls `put(offset, bytes)` with each piece of the rows of
/// `value`, in order.
void finish_late_record(Site const& site, graph::NodeId value, Ingredients ingredients, Index rows,
                        std::function<void(Index, std::span<std::byte>)> const& put);

}  // namespace tally::run

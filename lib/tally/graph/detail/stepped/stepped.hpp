#pragma once

// What is done to a finished program that a host program steps.

#include <tally/graph/program.hpp>

namespace tally::graph::detail {

// In ghost_rows.cpp.

/// Warns of slices that would cut the ghost rows off one rank's array, but are of all ranks' rows.
void warn_of_ghost_rows(Program& program);

// In state.cpp.

/// Makes a carry of each value that is computed from the host's arrays before the loop and read in
/// or after it. The carries are then all that a step needs of the past, whatever the plan.
void hold_loaded_values(Program& program);

/// The externals with twice the room along their varying axes, if the program reads any such.
std::optional<Externals> with_more_room(Program const& program, Externals externals);

/// Throws DeckError if something that outlives a step has another shape where there is more room.
void require_same_state(Program const& program, Program const& roomier);

}  // namespace tally::graph::detail

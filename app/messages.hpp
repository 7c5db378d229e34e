#pragma once

// Errors and warnings, on standard error.

#include <tally/graph/program.hpp>

namespace tally::app {

/// Prints at once, and never throws: a terminal that has gone must not cost a run its results.
void say(std::string const& text, std::FILE* stream = stdout);

/// Returns the exit status that goes with it.
int print_error(std::exception const& error);
int exit_status(std::exception const& error);

void warn(std::string_view message);

/// Of each line that means something else in NumPy, to the results.
void warn_of_differences(graph::Program const& program);

/// Of each line that `--reproducible` cannot make the same on every machine.
void warn_of_irreproducible_lines(graph::Program const& program);

}  // namespace tally::app

#pragma once

// The one part of the library that must be linked, as tally::tally.

#include <tally/require_cxx20.hpp>

#include <tally/library/host_history.hpp>

#include <filesystem>

namespace tally {

/// Writes an output file of format 1, with a record for each column. It replaces an earlier output
/// atomically, and refuses to replace any other file. Throws InputError or RunError.
///
/// If the History had a Communicator, every rank calls it, and one writes. Without one it sends
/// nothing, and refuses to replace what another rank of the same job has written.
void write(std::filesystem::path const& path, HostHistory const& history);

}  // namespace tally

#pragma once

#include <tally/io/detail/file.hpp>

namespace tally::io::detail {

/// Throws InputError if a classic netCDF file is shorter than its header says. The netCDF library
/// does not check, and returns zeros for what is missing.
void check_netcdf_length(File const& file);

}  // namespace tally::io::detail

#pragma once

// Opening datasets. Callers hold the Lock, except to read.

#include <tally/io/detail/hdf5/handle.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io::detail::hdf5 {

/// Checks everything that a read will need. A record has one axis more than a deck's arrays may.
std::unique_ptr<Reader> open_dataset(Handle dataset, bool raw, int most_axes = max_rank);

/// The axis that a dimension scale, or an auxiliary coordinate, stands for. It takes the Lock, and
/// the caller must not hold it.
Axis read_axis(Handle scale, Index extent);

/// The group or dataset at a path; empty if there is none. Throws InputError if a link dangles.
Handle open_object(hid_t file, std::string const& path);

/// Lists the `files` that a dataset's values depend on, and returns the shape of its chunks or, if
/// it is virtual, of a source's; empty if there are none. Throws InputError for a missing filter,
/// virtual source or external file, some of which HDF5 would pass over in silence.
Shape check_dependencies(hid_t dataset, std::vector<std::filesystem::path>& files);

/// Whether a group holds `data`, `indices` and `indptr`.
bool is_sparse_group(hid_t object);

}  // namespace tally::io::detail::hdf5

#pragma once

// Opening datasets. Callers hold the Lock, except to read.

#include <tally/io/detail/hdf5/members.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io::detail::hdf5 {

/// Checks everything that a read will need. A record has one axis more than a deck's arrays may.
std::unique_ptr<Reader> open_dataset(Handle dataset, int most_axes = max_rank,
                                     MemberPath const& member = {});

/// The axis that a dimension scale, or an auxiliary coordinate, stands for. It takes the Lock, and
/// the caller must not hold it.
Axis read_axis(Handle scale, Index extent);

/// The group or dataset at a path; empty if there is none. Throws InputError if a link dangles.
/// With `member`, the path may go on into a dataset's elements, and that gets the rest of it.
Handle open_object(hid_t file, std::string const& path, MemberPath* member = nullptr);

/// Lists the `files` that a dataset's values depend on, and returns the shape of its chunks or, if
/// it is virtual, of a source's; empty if there are none. Throws InputError for a missing filter,
/// or a missing or short virtual source or external file, some of which HDF5 would pass over in
/// silence.
Shape check_dependencies(hid_t dataset, std::vector<std::filesystem::path>& files);

/// Whether a group holds a sparse matrix, as SciPy's three arrays or as MATLAB's.
bool is_sparse_group(hid_t object);
/// Of such a matrix; empty if the group does not say.
Shape sparse_shape(hid_t group);

}  // namespace tally::io::detail::hdf5

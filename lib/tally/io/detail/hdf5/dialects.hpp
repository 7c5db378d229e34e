#pragma once

// What netCDF, MATLAB and openPMD mean by some of their objects, where HDF5 alone would say
// something else. Callers hold the Lock.

#include <tally/io/detail/hdf5/members.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io::detail::hdf5 {

/// Whether a dataset, or a group that stands for an array.
bool is_array(hid_t object);

/// Such an object, or a member of its elements, as the program that wrote it would read it.
std::unique_ptr<Reader> open_array(Handle object, MemberPath const& member = {});

/// The shape of an array that its dataset, if it has one, does not give.
std::optional<Shape> special_shape(hid_t object);

}  // namespace tally::io::detail::hdf5

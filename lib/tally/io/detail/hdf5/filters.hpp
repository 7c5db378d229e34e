#pragma once

// The filters that a dataset's chunks went through.

#include <tally/io/detail/hdf5/handle.hpp>

#include <span>

namespace tally::io::detail::hdf5 {

struct Filter {
  H5Z_filter_t id;
  std::string name;
  unsigned first_parameter;
};

/// In the order in which they were applied. The caller holds the Lock.
std::vector<Filter> filters_of(hid_t creation_properties);

/// Throws InputError, naming the filter and its package, unless HDF5 can undo it. The caller holds
/// the Lock.
void require_filter(Filter const& filter);

/// Whether `undo` knows it. HDF5 undoes filters on one core, and `undo` on any number.
bool can_undo(Filter const& filter);

/// Writes the original of `in` to the start of `out`, and returns its size. Throws InputError if
/// the data is corrupt or does not fit.
std::size_t undo(Filter const& filter, std::span<std::byte const> in, std::span<std::byte> out);

}  // namespace tally::io::detail::hdf5

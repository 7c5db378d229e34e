#pragma once

// The filters that a dataset's chunks went through.

#include <tally/io/detail/hdf5/handle.hpp>

#include <span>

namespace tally::io::detail::hdf5 {

/// Writes the original of `in` to the start of `out`, and returns its size. Throws InputError if
/// the data is corrupt or does not fit.
using Undo = std::size_t (*)(std::span<std::byte const> in, std::span<std::byte> out,
                             std::size_t first_parameter);

struct Filter {
  H5Z_filter_t id;
  std::string name;
  Undo undo = nullptr;  ///< HDF5 undoes filters on one core. This, if there is one, runs on any.
  char const* remedy = "look for it in the Python package hdf5plugin";
  unsigned first_parameter = 0;
};

/// In the order in which they were applied. The caller holds the Lock.
std::vector<Filter> filters_of(hid_t creation_properties);

/// Throws InputError, naming the filter and its package, unless HDF5 can undo it. The caller holds
/// the Lock.
void require_filter(Filter const& filter);

}  // namespace tally::io::detail::hdf5

#pragma once

// What is in an output file. Each call takes the Lock.

#include <tally/io/detail/hdf5/flat_dataset.hpp>

namespace tally::io::detail {

hdf5::Handle create_output(std::filesystem::path const& path);
hdf5::Handle reopen_output(std::filesystem::path const& path);

/// The arrays that are in the file already, and need only a name.
using Written = std::map<FileArray const*, hdf5::FlatDataset>;

/// Calls `open` for the file, with a little more than the bytes that it will add. Before that, it
/// throws InputError for results that no file can hold.
void write_output(Results const& results, Written const& written,
                  std::function<hid_t(Index)> const& open);
/// Likewise for records alone, in datasets that can get more rows.
void write_growing_output(Results const& records, std::function<hid_t(Index)> const& open);
/// Likewise for more rows of the same records, which must be in memory.
void append_to_output(std::span<Results const* const> batches,
                      std::function<hid_t(Index)> const& open);

}  // namespace tally::io::detail

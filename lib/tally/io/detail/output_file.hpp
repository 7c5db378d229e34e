#pragma once

// What is in an output file. Each call takes the Lock.

#include <tally/io/detail/hdf5/flat_dataset.hpp>

namespace tally::io::detail {

hdf5::Handle create_output(std::filesystem::path const& path);

/// The arrays that are in the file already, and need only a name.
using Written = std::map<FileArray const*, hdf5::FlatDataset>;

/// Calls `open` for the file, with a little more than the bytes that it will add. Before that, it
/// throws InputError for results that no file can hold.
void write_output(Results const& results, Written const& written,
                  std::function<hid_t(Index)> const& open);

}  // namespace tally::io::detail

#pragma once

// What is in an output file. Callers hold the Lock.

#include <tally/io/detail/hdf5/flat_dataset.hpp>
#include <tally/io/detail/layout.hpp>

namespace tally::io::detail {

hdf5::Handle create_output(std::filesystem::path const& path);

class OutputContent {
 public:
  /// The arrays that are in the file already, and need only a name.
  using Written = std::map<FileArray const*, hdf5::FlatDataset>;

  /// It refers to both. Throws InputError for results that no file can hold.
  OutputContent(Results const& results, Written const& written);

  /// A little more than it adds to the file.
  Index bytes() const;
  void write_to(hid_t file) const;

 private:
  Results const& results_;
  Written const& written_;
  std::vector<Variable> variables_, state_;
};

}  // namespace tally::io::detail

#pragma once

#include <tally/io/detail/hdf5/handle.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io::detail::hdf5 {

/// A dataset that is open only while it is used, under the Lock. HDF5 keeps every source that it
/// has read of a virtual one open, until the last handle to that is closed.
class VirtualDataset {
 public:
  explicit VirtualDataset(hid_t dataset)
      : file_(H5Iget_file_id(dataset)), reference_(reference_to(dataset)) {}

  Handle open() const {
    return Handle(H5Rdereference2(file_, H5P_DEFAULT, H5R_OBJECT, &reference_));
  }

  /// It takes the Lock.
  void read(hid_t memory_type, Slab const& slab, std::byte* out) const;

 private:
  Handle file_;
  hobj_ref_t reference_;
};

}  // namespace tally::io::detail::hdf5

#pragma once

// As much of the zip format as NumPy writes. A general library would not say where a stored member
// lies, which all cores need in order to read it as they read any .npy file.

#include <tally/io/detail/file.hpp>

#include <memory>
#include <vector>

namespace tally::io::detail::numpy {

struct ZipMember {
  std::string name;
  Index flags, method, checksum, size, packed_size, header_offset;

  bool is_compressed() const { return method != 0; }
};

/// Both throw InputError.
std::vector<ZipMember> list_zip(File const& file);
std::shared_ptr<Bytes const> open_member(std::shared_ptr<File const> file, ZipMember const& member);

}  // namespace tally::io::detail::numpy

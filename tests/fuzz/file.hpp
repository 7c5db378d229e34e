#pragma once

// Reading bytes in every way that a deck or `tally show` can read a file.

#include "fuzz.hpp"

#include <tally/io/detail/reader.hpp>

#include <sys/mman.h>
#include <unistd.h>

namespace tally::fuzz {

/// A file in memory that holds these bytes until the next call.
inline std::filesystem::path file_with(std::string_view bytes) {
  static int const file = memfd_create("input", 0);
  require(
      ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be stored");
  return "/proc/self/fd/" + std::to_string(file);
}

/// The other formats have their own fuzzers, or are parsed by libraries.
inline bool has_format(std::filesystem::path const& path, io::detail::Format wanted) {
  bool has = false;
  accepts([&] { has = io::detail::format_of(path) == wanted; });
  return has;
}

inline void read_every_way(io::Request const& request) {
  accepts([&] {
    auto const source = io::open_source(request);
    Shape const& shape = source->description().shape;
    std::vector<std::byte> whole(element_count(shape) * size_of(source->description().storage));
    source->read(whole);
    if (shape.empty()) return;

    std::vector<std::byte> again(whole.size());
    io::open_frames(request, 0)->read(0, shape[0], again);
    require(again == whole, "an array's frames are its rows");
    auto const across = io::open_frames(request, -1);
    io::Rows const rows{0, shape.size() > 1 ? (shape[0] + 1) / 2 : 1};
    across->read(0, shape.back(), again, rows);
  });
}

}  // namespace tally::fuzz

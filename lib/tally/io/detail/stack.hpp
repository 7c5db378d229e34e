#pragma once

// The arrays that a `frames` call names, checked and put end to end.

#include <tally/io/detail/reader.hpp>

namespace tally::io::detail {

/// One dataset of one file.
struct Part {
  std::filesystem::path path;
  std::optional<std::string> dataset;
  Description description;     ///< Of the dataset as it was when checked, without axes and files.
  Stamps stamps;               ///< None if a writer is adding to it.
  Index first = 0, count = 0;  ///< Its frames within the stack.
};

struct Stack {
  /// Opens and checks every file, one at a time. The requests differ only in their paths.
  Stack(std::vector<Request> const& requests, std::optional<int> frame_axis);

  Part const& part_with(Index frame) const;
  /// A reader whose elements have the stack's storage and encoding.
  std::unique_ptr<Reader> open(Part const& part) const;

  Description description;
  std::vector<Part> parts;  ///< Those that have frames.
  std::optional<int> axis;  ///< Not negative. Without one, each part is a frame.
  Request request;
  /// The parts' encodings differ, so no one description could tell kernels how to decode them.
  bool decodes = false;
};

}  // namespace tally::io::detail

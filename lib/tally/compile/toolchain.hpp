#pragma once

// The compiler, flags and headers of this build, for compiling kernels later.

#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace tally::compile {

/// Why kernels cannot be compiled or loaded.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Header {
  char const* path;
  char const* text;
};

/// What CMake recorded. The headers are part of the program, so that it can be moved.
struct Build {
  char const* version;
  char const* backend;  ///< Kokkos's default execution space.
  bool gpu;
  char const* kokkos;  ///< Its version and a hash of its configuration.
  std::span<char const* const> command;
  std::span<Header const> headers;
};

Build const& this_build();

/// The build's own, unless TALLY_CXX names another.
std::string compiler();

/// All but the source that decides what the compiler makes.
std::string describe_toolchain();

/// Compiles `source` into a shared library, using `folder` for all files. Returns its path.
std::filesystem::path build_library(std::string const& source, std::filesystem::path const& folder);

}  // namespace tally::compile

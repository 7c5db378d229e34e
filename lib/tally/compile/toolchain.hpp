#pragma once

// The compilers, flags and headers of this build, for compiling sweeps later.

#include <filesystem>
#include <span>
#include <stdexcept>
#include <stop_token>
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
  using Command = std::span<char const* const>;  ///< One empty word, where there is none.

  char const* version;
  char const* backend;  ///< Kokkos's default execution space.
  bool gpu;
  char const* kokkos;  ///< Its version and a hash of its configuration.
  Command through_kokkos, direct, nvrtc;
  std::span<Header const> headers;
};

Build const& this_build();

/// The cores that this process may use.
int usable_cores();

/// The same source takes either, to the same bits.
enum class Route {
  direct,  ///< Over the headers in stand_in/, which are many times quicker to read.
  kokkos   ///< Over Kokkos's own, for any back end.
};

/// The build's, as TALLY_CXX, TALLY_ROUTE and TALLY_COMPILE_SECONDS alter it.
class Toolchain {
 public:
  /// Throws InputError for a value of those that has no meaning.
  Toolchain();

  Route route() const { return route_; }
  std::string const& compiler() const { return command_[0]; }
  /// Of what it makes: a shared library, or a GPU's code alone.
  char const* extension() const;
  /// All but the source that decides what it makes.
  std::string describe() const;

  /// Puts the headers in an empty folder. Throws CompileError, also if the compiler is absent.
  void furnish(std::filesystem::path const& workshop) const;
  /// Compiles `source` in a new folder of a furnished one, and returns the result's path. Throws
  /// CompileError if the compiler fails, takes too long or is stopped.
  std::filesystem::path compile(std::string const& source, std::filesystem::path const& folder,
                                std::stop_token const& stop) const;

 private:
  Route route_ = Route::direct;
  std::vector<std::string> command_;
  double most_seconds_ = 0;  ///< Or 0, for a limit that suits the source.
};

}  // namespace tally::compile

#pragma once

// Compiled kernels, kept by the hash of all that went into them.

#include <tally/compile/toolchain.hpp>

#include <memory>

namespace tally::compile {

/// TALLY_CACHE_DIR, or `tally` in the user's cache folder. Empty if there is no home.
std::filesystem::path cache_folder();

/// The shared library for some source. Where the cache cannot be used or trusted, the library is
/// built elsewhere, and lasts as long as this object. Throws CompileError.
class CachedLibrary {
 public:
  explicit CachedLibrary(std::string const& source,
                         std::filesystem::path const& cache = cache_folder());

  std::filesystem::path const& path() const { return path_; }
  bool was_cached() const { return was_cached_; }
  /// Why the cache was not used, or nothing.
  std::string const& complaint() const { return complaint_; }

 private:
  std::shared_ptr<std::filesystem::path const> workshop_;
  std::filesystem::path path_;
  std::string complaint_;
  bool was_cached_ = false;
};

}  // namespace tally::compile

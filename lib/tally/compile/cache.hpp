#pragma once

// Compiled kernels, kept by the hash of all that went into them.

#include <tally/compile/toolchain.hpp>

#include <memory>

namespace tally::compile {

/// TALLY_CACHE_DIR, or `tally` in the user's cache folder. Empty if there is no home.
std::filesystem::path cache_folder();

/// The shared library for some source. Where the cache cannot be used or trusted, the library is
/// built elsewhere, and lasts as long as this object. Throws CompileError.
struct CachedLibrary {
  explicit CachedLibrary(std::string const& source);

  std::filesystem::path path;
  bool was_cached = false;
  std::string complaint;  ///< Why the cache was not used, or nothing.

 private:
  std::shared_ptr<std::filesystem::path const> workshop_;
};

}  // namespace tally::compile

#pragma once

// Compiled kernels, kept by the hash of all that went into them.

#include <tally/compile/toolchain.hpp>

#include <optional>

namespace tally::compile {

/// TALLY_CACHE_DIR, or `tally` in the user's cache folder. Empty if there is no home.
std::filesystem::path cache_folder();

/// Where the folder cannot be used or trusted, what is compiled lasts as long as this object.
class Cache {
 public:
  explicit Cache(Toolchain const& toolchain);
  ~Cache();
  Cache(Cache const&) = delete;
  Cache& operator=(Cache const&) = delete;

  /// Why the folder is not used, or nothing.
  std::string const& complaint() const { return complaint_; }

  std::optional<std::filesystem::path> find(std::string const& source) const;

  /// Makes the folder to compile in, which only this user can enter. Throws CompileError.
  std::filesystem::path const& open_workshop();
  /// Takes in what was made there, and returns where it is now. Any thread may call it.
  std::filesystem::path keep(std::filesystem::path const& product, std::string const& source) const;

 private:
  std::filesystem::path entry_for(std::string const& source) const;

  std::filesystem::path folder_, workshop_;
  std::string complaint_, toolchain_, extension_;
};

}  // namespace tally::compile

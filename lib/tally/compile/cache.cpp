#include <tally/compile/cache.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>

namespace tally::compile {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t most_cache_bytes = 512 << 20;
constexpr std::size_t digest_length = 32;

/// Half of a SHA-256, in hexadecimal.
std::string digest(std::string_view text) {
  unsigned char hash[SHA256_DIGEST_LENGTH];
  if (SHA256(reinterpret_cast<unsigned char const*>(text.data()), text.size(), hash) == nullptr)
    throw CompileError("OpenSSL cannot compute a SHA-256 for the kernel cache");
  return fmt::format("{:02x}", fmt::join(hash, hash + digest_length / 2, ""));
}

std::string read_file(fs::path const& path) {
  std::error_code error;
  auto const size = fs::file_size(path, error);
  std::string text(error ? 0 : size, 0);
  std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text));
  return text;
}

bool is_private(fs::path const& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Whether no other user can swap what a folder holds. A group of the user's own counts as the
/// user.
bool is_safe_parent(fs::path const& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || (status.st_uid != geteuid() && status.st_uid != 0))
    return false;
  bool const own_group = status.st_gid == getegid() && getegid() == geteuid();
  return (status.st_mode & S_ISVTX) != 0 ||
         (status.st_mode & (own_group ? S_IWOTH : S_IWOTH | S_IWGRP)) == 0;
}

/// Makes the cache's folder and resolves its links. Returns why it cannot be trusted, or nothing.
std::string open_cache(fs::path& cache) {
  if (cache.empty()) return "there is no home folder";
  std::error_code error;
  if (fs::create_directories(cache, error)) fs::permissions(cache, fs::perms::owner_all, error);
  fs::path const resolved = error ? cache : fs::canonical(cache, error);
  if (error) return fmt::format("cannot make {}: {}", cache.string(), error.message());
  cache = resolved;
  for (fs::path folder = cache; folder.has_relative_path(); folder = folder.parent_path()) {
    if (!(folder == cache ? is_private(folder) : is_safe_parent(folder))) {
      return fmt::format("another user can write to {}", folder.string());
    }
  }
  return {};
}

// An entry is what the compiler made, followed by the digest of its key and its own bytes.
bool is_whole(fs::path const& entry, std::string const& key) {
  if (!is_private(entry)) return false;
  std::string const bytes = read_file(entry);
  return bytes.size() > digest_length &&
         bytes.ends_with(digest(key + bytes.substr(0, bytes.size() - digest_length)));
}

bool publish(fs::path const& library, fs::path const& entry, std::string const& key) {
  std::string const seal = digest(key + read_file(library));
  if (!(std::ofstream(library, std::ios::binary | std::ios::app) << seal).flush()) return false;
  std::error_code error;
  fs::permissions(library, fs::perms::owner_all, error);
  if (!error) fs::rename(library, entry, error);
  return !error;
}

/// Removes the entries that were used longest ago, and the workshops of runs that were killed.
void trim(fs::path const& cache) {
  std::error_code error;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> entries;
  for (fs::directory_entry const& file : fs::directory_iterator(cache, error)) {
    std::string const name = file.path().filename();
    auto const used = file.last_write_time(error);
    if (error) continue;
    if (name.find('.') == digest_length && (name.ends_with(".so") || name.ends_with(".cubin")))
      entries.emplace(used, file.path());
    if (name.starts_with("tally-build-") &&
        fs::file_time_type::clock::now() - used > std::chrono::days(1)) {
      fs::remove_all(file.path(), error);
    }
  }
  std::uintmax_t bytes = 0;
  for (auto const& [used, path] : entries) {
    auto const size = fs::file_size(path, error);
    bytes += error ? 0 : size;
    if (bytes > most_cache_bytes && bytes > size) fs::remove(path, error);
  }
}

}  // namespace

fs::path cache_folder() {
  auto const named_by = [](char const* variable) {
    char const* const value = std::getenv(variable);
    return fs::path(value == nullptr ? "" : value);
  };
  if (fs::path folder = named_by("TALLY_CACHE_DIR"); !folder.empty()) return folder;
  if (fs::path const folder = named_by("XDG_CACHE_HOME"); !folder.empty()) return folder / "tally";
  fs::path const home = named_by("HOME");
  return home.empty() ? home : home / ".cache/tally";
}

Cache::Cache(Toolchain const& toolchain)
    : folder_(cache_folder()),
      complaint_(open_cache(folder_)),
      toolchain_(digest(toolchain.describe())),
      extension_(toolchain.extension()) {}

Cache::~Cache() {
  if (workshop_.empty()) return;
  std::error_code ignored;
  fs::remove_all(workshop_, ignored);
  if (complaint_.empty()) trim(folder_);
}

fs::path Cache::entry_for(std::string const& source) const {
  return folder_ / (digest(toolchain_ + source) + extension_);
}

std::optional<fs::path> Cache::find(std::string const& source) const {
  fs::path const entry = entry_for(source);
  if (!complaint_.empty() || !is_whole(entry, entry.stem())) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
  return entry;
}

fs::path const& Cache::open_workshop() {
  if (complaint_.empty() && access(folder_.c_str(), W_OK | X_OK) != 0)
    complaint_ = fmt::format("cannot write to {}: {}", folder_.string(), std::strerror(errno));
  std::error_code error;
  fs::path const temporary = fs::temp_directory_path(error);
  fs::path const parent = complaint_.empty() ? folder_ : error ? "/tmp" : temporary;
  std::string name = fs::absolute(parent) / "tally-build-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw CompileError(
        fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  }
  return workshop_ = name;
}

fs::path Cache::keep(fs::path const& product, std::string const& source) const {
  fs::path const entry = entry_for(source);
  return complaint_.empty() && publish(product, entry, entry.stem()) ? entry : product;
}

}  // namespace tally::compile

// The temporary lies beside its target, since a rename is atomic only within one file system. Its
// name says which process writes it, so that a later one can tell whether it was abandoned.

#include <tally/io/detail/replacement.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/ops/shape.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <charconv>
#include <csignal>

namespace tally::io::detail {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(fs::path const& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// Tells apart the machines and containers that share a folder: each has its own process numbers.
std::string process_space() {
  char host[256] = {};
  ::gethostname(host, sizeof host - 1);
  std::error_code error;
  std::string const text = host + fs::read_symlink("/proc/self/ns/pid", error).string();
  return fmt::format("{:08x}.",
                     ::crc32_z(0, reinterpret_cast<Bytef const*>(text.data()), text.size()));
}

/// `writer` is the end of a temporary's name: `SPACE.PROCESS.ATTEMPT.tmp`. A lock would say more,
/// but on NFS it would conflict with the one that HDF5 takes.
bool is_abandoned(fs::path const& temporary, std::string_view writer) {
  constexpr auto longest_pause = std::chrono::hours(1);
  std::string const space = process_space();
  if (pid_t process = 0; writer.starts_with(space)) {
    std::from_chars(writer.data() + space.size(), writer.data() + writer.size(), process);
    if (process == ::getpid()) return false;
    if (process > 0 && ::kill(process, 0) != 0 && errno == ESRCH) return true;
  }
  std::error_code error;
  auto const written = fs::last_write_time(temporary, error);
  return !error && fs::file_time_type::clock::now() - written > longest_pause;
}

std::string prefix_for(fs::path const& target) {
  return fmt::format(".{}.tally-", target.filename().string().substr(0, 128));
}

/// Calls `may_go` as `is_abandoned` is called.
void remove_temporaries(fs::path const& target, auto const& may_go) {
  std::string const prefix = prefix_for(target);
  std::error_code error;
  for (fs::directory_iterator entry(folder_of(target), error), end; entry != end;
       entry.increment(error)) {
    std::string const name = entry->path().filename().string();
    if (name.starts_with(prefix) && name.ends_with(".tmp") &&
        may_go(entry->path(), std::string_view(name).substr(prefix.size())))
      ::unlink(entry->path().c_str());
  }
}

/// This only makes a new name outlast a power cut. The file is in place whether or not it works.
void sync_folder_of(fs::path const& file) {
  if (int const folder = ::open(folder_of(file).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

}  // namespace

Replacement::Replacement(fs::path const& target) : target_(target) {
  std::string const prefix = prefix_for(target_);
  fs::path const folder = folder_of(target_);
  remove_temporaries(target_, is_abandoned);
  // Nobody who cannot read the earlier file may read this one while it is written.
  struct stat earlier {};
  mode_t const mode =
      ::stat(target_.c_str(), &earlier) == 0 ? (earlier.st_mode & 0666) | 0600 : 0666;
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    path_ = folder / fmt::format("{}{}{}.{}.tmp", prefix, process_space(), ::getpid(), attempt);
    descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ >= 0 || errno == EEXIST) continue;
    if (errno == ENOENT && ::access(folder.c_str(), F_OK) != 0)
      fail("the folder {} does not exist", folder.string());
    fail("cannot create a file in the folder {}: {}", folder.string(), system_message());
  }
}

Replacement::~Replacement() {
  // HDF5 may still have it open, which would keep its space.
  if (!path_.empty() && ::unlink(path_.c_str()) == 0 && !is_published_)
    std::ignore = ::ftruncate(descriptor_, 0);
  ::close(descriptor_);
}

void Replacement::require_room(Index bytes) const {
  auto const needed = static_cast<double>(bytes);
  // Some network and user-space file systems report no blocks at all.
  if (struct statvfs disk{}; ::fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0) {
    double const free = static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
    if (free < needed) {
      fail("there is too little disk space: it needs {}, and {} is free", format_bytes(needed),
           format_bytes(free));
    }
  }
  struct stat now {};
  ::fstat(descriptor_, &now);
  double const whole = needed + static_cast<double>(now.st_size);
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
                      static_cast<double>(limit.rlim_cur) < whole) {
    fail("it would pass the limit on a file's size (ulimit -f) of {} by at least {}",
         format_bytes(static_cast<double>(limit.rlim_cur)),
         format_bytes(whole - static_cast<double>(limit.rlim_cur)));
  }
}

void Replacement::sync() const {
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("{}", system_message());
}

void Replacement::prepare() const {
  // A private file must not become public by being replaced. Not every file system has modes.
  if (struct stat earlier{}; ::stat(target_.c_str(), &earlier) == 0)
    ::fchmod(descriptor_, earlier.st_mode & 0777);
  sync();
}

void Replacement::commit(Destination& destination) {
  prepare();
  destination.take(path_);
  path_.clear();
  sync_folder_of(target_);
}

void Replacement::publish(Destination& destination) {
  prepare();
  is_published_ = true;
  fs::path const link = fs::path(path_).replace_extension("link.tmp");
  ::unlink(link.c_str());
  if (::link(path_.c_str(), link.c_str()) != 0) {
    // Not every file system has hard links.
    Replacement twin(target_);
    twin.copy(*this);
    return twin.commit(destination);
  }
  try {
    destination.take(link);
  } catch (InputError const&) {
    ::unlink(link.c_str());
    throw;
  }
  sync_folder_of(target_);
}

bool Replacement::is_private() const {
  struct stat own {};
  if (::access(path_.c_str(), W_OK) != 0 || ::fstat(descriptor_, &own) != 0 || own.st_nlink != 1)
    return false;
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
  ::flock(descriptor_, LOCK_UN);
  return true;
}

void Replacement::copy(Replacement const& other) const {
  struct stat source {};
  if (::fstat(other.descriptor_, &source) != 0) fail("{}", system_message());
  require_room(source.st_size);
  std::vector<std::byte> piece(1 << 20);
  for (off_t offset = 0; offset < source.st_size;) {
    ssize_t bytes = ::pread(other.descriptor_, piece.data(), piece.size(), offset);
    if (bytes > 0) bytes = ::write(descriptor_, piece.data(), bytes);
    if (bytes == 0) fail("the file has shrunk while it was being copied");
    if (bytes < 0 && errno != EINTR) fail("{}", system_message());
    offset += std::max<ssize_t>(bytes, 0);
  }
}

void Replacement::remove_others(fs::path const& target) {
  std::string const own = fmt::format("{}{}.", process_space(), ::getpid());
  remove_temporaries(
      target, [&](fs::path const&, std::string_view writer) { return !writer.starts_with(own); });
}

}  // namespace tally::io::detail

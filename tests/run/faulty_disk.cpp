// Preloaded, it gives a program a file system with no locks, if NO_LOCKS is set, and one that is
// full in every folder that has a file called `full`.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace {

bool is_full(int descriptor) {
  std::error_code error;
  auto const path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error);
  return path.is_absolute() && exists(path.parent_path() / "full", error);
}

int fail_with(int code) {
  errno = code;
  return -1;
}

}  // namespace

extern "C" int flock(int descriptor, int operation) noexcept {
  if (std::getenv("NO_LOCKS") != nullptr) return fail_with(ENOLCK);
  return static_cast<int>(syscall(SYS_flock, descriptor, operation));
}

extern "C" ssize_t pwrite64(int descriptor, void const* bytes, size_t count, off64_t offset) {
  return is_full(descriptor) ? fail_with(ENOSPC)
                             : syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}

extern "C" ssize_t pwrite(int descriptor, void const* bytes, size_t count, off_t offset) {
  return pwrite64(descriptor, bytes, count, offset);
}

#include <tally/io/destination.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/source.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

namespace tally::io {
namespace {

using namespace detail;
namespace fs = std::filesystem;

fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int i = 0; fs::is_symlink(path, error); ++i) {
    fs::path const next = fs::read_symlink(path, error);
    if (error || i == most_links) fail("its symbolic links cannot be followed");
    path = path.parent_path() / next;
  }
  return path;
}

/// Empty if nothing has the name.
std::string identity_of(fs::path const& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {}", status.st_ino, stamp_of(path));
}

fs::path with_infix(fs::path path, std::string const& infix) {
  return path.replace_extension(infix + path.extension().string());
}

/// Returns false if the name is taken. NFS cannot refuse by itself, which leaves an instant open.
bool rename_if_free(fs::path const& from, fs::path const& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST || !identity_of(to).empty()) return false;
  if (::rename(from.c_str(), to.c_str()) != 0) fail("{}", system_message());
  return true;
}

}  // namespace

Destination::Destination(fs::path path, bool may_replace)
    : path_(std::move(path)),
      file_(may_replace
                ? about("cannot write " + path_.string(), [&] { return follow_links(path_); })
                : path_),
      known_(may_replace ? identity_of(file_) : "") {}

void Destination::take(fs::path const& whole) {
  if (!known_.empty() && identity_of(file_) == known_) {
    if (::rename(whole.c_str(), file_.c_str()) != 0) fail("{}", system_message());
  } else {
    fs::path name = file_;
    for (int number = 1; !rename_if_free(whole, name); ++number)
      name = with_infix(file_, std::to_string(number));
    if (name != file_) path_ = file_ = name;
  }
  known_ = identity_of(file_);
}

fs::path Destination::set_aside(std::string const& word) {
  Destination aside(with_infix(file_, word), false);
  about("cannot move " + path_.string() + " aside", [&] { aside.take(file_); });
  return aside.path();
}

}  // namespace tally::io

#include "hand_over.hpp"

#include <tally/error.hpp>

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

namespace tally::app {

std::string companion(char const* name) {
  auto const path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
  if (!exists(path)) throw RunError("cannot start " + path.string() + ": it is missing");
  return path;
}

void hand_over(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  execvp(pointers[0], pointers.data());
  throw RunError("cannot start " + words[0] + ": " + std::strerror(errno));
}

}  // namespace tally::app

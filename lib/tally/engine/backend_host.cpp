// On the host, a kernel has finished when its launch returns.

#include <tally/engine/backend.hpp>

#include <algorithm>
#include <fstream>
#include <limits>

namespace tally::engine::backend {
namespace {

/// What follows the colon on the first line of a file that starts with `key`.
std::string field(char const* path, char const* key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    auto const value = line.find_first_not_of(": \t", line.find(':'));
    if (line.starts_with(key) && value != std::string::npos) return line.substr(value);
  }
  return {};
}

}  // namespace

void require_device() {}

std::string name(Space const& space) {
  std::string const model = field("/proc/cpuinfo", "model name");
  int const threads = processors(space);
  return (model.empty() ? "CPU" : model) + ", " + std::to_string(threads) +
         (threads == 1 ? " thread" : " threads");
}

int processors(Space const& space) { return space.concurrency(); }

Index free_bytes() {
  std::string const kilobytes = field("/proc/meminfo", "MemAvailable");
  Index const available =
      kilobytes.empty() ? std::numeric_limits<Index>::max() : std::stoll(kilobytes) * 1024;
  Index limit = 0;  // A container's or a batch job's.
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(available, limit)
                                                             : available;
}

Space second_queue(Space const& space) { return space; }

std::function<void()> mark(Space const& /*space*/) {
  return [] {};
}

std::function<void()> capture(Space const& /*space*/, std::function<void()> const& queue,
                              bool /*overlap*/) {
  return queue;
}

}  // namespace tally::engine::backend

#include <tally/io/host_memory.hpp>

#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <optional>

namespace tally::io {
namespace {

std::optional<Index> bytes_in(char const* path, char const* key) {
  std::string const kilobytes = field_of(path, key);
  return kilobytes.empty() ? std::nullopt : std::optional<Index>(std::stoll(kilobytes) * 1024);
}

/// A container's limit is at the root, and a batch job's on one of the groups above its process.
Index least_group_limit() {
  Index least = INT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    bool const is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    std::filesystem::path folder = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (auto const& part :
         std::filesystem::path(line.substr(line.find(':', line.find(':') + 1) + 1))) {
      folder /= part.relative_path();
      if (Index limit = 0;
          std::ifstream(folder / (is_unified ? "memory.max" : "memory.limit_in_bytes")) >> limit)
        least = std::min(least, limit);
    }
  }
  return least;
}

}  // namespace

std::string field_of(char const* path, char const* key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    auto const value = line.find_first_not_of(": \t", line.find(':'));
    if (line.starts_with(key) && value != std::string::npos) return line.substr(value);
  }
  return {};
}

Index free_host_bytes() {
  Index available =
      std::min(bytes_in("/proc/meminfo", "MemAvailable").value_or(INT64_MAX), least_group_limit());
  for (auto const& [resource, used] : {std::pair{RLIMIT_AS, "VmSize"}, {RLIMIT_DATA, "VmData"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    available = std::min(available, static_cast<Index>(limit.rlim_cur) -
                                        bytes_in("/proc/self/status", used).value_or(0));
  }
  return available;
}

}  // namespace tally::io

#include <tally/monitor/states.hpp>

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <charconv>

namespace tally::monitor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view state_prefix = "step_";

void require_success(std::error_code const& error, char const* verb, fs::path const& path) {
  if (error)
    throw RunError(
        printable(fmt::format("cannot {} {}: {}", verb, path.string(), error.message())));
}

}  // namespace

fs::path States::path_of(Index step) const {
  return folder_ / fmt::format("{}{}.h5", state_prefix, step);
}

std::vector<Index> States::steps() const {
  std::vector<Index> steps;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    std::string const name = entry->path().filename().string();
    if (!name.starts_with(state_prefix)) continue;
    Index step = -1;
    std::from_chars(name.data() + state_prefix.size(), name.data() + name.size(), step);
    if (step >= 0 && entry->path() == path_of(step)) steps.push_back(step);
  }
  std::ranges::sort(steps);
  return steps;
}

void States::write(Index step, io::Results const& state) const {
  std::error_code error;
  fs::create_directory(folder_, error);
  require_success(error, "create", folder_);
  io::check_output(path_of(step), {}, false, 0);
  io::write_results(path_of(step), state);
}

void States::remove(Index step) const {
  std::error_code error;
  if (io::is_checkpoint(path_of(step))) fs::remove(path_of(step), error);
  require_success(error, "remove", path_of(step));
}

void States::keep_newest(Index count) const {
  std::vector<Index> const all = steps();
  for (Index k = 0; k < std::ssize(all) - count; ++k) remove(all[k]);
}

void States::remove_after(Index step) const {
  for (Index const own : steps()) {
    if (own > step) remove(own);
  }
}

void States::move_to(States const& other) const {
  std::error_code error;
  if (steps().empty()) return;
  fs::path folder = other.folder_;
  for (int number = 1; fs::exists(folder, error); ++number)
    folder = fmt::format("{}.{}", other.folder_.string(), number);
  fs::rename(folder_, folder, error);
  require_success(error, "move", folder_);
}

}  // namespace tally::monitor

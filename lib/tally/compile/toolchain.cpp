#include <tally/compile/toolchain.hpp>

#include <fmt/core.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace tally::compile {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> command() {
  std::vector<std::string> words;
  for (char const* word : this_build().command) {
    if (*word != 0) words.emplace_back(word);
  }
  words[0] = compiler();
  return words;
}

/// Kernels are built for this very processor, and a home folder may be shared with others.
std::string describe_processor() {
  std::ifstream file("/proc/cpuinfo");
  std::string text;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (line.starts_with("model name") || line.starts_with("flags") || line.starts_with("Features"))
      text += line;
  }
  return text;
}

void write_file(fs::path const& path, std::string_view text) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream file(path);
  if (!(file << text).flush())
    throw CompileError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

/// Runs a program without a shell, and returns whether it succeeded.
bool run_program(std::vector<std::string> words, fs::path const& folder, fs::path const& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // Relative names keep the folder's own name away from compiler wrappers, which are shell scripts.
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  int const error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw CompileError(
        fmt::format("cannot start the compiler {}: {}", words[0], std::strerror(error)));
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

std::string first_error(fs::path const& log) {
  std::ifstream file(log);
  std::string last = "it printed nothing";
  for (std::string line; std::getline(file, line);) {
    if (line.find("error") != std::string::npos) return line;
    if (!line.empty()) last = line;
  }
  return last;
}

}  // namespace

std::string compiler() {
  char const* const chosen = std::getenv("TALLY_CXX");
  if (chosen == nullptr || *chosen == 0) return this_build().command[0];
  return std::strchr(chosen, '/') == nullptr ? chosen : fs::absolute(chosen).string();
}

std::string describe_toolchain() {
  std::string text =
      fmt::format("{}\n{}\n", this_build().kokkos, this_build().gpu ? "" : describe_processor());
  for (std::string const& word : command()) text += word + '\n';
  for (Header const& header : this_build().headers) text += header.text;
  return text;
}

fs::path build_library(std::string const& source, fs::path const& folder) {
  for (Header const& header : this_build().headers) write_file(folder / header.path, header.text);
  write_file(folder / "kernels.cpp", source);
  std::vector<std::string> words = command();
  words.insert(words.end(), {"-I.", "kernels.cpp", "-o", "kernels.so"});
  if (!run_program(words, folder, folder / "log")) {
    throw CompileError(
        fmt::format("the compiler {} failed: {}", words[0], first_error(folder / "log")));
  }
  return folder / "kernels.so";
}

}  // namespace tally::compile

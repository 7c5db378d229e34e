#include <tally/compile/toolchain.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>
#include <boost/algorithm/string/split.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

namespace tally::compile {
namespace {

namespace fs = std::filesystem;

/// The program or the shared library that this code is part of.
fs::path own_file() {
  Dl_info symbol;
  void* map = nullptr;
  dladdr1(&this_build(), &symbol, &map, RTLD_DL_LINKMAP);
  char const* const library = static_cast<link_map const*>(map)->l_name;
  std::error_code absent;
  return fs::canonical(*library != 0 ? library : "/proc/self/exe", absent);
}

std::string setting(char const* name) {
  char const* const value = std::getenv(name);
  return value == nullptr ? "" : value;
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

std::string first_error(fs::path const& log) {
  std::ifstream file(log);
  std::string last = "it printed nothing";
  for (std::string line; std::getline(file, line);) {
    if (line.find("error") != std::string::npos) return line;
    if (!line.empty()) last = line;
  }
  return last;
}

/// Runs a program in a folder, with its output in the file `log` there, and returns its wait
/// status. It gets a process group, so that a stop also ends what it has started.
int run(std::vector<std::string> words, fs::path const& folder, std::stop_token const& stop) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t k = 0; k < words.size(); ++k) pointers[k] = words[k].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  int const error =
      posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw CompileError(fmt::format("cannot start {}: {}", words[0], std::strerror(error)));

  std::stop_callback const abandon(stop, [child] { kill(-child, SIGKILL); });
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Toolchain::Toolchain() {
  Build const& build = this_build();
  std::string const named = setting("TALLY_CXX"), route = setting("TALLY_ROUTE");
  if (!route.empty() && route != "direct" && route != "kokkos")
    throw InputError(fmt::format("TALLY_ROUTE is '{}', but must be direct or kokkos", route));
  if (std::string const limit = setting("TALLY_COMPILE_SECONDS");
      !limit.empty() &&
      !(boost::conversion::try_lexical_convert(limit, most_seconds_) && most_seconds_ > 0)) {
    throw InputError(
        fmt::format("TALLY_COMPILE_SECONDS is '{}', but must be a positive number", limit));
  }
  // On a GPU, another compiler stands for Kokkos's wrapper, and takes only that one's flags.
  if (route == "kokkos" || *build.direct[0] == 0 || (build.gpu && !named.empty()))
    route_ = Route::kokkos;

  // A program that only links tally has no NVRTC of ours beside it.
  std::error_code absent;
  fs::path const nvrtc = own_file().replace_filename(build.nvrtc[0]);
  bool const has_nvrtc = route_ == Route::direct && is_regular_file(nvrtc, absent);
  Build::Command const words = route_ == Route::kokkos ? build.through_kokkos
                               : has_nvrtc             ? build.nvrtc
                                                       : build.direct;
  command_.assign(words.begin(), words.end());
  std::erase(command_, "");
  if (has_nvrtc) command_[0] = nvrtc;
  if (!named.empty())
    command_[0] = named.find('/') == std::string::npos ? named : fs::absolute(named).string();
}

char const* Toolchain::extension() const {
  return this_build().gpu && route_ == Route::direct ? ".cubin" : ".so";
}

std::string Toolchain::describe() const {
  std::string text =
      fmt::format("{}\n{}\n", this_build().kokkos, this_build().gpu ? "" : describe_processor());
  for (std::string const& word : command_) text += word + '\n';
  for (Header const& header : this_build().headers) text += header.text;
  return text;
}

void Toolchain::furnish(fs::path const& workshop) const {
  std::vector<std::string> folders;
  boost::split(folders, setting("PATH"), [](char letter) { return letter == ':'; });
  if (std::ranges::none_of(folders, [&](fs::path const& folder) {
        return access((folder / compiler()).c_str(), X_OK) == 0;
      }))
    throw CompileError(fmt::format("the compiler {} was not found", compiler()));
  for (Header const& header : this_build().headers) write_file(workshop / header.path, header.text);
}

fs::path Toolchain::compile(std::string const& source, fs::path const& folder,
                            std::stop_token const& stop) const {
  write_file(folder / "kernels.cpp", source);
  // Many times what a slow and busy machine takes.
  double const usual =
      (route_ == Route::direct ? 30 : 300) + static_cast<double>(source.size()) / 200;
  std::string const limit = fmt::format("{:.4g}", most_seconds_ > 0 ? most_seconds_ : usual);
  std::string const product = std::string("kernels") + extension();
  // The limit holds even if this process is killed. Relative names keep the folder's own name away
  // from compiler wrappers, which are shell scripts.
  std::vector<std::string> words{"env", "TMPDIR=.", "timeout", "-k", "1", limit};
  words.insert(words.end(), command_.begin(), command_.end());
  words.insert(words.end(), {"-I..", "kernels.cpp", "-o", product});

  constexpr int timed_out = 124;
  int const status = run(std::move(words), folder, stop);
  bool const was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  if (was_killed || WEXITSTATUS(status) == timed_out) {
    throw CompileError(
        fmt::format("the compiler {} did not finish: it has {} s, unless TALLY_COMPILE_SECONDS "
                    "gives it more",
                    compiler(), limit));
  }
  if (status != 0 || !exists(folder / product))
    throw CompileError(
        fmt::format("the compiler {} failed: {}", compiler(), first_error(folder / "log")));
  return folder / product;
}

}  // namespace tally::compile

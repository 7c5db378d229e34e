#include <tally/report/python.hpp>

#include <tally/error.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tally::report {
namespace {

bool has_plotting_modules(std::string python) {
  std::string option = "-c";
  // -c would search the working directory for modules, which the script itself will not do.
  std::string code = "import sys; sys.path = [p for p in sys.path if p]; import h5py, matplotlib";
  char* const words[] = {python.data(), option.data(), code.data(), nullptr};
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0) throw std::bad_alloc();
  pid_t child = 0;
  bool const started =
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
      posix_spawnp(&child, python.c_str(), &actions, nullptr, words, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return started && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

std::string find_python() {
  for (char const* const python : {"python3", "/usr/bin/python3"})
    if (has_plotting_modules(python)) return python;
  throw InputError(
      "plotting needs a python3 with matplotlib and h5py, on PATH or in /usr/bin: run 'python3 -m "
      "pip install matplotlib h5py' or 'apt install python3-matplotlib python3-h5py'");
}

}  // namespace tally::report

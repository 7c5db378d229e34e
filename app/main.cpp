// The program that users start. It does not link Kokkos, so it works where there is no GPU driver.

#include "commands.hpp"

#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace {

using namespace tally;

[[noreturn]] void hand_to_device_program(char** words) {
  if (compile::this_build().gpu && dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    throw InputError(
        "this build needs an NVIDIA GPU and its driver, but libcuda.so.1 was not found");
  }
  // Kokkos warns if this is unset. Binding is the user's choice: it pins the threads that read
  // files too.
  setenv("OMP_PROC_BIND", "false", 0);
  auto const program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("tally-device");
  execv(program.c_str(), words);
  throw RunError("cannot start " + program.string() + ": " + std::strerror(errno));
}

}  // namespace

int main(int count, char** words) {
  return app::dispatch(count, words, [&](app::Arguments const& arguments) {
    switch (arguments.command) {
      case app::Command::check: return app::check(arguments);
      case app::Command::explain: return app::explain(arguments);
      case app::Command::compile: return app::compile_deck(arguments);
      default: hand_to_device_program(words);
    }
  });
}

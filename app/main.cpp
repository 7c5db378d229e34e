// The program that users start. It does not link Kokkos, so it works where there is no GPU driver.

#include "commands.hpp"
#include "hand_over.hpp"

#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>

#include <dlfcn.h>

#include <cstdlib>

namespace {

using namespace tally;

[[noreturn]] void hand_to_device_program(std::vector<std::string> words) {
  if (compile::this_build().backend == std::string_view("Cuda") &&
      dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    throw InputError(
        "this build needs an NVIDIA GPU and its driver, but libcuda.so.1 was not found");
  }
  // Kokkos warns if this is unset. Binding is the user's choice: it pins the threads that read
  // files too.
  setenv("OMP_PROC_BIND", "false", 0);
  // OpenBLAS's idle threads would spin for a tenth of a second, on cores that the compiler needs.
  setenv("OPENBLAS_THREAD_TIMEOUT", "20", 0);
  words[0] = app::companion("tally-device");
  app::hand_over(std::move(words));
}

}  // namespace

int main(int count, char** words) {
  return app::dispatch(count, words, [&](app::Arguments const& arguments) {
    switch (arguments.command) {
      case app::Command::check: return app::check(arguments);
      case app::Command::explain: return app::explain(arguments);
      case app::Command::compile: return app::compile_deck(arguments);
      case app::Command::functions: return app::list_functions(arguments);
      case app::Command::show: return app::show(arguments);
      case app::Command::export_csv: return app::export_csv(arguments);
      case app::Command::diff: return app::diff(arguments);
      case app::Command::plot: return app::plot(arguments);
      default: hand_to_device_program({words, words + count});
    }
  });
}

#include "commands.hpp"

#include <tally/compile/cache.hpp>
#include <tally/engine/device.hpp>

#include <fmt/core.h>

namespace tally::app {

int info(Arguments const& arguments) {
  fmt::print("version   {}\nback end  {} (Kokkos {})\ncompiler  {}\ncache     {}\n",
             compile::this_build().version, engine::Device::backend(),
             engine::Device::kokkos_version(), compile::Toolchain().compiler(),
             compile::cache_folder().string());
  engine::Runtime const runtime(arguments.kokkos);
  engine::Device const device;
  fmt::print("device    {}, {} free\n", device.name(),
             format_bytes(static_cast<double>(device.free_bytes())));
  return 0;
}

}  // namespace tally::app

#pragma once

// What an output file says that its results were computed on.

#include <tally/kernels/kokkos_ext.hpp>

#include <fstream>
#include <string>

namespace tally::kernels {

inline std::string read_processor_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    std::size_t const colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

/// A GPU's model, or a CPU's and the number of threads.
template <class Space>
std::string device_name(Space const& space) {
  if constexpr (!is_gpu<Space>) {
    static std::string const model = read_processor_model();
    int const threads = processors_of(space);
    return model + ", " + std::to_string(threads) + (threads == 1 ? " thread" : " threads");
  } else if constexpr (requires { space.cuda_device_prop(); }) {
    return space.cuda_device_prop().name;
  } else if constexpr (requires { space.hip_device_prop(); }) {
    return space.hip_device_prop().name;
  } else {
    return std::string(Space::name()) + " device";
  }
}

}  // namespace tally::kernels

// A Kokkos tool that, like most, leaves Kokkos to fence around each kernel.

#include <cstdint>
#include <cstdio>
#include <string_view>

namespace {
long sweeps = 0;
}

extern "C" void kokkosp_begin_parallel_for(char const* label, std::uint32_t /*device*/,
                                           std::uint64_t* /*kernel*/) {
  if (std::string_view(label).starts_with("tally::pass_")) ++sweeps;
}

extern "C" void kokkosp_finalize_library() { std::printf("the tool saw %ld sweeps\n", sweeps); }

// NVRTC as a program, so that it can be timed out and abandoned like any other compiler:
//
//     tally-nvrtc OPTION... SOURCE -o CUBIN

#include <nvrtc.h>

#include <fstream>
#include <iostream>
#include <sstream>

namespace {

std::string fetch(nvrtcProgram program, decltype(nvrtcGetCUBINSize) size_of,
                  decltype(nvrtcGetCUBIN) get) {
  std::size_t size = 0;
  std::string bytes(size_of(program, &size) == NVRTC_SUCCESS ? size : 0, '\0');
  return get(program, bytes.data()) == NVRTC_SUCCESS ? bytes : "";
}

}  // namespace

int main(int count, char** words) {
  if (count < 4) {
    std::cerr << "usage: tally-nvrtc OPTION... SOURCE -o CUBIN\n";
    return 2;
  }
  char const* const input = words[count - 3];
  std::ostringstream source;
  source << std::ifstream(input).rdbuf();

  nvrtcProgram program = nullptr;
  nvrtcResult status =
      nvrtcCreateProgram(&program, source.str().c_str(), input, 0, nullptr, nullptr);
  if (status == NVRTC_SUCCESS) status = nvrtcCompileProgram(program, count - 4, words + 1);
  if (status != NVRTC_SUCCESS) {
    std::cerr << fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()
              << nvrtcGetErrorString(status) << '\n';
    return 1;
  }
  std::string const cubin = fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  std::ofstream output(words[count - 1], std::ios::binary);
  return !cubin.empty() && (output << cubin).flush() ? 0 : 1;
}

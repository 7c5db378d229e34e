#include <tally/report/reports.hpp>

#include <tally/error.hpp>

#include <cstdio>

namespace tally::report {

std::string find_python() {
  // -c would search the working directory for modules, which the script itself will not do.
  constexpr char const* probe =
      " -c 'import sys; sys.path = [p for p in sys.path if p]; import h5py, matplotlib'"
      " >/dev/null 2>&1";
  for (std::string python : {"python3", "/usr/bin/python3"}) {
    std::FILE* const child = ::popen((python + probe).c_str(), "r");
    if (child != nullptr && ::pclose(child) == 0) return python;
  }
  throw InputError(
      "plotting needs a python3 with matplotlib and h5py, on PATH or in /usr/bin: run 'python3 -m "
      "pip install matplotlib h5py' or 'apt install python3-matplotlib python3-h5py'");
}

}  // namespace tally::report

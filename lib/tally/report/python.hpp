#pragma once

#include <string>

namespace tally::report {

/// A python3 that can run the plotting script: the one on PATH, or else the system's. Throws
/// InputError saying what to install.
std::string find_python();

}  // namespace tally::report

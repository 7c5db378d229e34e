#pragma once

// Some commands are carried out by another program.

#include <string>
#include <vector>

namespace tally::app {

/// The path of a file that is installed beside this program. Throws RunError if it is missing.
std::string companion(char const* name);

/// Replaces this process by the program that the first word names. Throws RunError.
[[noreturn]] void hand_over(std::vector<std::string> words);

}  // namespace tally::app

#pragma once

#include <tally/ops/types.hpp>

#include <string>

namespace tally::io {

/// What follows the colon on the first line of a file that starts with `key`, as in /proc.
std::string field_of(char const* path, char const* key);

/// How much more memory this process may use: the least that the machine, its control groups and
/// its own limits leave.
Index free_host_bytes();

}  // namespace tally::io

#pragma once

#include <tally/io/results.hpp>

#include <cstdio>

namespace tally::report {

/// Records, a line an iteration, or saved arrays, a line for each index of their first axes. No
/// names means all the records or, if there are none, all that was saved. Throws InputError for an
/// unknown name or a mixture of the two kinds.
void write_csv(std::FILE* stream, io::Results const& results, std::span<std::string const> names);

}  // namespace tally::report

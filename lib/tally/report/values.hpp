#pragma once

#include <tally/io/results.hpp>
#include <tally/report/screen.hpp>

#include <cstdio>

namespace tally::report {

/// Every value of one result, exactly, each row after its iteration or index. Throws InputError if
/// there is none of that name.
void print_values(std::FILE* stream, io::Results const& results, std::string const& name,
                  Screen const& screen);

}  // namespace tally::report

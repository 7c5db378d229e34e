#pragma once

#include <tally/io/results.hpp>
#include <tally/report/screen.hpp>

namespace tally::report {

/// How the run went, then a line for each record and saved value.
std::string summarise(io::Results const& results, Screen const& screen);

}  // namespace tally::report

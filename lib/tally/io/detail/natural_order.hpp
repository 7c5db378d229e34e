#pragma once

#include <string>
#include <vector>

namespace tally::io::detail {

/// Orders the numbers in names by value: `run_2` comes before `run_10`, and `s_0.25` before
/// `s_0.5`. Returns false if it may be wrong, since a point may also divide two counters.
bool sort_naturally(std::vector<std::string>& names);

/// Whether they differ in the names of months, or in dates whose year comes last.
bool differ_in_unsortable_dates(std::vector<std::string> const& names);

}  // namespace tally::io::detail

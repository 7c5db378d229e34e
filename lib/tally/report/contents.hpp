#pragma once

#include <tally/io/listing.hpp>
#include <tally/report/screen.hpp>

namespace tally::report {

/// An input file's arrays. Lines are never clipped, since a `load` needs the whole name.
std::string describe_contents(io::Listing const& listing, Screen const& screen);

}  // namespace tally::report

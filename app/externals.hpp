#pragma once

#include "command_line.hpp"

namespace tally::app {

/// The deck of a command that does not run it. With `--external`, it is a Monitor's.
graph::Program lower_deck(Arguments const& arguments);

}  // namespace tally::app

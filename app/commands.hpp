#pragma once

// Each command returns its exit status.

#include "command_line.hpp"

namespace tally::app {

int check(Arguments const& arguments);
int explain(Arguments const& arguments);
int compile_deck(Arguments const& arguments);
int list_functions(Arguments const& arguments);

int show(Arguments const& arguments);
int export_csv(Arguments const& arguments);
int diff(Arguments const& arguments);
int plot(Arguments const& arguments);

// These two need the device, and so are in the program tally-device.
int run_deck(Arguments const& arguments);
int info(Arguments const& arguments);

}  // namespace tally::app

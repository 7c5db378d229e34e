// The program that `tally` starts for the commands that need the device.

#include "commands.hpp"

#include <tally/error.hpp>

int main(int count, char** words) {
  using namespace tally;
  return app::dispatch(count, words, [](app::Arguments const& arguments) {
    if (arguments.command == app::Command::run) return app::run_deck(arguments);
    if (arguments.command == app::Command::info) return app::info(arguments);
    throw InputError("give this command to tally, not to tally-device");
  });
}

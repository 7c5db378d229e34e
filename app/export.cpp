#include "commands.hpp"

#include <tally/error.hpp>
#include <tally/report/reports.hpp>

#include <cerrno>
#include <cstring>

namespace tally::app {

int export_csv(Arguments const& arguments) {
  report::write_csv(stdout, io::read_results(arguments.file), arguments.names);
  // At exit, a full disk would go unnoticed.
  if (std::fflush(stdout) != 0)
    throw RunError(std::string("cannot write the table: ") + std::strerror(errno));
  return 0;
}

}  // namespace tally::app

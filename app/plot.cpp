#include "commands.hpp"
#include "hand_over.hpp"

#include <tally/report/reports.hpp>

namespace tally::app {

int plot(Arguments const& arguments) {
  std::vector<std::string> words{report::find_python(), companion("tally-plot"),
                                 "--output=" + arguments.output.string()};
  if (!arguments.against.empty()) words.push_back("--against=" + arguments.against);
  words.insert(words.end(), {"--", arguments.file});
  words.insert(words.end(), arguments.names.begin(), arguments.names.end());
  hand_over(std::move(words));
}

}  // namespace tally::app

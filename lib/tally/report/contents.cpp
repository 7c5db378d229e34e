#include <tally/report/reports.hpp>

namespace tally::report {
namespace {

std::string note_on(io::Entry const& entry) {
  if (!entry.link.empty()) return (entry.dangles ? "broken link to " : "link to ") + entry.link;
  return entry.is_numeric ? "" : "cannot be loaded";
}

}  // namespace

std::string describe_contents(io::Listing const& listing, Screen const& screen) {
  if (listing.entries.empty()) return listing.format + ", with no arrays\n";
  Table table{{"name", "shape", "type", "compression", "note"}};
  for (io::Entry const& entry : listing.entries) {
    table.push_back({entry.name.empty() ? "(whole file)" : entry.name,
                     entry.shape ? to_string(*entry.shape) : "", entry.type, entry.compression,
                     note_on(entry)});
  }
  return listing.format + "\n\n" + Screen{.is_styled = screen.is_styled}.align(table);
}

}  // namespace tally::report

#include "file.hpp"

void tally::fuzz::try_input(std::string_view bytes) {
  auto const path = file_with(bytes);
  if (!has_format(path, io::detail::Format::text)) return;
  read_every_way({path});
  accepts([&] {
    io::Listing const listing = io::list_file(path);
    if (!listing.entries.empty()) io::open_source({path, listing.entries.back().name});
  });
}

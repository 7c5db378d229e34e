#include "file.hpp"

void tally::fuzz::try_input(std::string_view bytes) {
  auto const path = file_with(bytes);
  if (!has_format(path, io::detail::Format::text)) return;
  read_every_way({path});
  // The length chooses the arguments, so that the seeds stay plain files.
  auto const choice = static_cast<Index>(bytes.size());
  io::Request given{.path = path, .type = choice % 2 == 0 ? Type::int64 : Type::float64};
  if (choice % 3 > 0) given.columns = {choice % 3 - 2};
  if (choice % 5 < 3) given.layout.header = choice % 5 - 1;
  if (choice % 7 < 2) given.layout.skipped_lines = *(given.layout.footer_lines = choice % 7);
  if (choice % 11 < 3) given.layout.comment_mark = choice % 11 == 0 ? "" : "@";
  if (choice % 13 < 5) given.layout.skips_empty_rows = false;
  if (choice % 17 < 4) given.layout.delimiter = ", ;\t"[choice % 17];
  if (choice % 19 < 2) given.layout.decimal_mark = ".,"[choice % 19];
  if (choice % 23 < 4) given.layout.omitted_lines = {choice % 23};
  read_every_way(given);
  accepts([&] {
    io::Listing const listing = io::list_file(path);
    if (!listing.entries.empty()) io::open_source({path, listing.entries.back().name});
  });
}

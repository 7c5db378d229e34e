#include <tally/io/listing.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io {

Listing list_file(std::filesystem::path const& path) {
  Listing listing =
      detail::about(path.string(), [&] { return detail::open_container(path)->list(); });
  for (Entry& entry : listing.entries)
    for (std::string* text : {&entry.name, &entry.type, &entry.compression, &entry.link})
      *text = printable(*text);
  return listing;
}

}  // namespace tally::io

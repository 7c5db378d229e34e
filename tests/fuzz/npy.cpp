#include "file.hpp"

void tally::fuzz::try_input(std::string_view bytes) {
  auto const path = file_with(bytes);
  if (!has_format(path, io::detail::Format::npy) && !has_format(path, io::detail::Format::npz))
    return;
  accepts([&] {
    for (io::Entry const& entry : io::list_file(path).entries) read_every_way({path, entry.name});
  });
}

#include "file.hpp"

void tally::fuzz::try_input(std::string_view bytes) {
  auto const path = file_with(bytes);
  if (!has_format(path, io::detail::Format::npy)) return;
  if (accepts([&] { io::list_file(path); })) read_every_way({path});
}

#pragma once

#include <filesystem>
#include <string>

namespace tally::io::detail {

/// A whole text file as UTF-8 with no byte-order mark, from UTF-8, UTF-16, UTF-32 or Latin-1.
/// Throws InputError if it is not text.
std::string read_text(std::filesystem::path const& path);

}  // namespace tally::io::detail

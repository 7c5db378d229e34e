#pragma once

#include <filesystem>
#include <string>

namespace tally::io {

/// A short text that changes when the file does. Checkpoints hold it, so its form is fixed for
/// good. Up to 256 MiB it depends on the content alone; beyond, on samples of it and on the time of
/// the last change. It guards against accidents, not forgery. Throws InputError.
std::string fingerprint(std::filesystem::path const& path);

}  // namespace tally::io

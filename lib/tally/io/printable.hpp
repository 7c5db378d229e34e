#pragma once

#include <string>
#include <string_view>

namespace tally::io {

/// Text that is safe on a terminal: control characters and invalid UTF-8 become `\xNN`.
std::string printable(std::string_view text);

}  // namespace tally::io

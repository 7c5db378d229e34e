#include <tally/io/printable.hpp>

#include <tally/io/detail/text.hpp>

#include <fmt/core.h>

namespace tally::io {

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    auto const lead = static_cast<unsigned char>(text[0]);
    std::size_t const length = detail::character_length(text);
    bool const is_control =
        lead < 0x20 || lead == 0x7f ||
        (length == 2 && lead == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0);
    bool const is_safe = length > 0 && !is_control;
    result += is_safe ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", lead);
    text.remove_prefix(is_safe ? length : 1);
  }
  return result;
}

}  // namespace tally::io

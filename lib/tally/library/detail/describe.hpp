#pragma once

// Words for error messages. A header-only library cannot count on fmt.

#include <tally/error.hpp>
#include <tally/ops/types.hpp>

#include <span>
#include <sstream>
#include <string>

namespace tally::detail {

/// `()`, `(3)`, `(3, 4)`.
inline std::string listed(std::span<Index const> numbers) {
  std::string text;
  for (Index const number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return '(' + text + ')';
}

template <class View>
std::string name_of_view(View const& view) {
  return view.label().empty() ? "the View" : "the View '" + view.label() + "'";
}

template <class... Parts>
[[noreturn]] void refuse(char const* operation, Parts const&... parts) {
  std::ostringstream message;
  ((message << "tally::" << operation << ": ") << ... << parts);
  throw InputError(message.str());
}

}  // namespace tally::detail

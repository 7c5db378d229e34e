#pragma once

// Readers throw the cause alone. The public functions add the file and make the message printable.

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <filesystem>
#include <optional>

namespace tally::io::detail {

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// How a message names an array.
inline std::string subject_of(std::filesystem::path const& path,
                              std::optional<std::string> const& dataset) {
  return dataset ? path.string() + ": dataset '" + *dataset + '\'' : path.string();
}

/// Calls `f`, putting `subject` before the message of any InputError.
template <class F>
auto about(std::string const& subject, F const& f) {
  try {
    return f();
  } catch (InputError const& error) {
    throw InputError(printable(subject + ": " + error.what()));
  } catch (std::bad_alloc const&) {
    throw InputError(printable(subject + ": there is not enough memory for it"));
  }
}

}  // namespace tally::io::detail

#pragma once

#include <tally/error.hpp>

#include <string>

namespace tally {

/// The message of the `Error` that `f` throws.
template <class Error = InputError, class F>
std::string refusal(F const& f) {
  try {
    f();
  } catch (Error const& error) {
    return error.what();
  }
  return "nothing was refused";
}

}  // namespace tally

#pragma once

#include <stdexcept>

namespace tally {

/// Bad usage, deck or input, found before any work is done. The program exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An InputError whose message already starts with `FILE:LINE:COLUMN: error: `.
class DeckError : public InputError {
 public:
  using InputError::InputError;
};

/// A failure after the work has begun. The program exits with status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tally

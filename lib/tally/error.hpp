#pragma once

#include <stdexcept>
#include <string>
#include <utility>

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

/// A failure that the program's own text asks for, or that NumPy would have too.
class CheckError : public RunError {
 public:
  CheckError(std::string const& message, std::string name)
      : RunError(message), exception(std::move(name)) {}

  std::string exception;  ///< As in graph::Check.
};

}  // namespace tally

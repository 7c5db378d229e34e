#pragma once

// The functions in graph/numpy, which are written in tally's own language.
//
// There, `module = "numpy.fft"` says whose the functions below it are, and "ufunc" is for those of
// `numpy` that take `out` and `where`. `a = b` gives a function another name. Names that start with
// `_` are for all these files, and no user. `core` has a deck's functions and builtins/primitives.

#include <tally/deck/syntax.hpp>

#include <map>
#include <mutex>
#include <span>

namespace tally::graph::detail {

struct LibraryFile {
  char const *name, *text;
};
/// The build makes this from the files.
std::span<LibraryFile const> library_files();

/// A `def`. A program calls few of them, so each is parsed when it is first needed.
class LibraryDefinition {
 public:
  LibraryDefinition(char const* file, std::string_view text) : file_(file), text_(text) {}

  deck::Statement const& syntax() const;

 private:
  char const* file_;
  std::string_view text_;
  mutable std::once_flag is_parsed_;
  mutable deck::Block block_;
};

struct LibraryFunction {
  LibraryDefinition const* source;
  bool is_ufunc = false;
  std::string_view topic;  ///< Its file's name.

  deck::Statement const& definition() const { return source->syntax(); }
};

/// By their whole names.
std::map<std::string, LibraryFunction, std::less<>> const& library();

bool is_module(std::string_view name);
/// Whether a whole name is that of a function: one of those, a primitive or in the table of
/// operations.
bool is_function(std::string const& name);

/// What to say of a function that tally lacks.
std::string explain_lack(std::string const& name);
/// Whether that has something particular to say.
bool has_mend(std::string const& name);

}  // namespace tally::graph::detail

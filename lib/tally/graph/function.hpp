#pragma once

// A Python function, with all that it names, as a program. It means what NumPy would make of it.

#include <tally/graph/program.hpp>

namespace tally::graph {

/// The source of one function.
struct Unit {
  std::string file;
  int first_line;
  std::string text;  ///< A `def`, or a `lambda` in brackets.
  /// Statements that assign the global names that it reads, and its defaults as `_default_NAME`.
  std::string bindings;
};

struct GivenArray {
  std::string dtype;  ///< NumPy's name.
  Shape shape;
  std::vector<Index> strides;  ///< In elements, none negative.
  bool is_writable = true;
  bool is_scalar = false;     ///< Whether it is one of NumPy's scalars, and not an array.
  std::vector<int> overlaps;  ///< The earlier ones that it shares memory with.
};

/// A call. Its texts are in the language of graph/numpy, where array k is `_a{k}`, unit k is
/// `_f{k}`, and the floats are `_floats`.
struct FunctionCall {
  std::vector<Unit> units;  ///< The first is the one that is called.
  std::vector<GivenArray> arrays;
  std::vector<double> reals;
  /// Statements that assign `_arguments`, `_keywords` and `_containers`: the lists, dicts and
  /// instances that the caller can see.
  std::string arguments;
  Index room = 1, short_room = 1;  ///< See detail::Context.
  bool returns_views = true;  ///< Whether results may be views, which NumPy's indexing then makes.
};

struct Saved {
  std::string dtype;  ///< NumPy's name. A complex one is saved with its parts along a last axis.
  bool is_array;      ///< Whether the caller gets arrays of it, and not numbers.
};

struct Function {
  Program program;  ///< Array k is the external `k`.
  /// A Python expression that makes the function's changes to its arrays `a` and containers `c`,
  /// and gives its result. `s` has the saves, each as an array of its type.
  /// `e` has what only Python can use, such as `print`. The package's _finish.py has the rest.
  std::string result;
  std::vector<Saved> saves;
  /// It holds for any floats of which these nodes have the same values.
  std::map<NodeId, ops::Scalar> assumptions;

  bool holds_for(std::span<double const> reals) const;
};

/// Throws DeckError, or CheckError for a failure that Python would have too.
Function lower_function(FunctionCall const& call);

}  // namespace tally::graph

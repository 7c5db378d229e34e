#pragma once

// Matching a call's arguments with a function's parameters, and the table of built-in functions.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

struct Argument {
  std::string keyword;  ///< Empty if it is given by position.
  Value value;
  deck::Location at;
  deck::Expression const* syntax = nullptr;  ///< What a deck assigns to, if a function changes it.
};

/// Those of the arguments that are arrays or numbers.
std::vector<Array> arrays_among(std::span<Argument const> arguments);

/// A call whose arguments are bound to parameters. A refusal of one argument points at it.
class Call {
 public:
  /// `signature` is as Python writes it: `x, axis=None, *, keepdims=False`. Defaults are only
  /// shown.
  Call(Context& owner, std::string_view function, std::string_view signature,
       std::vector<Argument> arguments);

  Context& context;
  std::string const name;
  int random_call = 0;  ///< Which of the deck's calls of `uniform` and `normal` this is.

  /// Null if the call leaves it out.
  Argument const* find(std::string_view parameter) const;
  /// None if the call leaves it out.
  Value operator[](std::string_view parameter) const;
  bool has(std::string_view parameter) const { return !(*this)[parameter].is<None>(); }

  /// `convert(value, what)`, where `what` names the argument for messages.
  template <class Convert>
  auto get(std::string_view parameter, Convert const& convert) const {
    deck::Location const call = context.here;
    if (auto const* argument = find(parameter)) context.here = argument->at;
    auto result = convert((*this)[parameter], fmt::format("'{}' of {}()", parameter, name));
    context.here = call;
    return result;
  }

  Array array(std::string_view parameter) const;
  Array array(std::string_view parameter, Array const& otherwise) const {
    return has(parameter) ? array(parameter) : otherwise;
  }
  /// A bool array; true if the call leaves it out.
  Array mask(std::string_view parameter) const;
  Index integer(std::string_view parameter) const { return get(parameter, to_integer); }
  bool flag(std::string_view parameter, bool otherwise = false) const;
  int axis(std::string_view parameter, int rank) const;
  Text text(std::string_view parameter) const;
  Type type(std::string_view parameter, Type otherwise) const;

 private:
  std::map<std::string, Argument, std::less<>> arguments_;
};

struct Builtin {
  std::string_view signature;
  Value (*lower)(Call const&);
  bool is_method = false;  ///< Whether `x.f(...)` means `f(x, ...)`.
};

using Builtins = std::map<std::string_view, Builtin>;

Builtins const& builtins();

// The families, each in a file of its name.
void add_bins(Builtins& table);
void add_elementwise(Builtins& table);
void add_externals(Builtins& table);
void add_files(Builtins& table);
void add_labels(Builtins& table);
void add_makers(Builtins& table);
void add_products(Builtins& table);
void add_reductions(Builtins& table);
void add_running(Builtins& table);
void add_shapes(Builtins& table);

/// `: did you mean 'x'?` with the nearest known name, or nothing if none is near.
std::string suggest(std::string_view name, std::span<std::string_view const> known,
                    std::size_t most_edits = SIZE_MAX - 1);

}  // namespace tally::graph::detail

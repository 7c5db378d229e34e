#pragma once

// The table of operations as the host sees it, for checking and folding.

#include <tally/ops/table.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tally::ops {

/// One value of any Type. Equality is of bits, so NaN equals NaN and -0.0 differs from 0.0.
struct Scalar {
  Type type = Type::boolean;
  std::uint64_t bits = 0;

  template <class T>
  static Scalar of(T value) {
    return {type_for<T>, from_bits<std::uint64_t>(value)};
  }

  /// The value, cast to T as a deck would cast it.
  template <class T>
  T as() const {
    return tally::visit(type, [this](auto held) {
      held = from_bits<decltype(held)>(bits);
      if constexpr (is_real<T> || is_bool<T>)
        return static_cast<T>(held);
      else
        return to_integer<T>(held);
    });
  }

  bool operator==(Scalar const&) const = default;
};

/// The shortest text that reads back as this value.
std::string to_string(Scalar value);

Scalar least(Type type);
Scalar greatest(Type type);

struct Signature {
  char const* name;
  int arity;
  Accepts accepts;
  Yields yields;
  int cost;

  Type result(Type operands) const {
    return yields == Yields::same ? operands : static_cast<Type>(yields);
  }
};

Signature const& signature(Operation operation);

/// Whether shortcuts.hpp has one, for operands of this type.
bool has_shortcut(Operation operation, Type type);

/// The operations that a deck calls by name.
std::span<Operation const> functions();
std::optional<Operation> find_function(std::string_view name);

Operation cast_to(Type type);

/// Applies an operation to operands of a type that it accepts.
Scalar evaluate(Operation operation, std::span<Scalar const> operands);

}  // namespace tally::ops

#include <tally/ops/scalar.hpp>

#include <tally/ops/shortcuts.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace tally::ops {

std::string to_string(Scalar value) {
  if (value.type == Type::boolean) return value.as<bool>() ? "True" : "False";
  return tally::visit(value.type,
                      [&](auto type) { return fmt::format("{}", value.as<decltype(type)>()); });
}

Scalar least(Type type) {
  return tally::visit(type, [](auto value) { return Scalar::of(least<decltype(value)>()); });
}

Scalar greatest(Type type) {
  return tally::visit(type, [](auto value) { return Scalar::of(greatest<decltype(value)>()); });
}

Signature const& signature(Operation operation) {
#define TALLY_ROW(name, arity, accepts, yields, cost) \
  {#name, arity, Accepts::accepts, Yields::yields, cost},
  static constexpr Signature table[] = {TALLY_OPERATIONS(TALLY_ROW)};
#undef TALLY_ROW
  return table[static_cast<int>(operation)];
}

bool has_shortcut(Operation operation, Type type) {
  bool exists = false;
  visit(operation, [&]<Operation Which>(Row<Which>) {
    tally::visit(type, [&]<class T>(T) { exists = Shortcut<Which, T>::exists; });
  });
  return exists;
}

std::span<Operation const> functions() {
#define TALLY_ROW(name, ...) Operation::name,
  static constexpr Operation table[] = {TALLY_FUNCTIONS(TALLY_ROW)};
#undef TALLY_ROW
  return table;
}

std::optional<Operation> find_function(std::string_view name) {
  for (Operation const operation : functions()) {
    if (name == signature(operation).name) return operation;
  }
  return std::nullopt;
}

Operation cast_to(Type type) {
  constexpr Operation casts[] = {Operation::to_bool, Operation::to_int32, Operation::to_int64,
                                 Operation::to_float32, Operation::to_float64};
  return casts[static_cast<int>(type)];
}

Scalar evaluate(Operation operation, std::span<Scalar const> operands) {
  std::optional<Scalar> result;
  visit(operation, [&]<class Op>(Op) {
    tally::visit(operands.back().type, [&]<class T>(T) {
      if constexpr (contains(Op::accepts, type_for<T>)) {
        auto const operand = [&](int k) { return from_bits<T>(operands[k].bits); };
        if constexpr (Op::arity == 1) {
          result = Scalar::of(Op::apply(operand(0)));
        } else if constexpr (Op::arity == 2) {
          result = Scalar::of(Op::apply(operand(0), operand(1)));
        } else {
          result = Scalar::of(Op::apply(operands[0].as<bool>(), operand(1), operand(2)));
        }
      }
    });
  });
  if (!result) {
    throw std::logic_error(fmt::format("{} does not accept {}", signature(operation).name,
                                       name_of(operands.back().type)));
  }
  return *result;
}

}  // namespace tally::ops

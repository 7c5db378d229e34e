#include <tally/engine/cpu_interpreter/machine.hpp>
#include <tally/ops/shortcuts.hpp>

#include <algorithm>
#include <utility>

namespace tally::engine::cpu {
namespace {

using ops::Operation;

/// Of an operation on `T`.
template <Operation Which, class T, std::size_t K>
using Operand = std::conditional_t<Which == Operation::where && K == 0, bool, T>;

template <class T>
struct Reader {
  Lane<T> const* lanes;
  TALLY_INLINE T operator()(int k) const { return static_cast<T>(lanes[k]); }
};

template <Operation Which, class T, int Width, std::size_t... K>
TALLY_INLINE void apply(Step const& step, Frame& frame) {
  using Result = decltype(ops::Row<Which>::apply(Operand<Which, T, K>{}...));
  Value const operands[] = {frame.values[step.operands[K]]...};
  bool const is_alike = Width == 1 || (operands[K].stride | ...) == 0;
  auto* const results = frame.result<Result>(step, is_alike);
  int const groups = is_alike ? 1 : (frame.count + group - 1) / group;
  if constexpr (Which == Operation::where && Width > 1) {
    // Away from the edges, rolls and assignments to slices take a whole block from one side.
    Value const chosen = operands[*operands[0].template lanes<bool>() != 0 ? 1 : 2];
    if (operands[0].stride == 0 && chosen.stride != 0) {
      if (chosen.data != results) memmove(results, chosen.data, sizeof(*results) * group * groups);
      return;
    }
  }
  for (int g = 0; g < groups; ++g) {
    ops::apply_to_run<Which, T, Width>(
        results + g * group,
        Reader<Operand<Which, T, K>>{operands[K].template lanes<Operand<Which, T, K>>() +
                                     g * operands[K].stride}...);
  }
}

/// Its exponent is a constant, and its loop vectorises only if the compiler knows which.
template <class T, int... K>
TALLY_INLINE void raise(Step const& step, Frame& frame) {
  constexpr int least = sizeof(T) == 4 ? -2 * ops::most_small_power : 0, unit = sizeof(T) / 4;
  T const exponent = frame.first<T>(step.operands[1]);
  T const* const bases = frame.whole<T>(step.operands[0], 0);
  T* const results = frame.result<T>(step);
  auto const to = [&](T known) TALLY_INLINED {
    if (known != exponent) return false;
    for (int first = 0; first < frame.count; first += group) {
      TALLY_INDEPENDENT
      for (int k = 0; k < group; ++k)
        results[first + k] = ops::small_power(bases[first + k], known);
    }
    return true;
  };
  (to(T(least + unit * K) / 2) || ...);
}

template <class T>
Action small_power_for() {
  return []<int... K>(std::integer_sequence<int, K...>) { return widest<raise<T, K...>>(); }
  (std::make_integer_sequence<int, (sizeof(T) == 4 ? 4 : 1) * ops::most_small_power + 1>{});
}

template <class T>
TALLY_INLINE void broadcast(Step const& step, Frame& frame) {
  T const value = frame.first<T>(step.id);
  std::fill_n(frame.result<T>(step, true), group, value);
}

}  // namespace

Action operation_for(Operation operation, Type type, bool is_single) {
  if (operation == Operation::small_power && !is_single)
    return type == Type::float32 ? small_power_for<float>() : small_power_for<double>();
  Action action = nullptr;
  ops::visit(operation, [&]<Operation Which>(ops::Row<Which> row) {
    visit(type, [&]<class T>(T) {
      if constexpr (contains(row.accepts, type_for<T>)) {
        action = [&]<std::size_t... K>(std::index_sequence<K...>)->Action {
          if (!is_single) return widest<apply<Which, T, group, K...>>();
          // Without the instruction, a series calls the maths library for each FMA.
          if constexpr (ops::Row<Which>::cost >= ops::library_cost)
            return widest<apply<Which, T, 1, K...>>();
          return apply<Which, T, 1, K...>;
        }
        (std::make_index_sequence<ops::Row<Which>::arity>{});
      }
    });
  });
  return action;
}

Action broadcast_for(Type type) {
  return visit(type, []<class T>(T) { return widest<broadcast<T>>(); });
}

}  // namespace tally::engine::cpu

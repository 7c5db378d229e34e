// Statistics over a loop's iterations. Each call keeps its state in carries that have no variable.

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

class Running {
 public:
  explicit Running(Call const& call) : call_(call), context_(call.context) {
    if (context_.nest.depth() == 0)
      refuse("{}() works over a loop's iterations: put it in a loop", call.name);
    Array const given = call.array("x"), chosen = call.mask("where");
    x = broadcast(cast(given, given.type()), common_shape(std::array{given, chosen}));
    // Nothing sees an outermost loop's carries after its break.
    Flow const& flow = context_.flow;
    mask_ = both(context_.nest.depth() == 1 ? flow.chosen() : flow.reached(), chosen);
  }

  /// A state as the iteration finds it.
  Array state(Array const& initial, Type type) const { return state(initial, type, x.shape()); }

  /// Advances a state where this call takes a value, and returns the new state.
  Array update(Array const& state, Array const& next) const {
    Array result = where(mask_, next, state);
    context_.nest.advance(state, result);
    return result;
  }

  /// How many values have been taken, this iteration's among them. It has the mask's shape.
  Array count() const {
    if (mask_.is(true)) return cast(context_.nest.iteration() + 1, Type::float64);
    Array const before = state(context_.number(0), Type::float64, mask_.shape());
    return update(before, before + 1);
  }

  Array sum(Type type) const {
    Array const before = state(context_.number(0), type), term = cast(x, type);
    Array const total = before + term;
    Index const terms = context_.program.most_iterations(context_.nest.index());
    if (type == Type::int64 && !term.fact().sums_safely(terms)) {
      context_.check(both(mask_, overflowed(total, term)),
                     "this sum does not fit int64: cast with float64()");
    }
    return update(before, total);
  }

  Type wide_type() const { return is_float(x.type()) ? Type::float64 : Type::int64; }

  Array x;

 private:
  Array state(Array const& initial, Type type, Shape const& shape) const {
    return context_.nest.lasting_carry(call_.name, broadcast(cast(initial, type), shape));
  }

  Call const& call_;
  Context& context_;
  Array mask_;
};

Value lower_running_sum(Call const& call) {
  Running const running(call);
  return plain_if_scalar(running.sum(running.wide_type()));
}

Value lower_running_mean(Call const& call) {
  Running const running(call);
  Array const total = running.sum(Type::float64);
  return plain_if_scalar(total / running.count());
}

/// Welford's update, which does not cancel.
Value lower_running_spread(Call const& call) {
  Running const running(call);
  Array const x = cast(running.x, Type::float64), count = running.count();
  Array const old_mean = running.state(call.context.number(0), Type::float64);
  Array const old_squares = running.state(call.context.number(0), Type::float64);
  Array const mean = running.update(old_mean, old_mean + (x - old_mean) / count);
  Array const squares = running.update(old_squares, old_squares + (x - old_mean) * (x - mean));
  Array const freedom = call.has("ddof") ? maximum(count - call.get("ddof", to_scalar), 0) : count;
  Array const variance = squares / freedom;
  return plain_if_scalar(call.name.ends_with("std") ? sqrt(variance) : variance);
}

Value lower_running_extreme(Call const& call) {
  Running const running(call);
  bool const least = call.name.ends_with("min");
  // An extreme of floats is exact in their own width, which halves the traffic for float32.
  Type const type = is_float(running.x.type()) ? running.x.type() : Type::int64;
  NodeId const worst = call.context.graph.constant(least ? ops::greatest(type) : ops::least(type));
  Array const before = running.state(call.context.array(worst), type);
  Array const& x = running.x;
  Array next = least ? minimum(before, x) : maximum(before, x);
  if (is_float(type)) {
    // Zeros compare equal, but their sum is -0.0 only if both are.
    Array const of_zeros = least ? (before * -1 - x) * -1 : before + x;
    next = where(equal(before, 0) & equal(x, 0), of_zeros, next);
  }
  return plain_if_scalar(cast(running.update(before, next), running.wide_type()));
}

}  // namespace

void add_running(Builtins& table) {
  constexpr std::string_view usual = "x, *, where=True";
  table["running_sum"] = {usual, lower_running_sum};
  table["running_mean"] = {usual, lower_running_mean};
  table["running_min"] = table["running_max"] = {usual, lower_running_extreme};
  table["running_var"] = table["running_std"] = {"x, *, where=True, ddof=0", lower_running_spread};
}

}  // namespace tally::graph::detail

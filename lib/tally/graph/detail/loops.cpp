// A variable's shape and type at the top of the body depend on what the body makes of it. So the
// body is lowered on trial until every variable ends an iteration in the form that it began with.
// Forms only widen, or become unusable, so the trials end: most loops need one or two.

#include <tally/graph/detail/loops.hpp>

#include <tally/graph/detail/arithmetic.hpp>
#include <tally/graph/detail/externals.hpp>
#include <tally/graph/detail/iterables.hpp>
#include <tally/graph/detail/numbers.hpp>

#include <algorithm>
#include <array>

namespace tally::graph::detail {
namespace {

bool same_form(Array const& a, Array const& b) {
  auto const form = [](Array const& x) {
    return std::tuple(x.type(), x.shape(), x.plain, x.numpy_type, x.beyond, x.is_fractional,
                      x.stretch.has_value(), x.stretch && x.stretch->is_zero, x.narrow,
                      x.is_0d_array);
  };
  return form(a) == form(b);
}

/// A variable that passes from one iteration to the next.
struct State {
  Variable before;  ///< As the deck left it before the loop.
  Value initial;    ///< The same, in the form that the loop has made of it so far.
  Variable top;     ///< As an iteration finds it.
};

/// `initial` with room for all that Python knows of `end`.
Array with_sides_of(Array initial, Array const& end) {
  Context& context = *initial.context;
  if (initial.plain) initial.numpy_type = numpy_type_of(initial, std::array{initial, end});
  if (end.beyond != no_node && initial.beyond == no_node && initial.plain &&
      initial.type() == Type::int64) {
    initial.beyond = context.number(0.0).id;
  }
  initial.is_fractional = initial.beyond != no_node && (initial.is_fractional || end.is_fractional);
  initial.is_0d_array = initial.rank() == 0 && (initial.is_0d_array || end.is_0d_array);
  if (!initial.narrow && category_of(initial.type()) == category_of(end.type()))
    initial.narrow = end.narrow;
  if (initial.stretch && (end.stretch ? !end.stretch->is_zero : end.plain && !end.is(0)))
    initial.stretch->is_zero = false;
  if (end.stretch && !initial.stretch && end.shape() == initial.shape()) {
    initial.stretch = end.stretch;
    initial.stretch->when = context.number(false).id;
  }
  return initial;
}

/// Lets each plain number of `state.before` grow to hold `next` too. Says whether any did.
bool widen(Context& context, State& state, Value const& next) {
  if (!same_structure(state.initial, next)) return false;
  std::vector<Array> const originals = arrays_in(state.before.value), ends = arrays_in(next);
  bool changed = false;
  std::size_t k = 0;
  state.initial = map_arrays(context, state.initial, [&](Array const& initial) {
    Array const& original = originals[k];
    // A carry that is not a plain integer has no room for a fraction.
    Array const end = is_python_integer(initial) ? ends[k] : with_one_type(ends[k]);
    ++k;
    Array wider = initial;
    auto const shape = broadcast_shapes(initial.shape(), end.shape());
    Type const type = common_type(std::array{initial, end});
    bool const plain = initial.plain && end.plain;
    if (original.plain && shape &&
        (type != initial.type() || *shape != initial.shape() || plain != initial.plain)) {
      wider = broadcast(convert(original, type), *shape);
      wider.plain = plain;
      wider.labels = end.shape() == *shape ? end.labels : initial.labels;
      if (!shape->empty() && !state.before.assigned.is(false))
        wider.stretch = {context.number(true).id, {}, original.is(0), true};
    }
    wider = with_sides_of(wider, end);
    changed = changed || !same_form(wider, initial);
    return wider;
  });
  return changed;
}

/// Why `next` cannot be carried in place of the state's value, or nothing if it can.
std::optional<Unusable> mismatch(std::string const& name, State const& state,
                                 Variable const& next) {
  if (auto const* unusable = next.value.as<Unusable>()) return *unusable;
  auto const changes = [&](Value const& from, Value const& to, std::string const& advice) {
    return Unusable{fmt::format("'{}' changes from {} to {} between iterations: {}", name,
                                describe(from), describe(to), advice),
                    next.at};
  };
  if (!same_structure(state.initial, next.value)) {
    return changes(state.initial, next.value,
                   "only arrays, numbers and fixed tuples of them can be carried");
  }
  std::vector<Array> const originals = arrays_in(state.before.value);
  std::vector<Array> const starts = arrays_in(state.initial), ends = arrays_in(next.value);
  for (std::size_t k = 0; k < starts.size(); ++k) {
    Array const &start = starts[k], &end = ends[k];
    if (originals[k].plain && broadcast_shapes(start.shape(), end.shape())) continue;
    if (start.shape() != end.shape()) return changes(start, end, "give it one shape throughout");
    if (start.type() == end.type()) continue;
    return changes(start, end,
                   fmt::format("cast it with {}() here, or with {}() before the loop",
                               name_of(start.type()), name_of(end.type())));
  }
  return std::nullopt;
}

class LoopLowering {
 public:
  LoopLowering(Context& context, Evaluator& evaluator, Statements& statements,
               deck::Statement const& loop)
      : context_(context),
        evaluator_(evaluator),
        statements_(statements),
        loop_(loop),
        variables_(evaluator.globals),
        names_(evaluator.loop_names) {}

  void lower() {
    Value const item = open_loop(context_, evaluator_, loop_.value, loop_.at.line);
    std::size_t const earlier_checks = context_.program.checks.size();
    find_states();
    context_.in_loop = true;
    std::size_t const block = context_.aliases.open(1, context_.loop().count);
    std::size_t const earlier_doubts = context_.doubts.size();
    do {
      context_.truncate_checks(earlier_checks);
      context_.aliases.rewind(block);
      context_.doubts.resize(earlier_doubts);
      begin_iteration();
      evaluator_.assign(loop_.targets[0], item);
      iteration_ = statements_.lower_body(loop_.body);
      context_.here = loop_.at;
      context_.graph.set_line(loop_.at.line);
    } while (widen_states() || drop_invariants() || drop_mismatches());
    context_.aliases.close(block);
    end_iteration();
    if (context_.loop().count == 0) {
      context_.doubts.resize(earlier_doubts);
      context_.truncate_checks(earlier_checks);
      keep_earlier_values();
    } else {
      take_final_values();
    }
    context_.in_loop = false;
    follow_externals();
    names_.clear();
  }

 private:
  /// Of the names that the loop assigns, each holds a value of its own.
  void follow_externals() {
    if (!context_.loop().stepped) return;
    for (auto& [name, variable] : variables_) {
      if (!names_.contains(name)) variable.value = refresh_externals(context_, variable.value);
    }
  }

  void find_states() {
    collect_assigned(loop_, names_);
    std::set<std::string> targets;
    collect_assigned(loop_.targets[0], targets);
    for (std::string const& name : names_) {
      if (!variables_.contains(name)) continue;
      Variable const& variable = earlier_[name] = variables_[name];
      if (!targets.contains(name)) states_[name] = {variable, variable.value};
    }
  }

  void begin_iteration() {
    context_.spend(std::ssize(names_));
    context_.loop().carries.clear();
    evaluator_.untouched = names_;
    follow_externals();
    for (std::string const& name : names_) variables_.erase(name);
    for (auto& entry : states_) {
      std::string const& name = entry.first;
      State& state = entry.second;
      state.top = state.before;
      state.top.value = map_arrays(context_, state.initial, [&](Array const& initial) {
        return context_.carry(name, initial);
      });
      if (!state.before.assigned.is(true)) {
        state.top.assigned = context_.carry(name + " is assigned", state.before.assigned);
      }
      variables_[name] = state.top;
    }
  }

  bool widen_states() {
    bool changed = false;
    for (std::string const& name : iteration_.lingering) {
      if (states_.contains(name) || !variables_.contains(name)) continue;
      // It starts as the least of plain numbers, which widens to anything, and is never read.
      Variable const& end = variables_[name];
      Value const nothing =
          map_arrays(context_, end.value, [&](Array const&) { return context_.number(false); });
      states_[name] = {{nothing, end.at, context_.number(false)}, nothing};
      changed = true;
    }
    for (auto& [name, state] : states_)
      changed = widen(context_, state, variables_[name].value) || changed;
    return changed;
  }

  /// A variable needs no carry if the parameters have switched off all assignments to it.
  bool drop_invariants() {
    bool changed = false;
    for (std::string const& name : evaluator_.untouched) {
      if (auto const state = states_.extract(name)) {
        variables_[name] = state.mapped().before;
        names_.erase(name);
        changed = true;
      }
    }
    return changed;
  }

  bool drop_mismatches() {
    bool changed = false;
    for (auto& [name, state] : states_) {
      if (state.initial.is<Unusable>()) continue;
      if (auto reason = mismatch(name, state, variables_[name])) {
        state.initial = std::move(*reason);
        changed = true;
      }
    }
    return changed;
  }

  void end_iteration() {
    for (auto const& [name, state] : states_) {
      Variable const& end = variables_[name];
      std::vector<Array> const carried = arrays_in(state.top.value), next = arrays_in(end.value);
      for (std::size_t k = 0; k < carried.size(); ++k) context_.advance(carried[k], next[k]);
      if (!state.top.assigned.is(true)) context_.advance(state.top.assigned, end.assigned);
    }
  }

  void keep_earlier_values() {
    for (std::string const& name : names_) {
      Unusable const unassigned{
          fmt::format("'{}' has no value, because this loop runs no iteration", name), loop_.at};
      variables_[name] = earlier_.contains(name)
                             ? earlier_[name]
                             : Variable{unassigned, loop_.at, context_.number(true)};
    }
  }

  void take_final_values() {
    std::vector<NodeId> const& breaks = context_.loop().breaks;
    auto const after = [&](Array const& last) { return context_.final_value(last); };
    for (std::string const& name : names_) {
      if (!variables_.contains(name)) continue;
      Variable& variable = variables_[name];
      for (auto k = breaks.size(); k-- > 0;) {
        variable =
            select(name, context_.plain(breaks[k]), iteration_.at_breaks[k].at(name), variable);
      }
      variable.value = map_arrays(context_, variable.value, after);
      variable.assigned = after(variable.assigned);
    }
  }

  Context& context_;
  Evaluator& evaluator_;
  Statements& statements_;
  deck::Statement const& loop_;
  Variables& variables_;
  std::set<std::string>& names_;
  Variables earlier_;
  std::map<std::string, State> states_;
  Iteration iteration_;
};

}  // namespace

void lower_loop(Context& context, Evaluator& evaluator, Statements& statements,
                deck::Statement const& loop) {
  LoopLowering(context, evaluator, statements, loop).lower();
}

}  // namespace tally::graph::detail

// A variable's shape and type at the top of the body depend on what the body makes of it. So the
// body is lowered on trial until every variable ends an iteration in the form that it began with.
// Forms only widen, or become unusable, so the trials end: most loops need one or two.
//
// A `while` tests its condition once before the loop, and then at the end of each iteration, where
// the test joins the passes that make what it reads. A condition that draws numbers or records
// cannot be lowered twice, and is instead a `break` at the start of the body.

#include <tally/graph/detail/statements/statements.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/statements/carried.hpp>

namespace tally::graph::detail {
namespace {

class LoopLowering {
 public:
  LoopLowering(Context& context, Evaluator& evaluator, Statements& statements,
               deck::Statement const& loop)
      : context_(context),
        evaluator_(evaluator),
        statements_(statements),
        loop_(loop),
        nest_(context.nest),
        frame_(evaluator.frame()),
        variables_(frame_.variables) {}

  Array lower() {
    collect_assigned(loop_, names_);
    iteration_.names = names_;
    frame_.loops.push_back(&iteration_);
    Head const head = is_while() ? open_while() : open_for(context_, evaluator_, loop_);
    std::size_t const earlier_checks = context_.program.checks.size();
    std::size_t const earlier_doubts = context_.doubts.size();
    auto const forget_messages = [&] {
      context_.truncate_checks(earlier_checks);
      context_.doubts.resize(earlier_doubts);
    };
    find_states();
    std::size_t const perhaps = context_.aliases.open(head.has_iteration.is(true) ? 1 : 0, 1);
    std::size_t const body = context_.aliases.open(1, nest_.loop().count);
    do {
      forget_messages();
      context_.aliases.rewind(body);
      lower_iteration(head);
    } while (widen_states() || drop_invariants() || drop_mismatches());
    context_.aliases.close(body);
    context_.aliases.close(perhaps);
    frame_.loops.pop_back();
    end_iteration();

    bool const is_empty = nest_.loop().count == 0, is_stepped = nest_.loop().stepped;
    Array const has_run = is_empty ? context_.number(false) : head.has_iteration;
    if (is_empty)
      forget_messages();
    else
      take_final_values();
    Array const broke = both(has_run, has_broken());
    std::optional<Outcome> const returned = is_empty ? std::nullopt : what_returned(has_run);
    nest_.close();
    if (is_stepped) follow_externals();
    keep_earlier_values(has_run);
    if (returned) statements_.leave(*returned);
    return ~broke;
  }

 private:
  bool is_while() const { return loop_.kind == deck::Statement::Kind::repetition; }

  Array test() { return to_truth(evaluator_.evaluate(loop_.value), "a condition"); }

  Head open_while() {
    tests_first_ =
        evaluator_.calls(loop_.value, is_stateful) || evaluator_.calls(loop_.value, is_output);
    Array const holds = tests_first_ ? context_.number(true) : test();
    nest_.open({loop_.at.line, endless}, holds);
    return {holds};
  }

  void lower_iteration(Head const& head) {
    begin_iteration();
    if (!is_while()) evaluator_.assign(loop_.targets[0], head.item);
    if (tests_first_) statements_.jump(deck::Statement::Kind::stop, ~test());
    nest_.loop().opening_tests = static_cast<int>(iteration_.breaks.size());
    statements_.lower(loop_.body);
    context_.here = loop_.at;
    context_.graph.set_line(loop_.at.line);
    context_.flow.unskipped = context_.number(true);
    for (std::string const& name : names_) join(name, iteration_.continues, true);
    Array const goes_on = !is_while() ? head.goes_on : tests_first_ ? head.has_iteration : test();
    nest_.loop().goes_on = goes_on.is(true) ? no_node : goes_on.id;
    context_.here = loop_.at;
    context_.flow.unbroken = context_.number(true);
  }

  /// Makes a variable what it was at the first of some jumps that was taken, if any was.
  void join(std::string const& name, std::vector<Jump> const& jumps, bool is_usual) {
    std::vector<Outcome> outcomes;
    for (Jump const& jump : jumps) {
      // A name that a jump lacks lingers, and has a value there in the next trial.
      if (auto const there = jump.variables.find(name); there != jump.variables.end())
        outcomes.push_back({jump.taken, there->second});
    }
    if (!outcomes.empty())
      variables_[name] = select_first(name, outcomes, variables_[name], is_usual);
  }

  Variable after_loop(Variable const& last) {
    auto const after = [&](Array const& array) { return nest_.final_value(array); };
    return {map_arrays(context_, last.value, after), last.at, after(last.assigned)};
  }

  Array has_broken() {
    Array any = context_.number(false);
    for (Jump const& jump : iteration_.breaks) any = either(any, jump.taken);
    if (nest_.loop().opening_tests > 0) any = both(any, ~iteration_.breaks[0].taken);
    return nest_.final_value(any);
  }

  std::optional<Outcome> what_returned(Array const& has_run) {
    std::span<Outcome const> const returns = iteration_.returns;
    if (returns.empty()) return std::nullopt;
    Array any = context_.number(false);
    for (Outcome const& outcome : returns) any = either(any, outcome.guard);
    context_.flow.condition = any;  // For the selection's checks.
    Variable const value = select_one(frame_.call, returns);
    bool const must_return =
        is_while() && nest_.loop().goes_on == no_node && iteration_.breaks.empty();
    return Outcome{must_return ? has_run : both(has_run, nest_.final_value(any)),
                   after_loop(value)};
  }

  void take_final_values() {
    for (std::string const& name : names_) {
      if (!variables_.contains(name)) continue;
      join(name, iteration_.breaks, false);
      variables_[name] = after_loop(variables_[name]);
    }
  }

  /// Of the names that the loop assigns, each holds a value of its own.
  void follow_externals() {
    for (auto& [name, variable] : variables_) {
      if (!names_.contains(name)) variable.value = refresh_externals(context_, variable.value);
    }
  }

  void find_states() {
    std::set<std::string> targets;
    for (deck::Expression const& target : loop_.targets) collect_assigned(target, targets);
    for (std::string const& name : names_) {
      if (!variables_.contains(name)) continue;
      Variable const& variable = earlier_[name] = variables_[name];
      if (!targets.contains(name)) states_[name] = {variable, variable.value};
    }
  }

  void begin_iteration() {
    context_.spend(std::ssize(names_));
    statements_.forget_records();
    nest_.rewind();
    iteration_ = {.names = names_, .untouched = names_};
    if (nest_.loop().stepped) follow_externals();
    for (std::string const& name : names_) variables_.erase(name);
    for (auto& entry : states_) {
      std::string const& name = entry.first;
      State& state = entry.second;
      state.top = state.before;
      state.top.value = map_arrays(context_, state.initial, [&](Array const& initial) {
        return nest_.carry(name, initial);
      });
      if (!state.before.assigned.is(true)) {
        state.top.assigned = nest_.carry(name + " is assigned", state.before.assigned);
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
      changed = widen_state(context_, state, variables_[name].value) || changed;
    return changed;
  }

  /// A variable needs no carry if the parameters have switched off all assignments to it.
  bool drop_invariants() {
    bool changed = false;
    for (std::string const& name : iteration_.untouched) {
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
      for (std::size_t k = 0; k < carried.size(); ++k) nest_.advance(carried[k], next[k]);
      if (!state.top.assigned.is(true)) nest_.advance(state.top.assigned, end.assigned);
    }
  }

  /// Keeps a value's form, for a later loop that may assign it and for reads that are not reached.
  Variable never_assigned(std::string const& name, Value const& value) {
    if (!same_structure(value, value))
      return {Unusable{never_ran(name, loop_.at), loop_.at}, loop_.at, context_.number(false)};
    auto const like = [&](Array const& array) {
      Array ones = broadcast(convert(context_.number(true), array.type()), array.shape());
      ones.plain = array.plain;
      return ones;
    };
    return {map_arrays(context_, value, like), loop_.at, context_.number(false)};
  }

  /// Leaves the names as they were, unless the loop `has_run`.
  void keep_earlier_values(Array const& has_run) {
    for (std::string const& name : names_) {
      if (auto const earlier = earlier_.find(name); earlier != earlier_.end()) {
        variables_[name] = select(name, has_run, variables_[name], earlier->second);
      } else if (auto const own = variables_.find(name); own != variables_.end()) {
        if (has_run.is(false)) own->second = never_assigned(name, own->second.value);
        own->second.assigned = both(has_run, own->second.assigned);
        if (!own->second.assigned.is(true)) frame_.linger(name);
      }
    }
  }

  Context& context_;
  Evaluator& evaluator_;
  Statements& statements_;
  deck::Statement const& loop_;
  Nest& nest_;
  Frame& frame_;
  Variables& variables_;
  std::set<std::string> names_;
  Variables earlier_;
  std::map<std::string, State> states_;
  Iteration iteration_;
  bool tests_first_ = false;
};

}  // namespace

Array lower_loop(Context& context, Evaluator& evaluator, Statements& statements,
                 deck::Statement const& loop) {
  return LoopLowering(context, evaluator, statements, loop).lower();
}

}  // namespace tally::graph::detail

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
#include <tally/graph/detail/statements/carried_objects.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

/// The head of a loop that has been opened. Both are bool scalars.
struct Head {
  Array has_iteration;
  Array goes_on;  ///< Whether another item follows, within the loop's count.
};

bool becomes_array(Value const& start, Value const& end) {
  if (is_numeric(start) && is_numeric(end)) return is_plain(start) && has_memory(end);
  if (!same_container(start, end)) return false;
  return !std::ranges::equal(*items_in(start), *items_in(end), std::not_fn(becomes_array));
}

class LoopLowering {
 public:
  LoopLowering(Context& context, Evaluator& evaluator, Statements& statements,
               deck::Statement const& loop, Sequence const* sequence, Index skipped)
      : context_(context),
        evaluator_(evaluator),
        statements_(statements),
        loop_(loop),
        sequence_(sequence),
        skipped_(skipped),
        memory_(*context.memory),
        nest_(context.nest),
        frame_(evaluator.frame()),
        variables_(frame_.variables) {}

  Array lower() {
    collect_assigned(loop_, *context_.dialect, names_);
    leave_out_updated_objects();
    iteration_.names = names_;
    frame_.loops.push_back(&iteration_);
    Iteration* const outer = std::exchange(frame_.innermost, &iteration_);
    Head const head = is_while() ? open_while() : open_for();
    std::size_t const earlier_checks = context_.program.checks.size();
    std::size_t const earlier_doubts = context_.doubts.size();
    auto const forget_messages = [&] {
      context_.truncate_checks(earlier_checks);
      context_.doubts.resize(earlier_doubts);
    };
    objects_.emplace(context_);
    find_states();
    std::size_t const perhaps = context_.aliases.open(head.has_iteration.is(true) ? 1 : 0, 1);
    std::size_t const body = context_.aliases.open(1, nest_.loop().count);
    do {
      forget_messages();
      context_.aliases.rewind(body);
      lower_iteration(head);
    } while (revise());
    context_.aliases.close(body);
    context_.aliases.close(perhaps);
    frame_.loops.pop_back();
    frame_.innermost = outer;
    end_iteration();

    bool const is_empty = nest_.loop().count == 0, is_stepped = nest_.loop().stepped;
    Array const has_run = is_empty ? context_.number(false) : head.has_iteration;
    if (is_empty) {
      forget_messages();
      for (std::string const& name : names_) {
        if (variables_.contains(name))
          variables_[name].value = memory_.load(variables_[name].value);
      }
      objects_->rewind();
    } else {
      objects_->join(iteration_.memories);
      take_final_values();
    }
    Array const broke = both(has_run, has_broken());
    std::optional<Outcome> const returned = is_empty ? std::nullopt : what_returned(has_run);
    objects_->take_final_values([&](Array const& array) { return final_value(array); });
    nest_.close();
    objects_->keep_earlier_values(has_run);
    if (is_stepped) follow_externals();
    keep_earlier_values(has_run);
    if (returned) statements_.leave(*returned);
    return ~broke;
  }

 private:
  bool is_while() const { return loop_.kind == deck::Statement::Kind::repetition; }

  Array test() { return evaluator_.test(loop_.value); }

  /// `x += 1` leaves the name with the same array.
  void leave_out_updated_objects() {
    std::set<std::string> assigned;
    for (deck::Expression const& target : loop_.targets)
      collect_assigned(target, *context_.dialect, assigned);
    deck::walk(loop_.body, [&](deck::Statement const& own) {
      if (own.kind == deck::Statement::Kind::definition) assigned.insert(own.text);
      if (own.kind == deck::Statement::Kind::update) return;
      for (deck::Expression const& target : own.targets)
        collect_assigned(target, *context_.dialect, assigned);
    });
    std::erase_if(names_, [&](std::string const& name) {
      return !assigned.contains(name) && variables_.contains(name) &&
             variables_[name].value.is<Alias>();
    });
  }

  Head open_for() {
    Array const always = context_.number(true);
    auto const length =
        sequence_->length ? std::optional(*sequence_->length + -skipped_) : std::nullopt;
    Array const has_iteration = length ? 0 < *length : always;
    nest_.open(
        {context_.place().at.line, sequence_->count - (sequence_->count == endless ? 0 : skipped_),
         sequence_->start, sequence_->step, sequence_->stepped},
        has_iteration);
    return {has_iteration, length ? nest_.counter() + 1 < *length : always};
  }

  Head open_while() {
    tests_first_ =
        evaluator_.calls(loop_.value, is_stateful) || evaluator_.calls(loop_.value, is_output);
    Array const holds = tests_first_ ? context_.number(true) : test();
    context_.here = loop_.at;
    nest_.open({context_.place().at.line, endless}, holds);
    return {holds};
  }

  void lower_iteration(Head const& head) {
    begin_iteration();
    context_.begin(loop_.at);
    if (!is_while())
      evaluator_.assign(loop_.targets[0], sequence_->item(nest_.counter() + skipped_));
    if (tests_first_) statements_.jump(deck::Statement::Kind::stop, ~test());
    nest_.loop().opening_tests = static_cast<int>(iteration_.breaks.size());
    statements_.lower(loop_.body);
    frame_.has_returned = false;  // A body may end in a `raise`.
    context_.begin(loop_.at);
    context_.flow.unskipped = context_.number(true);
    for (std::string const& name : names_) join(name, iteration_.continues, true);
    Array const goes_on = !is_while() ? head.goes_on : tests_first_ ? head.has_iteration : test();
    nest_.loop().goes_on = goes_on.is(true) ? no_node : goes_on.id;
    context_.here = loop_.at;
    context_.flow.unbroken = context_.number(true);
  }

  /// Makes a variable what it was at the first of some jumps that was taken, if any was.
  void join(std::string const& name, std::vector<Jump> const& jumps, bool is_usual) {
    // A name that a jump lacks lingers, and has a value there in the next trial.
    if (std::vector<Outcome> const outcomes = outcomes_at(name, jumps); !outcomes.empty())
      variables_[name] = select_first(name, outcomes, variables_[name], is_usual);
  }

  Array final_value(Array const& last) const {
    return lengths_.contains(last.id) && !last.constant() ? lengths_.at(last.id)
                                                          : nest_.final_value(last);
  }

  Variable after_loop(Variable const& last) {
    auto const after = [&](Array const& array) { return final_value(array); };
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
    for (deck::Expression const& target : loop_.targets)
      collect_assigned(target, *context_.dialect, targets);
    for (std::string const& name : names_) {
      if (!variables_.contains(name)) continue;
      Variable const& variable = earlier_[name] = variables_[name];
      if (!targets.contains(name)) add_state(name, variable);
    }
  }

  State& add_state(std::string const& key, Variable const& variable) {
    Variable before = variable;
    before.value = memory_.load(variable.value);
    return states_[key] = {before, before.value, {}, variable.value, before.value};
  }

  /// What a state holds by now, with the objects in that left as they are.
  Variable current(std::string const& key, State const& state) {
    if (state.cell == Memory::no_cell) return variables_[key];
    auto const cell = memory_.state.cells.find(state.cell);
    return {cell != memory_.state.cells.end() ? cell->second.content : state.top.value,
            context_.place().at, context_.number(true)};
  }

  /// Likewise, but loaded, and in the state's own structure if it can be.
  Variable ending(std::string const& key, State const& state) {
    Variable end = current(key, state);
    end.value = fit(context_, memory_.load(end.value), state.initial);
    return end;
  }

  static std::string name_in(std::string const& key) { return key.substr(0, key.find('#')); }

  void begin_iteration() {
    context_.spend(std::ssize(names_));
    statements_.forget_records();
    nest_.rewind();
    iteration_ = {.names = names_, .untouched = names_};
    if (nest_.loop().stepped) follow_externals();
    for (std::string const& name : names_) variables_.erase(name);
    objects_->rewind();
    std::vector<CarriedObjects::Slot> slots;
    std::vector<Value> sources;
    for (auto& entry : states_) {
      std::string const name = name_in(entry.first);
      State& state = entry.second;
      state.top = state.before;
      std::size_t k = 0;
      state.top.value = map_arrays(context_, state.initial, [&](Array const& initial) {
        return k < state.varies.size() && !state.varies[k++] ? initial : nest_.carry(name, initial);
      });
      if (!state.before.assigned.is(true)) {
        state.top.assigned = nest_.carry(name + " is assigned", state.before.assigned);
      }
      Variable top = state.top;
      bool const is_name = state.cell == Memory::no_cell;
      if (context_.dialect->aliases)
        top.value = is_name ? memory_.own(top.value) : memory_.own_items(top.value);
      if (top.value.is<Alias>()) memory_[*top.value.as<Alias>()].name = name;
      if (is_name) variables_[name] = top;
      slots.push_back({top.value, state.cell});
      sources.push_back(state.source);
    }
    objects_->begin(std::move(slots), sources);
  }

  /// Returns whether the body needs another trial.
  bool revise() {
    std::vector<Value> ends;
    for (auto const& [key, state] : states_) ends.push_back(current(key, state).value);
    bool const has_other_links = objects_->revise(ends);
    bool const has_other_cells = add_states();
    bool const has_other_forms = refit_states();
    bool const is_wider = widen_states() || has_other_cells || has_other_forms;
    bool const has_dropped = !is_wider && (drop_invariants() || drop_mismatches());
    if (has_other_cells || has_other_forms || has_dropped) objects_->forget();
    return is_wider || has_dropped || has_other_links;
  }

  bool add_states() {
    std::size_t const known = states_.size();
    for (std::string const& name : iteration_.lingering) {
      if (states_.contains(name) || !variables_.contains(name)) continue;
      // In a deck it starts as the least of plain numbers, which widens to anything. It is never
      // read.
      Variable const& end = variables_[name];
      Value const model = memory_.load(end.value);
      Value const nothing =
          context_.dialect->numpy_types || (!model.is<Array>() && !model.is<Tuple>())
              ? blank(context_, model)
              : map_arrays(context_, model, [&](Array const&) { return context_.number(false); });
      add_state(name, {nothing, end.at, context_.number(false)}).top.value = nothing;
    }
    auto const written = objects_->written();
    for (auto const& [id, old] : written) {
      std::string const key = fmt::format("{}#{}", objects_->name_of(id), id);
      if (states_.contains(key)) continue;
      Variable const before{objects_->load_earlier(old), loop_.at, context_.number(true)};
      states_[key] = {before, before.value, before, old, before.value, id};
    }
    return states_.size() > known;
  }

  bool refit_states() {
    bool changed = false;
    lengths_.clear();
    for (auto& [key, state] : states_) {
      Value const end = memory_.load(current(key, state).value);
      if (context_.dialect->numpy_types && skipped_ == 0 && state.before.assigned.is(true) &&
          becomes_array(state.initial, end))
        throw Unsettled{};
      // What is never read may start as anything.
      if (state.before.assigned.is(false) && context_.dialect->numpy_types && state.refits < 3 &&
          !end.is<Unusable>() && mismatch(key, state, ending(key, state))) {
        state.initial = state.before.value = blank(context_, end);
        ++state.refits, changed = true;
      }
      changed = refit_state(context_, state, end, lengths_) || changed;
    }
    return changed;
  }

  bool widen_states() {
    bool changed = false;
    for (auto& [key, state] : states_) {
      Value const end = ending(key, state).value;
      changed = widen_state(context_, state, end) || changed;
      if (state.cell == Memory::no_cell || !same_structure(state.initial, end)) continue;
      std::vector<Array> const tops = arrays_in(fit(context_, state.top.value, state.initial)),
                               ends = arrays_in(end);
      std::vector<bool> varies = state.varies;
      if (varies.size() != ends.size()) varies.assign(ends.size(), false);
      for (std::size_t k = 0; k < ends.size(); ++k)
        varies[k] = varies[k] || k >= tops.size() || tops[k].id != ends[k].id;
      changed = std::exchange(state.varies, varies) != varies || changed;
    }
    return changed;
  }

  /// A variable needs no carry if the parameters have switched off all assignments to it.
  bool drop_invariants() {
    bool changed = false;
    for (std::string const& name : iteration_.untouched) {
      if (auto const state = states_.extract(name)) {
        variables_[name] = earlier_.contains(name) ? earlier_[name] : state.mapped().before;
        names_.erase(name);
        changed = true;
      }
    }
    return changed;
  }

  bool drop_mismatches() {
    bool changed = false;
    for (auto& [key, state] : states_) {
      if (state.initial.is<Unusable>()) continue;
      if (auto reason = mismatch(name_in(key), state, ending(key, state))) {
        state.initial = std::move(*reason);
        changed = true;
      }
    }
    return changed;
  }

  void end_iteration() {
    for (auto const& [key, state] : states_) {
      Variable const end = ending(key, state);
      std::vector<Array> const carried = arrays_in(state.top.value), next = arrays_in(end.value);
      for (std::size_t k = 0; k < carried.size(); ++k) {
        if (k >= state.varies.size() || state.varies[k]) nest_.advance(carried[k], next[k]);
      }
      if (!state.top.assigned.is(true)) nest_.advance(state.top.assigned, end.assigned);
    }
    objects_->advance();
  }

  /// Keeps a value's form, for a later loop that may assign it and for reads that are not reached.
  Variable never_assigned(std::string const& name, Value const& value) {
    if (!same_structure(value, value) || context_.dialect->aliases)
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
  Sequence const* sequence_;  ///< Null for a `while`.
  Index skipped_;             ///< The iterations that have been written out before it.
  Memory& memory_;
  Nest& nest_;
  Frame& frame_;
  Variables& variables_;
  std::set<std::string> names_;
  Variables earlier_;
  std::map<std::string, State> states_;
  std::optional<CarriedObjects> objects_;
  std::map<NodeId, Array> lengths_;  ///< Of lists, after the loop.
  Iteration iteration_;
  bool tests_first_ = false;
};

}  // namespace

Array lower_loop(Context& context, Evaluator& evaluator, Statements& statements,
                 deck::Statement const& loop, Sequence const* sequence, Index skipped) {
  return LoopLowering(context, evaluator, statements, loop, sequence, skipped).lower();
}

}  // namespace tally::graph::detail

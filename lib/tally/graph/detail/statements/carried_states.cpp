#include <tally/graph/detail/statements/carried_states.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

bool becomes_array(Context const& context, Value const& start, Value const& end) {
  if (starts_array(context, start, end)) return true;
  if (is_numeric(start) && is_numeric(end)) return is_plain(start) && has_memory(end);
  if (!same_container(start, end)) return false;
  return !std::ranges::equal(*items_in(start), *items_in(end),
                             [&](auto& a, auto& b) { return !becomes_array(context, a, b); });
}

std::string name_in(std::string const& key) { return key.substr(0, key.find('#')); }

}  // namespace

CarriedStates::CarriedStates(Context& context, Frame& frame, deck::Statement const& loop,
                             Index skipped, std::set<std::string> names)
    : context_(context),
      memory_(*context.memory),
      nest_(context.nest),
      variables_(frame.variables),
      loop_(loop),
      skipped_(skipped),
      candidates_(std::move(names)),
      names_(candidates_),
      objects_(context) {
  std::set<std::string> targets;
  for (deck::Expression const& target : loop_.targets)
    collect_assigned(target, *context_.dialect, targets);
  for (std::string const& name : names_) {
    if (!variables_.contains(name)) continue;
    Variable const& variable = earlier_[name] = variables_[name];
    if (!targets.contains(name)) add_state(name, variable);
  }
}

Array CarriedStates::final_value(Array const& last) const {
  return lengths_.contains(last.id) && !last.constant() ? lengths_.at(last.id)
                                                        : nest_.final_value(last);
}

State& CarriedStates::add_state(std::string const& key, Variable const& variable) {
  Variable before = variable;
  before.value = memory_.load(variable.value);
  return states_[key] = {before, before.value, {}, variable.value, before.value};
}

/// What a state holds by now, with the objects in that left as they are.
Variable CarriedStates::current(std::string const& key, State const& state) {
  if (state.cell == Memory::no_cell) return variables_[key];
  auto const cell = memory_.state.cells.find(state.cell);
  return {cell != memory_.state.cells.end() ? cell->second.content : state.top.value,
          context_.place().at, context_.number(true)};
}

Value CarriedStates::loaded(std::string const& key, State const& state) {
  Value const end = memory_.load(current(key, state).value);
  return state.has_grown ? cut_to_room(context_, end, state.initial) : end;
}

/// Likewise, and in the state's own structure if it can be.
Variable CarriedStates::ending(std::string const& key, State const& state) {
  Variable end = current(key, state);
  end.value = fit(context_, loaded(key, state), state.initial);
  return end;
}

void CarriedStates::begin() {
  for (std::string const& name : names_) variables_.erase(name);
  objects_.rewind();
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
  objects_.begin(std::move(slots), sources);
}

bool CarriedStates::revise(Iteration const& trial) {
  if (restore_dropped(trial)) {
    objects_.forget();
    return true;
  }
  std::vector<Value> ends;
  for (auto const& [key, state] : states_) ends.push_back(current(key, state).value);
  bool const has_other_links = objects_.revise(ends);
  bool const has_other_cells = add_states(trial);
  bool const has_other_forms = refit_states();
  bool const is_wider = widen_states() || has_other_cells || has_other_forms;
  bool const has_dropped = !is_wider && (drop_invariants(trial) || drop_mismatches());
  if (has_other_cells || has_other_forms || has_dropped) objects_.forget();
  return is_wider || has_dropped || has_other_links;
}

bool CarriedStates::add_states(Iteration const& trial) {
  std::size_t const known = states_.size();
  for (std::string const& name : trial.lingering) {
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
  auto const written = objects_.written();
  for (auto const& [id, old] : written) {
    std::string const key = fmt::format("{}#{}", objects_.name_of(id), id);
    if (states_.contains(key)) continue;
    Variable const before{objects_.load_earlier(old), loop_.at, context_.number(true)};
    states_[key] = {before, before.value, before, old, before.value, id};
  }
  return states_.size() > known;
}

bool CarriedStates::refit_states() {
  bool changed = false;
  lengths_.clear();
  for (auto& [key, state] : states_) {
    Value const end = loaded(key, state);
    if (context_.dialect->numpy_types && skipped_ == 0 && state.before.assigned.is(true) &&
        becomes_array(context_, state.initial, end))
      throw Unsettled{};
    if (context_.varies_lengths && !state.has_grown) {
      if (auto const wider = with_room_to_grow(context_, state.initial, end)) {
        state.initial = state.before.value = *wider;
        state.has_grown = changed = true;
        continue;
      }
    }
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

bool CarriedStates::widen_states() {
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
bool CarriedStates::drop_invariants(Iteration const& trial) {
  bool changed = false;
  for (std::string const& name : trial.untouched) {
    if (restored_.contains(name)) continue;
    if (auto state = states_.extract(name)) {
      variables_[name] = earlier_.contains(name) ? earlier_[name] : state.mapped().before;
      dropped_.insert(std::move(state));
      names_.erase(name);
      changed = true;
    }
  }
  return changed;
}

/// A later trial may reach an assignment after all, as when it no longer writes out an inner loop.
bool CarriedStates::restore_dropped(Iteration const& trial) {
  std::size_t const known = restored_.size();
  for (std::string const& name : candidates_) {
    if (trial.untouched.contains(name) || !dropped_.contains(name)) continue;
    states_.insert(dropped_.extract(name));
    names_.insert(name), restored_.insert(name);
  }
  return restored_.size() > known;
}

bool CarriedStates::drop_mismatches() {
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

void CarriedStates::advance() {
  for (auto const& [key, state] : states_) {
    Variable const end = ending(key, state);
    std::vector<Array> const carried = arrays_in(state.top.value), next = arrays_in(end.value);
    for (std::size_t k = 0; k < carried.size(); ++k) {
      if (k >= state.varies.size() || state.varies[k]) nest_.advance(carried[k], next[k]);
    }
    if (!state.top.assigned.is(true)) nest_.advance(state.top.assigned, end.assigned);
  }
  objects_.advance();
}

}  // namespace tally::graph::detail

#include <tally/graph/detail/statements/statements.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/io/results.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Statement;

bool only_jumps(deck::Block const& block) {
  return block.size() == 1 &&
         (block[0].kind == Statement::Kind::stop || block[0].kind == Statement::Kind::skip);
}

/// Whether a call that has a value is also there for its effect, as far as its text shows.
bool changes_argument(deck::Expression const& call) {
  std::string const& name = call.operands[0].text;
  auto const function = library().find("numpy." + name);
  auto const operation = ops::find_function(name);
  Index const arity = operation ? ops::signature(*operation).arity
                      : function != library().end() && function->second.is_ufunc
                          ? std::ssize(function->second.definition().targets)
                          : endless;
  return name == "pop" || std::ssize(call.operands) > arity + 1 ||
         std::ranges::count(call.operands, "out", &deck::Expression::text) > 0;
}

/// A dataset cannot have one dimension twice, so a repeated label is copied.
Labels output_labels(Array const& array) {
  Labels labels;
  for (int axis = 0; axis < array.rank(); ++axis) {
    Label const label = array.label(axis);
    bool const repeats = label && std::find(labels.begin(), labels.end(), label) != labels.end();
    labels.push_back(repeats ? std::make_shared<io::Axis const>(*label) : label);
  }
  return labels;
}

}  // namespace

void Statements::lower(deck::Block const& block) {
  for (Statement const& statement : block) {
    if (evaluator_.frame().has_returned || evaluator_.frame().has_jumped) return;
    lower(statement);
    if (!evaluator_.in_function()) context_.aliases.end_statement();
  }
}

void Statements::forget_records() {
  for (Loop const& loop : std::span(context_.program.loops).subspan(context_.nest.index())) {
    for (Record const& record : loop.records) output_lines_.erase(record.name);
  }
}

void Statements::lower(Statement const& statement) {
  context_.begin(statement.at);
  if (statement.at.source == deck::library_source) return lower_statement(statement);
  auto const& refused = context_.refusals->statements;
  if (!refused.empty() && (refused.contains(&statement) || evaluator_.is_spoilt(statement.value)))
    return pass_over(statement);
  Statement const* const outer = std::exchange(context_.statement, &statement);
  lower_statement(statement);
  context_.statement = outer;
}

void Statements::pass_over(Statement const& statement) {
  for (auto const& [place, lack] : evaluator_.find_lacks(statement)) {
    if (!lack.empty())
      context_.refusals->messages.emplace(place, context_.diagnostic(place, "error", lack));
  }
  Unusable const spoilt{"", statement.at};
  std::set<std::string> names;
  collect_assigned(statement, deck_dialect, names);
  for (std::string const& name : names) {
    Variables const& own = evaluator_.frame().variables;
    if (name != "np" && (statement.kind != Statement::Kind::expression || own.contains(name)))
      evaluator_.assign({deck::Expression::Kind::name, statement.at, name}, spoilt);
  }
  completed_ = context_.number(true);
  bool returns = statement.kind == Statement::Kind::leave;
  deck::walk(statement.body, [&](Statement const& inner) {
    returns = returns || inner.kind == Statement::Kind::leave;
  });
  if (returns && statement.kind != Statement::Kind::definition)
    leave({completed_, {spoilt, statement.at, completed_}});
}

/// What follows it in its block is never reached.
void Statements::lower_failure(Statement const& statement) {
  std::string const& message = statement.value.text;
  context_.check(context_.number(true), message.empty() ? statement.text : message, statement.text);
  evaluator_.frame().has_returned = true;
}

void Statements::lower_try(Statement const& statement) {
  bool const outer = std::exchange(context_.is_in_try, true);
  try {
    lower(statement.body);
  } catch (Raised const& error) {
    refuse("{}{}", error.what(), cannot_catch);
  }
  context_.is_in_try = outer;
}

void Statements::lower_statement(Statement const& statement) {
  if (evaluator_.in_function() && !context_.dialect->aliases) evaluator_.make_local(statement);
  switch (statement.kind) {
    case Statement::Kind::expression: return lower_expression(statement.value);
    case Statement::Kind::loop:
    case Statement::Kind::repetition: completed_ = lower_any_loop(statement); return;
    case Statement::Kind::leave: return lower_return(statement);
    case Statement::Kind::stop:
    case Statement::Kind::skip:
      jump(statement.kind, context_.flow.condition);
      evaluator_.frame().has_jumped = evaluator_.frame().innermost->is_unrolled;
      return;
    case Statement::Kind::failure: return lower_failure(statement);
    case Statement::Kind::attempt: return lower_try(statement);
    case Statement::Kind::choice: return lower_choice(statement);
    case Statement::Kind::definition:
      if (!evaluator_.in_function()) require_certainty("a 'def'");
      return evaluator_.define(statement);
    default:
      if (declares_parameter(statement) && context_.dialect->deck_names && context_.unrolled == 0 &&
          context_.nest.depth() == 0 && !evaluator_.in_function())
        return lower_parameter(statement);
      return evaluator_.execute(statement);
  }
}

void Statements::require_certainty(std::string_view what) const {
  if (!context_.flow.chosen().is(true))
    refuse("{} cannot depend on data: move it out of the 'if' or 'else'", what);
}

void Statements::lower_parameter(Statement const& statement) {
  require_certainty("param()");
  deck::Expression const& target = statement.targets[0];
  auto const [entry, is_new] = parameter_lines_.emplace(target.text, statement.at.line);
  if (!is_new)
    refuse("the parameter '{}' is declared already, on line {}", target.text, entry->second);
  Call const call(context_, "param", "default", evaluator_.evaluate_arguments(statement.value));
  evaluator_.assign(target, declare_parameter(context_, target.text, call["default"], overrides_));
}

void Statements::lower_expression(deck::Expression const& expression) {
  if (!context_.dialect->deck_names) return void(evaluator_.evaluate(expression));
  if (expression.is_call_of("record")) return lower_outputs(expression, true);
  if (expression.is_call_of("save")) return lower_outputs(expression, false);
  bool const has_value = !evaluator_.evaluate(expression).is<None>();
  if (expression.kind == deck::Expression::Kind::call &&
      (!has_value || evaluator_.calls(expression, is_output) || changes_argument(expression)))
    return;
  refuse("this value is not used: assign it to a name, or write it out with record() or save()");
}

void Statements::lower_outputs(deck::Expression const& call, bool is_record) {
  bool const in_loop = context_.nest.depth() > 0;
  if (is_record && !in_loop) refuse("record() belongs in a loop: outside one, write save()");
  if (!is_record && in_loop) {
    refuse("save() cannot be in a loop: write record(), or save after the loop");
  }
  if (!is_record) require_certainty("save()");
  for (Argument const& argument : evaluator_.evaluate_arguments(call)) {
    context_.here = argument.at;
    if (argument.keyword.empty())
      refuse("each value needs a name, as in {}(total=sum(x))", call.operands[0].text);
    Value const value = to_numeric(context_, context_.memory->use(argument.value),
                                   fmt::format("the output '{}'", argument.keyword));
    if (value.is(Form::complex))
      refuse("an output cannot be complex: write its .real and .imag as two");
    if (!is_record && value.is<Ragged>()) {
      save_ragged(argument, *value.as<Ragged>());
      continue;
    }
    Output output = make_output(argument, value);
    if (is_record)
      context_.nest.record(std::move(output));
    else
      context_.program.saves.push_back(std::move(output));
  }
}

void Statements::save_ragged(Argument const& argument, Ragged x) {
  auto& saves = context_.program.saves;
  if (Value const dense = with_coordinates(x); dense.is<Array>())
    return saves.push_back(make_output(argument, dense));
  std::vector<Array> lengths;
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    x = packed(x, axis);
    lengths.push_back(length_along(x, axis));
  }
  x.data.labels.clear();
  saves.emplace_back(make_output(argument, x.data)).is_ragged = true;
  saves.push_back({"", stack(lengths, 0).id, Labels(1), argument.at.line});
}

Output Statements::make_output(Argument const& argument, Value const& numeric) {
  std::string const& name = argument.keyword;
  if (auto const reason = io::refuse_name(name)) refuse("{}", *reason);
  auto const [entry, is_new] = output_lines_.emplace(name, argument.at.line);
  if (!is_new && entry->second == argument.at.line && evaluator_.in_function())
    refuse("'{}' is written by two calls of this function: return it, and name it at each", name);
  if (!is_new) refuse("the output name '{}' is used already, on line {}", name, entry->second);
  if (std::ssize(output_lines_) > deck::max_outputs) {
    refuse("the deck has more outputs than the limit of {}: stack them into arrays",
           deck::max_outputs);
  }
  Array const given =
      with_one_type(to_array(context_, numeric, fmt::format("the output '{}'", name)));
  Array const value = cast(given, given.type());
  made_from(context_, value, {&argument.value, 1});
  Output output{name, value.id, output_labels(value), argument.at.line};
  if (auto const* own = numeric.as<Array>()) output.attributes = own->given_attributes();
  return output;
}

void Statements::lower_return(Statement const& statement) {
  Value const value = evaluator_.evaluate(statement.value);
  Frame const& frame = evaluator_.frame();
  if (!context_.dialect->aliases) {
    std::size_t const way_out = context_.aliases.open_return(frame.number);
    bind_to(context_, {frame.number, frame.call}, value);
    context_.aliases.close(way_out);
  }
  Array const always = context_.number(true);
  leave({always, {value, statement.at, always}});
}

void Statements::leave(Outcome const& outcome) {
  Flow& flow = context_.flow;
  Frame& frame = evaluator_.frame();
  Array condition = both(flow.condition, outcome.guard);
  if (frame.loops.empty()) {
    // An earlier return comes first anyway, but a jump in a loop that is written out does not.
    if (frame.innermost != nullptr) condition = both(condition, flow.unskipped);
    frame.returns.push_back({condition, outcome.variable});
    frame.has_returned = outcome.guard.is(true);
    flow.unskipped = condition.is(true) ? context_.number(false) : both(flow.unskipped, ~condition);
  } else if (Array const taken = both(condition, flow.unskipped); !taken.is(false)) {
    frame.loops.back()->returns.push_back({both(taken, flow.unbroken), outcome.variable});
    add_break(taken);
  }
}

void Statements::add_break(Array const& taken) {
  std::vector<NodeId>& conditions = context_.nest.loop().breaks;
  if (std::ssize(conditions) == deck::max_breaks)
    refuse("the loop has more breaks than the limit of {}: join them with 'or'", deck::max_breaks);
  conditions.push_back(taken.id);
  context_.aliases.leave_loop();
  evaluator_.frame().loops.back()->memories.emplace_back(taken, context_.memory->state);
  context_.flow.unbroken = both(context_.flow.unbroken, ~taken);
}

void Statements::jump(Statement::Kind kind, Array const& condition) {
  Flow& flow = context_.flow;
  Array const taken = both(condition, flow.unskipped);
  if (taken.is(false)) return;
  bool const breaks = kind == Statement::Kind::stop;
  Frame const& frame = evaluator_.frame();
  Iteration& iteration = *frame.innermost;
  if (breaks && !iteration.is_unrolled)
    add_break(taken);
  else
    flow.unskipped = both(flow.unskipped, ~taken);

  Jump& own = (breaks ? iteration.breaks : iteration.continues).emplace_back(Jump{taken});
  context_.spend(std::ssize(iteration.names));
  for (std::string const& name : iteration.names) {
    if (auto const entry = frame.variables.find(name); entry != frame.variables.end())
      own.variables.insert(*entry);
    else
      frame.linger(name);
  }
}

void Statements::lower_choice(Statement const& choice) {
  Array const outer = context_.flow.condition;
  Array remaining = outer;  // Whether control gets as far as this branch.
  Outcomes outcomes;
  std::size_t guarded = 0;
  bool exhaustive = false;
  for (Statement const& branch : choice.body) {
    context_.flow.condition = remaining;
    context_.begin(branch.at);
    Array const test =
        branch.kind == Statement::Kind::completion ? completed_ : evaluator_.test(branch.value);
    if (test.is(false)) continue;
    exhaustive = test.is(true);
    if (exhaustive && guarded == 0) {
      lower(branch.body);
    } else if (only_jumps(branch.body)) {
      // The later branches need no guard against this one: nothing after a jump leaves a trace.
      jump(branch.body[0].kind, both(remaining, test));
    } else if (lower_branch(branch, both(remaining, test), outcomes)) {
      remaining = both(remaining, ~test);
      ++guarded;
    }
    if (exhaustive) break;
  }
  context_.flow.condition = outer;
  for (auto const& [name, list] : outcomes) merge(name, list, exhaustive && list.size() == guarded);
}

/// Notes what the branch assigns, and leaves the variables as they were for the next branch.
/// Says whether control can get to its end.
bool Statements::lower_branch(Statement const& branch, Array const& guard, Outcomes& outcomes) {
  std::set<std::string> names;
  collect_assigned(branch, *context_.dialect, names);
  context_.spend(std::ssize(names));
  Variables& variables = evaluator_.frame().variables;
  Variables before;
  for (std::string const& name : names) {
    if (variables.contains(name)) before[name] = variables[name];
  }
  context_.flow.condition = guard;
  std::size_t const block = context_.aliases.open(0, 1);
  lower(branch.body);
  context_.aliases.close(block);
  bool const has_jumped = std::exchange(evaluator_.frame().has_jumped, false);
  bool const goes_on = !std::exchange(evaluator_.frame().has_returned, false) && !has_jumped;
  for (std::string const& name : names) {
    if (auto const entry = variables.extract(name); entry && goes_on)
      outcomes[name].push_back({guard, entry.mapped()});
  }
  variables.merge(before);
  return goes_on;
}

void Statements::merge(std::string const& name, std::span<Outcome const> outcomes,
                       bool covers_all) {
  Frame& frame = evaluator_.frame();
  bool const had_value = frame.variables.contains(name);
  Variable result = covers_all || !had_value ? outcomes.back().variable : frame.variables[name];
  if (!covers_all && !had_value) {
    // In a loop this is only a trial: the loop is lowered again with a carry for the name.
    frame.linger(name);
    if (frame.loops.empty()) result.assigned = context_.number(false);
  }
  result = select_first(name, outcomes.first(outcomes.size() - (covers_all ? 1 : 0)), result);
  // What the first iteration of all assigns is assigned in those that follow, and needs no check.
  bool const may_be_first = frame.loops.size() == 1 && context_.nest.depth() == 1;
  for (auto const& [guard, variable] : outcomes) {
    bool const runs_first =
        may_be_first && both(guard, context_.flow.unskipped).fact().first == ops::Scalar::of(true);
    if (runs_first && variable.assigned.is(true)) result.assigned = variable.assigned;
  }
  frame.variables[name] = std::move(result);
}

}  // namespace tally::graph::detail

// A loop of the program. Its body is lowered until CarriedStates has settled.
//
// A `while` tests its condition once before the loop, and then at the end of each iteration, where
// the test joins the passes that make what it reads. A condition that draws numbers or records
// cannot be lowered twice, and is instead a `break` at the start of the body.

#include <tally/graph/detail/statements/statements.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/statements/carried_states.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

/// The head of a loop that has been opened. Both are bool scalars.
struct Head {
  Array has_iteration;
  Array goes_on;  ///< Whether another item follows, within the loop's count.
};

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
    if (nest_.depth() == 0) reserve_logs(context_);
    iteration_.names = rebound_names();
    frame_.loops.push_back(&iteration_);
    Iteration* const outer = std::exchange(frame_.innermost, &iteration_);
    Head const head = is_while() ? open_while() : open_for();
    std::size_t const earlier_checks = context_.program.checks.size();
    std::size_t const earlier_doubts = context_.doubts.size();
    auto const forget_messages = [&] {
      context_.truncate_checks(earlier_checks);
      context_.doubts.resize(earlier_doubts);
    };
    CarriedObjects& objects =
        states_.emplace(context_, frame_, loop_, skipped_, iteration_.names).objects();
    std::size_t const perhaps = context_.aliases.open(head.has_iteration.is(true) ? 1 : 0, 1);
    std::size_t const body = context_.aliases.open(1, nest_.loop().count);
    do {
      forget_messages();
      context_.aliases.rewind(body);
      lower_iteration(head);
    } while (states_->revise(iteration_));
    context_.aliases.close(body);
    context_.aliases.close(perhaps);
    frame_.loops.pop_back();
    frame_.innermost = outer;
    states_->advance();

    bool const is_empty = nest_.loop().count == 0, is_stepped = nest_.loop().stepped;
    Array const has_run = is_empty ? context_.number(false) : head.has_iteration;
    if (is_empty) {
      forget_messages();
      for (std::string const& name : names()) {
        if (variables_.contains(name))
          variables_[name].value = memory_.load(variables_[name].value);
      }
      objects.rewind();
    } else {
      objects.join(iteration_.memories);
      take_final_values();
    }
    Array const broke = both(has_run, has_broken());
    std::optional<Outcome> const returned = is_empty ? std::nullopt : what_returned(has_run);
    objects.take_final_values([&](Array const& array) { return states_->final_value(array); });
    nest_.close();
    objects.keep_earlier_values(has_run);
    if (is_stepped) follow_externals();
    keep_earlier_values(has_run);
    if (returned) statements_.leave(*returned);
    return ~broke;
  }

 private:
  bool is_while() const { return loop_.kind == deck::Statement::Kind::repetition; }

  std::set<std::string> const& names() const { return states_->names(); }

  Array test() { return evaluator_.test(loop_.value); }

  /// `x += 1` leaves the name with the same array or list.
  std::set<std::string> rebound_names() const {
    std::set<std::string> all, assigned;
    collect_assigned(loop_, *context_.dialect, all);
    for (deck::Expression const& target : loop_.targets)
      collect_assigned(target, *context_.dialect, assigned);
    deck::walk(loop_.body, [&](deck::Statement const& own) {
      if (own.kind == deck::Statement::Kind::definition) assigned.insert(own.text);
      if (own.kind == deck::Statement::Kind::update) return;
      for (deck::Expression const& target : own.targets)
        collect_assigned(target, *context_.dialect, assigned);
    });
    std::erase_if(all, [&](std::string const& name) {
      return !assigned.contains(name) && variables_.contains(name) &&
             variables_[name].value.is<Alias>() &&
             !memory_[*variables_[name].value.as<Alias>()].content.is(Form::fields);
    });
    return all;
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
    for (std::string const& name : names()) join(name, iteration_.continues, true);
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

  Variable after_loop(Variable const& last) {
    auto const after = [&](Array const& array) { return states_->final_value(array); };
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
    for (std::string const& name : names()) {
      if (!variables_.contains(name)) continue;
      join(name, iteration_.breaks, false);
      variables_[name] = after_loop(variables_[name]);
    }
  }

  /// Of the names that the loop assigns, each holds a value of its own.
  void follow_externals() {
    for (auto& [name, variable] : variables_) {
      if (!names().contains(name)) variable.value = refresh_externals(context_, variable.value);
    }
  }

  void begin_iteration() {
    context_.spend(std::ssize(names()));
    statements_.forget_records();
    nest_.rewind();
    iteration_ = {.names = names(), .untouched = states_->candidates()};
    if (nest_.loop().stepped) follow_externals();
    states_->begin();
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
    for (std::string const& name : names()) {
      if (auto const earlier = states_->earlier().find(name); earlier != states_->earlier().end()) {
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
  std::optional<CarriedStates> states_;
  Iteration iteration_;
  bool tests_first_ = false;
};

}  // namespace

Array lower_loop(Context& context, Evaluator& evaluator, Statements& statements,
                 deck::Statement const& loop, Sequence const* sequence, Index skipped) {
  return LoopLowering(context, evaluator, statements, loop, sequence, skipped).lower();
}

}  // namespace tally::graph::detail

// How a loop is lowered: as a loop of the program or, where that cannot be, with some or all of its
// iterations written out.
//
// Writing out the first iteration settles a variable that it gives another type or shape. Writing
// out all of them makes the index a constant, as shapes and the items of a list need. A `break` or
// a `continue` on data is then a condition on what follows.

#include <tally/graph/detail/statements/statements.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/statements/iterators.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Statement;

/// A loop this short is written out if it can be, so that its work fuses with that around it.
constexpr Index short_loop = 9, short_nest = 81;
/// Likewise for one that makes a list, whose items then stay apart.
constexpr Index short_list = 64;

int loops_within(deck::Block const& block) {
  int depth = 0;
  for (Statement const& own : block) {
    bool const is_loop =
        own.kind == Statement::Kind::loop || own.kind == Statement::Kind::repetition;
    depth = std::max(depth, loops_within(own.body) + (is_loop ? 1 : 0));
  }
  return depth;
}

Array any_taken(Context& context, std::span<Jump const> jumps) {
  Array any = context.number(false);
  for (Jump const& jump : jumps) any = either(any, jump.taken);
  return any;
}

class Unrolling {
 public:
  Unrolling(Context& context, Evaluator& evaluator, Statements& statements, Statement const& loop,
            Sequence const* sequence)
      : context_(context),
        evaluator_(evaluator),
        statements_(statements),
        loop_(loop),
        sequence_(sequence),
        frame_(evaluator.frame()) {}

  /// Writes out so many iterations. If there `is_more`, a loop of the program follows them. Returns
  /// whether all ended with no `break`.
  Array lower(Index count, bool is_more) {
    Array const entry = context_.flow.unskipped;
    std::size_t const returns = frame_.returns.size();
    iteration_.is_unrolled = true;
    collect_assigned(loop_, *context_.dialect, iteration_.names);
    Iteration* const outer = std::exchange(frame_.innermost, &iteration_);
    Index const copies = context_.unrolled;
    Index done = 0;
    for (; done < count && goes_on_ && begin(done, is_more); ++done) {
      if (loop_.at.source != deck::library_source)
        context_.unrolled = std::max<Index>(copies, 1) * (sequence_ != nullptr ? count : done + 1);
      if (context_.unrolled > deck::max_unrolled && sequence_ == nullptr)
        throw NotStatic("it is too long");
      lower_iteration(done);
    }
    context_.unrolled = copies;
    frame_.innermost = outer;

    Array completed = ~any_taken(context_, breaks_);
    if (is_more && goes_on_ && done == count)
      completed =
          both(completed, lower_loop(context_, evaluator_, statements_, loop_, sequence_, done));
    join(iteration_.breaks, goes_on_);
    frame_.has_returned = frame_.has_returned && iteration_.breaks.empty();
    context_.flow.unskipped = both(entry, ~returned_since(returns));
    return completed;
  }

 private:
  /// Whether there may be such an iteration. If that depends on data, it opens with a `break`.
  bool begin(Index index, bool is_more) {
    context_.begin(loop_.at);
    Array const holds = sequence_ == nullptr ? evaluator_.test(loop_.value)
                        : sequence_->length  ? context_.extent(index) < *sequence_->length
                                             : context_.number(true);
    if (holds.constant()) return holds.is(true);
    if (sequence_ == nullptr && !is_more) throw NotStatic("its end depends on data");
    statements_.jump(Statement::Kind::stop, both(context_.flow.condition, ~holds));
    return true;
  }

  void lower_iteration(Index index) {
    Array const entry = context_.flow.unskipped;
    std::size_t const breaks = iteration_.breaks.size(), returns = frame_.returns.size();
    if (sequence_ != nullptr)
      evaluator_.assign(loop_.targets[0], sequence_->item(context_.extent(index)));
    statements_.lower(loop_.body);
    bool const gets_to_end = !frame_.has_returned && !std::exchange(frame_.has_jumped, false);
    goes_on_ = gets_to_end || !iteration_.continues.empty();
    frame_.has_returned = frame_.has_returned && !goes_on_;
    join(std::exchange(iteration_.continues, {}), gets_to_end);
    auto const own = std::span(iteration_.breaks).subspan(breaks);
    for (Jump const& jump : own) breaks_.push_back({jump.taken});
    context_.flow.unskipped =
        both(entry, ~either(any_taken(context_, own), returned_since(returns)));
  }

  Array returned_since(std::size_t first) const {
    Array any = context_.number(false);
    for (Outcome const& outcome : std::span(frame_.returns).subspan(first))
      any = either(any, outcome.guard);
    return any;
  }

  void join(std::vector<Jump> const& jumps, bool gets_here) {
    for (std::string const& name : jumps.empty() ? std::set<std::string>{} : iteration_.names) {
      std::vector<Outcome> outcomes = outcomes_at(name, jumps);
      if (gets_here && frame_.variables.contains(name))
        outcomes.push_back({context_.number(true), frame_.variables[name]});
      if (!outcomes.empty()) frame_.variables[name] = select_one(name, outcomes);
    }
  }

  Context& context_;
  Evaluator& evaluator_;
  Statements& statements_;
  Statement const& loop_;
  Sequence const* sequence_;  ///< Null for a `while`.
  Frame& frame_;
  Iteration iteration_;
  std::vector<Jump> breaks_;  ///< That the body has.
  bool goes_on_ = true;       ///< Whether control can get to the next iteration.
};

}  // namespace

/// Puts lowering back to where it was before a loop.
class Statements::Attempt {
 public:
  explicit Attempt(Statements& statements)
      : context_(statements.context_),
        frame_(statements.evaluator_.frame()),
        here_(context_),
        loops_(context_.program.loops),
        owners_(context_.program.owners),
        top_(context_.program.top),
        checks_(context_.program.checks.size()),
        doubts_(context_.doubts.size()),
        events_(context_.aliases.size()),
        unrolled_(context_.unrolled),
        is_in_try_(context_.is_in_try),
        levels_(context_.nest.levels()),
        flow_(context_.flow),
        memory_(context_.memory->state),
        saved_frame_(frame_) {
    for (Iteration* const open : frame_.loops) iterations_.emplace(open, *open);
    if (frame_.innermost != nullptr) iterations_.emplace(frame_.innermost, *frame_.innermost);
  }

  void undo() const {
    Program& program = context_.program;
    std::tie(program.loops, program.owners, program.top) = std::tie(loops_, owners_, top_);
    context_.truncate_checks(checks_);
    context_.doubts.resize(doubts_);
    context_.aliases.truncate(events_);
    context_.nest.levels() = levels_;
    std::tie(context_.flow, context_.unrolled, context_.memory->state) =
        std::tie(flow_, unrolled_, memory_);
    context_.is_in_try = is_in_try_;
    frame_ = saved_frame_;
    for (auto const& [open, saved] : iterations_) *open = saved;
    here_.go_back();
  }

 private:
  Context& context_;
  Frame& frame_;
  Failure here_;
  std::vector<Loop> loops_;
  std::vector<int> owners_;
  Region top_;
  std::size_t checks_, doubts_, events_;
  Index unrolled_;
  bool is_in_try_;
  std::vector<Nest::Level> levels_;
  Flow flow_;
  Memory::State memory_;
  Frame saved_frame_;
  std::map<Iteration*, Iteration> iterations_;
};

bool Statements::prefers_unrolled(Statement const& loop, Sequence const& sequence,
                                  bool is_list) const {
  Index const count = sequence.count, copies = count * std::max<Index>(context_.unrolled, 1);
  if (sequence.length || count > deck::max_unrolled) return sequence.is_tuple;
  if (sequence.is_tuple || (is_list && count <= short_loop)) return true;
  if (loop.text == "comprehension" || loop.at.source == deck::library_source)
    return count <= short_list && copies <= deck::max_unrolled;
  if (!context_.dialect->aliases) return false;
  if (count == 0 || (context_.unrolls_eagerly && copies <= deck::max_unrolled)) return true;
  return count <= short_loop && copies <= short_nest &&
         loops_within(loop.body) <= (context_.nest.depth() > 0 ? 1 : 0);
}

Array Statements::lower_any_loop(Statement const& loop) {
  Memory& memory = *context_.memory;
  if (loop.kind == Statement::Kind::repetition) return lower_with_fallbacks(loop, nullptr);
  EagerItems items(context_, loop.value);
  Value iterable = evaluator_.evaluate_iterable(loop.value);
  items.begin_loop(evaluator_, loop);
  if (context_.dialect->aliases) iterable = memory.own(iterable);
  Sequence const sequence = read_sequence(context_, iterable);
  Value const before = memory.peek(iterable);
  bool const is_written_out =
      prefers_unrolled(loop, sequence, before.is<Tuple>()) && may_unroll(loop, &sequence);
  if (is_written_out && sequence.count > deck::max_unrolled &&
      loop.at.source != deck::library_source)
    refuse("this loop over {} objects would be written out, and the limit is {}: stack them",
           sequence.count, deck::max_unrolled);
  Array completed =
      is_written_out
          ? Unrolling(context_, evaluator_, *this, loop, &sequence).lower(sequence.count, false)
          : lower_with_fallbacks(loop, &sequence);
  items.end_loop();
  if (Value const after = memory.peek(iterable);
      is_list(before) && is_list(after) && most_items(before) != most_items(after)) {
    context_.here = loop.at;
    refuse("this loop changes the length of the list that it runs over: write a 'while'");
  }
  return completed;
}

/// Each copy of a record or of a random call would need a place of its own.
bool Statements::may_unroll(Statement const& loop, Sequence const* sequence) const {
  return (sequence == nullptr || !sequence->streams) && !evaluator_.calls(loop, is_stateful) &&
         !evaluator_.calls(loop, is_output);
}

Array Statements::lower_with_fallbacks(Statement const& loop, Sequence const* sequence) {
  if (!may_unroll(loop, sequence))
    return lower_loop(context_, evaluator_, *this, loop, sequence, 0);
  Attempt const attempt(*this);
  Index const count = sequence != nullptr ? sequence->count : endless;
  Index const room = deck::max_unrolled / std::max<Index>(context_.unrolled, 1);
  std::optional<Failure> first;
  std::string message;
  // Whether the first refusal has nothing to do with what only the run knows.
  bool is_static = true;
  bool has_tried = false;
  for (Index const peeled : {Index{0}, Index{1}, Index{2}, count}) {
    bool const is_whole = peeled >= count && has_tried;
    if (first && (context_.is_spent() || (is_static && peeled > 1))) break;
    if (first && is_whole && sequence != nullptr && count > room) {
      first->go_back();
      throw NotStatic(
          message.ends_with(" iterations")
              ? message
              : fmt::format("{}; written out, this loop would pass the limit of {} iterations",
                            message, deck::max_unrolled));
    }
    try {
      if (!std::exchange(has_tried, true))
        return lower_loop(context_, evaluator_, *this, loop, sequence, 0);
      attempt.undo();
      return Unrolling(context_, evaluator_, *this, loop, sequence)
          .lower(std::min(peeled, count), !is_whole);
    } catch (Unsettled const&) {
      continue;
    } catch (Lacking const&) {
      throw;
    } catch (InputError const& error) {
      bool const depends = dynamic_cast<NotStatic const*>(&error) != nullptr;
      // A mistake that shows once the first refusal is out of the way is the one to mend.
      if (first && !is_static && !depends && is_whole && !context_.is_spent()) throw;
      if (is_whole && !first) throw;
      if (is_whole) break;
      if (first && (!is_static || !depends)) continue;
      first.emplace(context_);
      message = error.what();
      is_static = !depends;
    }
  }
  first->raise();
}

}  // namespace tally::graph::detail

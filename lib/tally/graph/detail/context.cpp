#include <tally/graph/detail/context.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/folding.hpp>
#include <tally/graph/detail/objects/memory.hpp>

namespace tally::graph::detail {

/// How many steps within graph/numpy count as one of the user's.
constexpr Index library_steps = 16;

void check_rank(std::size_t rank) {
  if (rank > max_rank) refuse("this array would have {} axes: the limit is {}", rank, max_rank);
}

bool Array::is(double value) const {
  auto const known = constant();
  return known && known->as<double>() == value;
}

Context::Context(Program& target, std::span<deck::Source const> texts)
    : program(target),
      graph(target.graph),
      sources(texts),
      facts(target),
      flow{number(true), number(true), number(true), number(true)},
      nest(*this),
      memory(std::make_unique<Memory>(*this)) {}

Context::~Context() = default;

void Context::begin(deck::Location const& at) {
  here = at;
  graph.set_line(place().at.line);
}

int Context::add_input(Feed feed) {
  feed.line = place().at.line;
  program.inputs.push_back(std::move(feed));
  return static_cast<int>(program.inputs.size()) - 1;
}

std::string Context::diagnostic(Place const& where, std::string_view severity,
                                std::string_view message) const {
  std::string const text = sources[where.at.source].diagnostic(where.at, message, severity);
  return where.caller_line <= 0
             ? text
             : fmt::format("{}\n    in the call on line {}", text, where.caller_line);
}

void Context::check(Array const& failed, std::string_view message, std::string_view exception) {
  Array const anywhere =
      plain(graph.reduce(Reducer::maximum, {failed.id}, all_axes(failed.shape())));
  Array const fails = both(both(flow.entered, flow.reached()), anywhere);
  if (fails.is(true)) throw Raised(std::string(message), exception);
  if (fails.is(false) || !checked_.insert(fails.id).second) return;
  if (is_in_try && !exception.empty() && !exception.ends_with(needs_room))
    program.checks.push_back({fails.id, diagnostic(fmt::format("{}{}", message, cannot_catch))});
  else
    program.checks.push_back({fails.id, diagnostic(message), std::string(exception)});
}

Array Context::settle(Array const& scalar, bool may_be_assumed) {
  if (scalar.constant()) return scalar;
  NodeId const id = cast(scalar, scalar.type()).id;
  auto value = fold(program, id, {});
  if (!value && may_be_assumed && !reals.empty() && (value = fold(program, id, reals)))
    assumptions[id] = *value;
  if (!value) return scalar;
  Array known = scalar;
  known.id = graph.constant(*value, false);
  known.beyond = no_node;
  return known;
}

std::optional<std::vector<ops::Scalar>> Context::foresee(Array const& x) const {
  return is_deck ? fold_array(program, x.id) : std::nullopt;
}

void Context::truncate_checks(std::size_t count) {
  for (; program.checks.size() > count; program.checks.pop_back()) {
    checked_.erase(program.checks.back().failed);
  }
}

Value Context::call_library(std::string const& name, std::vector<Value> const& arguments) {
  return memory->load(call_function(name, arguments));
}

Failure::Failure(Context& context)
    : context_(context),
      error_(std::current_exception()),
      here_(context.here),
      library_call_(context.library_call),
      caller_line_(context.caller_line),
      statement_(context.statement) {}

void Failure::go_back() const {
  std::tie(context_.here, context_.library_call, context_.caller_line, context_.statement) =
      std::tie(here_, library_call_, caller_line_, statement_);
}

void Failure::raise() const {
  go_back();
  std::rethrow_exception(error_);
}

bool Context::is_spent() const {
  return spent_ > deck::max_inlined_size * library_steps || graph.size() > deck::max_inlined_size;
}

void Context::spend(Index steps) {
  spent_ += here.source == deck::library_source ? steps : steps * library_steps;
  if (is_spent()) {
    refuse("with its functions inlined, the deck is larger than the limit of {} operations",
           deck::max_inlined_size);
  }
}

}  // namespace tally::graph::detail

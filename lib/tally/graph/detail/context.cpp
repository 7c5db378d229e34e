#include <tally/graph/detail/context.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

namespace tally::graph::detail {

void check_rank(std::size_t rank) {
  if (rank > max_rank) refuse("this array would have {} axes: the limit is {}", rank, max_rank);
}

bool Array::is(double value) const {
  auto const known = constant();
  return known && known->as<double>() == value;
}

Context::Context(Program& target, deck::Source const& text)
    : program(target),
      graph(target.graph),
      source(text),
      facts(target),
      flow{number(true), number(true), number(true), number(true)},
      nest(*this) {}

int Context::add_input(Feed feed) {
  feed.line = here.line;
  program.inputs.push_back(std::move(feed));
  return static_cast<int>(program.inputs.size()) - 1;
}

std::string Context::diagnostic(Place const& where, std::string_view severity,
                                std::string_view message) const {
  std::string const text = source.diagnostic(where.at, message, severity);
  return where.caller_line == 0
             ? text
             : fmt::format("{}\n    in the call on line {}", text, where.caller_line);
}

void Context::check(Array const& failed, std::string_view message) {
  Array const anywhere =
      plain(graph.reduce(Reducer::maximum, {failed.id}, all_axes(failed.shape())));
  Array const fails = both(both(flow.entered, flow.reached()), anywhere);
  if (fails.is(true)) refuse("{}", message);
  if (fails.is(false) || !checked_.insert(fails.id).second) return;
  program.checks.push_back({fails.id, diagnostic(message)});
}

void Context::truncate_checks(std::size_t count) {
  for (; program.checks.size() > count; program.checks.pop_back()) {
    checked_.erase(program.checks.back().failed);
  }
}

void Context::spend(Index steps) {
  spent_ += steps;
  if (spent_ > deck::max_inlined_size || graph.size() > deck::max_inlined_size) {
    refuse("with its functions inlined, the deck is larger than the limit of {} operations",
           deck::max_inlined_size);
  }
}

}  // namespace tally::graph::detail

#include <tally/graph/detail/statements/iterators.hpp>

namespace tally::graph::detail {
namespace {

deck::Expression const* find_lazy(deck::Expression const& iterable) {
  static std::set<std::string_view> const makers{"map",         "filter",   "accumulate",
                                                 "ndenumerate", "pairwise", "chain"};
  if (iterable.definition) return iterable.text == "generator" ? &iterable : nullptr;
  if (iterable.kind != deck::Expression::Kind::call) return nullptr;
  deck::Expression const& callee = iterable.operands[0];
  if (makers.contains(callee.text)) return &iterable;
  if (callee.text != "zip" && callee.text != "enumerate") return nullptr;
  for (deck::Expression const& argument : iterable.operands) {
    if (auto const* lazy = find_lazy(argument)) return lazy;
  }
  return nullptr;
}

}  // namespace

EagerItems::EagerItems(Context& context, deck::Expression const& iterable)
    : context_(context),
      lazy_(context.dialect->aliases && iterable.at.source != deck::library_source
                ? find_lazy(iterable)
                : nullptr) {
  if (lazy_ != nullptr) writes_ = context.memory->writes();
}

void EagerItems::require_no_effect() const {
  if (lazy_ != nullptr && context_.memory->has_written(writes_))
    refuse_because("making an item of this iterator prints, or changes something");
}

void EagerItems::begin_loop(Evaluator const& evaluator, deck::Statement const& loop) {
  if (lazy_ == nullptr) return;
  require_no_effect();
  std::set<std::string> assigned, own;
  for (deck::Statement const& statement : loop.body)
    collect_assigned(statement, *context_.dialect, assigned);
  if (lazy_->definition) {
    for (deck::Statement const& clause : lazy_->definition->body)
      collect_assigned(clause, *context_.dialect, own);
  }
  writes_.clear();
  deck::walk_expressions(deck::Statement{.value = *lazy_}, [&](deck::Expression const& part) {
    bool const is_name = part.kind == deck::Expression::Kind::name && !own.contains(part.text);
    Variable const* const variable = is_name ? evaluator.find(part.text) : nullptr;
    if (variable == nullptr) return;
    if (lazy_->definition && assigned.contains(part.text))
      refuse_because("the loop assigns a name that this generator reads");
    for (int const cell : context_.memory->cells_in(variable->value))
      writes_[cell] = context_.memory->state.cells.at(cell).writes;
  });
}

void EagerItems::end_loop() const {
  if (lazy_ != nullptr && context_.memory->has_written(writes_))
    refuse_because("the loop changes what this iterator reads");
}

void EagerItems::refuse_because(std::string_view reason) const {
  context_.here = lazy_->at;
  throw Lacking(
      fmt::format("{}, and tally makes all its items at once: write a plain loop", reason));
}

}  // namespace tally::graph::detail

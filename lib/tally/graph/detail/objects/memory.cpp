#include <tally/graph/detail/objects/memory.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/parts.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>
#include <tally/graph/detail/statements/variables.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

bool is_container(Value const& value) {
  return is_list(value) || value.is(Form::dict) || is_mutable_instance(value);
}

bool is_object(Value const& value) {
  return is_container(value) || (is_numeric(value) && has_memory(value));
}

/// Whether its items are objects in their own right.
bool holds_objects(Value const& value) {
  return items_in(value) != nullptr && !value.is(Form::rows) && !value.is(Form::complex) &&
         !value.is(Form::later);
}

/// Whether some rows may have a copy of a container, at any depth of their items.
bool may_hold(Value const& whole, Value const& container, bool is_row = false) {
  if (is_row && (is_list(container) ? is_list(whole) : same_container(whole, container)))
    return true;
  return (is_row || whole.is(Form::rows)) && items_in(whole) != nullptr &&
         std::ranges::any_of(*items_in(whole),
                             [&](Value const& item) { return may_hold(item, container, true); });
}

/// A view's indices were checked when it was made, and control may not have got there.
class Unchecked {
 public:
  explicit Unchecked(Context& context)
      : entered_(context.flow.entered), was_(std::exchange(entered_, context.number(false))) {}
  Unchecked(Unchecked const&) = delete;
  Unchecked& operator=(Unchecked const&) = delete;
  ~Unchecked() { entered_ = was_; }

 private:
  Array &entered_, was_;
};

Value call_step(Context& context, std::string const& function, std::vector<Value> arguments,
                ViewStep const& step) {
  arguments.insert(arguments.end(), step.arguments.begin(), step.arguments.end());
  return context.call_library(function + step.name, arguments);
}

}  // namespace

bool has_alias(Value const& value) {
  return value.is<Alias>() ||
         (holds_objects(value) && std::ranges::any_of(*items_in(value), has_alias));
}

Memory::Memory(Context& context) : context_(context), frozen_(make_cell(None{})) {}

Alias Memory::make_cell(Value content) {
  Alias alias{std::make_shared<int const>(state.next++)};
  Cell cell{std::move(content), alias.cell, context_.flow.chosen().id};
  if (auto const leaves = arrays_in(cell.content); is_numeric(cell.content)) {
    if (!has_transposed || squeeze(leaves[0].shape()).size() < 2)
      cell.strides = strides_of(leaves[0].shape());
  }
  state.cells[*alias.cell] = std::move(cell);
  return alias;
}

Value Memory::own_items(Value const& value) {
  auto const is_loose = [&](Value const& item) { return is_object(item) || holds_objects(item); };
  if (!holds_objects(value) || std::ranges::none_of(*items_in(value), is_loose)) return value;
  return map_items(context_, value, [&](Value const& item) { return own(item); });
}

Value Memory::own(Value const& value) {
  return is_object(value) ? make_cell(own_items(value)) : own_items(value);
}

Value Memory::freeze(Value const& value) {
  Value owned = own(value);
  for (int const cell : cells_in(owned)) link(cell, *frozen_.cell, {context_.number(true)});
  return owned;
}

Value Memory::apply(ViewStep const& step, Value const& whole) {
  return step.name.empty() ? subscript(context_, whole, step.arguments[0])
                           : call_step(context_, "_view_", {whole}, step);
}

Value Memory::peek(Value const& value) {
  auto const* const alias = value.as<Alias>();
  if (alias == nullptr) return value;
  Value content = (*this)[*alias].content;
  if (alias->steps.empty() || content.is<Unusable>()) return content;
  Unchecked const unchecked(context_);
  for (ViewStep const& step : alias->steps) content = apply(step, content);
  return content;
}

Value Memory::load(Value const& value) {
  Value own = peek(value);
  if (!has_alias(own)) return own;
  Value all = map_items(context_, own, [&](Value const& item) { return load(item); });
  auto const unusable = std::ranges::find_if(*items_in(all), &Value::is<Unusable>);
  return unusable != items_in(all)->end() ? *unusable : all;
}

Value Memory::open(Value const& value) {
  Value own = peek(value);
  if (auto const* unusable = own.as<Unusable>()) refuse_unusable(context_, *unusable);
  return own.is(Form::maybe) ? open(present(context_, own)) : own;
}

Value Memory::use(Value const& value) {
  Value own = open(value);
  auto const is_closed = [](Value const& item) { return item.is<Alias>() || holds_objects(item); };
  if (!holds_objects(own) || std::ranges::none_of(*items_in(own), is_closed)) return own;
  return map_items(context_, own, [&](Value const& item) { return use(item); });
}

void Memory::write(Alias const& alias, Value const& content) {
  Value whole = own_items(content);
  if (!alias.steps.empty()) {
    Unchecked const unchecked(context_);
    std::vector wholes{open(Alias{alias.cell})};
    for (ViewStep const& step : alias.steps) wholes.push_back(apply(step, wholes.back()));
    for (auto k = alias.steps.size(); k-- > 0;) {
      ViewStep const& step = alias.steps[k];
      whole = step.name.empty() ? replaced(context_, wholes[k], step.arguments[0], whole)
                                : call_step(context_, "_unview_", {wholes[k], whole}, step);
    }
  }
  Array const chosen = context_.flow.chosen();
  for (auto const& [id, link] : Links((*this)[alias].links)) {
    if (!state.cells.contains(id)) continue;  // The write to an earlier one has collected it.
    // A list is linked to the items that it has copied, and they do not change with it.
    if (is_container(whole) && !link.when &&
        !may_hold(state.cells.at(id).content, (*this)[alias].content))
      continue;
    if (id == *frozen_.cell) {
      throw NotStatic(
          "this cannot be changed, since it is read-only, a deck's own, or an item of a list "
          "that a loop has grown: change a copy, or pass it in");
    }
    Cell& other = state.cells.at(id);
    if (other.handle.expired()) continue;
    if (link.when) {
      set(id, both(chosen, *link.when), whole);
      continue;
    }
    Unusable const lost{
        fmt::format("this may also change {}, depending on the run: copy() the one that is to "
                    "stay as it is, or assign to the array that both are parts of",
                    other.is_argument    ? "an argument"
                    : other.name.empty() ? "another array"
                                         : "'" + other.name + "'"),
        context_.place().at};
    if (other.is_argument) refuse_unusable(context_, lost);
    other.content = lost;
    ++other.writes;
  }
  set(*alias.cell, (*this)[alias].flow == chosen.id ? context_.number(true) : chosen, whole);
}

void Memory::set(int cell, Array const& guard, Value const& content) {
  Value const old = state.cells.at(cell).content;
  auto const chosen = select(guard, content, old, cell);
  if (!state.cells.contains(cell)) return;
  Cell& own = state.cells.at(cell);
  ++own.writes;
  own.content = chosen ? *chosen
                       : Unusable{explain_mismatch(own.name.empty() ? "this" : "'" + own.name + "'",
                                                   load(content), load(old)),
                                  context_.place().at};
}

void Memory::append(Alias const& list, Value const& given) {
  Value item = own(given);
  // A window that moves is stacked as if it were always full.
  if (Value const content = peek(item);
      content.is<Ragged>() && content.as<Ragged>()->is_window && context_.nest.depth() > 0) {
    watch(list, item);
    item = own(to_dense(*content.as<Ragged>(), "an item"));
  } else if (content.is<Ragged>()) {
    if (Value const dense = with_coordinates(content); dense.is<Array>()) item = own(dense);
  }
  Cell& cell = (*this)[list];
  // Where nothing depends on the run, it grows in place, so that writing a loop out takes linear
  // time.
  if (auto* const items = std::get_if<Tuple>(&cell.content.held);
      items != nullptr && cell.links.empty() && cell.flow == context_.flow.chosen().id) {
    ++cell.writes;
    return items->append(item);
  }
  Value const old = open(list);
  if (old.is(Form::rows)) watch(list, item);
  write(list, appended(context_, old, old.is(Form::rows) ? use(item) : item));
}

void Memory::watch(Alias const& list, Value const& item) {
  std::vector<Origin> origins;
  for (int const cell : cells_in(item)) origins.push_back({cell, false, true});
  Links lists = (*this)[list].links;
  std::erase_if(lists, [](auto const& entry) { return !entry.second.when; });
  lists[*list.cell];
  for (auto const& watched : related(origins)) {
    for (auto const& own : lists) link(own.first, watched.first, {});
  }
}

Value Memory::item_of(Alias const& list, Value const& item) {
  Value frozen = freeze(item);
  for (auto const& [id, own] : Links((*this)[list].links)) {
    if (own.when || id == *frozen_.cell) continue;
    for (int const cell : cells_in(frozen)) link(cell, id, {});
  }
  return frozen;
}

std::optional<Value> Memory::select(Array const& condition, Value const& a, Value const& b,
                                    int owner) {
  if (condition.constant()) return condition.is(true) ? a : b;
  if (a.is<Unusable>() || b.is<Unusable>()) return a.is<Unusable>() ? a : b;
  if (!has_alias(a) && !has_alias(b)) {
    auto whole = select_values(condition, a, b);
    // Items that are other strings can only be chosen one by one.
    if (whole || context_.is_deck || !same_container(a, b) || !holds_objects(a)) return whole;
  }
  if (identical(a, b)) return a;
  if (same_container(a, b)) {
    auto other = items_in(b)->begin();
    bool fits = true;
    Value each = map_items(context_, a, [&](Value const& item) {
      auto const chosen = select(condition, item, *other++);
      fits = fits && chosen;
      return chosen.value_or(item);
    });
    return fits ? std::optional(std::move(each)) : std::nullopt;
  }
  auto const chosen = select(condition, load(a), load(b));
  if (!chosen) return std::nullopt;
  collect();
  Value fresh = owner == no_cell ? own(*chosen) : own_items(*chosen);
  Origins first = origins(fresh, a, owner), second = origins(fresh, b, owner);
  std::vector<int> cells = cells_in(fresh);
  // They exist whichever way control went, though it may not have joined again yet.
  for (int const cell : cells) state.cells.at(cell).flow = no_node;
  if (owner != no_cell) cells.push_back(owner);
  Link const never{context_.number(false)};
  for (int const cell : cells) {
    Links left = related(first[cell]), right = related(second[cell]);
    for (auto const& entry : right) left.try_emplace(entry.first, never);
    for (auto const& [id, one] : left) {
      Link const& other = right.contains(id) ? right[id] : never;
      link(cell, id,
           one.when && other.when ? Link{where(condition, *one.when, *other.when)} : Link{});
    }
  }
  return fresh;
}

void Memory::trace(Value const& fresh, Value const& source, int owner, Contents const& first,
                   Origins& found) {
  if (auto const* maybe = fresh.as(Form::maybe)) {
    return trace(maybe->items[0], source.is(Form::maybe) ? items_in(source)->front() : source,
                 owner, first, found);
  }
  if (auto const* alias = fresh.as<Alias>()) {
    int const cell = *alias->cell;
    auto const* const from = source.as<Alias>();
    if (from != nullptr) found[cell].push_back({*from->cell, from->steps.empty()});
    Value const content = first.contains(cell) ? first.at(cell) : peek(fresh);
    if (is_container(content)) trace(content, peek(source), cell, first, found);
  } else if (fresh.is(Form::rows)) {
    for (int const cell : cells_in(source)) found[owner].push_back({cell, false, true});
  } else if (holds_objects(fresh) && same_container(fresh, source)) {
    auto other = items_in(source)->begin();
    for (Value const& item : *items_in(fresh)) trace(item, *other++, owner, first, found);
  }
}

Origins Memory::origins(Value const& fresh, Value const& source, int owner, Contents const& first) {
  Origins found;
  trace(fresh, source, owner, first, found);
  found.erase(no_cell);
  return found;
}

Links Memory::related(std::span<Origin const> origins) {
  Links all;
  for (auto const [cell, is_whole, is_item] : origins) {
    Links own = state.cells.at(cell).links;
    if (is_item)
      std::erase_if(own, [&](auto const& entry) { return is_holder(entry.first, entry.second); });
    own[cell] = {context_.number(true)};
    for (auto const& [id, link] : own) all[id] = is_whole && !all.contains(id) ? link : Link{};
  }
  return all;
}

bool Memory::is_holder(int cell, Link const& link) const {
  return !link.when && is_container(state.cells.at(cell).content);
}

void Memory::link(int a, int b, Link const& link) {
  if (a == b || !state.cells.contains(a) || !state.cells.contains(b)) return;
  if (link.when && link.when->is(false)) return;
  context_.spend();
  state.cells[a].links[b] = state.cells[b].links[a] = link;
  // A cell that stands for another has whatever order that has.
  Cell &older = state.cells[std::min(a, b)], &newer = state.cells[std::max(a, b)];
  if (is_numeric(older.content) && (!link.when || older.strides != newer.strides))
    newer.strides.reset();
}

std::vector<int> Memory::cells_in(Value const& value) {
  std::vector<int> cells;
  std::function<void(Value const&, int)> const search = [&](Value const& own, int depth) {
    if (depth > deck::max_nesting) refuse("a list or a dict cannot hold itself");
    if (auto const* alias = own.as<Alias>()) {
      cells.push_back(*alias->cell);
      search((*this)[*alias].content, depth + 1);
    } else if (holds_objects(own)) {
      for (Value const& item : *items_in(own)) search(item, depth + 1);
    }
  };
  search(value, 0);
  return cells;
}

int Memory::writes_to(Value const& value) {
  int writes = 0;
  for (int const cell : cells_in(value)) writes += state.cells.at(cell).writes;
  return writes;
}

std::map<int, int> Memory::writes() const {
  std::map<int, int> counts;
  for (auto const& [id, cell] : state.cells) counts.emplace_hint(counts.end(), id, cell.writes);
  return counts;
}

bool Memory::has_written(std::map<int, int> const& since) const {
  return std::ranges::any_of(state.cells, [&](auto const& entry) {
    return since.contains(entry.first) && since.at(entry.first) != entry.second.writes;
  });
}

void Memory::collect() {
  for (auto cell = state.cells.begin(); cell != state.cells.end();) {
    if (!cell->second.handle.expired()) {
      ++cell;
      continue;
    }
    for (auto const& link : cell->second.links) state.cells.at(link.first).links.erase(cell->first);
    cell = state.cells.erase(cell);
  }
}

}  // namespace tally::graph::detail

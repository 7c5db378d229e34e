#include <tally/graph/detail/statements/carried_objects.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/structure.hpp>

#include <utility>

namespace tally::graph::detail {
namespace {

/// Of containers within a value. Where ways join, a container's new cells are made of what its
/// items hold by then, so the least deep are joined first.
int depth_of(Value const& value, Memory::State const& state, int outer = 0) {
  if (outer > deck::max_nesting) refuse("a list or a dict cannot hold itself");
  if (auto const* alias = value.as<Alias>())
    return depth_of(state.cells.at(*alias->cell).content, state, outer);
  if (is_numeric(value) || items_in(value) == nullptr) return outer;
  int deepest = outer + 1;
  for (Value const& item : *items_in(value))
    deepest = std::max(deepest, depth_of(item, state, outer + 1));
  return deepest;
}

}  // namespace

CarriedObjects::CarriedObjects(Context& context) : context_(context), memory_(*context.memory) {
  memory_.collect();
  before_ = memory_.state;
}

void CarriedObjects::rewind() { memory_.state = before_; }

std::map<CarriedObjects::Pair, Link> CarriedObjects::find_links(
    std::span<Value const> sources) const {
  Origins origins;
  for (std::size_t k = 0; k < slots_.size(); ++k)
    origins.merge(memory_.origins(slots_[k].top, sources[k], slots_[k].cell, contents_));
  std::map<Pair, Link> links;
  for (auto const& [cell, own] : origins) {
    Links const related = memory_.related(own);
    for (auto const& [other, link] : related) {
      if (other < before_.next && other != cell) links[std::minmax(cell, other)] = link;
    }
    for (auto const& [other, theirs] : origins) {
      for (Origin const& origin : other < cell ? theirs : std::vector<Origin>{}) {
        auto const link = related.find(origin.cell);
        if (link == related.end() || (origin.is_item && memory_.is_holder(cell, link->second)))
          continue;
        links[{other, cell}] = origin.is_whole ? link->second : Link{};
      }
    }
  }
  return links;
}

void CarriedObjects::begin(std::vector<Slot> slots, std::span<Value const> sources) {
  slots_ = std::move(slots);
  contents_.clear();
  for (Slot const& slot : slots_) {
    for (int const cell : memory_.cells_in(slot.top))
      contents_[cell] = memory_.state.cells.at(cell).content;
  }
  auto const firsts = find_links(sources);
  for (auto const& [pair, link] : firsts) {
    if (!link.when || !forms_.contains(pair))
      forms_[pair] = link.when ? Form::fixed : Form::inexact;
  }
  tops_.clear();
  for (auto const& [pair, form] : forms_) {
    if (form == Form::inexact) {
      memory_.link(pair.first, pair.second, {});
      continue;
    }
    Array const first = firsts.contains(pair) ? *firsts.at(pair).when : context_.number(false);
    tops_[pair] = form == Form::fixed ? first : context_.nest.carry("is the same", first);
    memory_.link(pair.first, pair.second, {tops_[pair]});
  }
  for (Slot const& slot : slots_) {
    if (slot.cell != Memory::no_cell) memory_.state.cells.at(slot.cell).content = slot.top;
  }
}

bool CarriedObjects::revise(std::span<Value const> ends) {
  auto const earlier = forms_;
  ends_ = find_links(ends);
  // A list may have taken an older array as an item.
  for (auto const& [id, cell] : memory_.state.cells) {
    for (auto const& link : id < before_.next ? cell.links : Links{}) {
      if (link.first < id && !before_.cells.at(id).links.contains(link.first))
        ends_[{link.first, id}] = {};
    }
  }
  for (auto const& entry : tops_) ends_.try_emplace(entry.first, Link{context_.number(false)});
  for (auto const& [pair, link] : ends_) {
    Form& form = forms_.try_emplace(pair, Form::carried).first->second;
    if (!link.when)
      form = Form::inexact;
    else if (form == Form::fixed && link.when->id != tops_.at(pair).id)
      form = Form::carried;
  }
  return forms_ != earlier;
}

void CarriedObjects::advance() {
  for (auto const& [pair, top] : tops_) {
    if (forms_.at(pair) == Form::carried) context_.nest.advance(top, *ends_.at(pair).when);
  }
}

Contents CarriedObjects::written() const {
  Contents cells;
  for (auto const& [id, cell] : before_.cells) {
    auto const now = memory_.state.cells.find(id);
    if (now != memory_.state.cells.end() && now->second.writes != cell.writes)
      cells[id] = cell.content;
  }
  return cells;
}

Value CarriedObjects::load_earlier(Value const& value) {
  Memory::State const now = std::exchange(memory_.state, before_);
  Value loaded = memory_.load(value);
  memory_.state = now;
  return loaded;
}

void CarriedObjects::join(std::vector<std::pair<Array, Memory::State>> const& breaks) {
  std::set<int> depths;
  for (auto const& entry : breaks) {
    for (auto const& own : entry.second.cells)
      depths.insert(depth_of(own.second.content, entry.second));
  }
  for (int const depth : depths) {
    for (auto k = breaks.size(); k-- > 0;) {
      auto const& [taken, there] = breaks[k];
      for (auto const& [id, cell] : there.cells) {
        auto const now = memory_.state.cells.find(id);
        if (now != memory_.state.cells.end() && now->second.writes != cell.writes &&
            depth_of(cell.content, there) == depth)
          memory_.set(id, taken, cell.content);
      }
    }
  }
}

void CarriedObjects::take_final_values(std::function<Array(Array const&)> const& after) {
  for (auto& [id, cell] : memory_.state.cells) {
    cell.content = map_arrays(context_, cell.content, after);
    for (auto& link : cell.links) {
      if (link.second.when) link.second.when = after(*link.second.when);
    }
  }
}

void CarriedObjects::keep_earlier_values(Array const& has_run) {
  Array const chosen = context_.flow.chosen();
  for (auto& [id, cell] : memory_.state.cells) {
    if (id >= before_.next) cell.flow = chosen.id;
  }
  std::multimap<int, std::pair<int, Value>> by_depth;
  for (auto const& [id, old] : written())
    by_depth.emplace(depth_of(old, before_), std::pair(id, old));
  for (auto const& entry : by_depth) {
    auto const& [id, old] = entry.second;
    if (!memory_.state.cells.contains(id)) continue;
    Cell& cell = memory_.state.cells.at(id);
    Value const last = std::exchange(cell.content, old);
    memory_.set(id, cell.flow == chosen.id ? has_run : both(chosen, has_run), last);
  }
}

}  // namespace tally::graph::detail

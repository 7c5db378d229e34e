#include <tally/run/entries.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::run {
namespace {

/// The names that a loop's checkpoints list, and the number of each carry among them.
std::pair<std::vector<std::string>, std::vector<int>> list_variables(graph::Loop const& loop) {
  std::vector<std::string> names;
  std::vector<int> numbers;
  auto const pass_vacancies = [&] {
    while (loop.vacancies.contains(static_cast<int>(names.size()))) names.emplace_back("reduction");
  };
  for (graph::Carry const& carry : loop.carries) {
    pass_vacancies();
    numbers.push_back(static_cast<int>(names.size()));
    if (!carry.is_side && carry.component.index == 0 && carry.halo_of < 0)
      names.push_back(carry.name);
  }
  pass_vacancies();
  return {names, numbers};
}

auto find_named(io::Checkpoint const& checkpoint, std::string const& name) {
  return std::find_if(checkpoint.arrays.begin(), checkpoint.arrays.end(),
                      [&](auto const& entry) { return entry.first == name; });
}

bool is_left_out(io::Checkpoint const& checkpoint, Entry const& entry) {
  return entry.is_side && find_named(checkpoint, entry.name) == checkpoint.arrays.end();
}

io::Array const& find_array(io::Checkpoint const& checkpoint, std::string const& name, Type type,
                            Shape const& shape) {
  auto const found = find_named(checkpoint, name);
  if (found == checkpoint.arrays.end() || found->second.storage != storage_of(type) ||
      found->second.shape != shape) {
    refuse_checkpoint(name);
  }
  return found->second;
}

io::Array const& find_array(plan::Plan const& plan, io::Checkpoint const& checkpoint,
                            Entry const& entry) {
  graph::Node const& node = plan.program.graph[entry.node];
  Shape shape = entry.split ? entry.split->whole : node.shape;
  if (entry.axis != plan::none)
    shape.insert(shape.begin() + entry.axis, 1 + std::ssize(entry.others));
  return find_array(checkpoint, entry.name, node.type, shape);
}

}  // namespace

std::vector<Entry> entries_of(plan::Plan const& plan, plan::Loop const& own, graph::Block block) {
  graph::Loop const& loop = plan.source_of(own);
  std::vector<Entry> entries;
  int finals = 0, sides = 0;
  auto const add = [&](Entry entry, graph::Component const& component, int number) {
    if (component.index > 0) return entries.back().others.push_back(entry.buffer);
    entry.name = entry.is_side ? fmt::format("side_{}_{}", entry.name, sides++)
                               : fmt::format("{}_{}", entry.name, number);
    entry.axis = component.axis;
    entries.push_back(std::move(entry));
  };
  bool const has_left = loop.body.last < block && plan.program.body_of(loop.parent).holds(block);
  for (std::size_t k = 0; has_left && k < own.finals.size(); ++k) {
    auto const& [value, split, is_side, component] = loop.finals[k];
    add({fmt::format("final_{}", own.index), own.finals[k], value, split, is_side}, component,
        finals);
    finals += !is_side && component.index == 0 ? 1 : 0;
  }
  std::string const state = own.depth == 1 ? "state" : fmt::format("state_{}", own.index);
  std::vector<int> const numbers = list_variables(loop).second;
  for (std::size_t k = 0; loop.body.holds(block) && k < own.states.size(); ++k) {
    graph::Carry const& carry = loop.carries[k];
    add({state, own.states[k], carry.variable, carry.split, carry.is_side}, carry.component,
        numbers[carry.halo_of < 0 ? k : carry.halo_of]);
    entries.back().is_halo = carry.halo_of >= 0;
    entries.back().counts_rows = carry.counts_rows;
  }
  return entries;
}

std::vector<Entry> counts_of(plan::Plan const& plan) {
  std::vector<Entry> entries;
  std::set<int> seen{plan::none};
  for (plan::Loop const* loop : plan::all<plan::Loop>(plan.steps)) {
    for (plan::Column const& column : loop->columns) {
      if (!seen.insert(column.count).second) continue;
      graph::Record const& record = plan.source_of(*loop).records[column.record];
      entries.push_back({fmt::format("rows_{}", entries.size()), column.count, record.rows});
      entries.back().counts_rows = record.guard != graph::no_node;
    }
  }
  return entries;
}

std::string variables_of(plan::Plan const& plan, graph::Block block) {
  std::string names;
  for (graph::Loop const& loop : plan.program.loops) {
    if (!loop.body.holds(block)) continue;
    for (std::string const& name : list_variables(loop).first)
      names += (names.empty() ? "" : ", ") + name;
  }
  return names;
}

void refuse_checkpoint(std::string const& part) {
  throw InputError(fmt::format("its checkpoint's '{}' is missing or does not fit the deck", part));
}

std::vector<Index> find_integers(io::Checkpoint const& checkpoint, std::string const& name,
                                 Index count) {
  auto const values = find_array(checkpoint, name, Type::int64, {count}).elements<Index>();
  return {values.begin(), values.end()};
}

void restore(Site const& site, io::Checkpoint const& checkpoint,
             std::vector<Entry> const& entries) {
  for (Entry const& entry : entries) {
    if (is_left_out(checkpoint, entry)) {
      ranks::Bytes zero(site.plan.buffers[entry.buffer].row_bytes());
      site.buffers.restore(entry.buffer, {.array = {.bytes = std::move(zero)}}, {});
      continue;
    }
    io::Result whole{.array = find_array(site.plan, checkpoint, entry)};
    if (checkpoint.in_file.contains(entry.name)) whole.in_file = checkpoint.in_file.at(entry.name);
    if (entry.axis == plan::none) {
      site.buffers.restore(entry.buffer, whole, entry.split);
      continue;
    }
    io::bring_in(whole);
    for (Index k = 0; k <= std::ssize(entry.others); ++k) {
      site.buffers.restore(k == 0 ? entry.buffer : entry.others[k - 1],
                           {.array = io::slice(whole.array, entry.axis, k)}, {});
    }
  }
}

io::Result collect(Site& site, Entry const& entry) {
  io::Result first = site.buffers.collect(entry.buffer, entry.node, entry.split, site.spread);
  if (entry.axis == plan::none) return first;
  std::vector<io::Array> parts;
  parts.push_back(std::move(first.array));
  for (int const buffer : entry.others)
    parts.push_back(site.buffers.collect(buffer, entry.node, {}, site.spread).array);
  return {.array = io::stack(parts, entry.axis)};
}

void add_entries(io::Checkpoint& checkpoint, Site& site, std::vector<Entry> const& entries) {
  for (Entry const& entry : entries) {
    if (entry.is_halo) continue;
    io::Result whole = collect(site, entry);
    checkpoint.arrays.emplace_back(entry.name, std::move(whole.array));
    if (whole.in_file) checkpoint.in_file[entry.name] = whole.in_file;
  }
}

void require_entries(plan::Plan const& plan, io::Checkpoint const& checkpoint, graph::Block block,
                     std::vector<Entry> const& entries) {
  auto const variables = checkpoint.attributes.find("variables");
  if (variables == checkpoint.attributes.end() || variables->second != variables_of(plan, block))
    refuse_checkpoint("variables");
  for (Entry const& entry : entries) {
    if (!is_left_out(checkpoint, entry)) find_array(plan, checkpoint, entry);
  }
}

}  // namespace tally::run

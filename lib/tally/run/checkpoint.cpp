#include <tally/run/checkpoint.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::run {
namespace {

struct Entry {
  std::string name;
  int buffer;
  graph::NodeId node;
  std::optional<graph::Split> split;
  bool is_side;  ///< If so, it is 0 in a checkpoint that lacks it.
};

/// The arrays of the loop in `scope`, for a run that has got to `stage`.
std::vector<Entry> entries_of(plan::Plan const& plan, graph::Scope scope, graph::Scope stage) {
  plan::Stage const& own = plan.stages[scope];
  graph::Loop const& loop = plan.program.loops[own.loop];
  std::vector<Entry> entries;
  int variables = 0, sides = 0;
  auto const add = [&](Entry entry) {
    entry.name = entry.is_side ? fmt::format("side_{}_{}", entry.name, sides++)
                               : fmt::format("{}_{}", entry.name, variables++);
    entries.push_back(std::move(entry));
  };
  for (std::size_t k = 0; scope < stage && k < own.finals.size(); ++k) {
    auto const& [value, split, is_side] = loop.finals[k];
    add({fmt::format("final_{}", own.loop), own.finals[k], value, split, is_side});
  }
  for (std::size_t k = 0; scope == stage && k < own.states.size(); ++k) {
    graph::Carry const& carry = loop.carries[k];
    add({"state", own.states[k], carry.variable, carry.split, carry.is_side});
  }
  return entries;
}

/// The names of the state's arrays, in order.
std::string variables_of(plan::Plan const& plan, graph::Scope stage) {
  std::string names;
  if (!graph::is_loop(stage)) return names;
  for (graph::Carry const& carry : plan.program.loops[plan.stages[stage].loop].carries)
    if (!carry.is_side) names += (names.empty() ? "" : ", ") + carry.name;
  return names;
}

[[noreturn]] void refuse_checkpoint(std::string const& part) {
  throw InputError(fmt::format("its checkpoint's '{}' is missing or does not fit the deck", part));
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
  return find_array(checkpoint, entry.name, node.type,
                    entry.split ? entry.split->whole_of(node.shape) : node.shape);
}

std::vector<Index> find_integers(io::Checkpoint const& checkpoint, std::string const& name,
                                 Index count) {
  auto const values = find_array(checkpoint, name, Type::int64, {count}).elements<Index>();
  return {values.begin(), values.end()};
}

}  // namespace

io::Checkpoint make_checkpoint(plan::Plan const& plan, Buffers const& buffers,
                               ranks::Communicator const& communicator,
                               Milestone const& milestone) {
  io::Checkpoint checkpoint{{{"variables", variables_of(plan, milestone.stage)}},
                            {{"stage", io::Array::of(std::vector<Index>{milestone.stage})},
                             {"iterations", io::Array::of(milestone.iterations)},
                             {"stops", io::Array::of(milestone.stops)}}};
  for (graph::Scope scope = 1; scope <= milestone.stage; scope += 2) {
    for (Entry const& entry : entries_of(plan, scope, milestone.stage)) {
      checkpoint.arrays.emplace_back(
          entry.name, buffers.collect(entry.buffer, entry.node, entry.split, communicator));
    }
  }
  return checkpoint;
}

graph::Scope stage_of(io::Checkpoint const& checkpoint) {
  return static_cast<graph::Scope>(find_integers(checkpoint, "stage", 1)[0]);
}

Milestone check_checkpoint(plan::Plan const& plan, io::Checkpoint const& checkpoint) {
  auto const& loops = plan.program.loops;
  Milestone milestone{stage_of(checkpoint),
                      find_integers(checkpoint, "iterations", std::ssize(loops)),
                      find_integers(checkpoint, "stops", std::ssize(loops))};
  if (milestone.stage < 0 || milestone.stage >= std::ssize(plan.stages)) refuse_checkpoint("stage");
  for (std::size_t k = 0; k < loops.size(); ++k) {
    if (milestone.iterations[k] < 0 || milestone.iterations[k] > loops[k].count)
      refuse_checkpoint("iterations");
    if (milestone.stops[k] < 0 ||
        milestone.stops[k] > (milestone.iterations[k] > 0 ? std::ssize(loops[k].breaks) : 0))
      refuse_checkpoint("stops");
  }
  auto const variables = checkpoint.attributes.find("variables");
  if (variables == checkpoint.attributes.end() ||
      variables->second != variables_of(plan, milestone.stage))
    refuse_checkpoint("variables");
  for (graph::Scope scope = 1; scope <= milestone.stage; scope += 2) {
    for (Entry const& entry : entries_of(plan, scope, milestone.stage))
      if (!is_left_out(checkpoint, entry)) find_array(plan, checkpoint, entry);
  }
  return milestone;
}

bool restore_loop(plan::Plan const& plan, Buffers const& buffers, io::Checkpoint const& checkpoint,
                  graph::Scope scope) {
  graph::Scope const stage = stage_of(checkpoint);
  for (Entry const& entry : entries_of(plan, scope, stage)) {
    if (is_left_out(checkpoint, entry))
      buffers.restore(entry.buffer, {.bytes = ranks::Bytes(plan.buffers[entry.buffer].row_bytes())},
                      {});
    else
      buffers.restore(entry.buffer, find_array(plan, checkpoint, entry), entry.split);
  }
  return scope < stage;
}

}  // namespace tally::run

// The rules that every phase of the planner must keep. Breaking one is a fault of tally's.

#include <tally/graph/queries.hpp>
#include <tally/plan/plan.hpp>

#include <fmt/core.h>

#include <stdexcept>

namespace tally::plan {
namespace {

using graph::NodeId;

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> fault, Arguments&&... arguments) {
  if (!holds)
    throw std::logic_error("malformed plan: " +
                           fmt::format(fault, std::forward<Arguments>(arguments)...));
}

void verify_regions(graph::Program const& program) {
  graph::Graph const& graph = program.graph;
  auto const use = [&](NodeId id, graph::Block user) {
    graph::Block const block = graph[id].block;
    require(block <= user && program.body_of(program.owners[block]).holds(user),
            "block {} reads a value of line {}, which is in block {}", user, graph[id].line, block);
  };
  for (NodeId const id : live_nodes(program)) {
    for (NodeId const operand : graph[id].operands) use(operand, block_of_operands(graph[id]));
  }
  for_each_root(program, use);
  for (graph::Loop const& loop : program.loops) {
    for (graph::Carry const& carry : loop.carries) {
      graph::Node const& variable = graph[carry.variable];
      for (NodeId const id : {carry.initial, carry.next}) {
        require(graph[id].type == variable.type && graph[id].shape == variable.shape,
                "'{}' changes its form in the loop of line {}", carry.name, loop.line);
      }
    }
  }
}

/// A pass may read what it writes itself only if that was written before too, as a state is.
void verify_order(Plan const& plan) {
  std::set<int> written(plan.inputs.begin(), plan.inputs.end());
  int next = 0;
  for (Block const* block : all<Block>(plan.steps)) {
    for (int const pass : block->passes) {
      require(pass == next++, "pass {} is out of order", pass + 1);
      Effects const& effects = plan.passes[pass].effects;
      for (int const id : effects.reads)
        require(written.contains(id) || plan.buffers[id].size == 0,
                "pass {} reads {} before it is written", pass + 1, plan.buffers[id].label());
      written.insert(effects.writes.begin(), effects.writes.end());
    }
  }
}

void verify_memory(Plan const& plan) {
  auto const use = [&](int id, int first, int last) {
    Buffer const& buffer = plan.buffers[id];
    require(
        buffer.role == Role::external || (buffer.life.first <= first && last <= buffer.life.last),
        "{} is not alive in passes {} to {}", buffer.label(), first + 1, last + 1);
  };
  for (int pass = 0; pass < std::ssize(plan.passes); ++pass) {
    for (int const id : plan.passes[pass].effects.reads) use(id, pass, pass);
    for (int const id : plan.passes[pass].effects.writes) use(id, pass, pass);
  }
  // What a loop reads from before it must last through all its iterations.
  for (Loop const* loop : all<Loop>(plan.steps)) {
    for (int const id : plan.effects_of(*loop).reads) {
      if (plan.buffers[id].life.first < loop->start()) use(id, loop->start(), loop->end() - 1);
    }
  }
  std::map<std::tuple<int, int, int>, Buffer const*> tenants;
  for (int id = 0; id < std::ssize(plan.buffers); ++id) {
    Buffer const& buffer = plan.buffers[id];
    if (buffer.allocation != none) tenants[{buffer.allocation, buffer.life.first, id}] = &buffer;
  }
  Buffer const* before = nullptr;
  for (auto const& [key, buffer] : tenants) {
    require(buffer->bytes() <= plan.allocations[buffer->allocation], "{} does not fit its memory",
            buffer->label());
    require(before == nullptr || before->allocation != buffer->allocation ||
                before->life.last < buffer->life.first,
            "{} shares its memory with a buffer that is alive", buffer->label());
    before = buffer;
  }
}

}  // namespace

void verify(Plan const& plan) {
  verify_regions(plan.program);
  verify_order(plan);
  if (!plan.allocations.empty()) verify_memory(plan);
}

}  // namespace tally::plan

#pragma once

// Changes to a program's graph, made before it is scheduled.

#include <tally/graph/program.hpp>
#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/options.hpp>

namespace tally::plan::detail {

/// Rebuilds every live node on its new operands, and puts `replace(old, rebuilt)` in its place.
/// Returns whether that ever differed from the rebuilt node.
bool rewrite(graph::Program& program, std::function<NodeId(NodeId, NodeId)> const& replace);

/// The value of a reduction's operand of this number and type that leaves its result unchanged.
NodeId neutral_term(Graph& graph, graph::Reducer reducer, Type type, std::size_t operand = 0);

void drop_unused_carries(graph::Program& program);

/// Leaves only what kernels can do: calls on plain buffers, and tables of bins that have a place.
void legalise(graph::Program& program, Options const& options);

/// Puts sums that ignore the order of their terms in place of float sums and variances.
void make_reproducible(graph::Program& program);

/// Turns the program into one rank's share of it. No other rewrite may follow.
void partition(graph::Program& program, Rank const& rank);

/// Scratch that a table takes in a team of `threads`.
Index table_bytes(graph::Binning binning, Index length, int threads);

/// These return whether they changed anything.
bool share_across_edge(graph::Program& program);
bool pad_reductions(graph::Program& program);
bool contract_products(graph::Program& program);

}  // namespace tally::plan::detail

#pragma once

// Rewrites a program for one of several ranks. Each node is made in its home, from its operands in
// the forms that this needs. A view wants its operand in another split, and that is where elements
// cross between ranks.

#include <tally/plan/detail/ranks/distribution.hpp>
#include <tally/plan/detail/ranks/moves.hpp>
#include <tally/plan/plan.hpp>

namespace tally::plan::detail {

class Partition {
 public:
  explicit Partition(Plan& plan);

  void run();

 private:
  /// A slab of a variable, which is carried beside it.
  struct Halo {
    NodeId variable;
    Split slab;

    auto operator<=>(Halo const&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };

  NodeId made(NodeId id, Form const& form);
  NodeId make_whole(NodeId id);
  NodeId make_part(NodeId id, Form const& form);
  NodeId fetch(NodeId id, Split const& split);
  std::vector<NodeId> operands_in(Node const& node, Form const& form);

  NodeId make_map(Node const& node, Form const& form);
  NodeId make_view(Node const& node, Split const& split);
  NodeId make_reshape(Node const& node, Split const& split);
  NodeId make_reduction(NodeId id);

  // partition_indices.cpp
  NodeId make_gather(Node const& node, Form const& form);
  NodeId make_scatter(Node const& node, Form const& form);
  NodeId make_offer(Node const& node);
  NodeId make_stretch_of_bins(Node const& node, Split const& split);
  std::vector<NodeId> make_digits(std::span<Digit const> digits, Split const& split);

  // partition_calls.cpp
  NodeId make_call(NodeId id);
  NodeId make_product(Node const& node, Split const& terms);
  NodeId make_sparse_product(Node const& node, Split const& rows);
  NodeId make_scan(Node const& node, Form const& form);
  NodeId for_call(NodeId operand);

  void check_host_scalars();
  void find_stencil_variables();
  void carry_halos(graph::Loop& loop, std::size_t index, NodeId variable);
  void replace_roots();

  Plan& plan_;
  graph::Program& program_;
  Graph& graph_;
  std::vector<NodeId> live_;
  Forms forms_;
  Distribution distribution_;
  RankNodes nodes_;
  Mover mover_;
  std::map<std::pair<NodeId, Form>, NodeId> made_;
  std::set<NodeId> stencil_variables_;
  std::map<Halo, NodeId> halos_;
  std::map<std::pair<io::SparseMatrix const*, Split>, int>
      matrices_;  ///< This rank's rows of them.
};

}  // namespace tally::plan::detail

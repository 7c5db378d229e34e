#pragma once

// Gives each array a home: the split in which it is made, with each element on one rank. Work goes
// where the largest of its operands is.

#include <tally/graph/program.hpp>
#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/detail/ranks/forms.hpp>
#include <tally/plan/detail/ranks/index_digits.hpp>
#include <tally/plan/options.hpp>

namespace tally::plan::detail {

/// The axes of a product's (m, k, n) that its factors and its result have.
struct ProductAxes {
  explicit ProductAxes(Node const& product)
      : right(product.shape.size() == 2 ? std::vector{1, 2} : std::vector{1}),
        result(product.shape.size() == 2 ? std::vector{0, 2} : std::vector{0}) {}

  std::vector<int> left{0, 1}, right, result;
};

class Distribution {
 public:
  Distribution(graph::Program const& program, std::span<NodeId const> live, Options const& options,
               Forms& forms);

  Form const& home(NodeId id) const { return facts_[id].home; }
  /// The same, but split too if the nodes are large and any rank can compute any part of them.
  Form cheapest(std::span<NodeId const> alike);
  /// The split of the terms of a reduction, bins or a dense product.
  Form const& terms(NodeId id) const { return facts_[id].terms; }
  /// Whether a node is better computed again in another split than moved there.
  bool is_remade(NodeId id) const { return facts_[id].depth > 0; }
  /// Whether a node is a few elements of a large split array, which their ranks offer to all.
  bool is_offered(NodeId id) const { return facts_[id].is_offered; }

  /// If the ranks need only a part each of a Gather's table, for its indices in a split, its
  /// digits.
  std::optional<std::vector<Digit>> local_digits(Node const& gather, Split const& split) const;

 private:
  struct Facts {
    Form home;
    Index weight = 0;       ///< Elements of the split array that decides `home`.
    bool anchored = false;  ///< Whether it follows from a large array that each rank has whole.
    bool pinned = false;    ///< Whether `home` is that of frames or of a host's array.
    int depth = 0;          ///< Of the work that making it in another split repeats.
    Form terms;
    bool is_offered = false;
  };

  /// Whether a node is split, and too large to be put together for the asking.
  bool is_spread(NodeId id) const { return home(id) && forms_.is_large(graph_[id].shape); }

  void follow_pinned_arrays(std::span<NodeId const> live);

  Facts combine(std::span<NodeId const> alike) const;
  Facts made_in(Node const& node, Form const& home) const;
  Facts deduce(NodeId id);
  Facts deduce_input(Node const& node);
  std::optional<Facts> deduce_gather(Node const& node);
  Facts deduce_view(Node const& node);
  Facts deduce_reshape(Node const& node);
  Facts deduce_reduction(Node const& node);
  Facts deduce_product(Node const& node);
  Form home_of_scan(Node const& node);
  Form home_of_routine(Node const& node);

  graph::Program const& program_;
  Graph const& graph_;
  Options const& options_;
  Forms& forms_;
  std::vector<Facts> facts_;
  std::map<NodeId, Facts> follows_;  ///< For the variables that go with a pinned array.
};

}  // namespace tally::plan::detail

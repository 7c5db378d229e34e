#pragma once

// What is known about values without running the deck. It spares the device checks that cannot
// fail, and tells which conditions depend only on the loop's index.

#include <tally/graph/program.hpp>

namespace tally::graph::detail {

struct Fact {
  /// Every element of an integer or bool node lies in [low, high].
  Index low = INT64_MIN, high = INT64_MAX;
  /// The value in a loop's first iteration, of a scalar made from constants and the counter alone.
  std::optional<ops::Scalar> first;

  bool within(Index least, Index greatest) const { return low >= least && high <= greatest; }
  /// Whether every sum of this many elements fits int64.
  bool sums_safely(Index terms) const {
    return terms == 0 || within(INT64_MIN / terms, INT64_MAX / terms);
  }
};

class Facts {
 public:
  explicit Facts(Program const& program) : program_(program) {}

  /// Each node is examined once, in the graph's order, so there is no recursion.
  Fact operator[](NodeId id);

 private:
  Fact deduce(Node const& node) const;
  Fact deduce_map(Node const& node) const;

  Program const& program_;
  std::vector<Fact> known_;
};

/// The elements of a vector that is a short elementwise formula of constants and loaded vectors.
std::optional<std::vector<ops::Scalar>> elements_of(Program const& program, NodeId vector);

}  // namespace tally::graph::detail

#pragma once

// What is known about values without running the deck. It spares the device checks that cannot
// fail, and tells which conditions depend only on the loop's index.

#include <tally/graph/program.hpp>

namespace tally::graph::detail {

struct Fact {
  /// Every element of an integer or bool node lies in [low, high].
  Index low = INT64_MIN, high = INT64_MAX;
  /// The value when all counters are 0, of a scalar made from constants and counters alone.
  std::optional<ops::Scalar> first;

  bool within(Index least, Index greatest) const { return low >= least && high <= greatest; }
  bool is_bounded() const { return low != INT64_MIN || high != INT64_MAX; }
  /// Whether every sum of this many elements fits int64.
  bool sums_safely(Index terms) const {
    return terms == 0 || within(INT64_MIN / terms, INT64_MAX / terms);
  }
};

/// Of an operation on integers whose last two operands have these bounds. There are none if it may
/// overflow.
Fact bounds_of(ops::Operation operation, Fact const& a, Fact const& b);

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

std::vector<ops::Scalar> read_elements(io::Source const& source);

/// The elements of a vector that is a short elementwise formula of constants and loaded vectors.
std::optional<std::vector<ops::Scalar>> elements_of(Program const& program, NodeId vector);

/// The values in some iterations, the first and last among them, of a scalar that is a short
/// formula of constants and counters.
std::optional<std::vector<ops::Scalar>> samples_of(Program const& program, NodeId scalar);

}  // namespace tally::graph::detail

#pragma once

#include <tally/plan/detail/passes/make_passes.hpp>

#include <map>

namespace tally::plan::detail {

/// The index of a value, which is added if it is new.
template <class T>
int intern(std::vector<T>& values, T const& value) {
  auto const found = std::find(values.begin(), values.end(), value);
  auto const index = static_cast<int>(found - values.begin());
  if (found == values.end()) values.push_back(value);
  return index;
}

/// Turns nodes into the instructions of one routine of a sweep. Views become strides on the way.
class RoutineWriter {
 public:
  /// The routine's values span the sweep's `axes`. `own` maps the nodes that the sweep itself makes
  /// to their totals, or to `none` for those that it computes.
  RoutineWriter(Plan const& plan, Places& places, Sweep& sweep, unsigned axes,
                std::unordered_map<NodeId, int> const& own)
      : plan_(plan),
        graph_(plan.program.graph),
        places_(places),
        sweep_(sweep),
        axes_(axes),
        own_(own) {}
  virtual ~RoutineWriter() = default;

  /// These give `none` for no_node.
  int value(NodeId id);
  int row(Location const& location);

  virtual void store(NodeId id, Location const& to, NodeId guard);
  virtual void accumulate(Node const& node, int total, NodeId guard);
  /// `guard` is the Scatter's own, if that can be tested first.
  void scatter(NodeId id, NodeId guard);
  int emit(Instruction instruction);
  /// An access to a whole buffer, or with none, to row-major indices.
  int whole(int buffer) { return access({buffer, 0, std::vector<Index>(sweep_.extents.size())}); }

  /// Gives each instruction the guard that all its users have.
  virtual Routine finish();

 protected:
  /// `[0] + [1] * c0 + [2] * c1 ...` in the sweep's coordinates.
  using Affine = std::array<Index, max_rank + 1>;
  /// A node's coordinates or, below a reshape, its row-major index alone.
  struct Element {
    std::vector<Affine> coordinates;
    bool is_flat = false;

    bool operator==(Element const&) const = default;
    bool operator<(Element const& other) const {
      return std::tie(is_flat, coordinates) < std::tie(other.is_flat, other.coordinates);
    }
  };

  Element own_element(Shape const& shape) const;
  static Affine flatten(Element const& element, std::vector<Index> const& strides);
  static Element through(graph::View const& view, Element const& element);

  /// The axis of the sweep that a coordinate follows in steps of one, or `none`.
  static int lone_axis(Affine const& coordinate);

  virtual int evaluate(NodeId id, Element const& element);
  virtual int compute(NodeId id, Element const& element);
  int load(NodeId id, Element const& element);
  int gather(Node const& node, Element const& element);
  int constant(graph::Constant const& constant);
  int access(int buffer, Affine const& index);
  int access(Access const& access);

  Plan const& plan_;
  Graph const& graph_;
  Places& places_;
  Sweep& sweep_;
  unsigned axes_;
  std::unordered_map<NodeId, int> const& own_;
  Routine routine_;
  int context_ = 0;  ///< Values of one context are not taken for those of another.
  std::map<std::tuple<NodeId, Element, int>, int> evaluated_;
  std::map<Turn, int> turns_;
};

}  // namespace tally::plan::detail

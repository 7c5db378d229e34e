#pragma once

#include <tally/plan/detail/passes/routine_writer.hpp>

namespace tally::plan::detail {

/// Writes the routine of a sweep in patches. It computes each array once, at its *anchor*, and any
/// other element of it nearby is a shift of that.
class PatchWriter : public RoutineWriter {
 public:
  /// Thrown for work that only separate passes can do.
  struct Unfit {};

  PatchWriter(Plan const& plan, Places& places, Sweep& sweep, Group const& group,
              std::unordered_map<NodeId, int> const& own);

  void store(NodeId id, Location const& to, NodeId guard) override;
  void accumulate(Node const& node, int total, NodeId guard) override;
  Routine finish() override { return std::move(routine_); }

 private:
  using Offsets = std::array<int, 3>;
  /// For each of the sweep's axes, the only coordinate at which a value matters, or `none`.
  using Pins = std::array<Index, 3>;
  struct Placed {
    Element anchor;
    Offsets offsets;
  };

  int evaluate(NodeId id, Element const& element) override;
  int compute(NodeId id, Element const& element) override;
  void store_slice(Node const& view, Location const& to, NodeId guard);
  int select(Node const& node, Element const& element);
  std::optional<int> roll(Node const& node, Element const& element);
  int reduce_row(NodeId id);

  std::optional<Placed> place(NodeId id, Element const& element);
  int at_anchor(NodeId id, Element const& anchor);
  int shift(int value, Offsets offsets);
  int pinned(NodeId id, Element const& element, Pins const& pins);

  /// Where the elements of a stored or reduced array are, and a bool that is true there, or `none`.
  Element centred(Shape const& shape) const;
  int inside(Shape const& shape);
  std::optional<Patches::Box> box_of(NodeId mask, Element const& element) const;
  int note_extent(Shape const& shape, Element const& element);
  int test(Patches::Box const& box);
  int apply(ops::Operation operation, Type type, std::vector<int> operands);

  int rank() const { return static_cast<int>(sweep_.extents.size()); }
  bool is_per_row(Shape const& shape) const { return std::ssize(squeeze(shape)) < rank(); }

  std::unordered_set<NodeId> late_;  ///< What only the epilogue has.
  std::unordered_set<NodeId> slices_;
  std::map<std::pair<NodeId, Element>, Element> anchors_;
  std::map<std::pair<int, Offsets>, int> shifts_;
  std::map<int, int> tests_;                    ///< Of each box.
  std::vector<Pins> pins_{{none, none, none}};  ///< By `context_`.
};

}  // namespace tally::plan::detail

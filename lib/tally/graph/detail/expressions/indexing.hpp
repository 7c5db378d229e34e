#pragma once

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Of an array of this length.
Span resolve(Slice const& slice, Index extent);

/// The part of an array that slices and integers name, by NumPy's rules. parts.hpp adds masks.
class Selection {
 public:
  using Lengths = std::vector<std::optional<Array>>;

  /// The whole ends at its `lengths`, along the axes that have one.
  /// `existing` says which elements of the index arrays count, if not all do.
  Selection(Array const& whole, Value const& index, Lengths lengths = {},
            std::optional<Array> const& existing = {});

  /// Whether NumPy would make a view of the part, and not a copy.
  bool is_view() const { return index_shape_.empty(); }
  /// What NumPy would know of the part's memory.
  Reference reference() const;
  /// Of a view, given those of the whole.
  std::vector<Index> strides(std::span<Index const> whole) const;

  Shape const& shape() const { return shape_; }
  /// Along the axes where that is only the most that there can be.
  Lengths lengths() const;
  /// Whether only an end of the whole can make them less.
  bool is_window() const;
  /// The axis of the part that runs along one of the whole, and the first that index arrays make.
  int axis_for(int axis) const { return choices_[axis].target; }
  int first_index_axis() const { return index_place_; }

  /// Leaves out of an assignment what is false in a mask: one that broadcasts to the whole, or to
  /// the index arrays.
  void restrict_whole(Array const& mask) { mask_ = mask; }
  void restrict_indices(Array const& mask) { index_mask_ = mask; }

  Array read() const;
  /// The whole array, with the part replaced. `values` has its type, and broadcasts to the part.
  Array assign(Array const& values) const;

 private:
  /// What is taken along one axis of the whole: a slice, or the elements at `index`.
  struct Choice {
    std::optional<Array> index;  ///< Not negative.
    Index start = 0, step = 1, count = 1;
    int target = -1;  ///< The axis of the part that a slice runs along.
    /// Of a slice, in place of `start` and `count`, if only the run knows them.
    std::optional<Array> first, length;
    bool is_window = true;
  };

  int next_axis() const { return static_cast<int>(choices_.size()); }
  Array next_length() const;
  void add_slice(Slice const& slice);
  void add_moving_slice(Slice const& slice);
  void add_index(Array const& given, Array const& existing);
  void insert_index_axes();

  bool is_empty() const;
  bool is_strided() const;
  Labels labels() const;
  Array along_part(Array const& index) const;
  Array flat_indices() const;
  Array written_indices() const;
  Array distance_along(int axis) const;
  Array covered() const;
  Array spread(Array const& values) const;
  Array scatter(Array const& values) const;
  std::optional<Part> as_part(Array const& values) const;

  Context& context_;
  Array whole_;
  Lengths whole_lengths_;
  std::vector<Choice> choices_;
  Array mask_, index_mask_;
  Shape shape_;        ///< Of the part.
  Shape index_shape_;  ///< That all index arrays broadcast to.
  int index_place_ = 0;
};

}  // namespace tally::graph::detail

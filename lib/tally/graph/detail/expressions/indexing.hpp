#pragma once

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// The part of an array that an index names, by NumPy's rules.
class Selection {
 public:
  Selection(Array const& whole, Value const& index);

  /// Whether the index has a mask. The part then has no fixed shape, and `read` returns all the
  /// elements that the mask chooses from.
  bool is_masked() const { return !masks_.empty(); }

  /// Whether NumPy would make a view of the part, and not a copy.
  bool is_view() const { return !is_masked() && index_shape_.empty(); }
  bool has_ellipsis() const { return has_ellipsis_; }
  /// What NumPy would know of the part's memory.
  Reference reference() const;

  Array read() const;
  /// The whole array, with the part replaced.
  Array replace(Array const& given) const;
  /// The same without NumPy's conversions: `values` has the array's type and broadcasts to what
  /// `read` returns.
  Array assign(Array const& values) const;

 private:
  /// What is taken along one axis of the whole: a slice, or the elements at `index`.
  struct Choice {
    std::optional<Array> index;  ///< Not negative.
    Index start = 0, step = 1, count = 1;
    int target = -1;  ///< The axis of the part that a slice runs along.
  };

  int next_axis() const { return static_cast<int>(choices_.size()); }
  void add_slice(Slice const& slice);
  void add_index(Array const& given);
  void add_mask(Array const& mask);
  void insert_index_axes(int place);

  bool is_empty() const;
  bool is_strided() const;
  Labels labels() const;
  Array flat_indices() const;
  Array covered() const;
  Array spread(Array const& values) const;
  Array scatter(Array const& values) const;

  Context& context_;
  Array whole_;
  std::vector<Choice> choices_;
  std::vector<Array> masks_;  ///< Each broadcasts to the whole.
  Shape shape_;               ///< Of the part.
  Shape index_shape_;         ///< That all index arrays broadcast to.
  int axes_after_indices_ = 0;
  bool has_ellipsis_ = false;
};

/// `value[index]`, of an array or a tuple.
Value subscript(Context& context, Value const& value, Value const& index);

}  // namespace tally::graph::detail

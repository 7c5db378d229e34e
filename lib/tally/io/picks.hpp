#pragma once

#include <tally/io/array.hpp>

#include <memory>

namespace tally::io {

/// Some indices along one axis, in the order in which they are wanted.
class Picks {
 public:
  explicit Picks(Index count, Index start = 0, Index step = 1)
      : count_(count), start_(start), step_(step) {}
  explicit Picks(std::vector<Index> indices);

  Index size() const { return count_; }
  Index operator[](Index i) const { return list_ ? (*list_)[i] : start_ + step_ * i; }
  /// Whether each is the one after the last.
  bool is_run() const { return !list_ && (step_ == 1 || count_ <= 1); }

  /// Those of these that `places` picks, each less `origin`.
  Picks at(Picks const& places, Index origin = 0) const;
  /// How many from the `first` on stay within [begin, end).
  Index count_within(Index first, Index begin, Index end) const;

  bool keeps_axis = true;  ///< If not, there is one index, which stands for an integer subscript.

 private:
  Index count_, start_ = 0, step_ = 1;
  std::shared_ptr<std::vector<Index> const> list_;
};

/// Some rows of an array, and an axis with those of its coordinate and bounds.
Array take_rows(Array const& array, Picks const& rows);
Axis take_rows(Axis const& axis, Picks const& rows);

}  // namespace tally::io

#include <tally/io/picks.hpp>

#include <algorithm>

namespace tally::io {

Picks::Picks(std::vector<Index> indices) : count_(std::ssize(indices)) {
  if (count_ > 0) start_ = indices[0];
  if (count_ > 1) step_ = indices[1] - indices[0];
  auto const is_uneven = [&](Index a, Index b) { return a == b || b - a != step_; };
  if (std::ranges::adjacent_find(indices, is_uneven) != indices.end())
    list_ = std::make_shared<std::vector<Index> const>(std::move(indices));
}

Picks Picks::at(Picks const& places, Index origin) const {
  Picks picked(places.count_, start_ + step_ * places.start_ - origin, step_ * places.step_);
  if (list_ || places.list_) {
    std::vector<Index> indices(places.size());
    for (Index i = 0; i < places.size(); ++i) indices[i] = (*this)[places[i]] - origin;
    picked = Picks(std::move(indices));
  }
  picked.keeps_axis = places.keeps_axis;
  return picked;
}

Index Picks::count_within(Index first, Index begin, Index end) const {
  if (!list_) {
    Index const room = step_ > 0 ? end - 1 - (*this)[first] : (*this)[first] - begin;
    return std::min(count_ - first, room / std::abs(step_) + 1);
  }
  auto const from = list_->begin() + first;
  return std::find_if(from, list_->end(), [&](Index i) { return i < begin || i >= end; }) - from;
}

Array take_rows(Array const& array, Picks const& rows) {
  Index const row_bytes = std::ssize(array.bytes) / std::max<Index>(array.shape[0], 1);
  Array taken{array.storage, array.shape, std::vector<std::byte>(rows.size() * row_bytes)};
  taken.shape[0] = rows.size();
  for (Index k = 0; k < rows.size(); ++k) {
    std::copy_n(array.bytes.begin() + rows[k] * row_bytes, row_bytes,
                taken.bytes.begin() + k * row_bytes);
  }
  return taken;
}

Axis take_rows(Axis const& axis, Picks const& rows) {
  Axis taken{.name = axis.name, .attributes = axis.attributes};
  if (axis.coordinate) taken.coordinate = take_rows(*axis.coordinate, rows);
  if (axis.bounds) taken.bounds = take_rows(*axis.bounds, rows);
  return taken;
}

}  // namespace tally::io

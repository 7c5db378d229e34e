#include <tally/io/detail/triplets.hpp>

#include <tally/io/detail/errors.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

namespace tally::io::detail {
namespace {

constexpr Index greatest_index = std::numeric_limits<std::int32_t>::max();

}  // namespace

Triplets::Triplets(Index rows, Index columns) : rows_(rows), columns_(columns) {
  if (std::min(rows, columns) < 0 || std::max(rows, columns) >= greatest_index) {
    fail("a sparse matrix cannot be {} x {}: the limit is {} rows and columns", rows, columns,
         greatest_index - 1);
  }
}

void Triplets::add(Index row, Index column, double value) {
  if (std::ssize(entries_) == greatest_index)
    fail("it has too many entries: the limit is {}", greatest_index);
  entries_.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), value});
}

SparseMatrix Triplets::compress() && {
  auto const precedes = [](Entry const& a, Entry const& b) {
    return a.row != b.row ? a.row < b.row : a.column < b.column;
  };
  if (!std::is_sorted(entries_.begin(), entries_.end(), precedes))
    std::stable_sort(entries_.begin(), entries_.end(), precedes);
  SparseMatrix matrix{rows_, columns_, std::vector<std::int32_t>(rows_ + 1)};
  matrix.column_indices.reserve(entries_.size());
  matrix.values.reserve(entries_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry const& entry = entries_[i];
    if (i > 0 && !precedes(entries_[i - 1], entry)) {
      matrix.values.back() += entry.value;
      continue;
    }
    ++matrix.row_starts[entry.row + 1];
    matrix.column_indices.push_back(entry.column);
    matrix.values.push_back(entry.value);
  }
  std::partial_sum(matrix.row_starts.begin(), matrix.row_starts.end(), matrix.row_starts.begin());
  return matrix;
}

}  // namespace tally::io::detail

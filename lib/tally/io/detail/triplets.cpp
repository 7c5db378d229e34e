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

SparseMatrix CompressedLines::matrix() const {
  if (indices.size() != values.size())
    fail("indices has {} entries, but data has {}", indices.size(), values.size());
  if (starts.empty() || starts[0] != 0) fail("indptr must start with 0");
  if (auto const fall = std::is_sorted_until(starts.begin(), starts.end()); fall != starts.end())
    fail("indptr[{}] is {}, less than the entry before it", fall - starts.begin(), *fall);
  if (starts.back() != std::ssize(values))
    fail("indptr ends with {}, but data has {} entries", starts.back(), values.size());
  if (!shape.empty() && shape.size() != 2)
    fail("its shape is {}, not that of a matrix", to_string(shape));

  Index const lines = std::ssize(starts) - 1;
  Index const last = indices.empty() ? -1 : *std::max_element(indices.begin(), indices.end());
  Index const across =
      shape.empty() ? std::clamp<Index>(last, -1, max_elements) + 1 : shape[by_columns ? 0 : 1];
  if (!shape.empty() && shape[by_columns ? 1 : 0] != lines) {
    fail("indptr has {} entries, but the shape {} needs one more than its {}", starts.size(),
         to_string(shape),
         by_columns ? "columns"
                    : "rows; if it is stored by columns, give it the attribute format=\"csc\"");
  }
  Shape const own = by_columns ? Shape{across, lines} : Shape{lines, across};
  Triplets triplets(own[0], own[1]);
  for (Index line = 0; line < lines; ++line) {
    for (Index i = starts[line]; i < starts[line + 1]; ++i) {
      if (indices[i] < 0 || indices[i] >= across)
        fail("indices[{}] is {}, out of range for the shape {}", i, indices[i], to_string(own));
      triplets.add(by_columns ? indices[i] : line, by_columns ? line : indices[i], values[i]);
    }
  }
  return std::move(triplets).compress();
}

template <class T>
std::vector<T> read_vector(Reader const& reader) {
  Array const array = read_whole(reader);
  if (array.shape.size() != 1) fail("it must be a vector, not {}", to_string(array.shape));
  if (std::is_integral_v<T> && !is_integer(type_of(array.storage)))
    fail("it must hold integers, not {}", name_of(array.storage));
  return values_of<T>(array);
}

template std::vector<Index> read_vector(Reader const&);
template std::vector<double> read_vector(Reader const&);

}  // namespace tally::io::detail

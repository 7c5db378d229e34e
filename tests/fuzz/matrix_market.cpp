#include "file.hpp"

#include <algorithm>

namespace tally::fuzz {
namespace {

/// Kokkos Kernels trusts all of this.
void check_structure(io::SparseMatrix const& matrix) {
  auto const& starts = matrix.row_starts;
  auto const& columns = matrix.column_indices;
  require(std::ssize(starts) == matrix.rows + 1 && starts.front() == 0 &&
              starts.back() == std::ssize(columns) && columns.size() == matrix.values.size() &&
              std::is_sorted(starts.begin(), starts.end()),
          "the rows cover the entries");
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index k = starts[row]; k < starts[row + 1]; ++k) {
      require(columns[k] > (k > starts[row] ? columns[k - 1] : -1) && columns[k] < matrix.columns,
              "a row's columns are in range and increase");
    }
  }
}

/// A matrix with few entries may still have 2^31 rows, and is right to take 8 GB for them.
bool has_long_integer(std::string_view text) {
  int digits = 0;
  for (char const c : text) {
    if (c >= '0' && c <= '9') {
      ++digits;
      continue;
    }
    if (digits > 5 && digits <= 10) return true;
    digits = 0;
  }
  return digits > 5 && digits <= 10;
}

}  // namespace

void try_input(std::string_view bytes) {
  auto const path = file_with(bytes);
  if (!has_format(path, io::detail::Format::matrix_market) || has_long_integer(bytes)) return;
  accepts([&] { io::list_file(path); });
  accepts([&] {
    if (auto const matrix = io::read_sparse({path})) check_structure(*matrix);
  });
  read_every_way({path});
}

}  // namespace tally::fuzz

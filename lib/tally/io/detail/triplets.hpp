#pragma once

// Sparse matrices as files give them: entries in any order, some of them repeated.

#include <tally/io/source.hpp>

namespace tally::io::detail {

class Triplets {
 public:
  /// Throws InputError for extents beyond 32-bit indices.
  Triplets(Index rows, Index columns);

  /// The indices count from zero, and are in range.
  void add(Index row, Index column, double value);

  /// Repeated entries are summed, in the order in which they were added.
  SparseMatrix compress() &&;

 private:
  struct Entry {
    std::int32_t row, column;
    double value;
  };

  Index rows_, columns_;
  std::vector<Entry> entries_;
};

/// Nothing for a dense (`array`) file.
std::optional<SparseMatrix> read_matrix_market(std::filesystem::path const& path);

/// Nothing unless the request names a group of `data`, `indices` and `indptr`.
std::optional<SparseMatrix> read_hdf5_sparse(Request const& request);

}  // namespace tally::io::detail

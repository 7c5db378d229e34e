#pragma once

// Sparse matrices as files give them: entries in any order, some of them repeated.

#include <tally/io/detail/reader.hpp>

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

/// A matrix as SciPy and MATLAB keep one: the entries of each row, or of each column, in turn.
struct CompressedLines {
  std::vector<Index> starts, indices;
  std::vector<double> values;
  bool by_columns = false;
  Shape shape;  ///< If it is empty, the greatest index decides.

  /// Throws InputError if the parts do not fit together.
  SparseMatrix matrix() const;
};

/// The elements of an array of one axis, which for `Index` must be integers.
template <class T>
std::vector<T> read_vector(Reader const& reader);

/// Nothing for a dense (`array`) file.
std::optional<SparseMatrix> read_matrix_market(std::filesystem::path const& path);

/// Nothing unless it is what `scipy.sparse.save_npz` writes.
std::optional<SparseMatrix> read_npz_sparse(std::filesystem::path const& path);

/// Nothing unless the request names a group that holds a sparse matrix.
std::optional<SparseMatrix> read_hdf5_sparse(Request const& request);

}  // namespace tally::io::detail

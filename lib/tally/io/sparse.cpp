#include <tally/io/source.hpp>

namespace tally::io {

std::shared_ptr<SparseMatrix> read_sparse(Request const&) { return nullptr; }

}  // namespace tally::io

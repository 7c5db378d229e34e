#include <tally/io/source.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/triplets.hpp>

namespace tally::io {
namespace {

using namespace detail;

/// What is wrong with a file that is not known to be sparse is for `open_source` to say.
std::optional<Format> try_format_of(std::filesystem::path const& path) {
  try {
    return format_of(path);
  } catch (InputError const&) {
    return {};
  }
}

}  // namespace

std::shared_ptr<SparseMatrix> read_sparse(Request const& request) {
  auto const format = try_format_of(request.path);
  auto matrix =
      about(subject_of(request.path, request.dataset), [&]() -> std::optional<SparseMatrix> {
        if (format == Format::hdf5) return read_hdf5_sparse(request);
        if (format == Format::matrix_market && !request.dataset)
          return read_matrix_market(request.path);
        return {};
      });
  if (!matrix) return nullptr;
  matrix->file = request.path;
  return std::make_shared<SparseMatrix>(std::move(*matrix));
}

}  // namespace tally::io

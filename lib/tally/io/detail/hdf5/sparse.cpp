// Sparse matrices as three arrays in a group: SciPy's, which anndata and h5sparse write, or
// MATLAB's.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/triplets.hpp>

namespace tally::io::detail {
namespace hdf5 {
namespace {

/// With no name, the root or the file's only group. Empty for anything else, a bad file included.
Handle find_group(Request const& request) {
  Lock const lock;
  try {
    Handle const file = open_file(request.path);
    Handle group = open_object(file, request.dataset.value_or("/"));
    if (!request.dataset && !is_sparse_group(group)) {
      std::vector<std::string> names;
      check(H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name, &names));
      if (names.size() == 1) group = open_object(file, names[0]);
    }
    return is_sparse_group(group) ? std::move(group) : Handle();
  } catch (InputError const&) {
    return {};
  }
}

bool has_link(hid_t group, char const* name) {
  return locked([&] { return check(H5Lexists(group, name, H5P_DEFAULT)) > 0; });
}

/// MATLAB leaves out `ir` and `data` if there are no entries.
bool is_matlabs(hid_t group) {
  Lock const lock;
  return has_link(group, "jc") && (has_link(group, "ir") || has_attribute(group, "MATLAB_sparse"));
}

template <class T>
std::vector<T> read_part(hid_t group, char const* name) {
  if (!has_link(group, name)) return {};
  return about(name, [&] {
    return read_vector<T>(*locked([&] {
      Handle dataset(H5Oopen(group, name, H5P_DEFAULT));
      if (H5Iget_type(dataset) != H5I_DATASET) fail("it is not a dataset");
      if (H5Tget_class(Handle(H5Dget_type(dataset))) == H5T_COMPOUND)
        fail("it is complex, and a sparse matrix must be real");
      return open_dataset(std::move(dataset));
    }));
  });
}

bool is_by_columns(hid_t group) {
  Lock const lock;
  for (char const* name : {"format", "h5sparse_format", "encoding-type"})
    if (auto const format = text_attribute(group, name)) return format->starts_with("csc");
  return is_matlabs(group);
}

SparseMatrix read_group(hid_t group) {
  CompressedLines lines{read_part<Index>(group, is_matlabs(group) ? "jc" : "indptr"),
                        read_part<Index>(group, is_matlabs(group) ? "ir" : "indices"),
                        read_part<double>(group, "data"), is_by_columns(group),
                        locked([&] { return sparse_shape(group); })};
  if (lines.shape.empty()) lines.shape = read_part<Index>(group, "shape");
  return lines.matrix();
}

}  // namespace

bool is_sparse_group(hid_t object) {
  return H5Iget_type(object) == H5I_GROUP &&
         (is_matlabs(object) ||
          (has_link(object, "data") && has_link(object, "indices") && has_link(object, "indptr")));
}

Shape sparse_shape(hid_t group) {
  if (Shape const rows = integer_attribute(group, "MATLAB_sparse");
      !rows.empty() && is_matlabs(group))
    return {rows[0], element_count(shape_of(Handle(H5Dopen2(group, "jc", H5P_DEFAULT)))) - 1};
  Shape shape = integer_attribute(group, "shape");
  return shape.empty() ? integer_attribute(group, "h5sparse_shape") : shape;
}

}  // namespace hdf5

std::optional<SparseMatrix> read_hdf5_sparse(Request const& request) {
  hdf5::Handle const group = hdf5::find_group(request);
  if (!group.is_open()) return {};
  return hdf5::read_group(group);
}

}  // namespace tally::io::detail

// Sparse matrices as SciPy's three arrays in a group, which anndata, h5sparse and others write.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/triplets.hpp>

#include <algorithm>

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

template <class T>
std::vector<T> read_vector(hid_t group, std::string const& name) {
  return about(name, [&] {
    auto const reader = locked([&] {
      Handle dataset(H5Oopen(group, name.c_str(), H5P_DEFAULT));
      if (H5Iget_type(dataset) != H5I_DATASET) fail("it is not a dataset");
      return open_dataset(std::move(dataset), true);
    });
    Array const array = read_whole(*reader);
    if (array.shape.size() != 1) fail("it must be a vector, not {}", to_string(array.shape));
    if (std::is_integral_v<T> && !is_integer(type_of(array.storage)))
      fail("it must hold integers, not {}", name_of(array.storage));
    return values_of<T>(array);
  });
}

bool is_by_columns(hid_t group) {
  Lock const lock;
  for (char const* name : {"format", "h5sparse_format", "encoding-type"})
    if (auto const format = text_attribute(group, name)) return format->starts_with("csc");
  return false;
}

/// Empty if none is given.
Shape declared_shape(hid_t group) {
  Shape shape;
  for (char const* name : {"shape", "h5sparse_shape"})
    for (ops::Scalar const extent : locked([&] { return number_attribute(group, name); }))
      if (shape.size() < 2) shape.push_back(extent.as<Index>());
  if (shape.empty() && locked([&] { return check(H5Lexists(group, "shape", H5P_DEFAULT)) > 0; }))
    shape = read_vector<Index>(group, "shape");
  if (!shape.empty() && shape.size() != 2)
    fail("its shape is {}, not that of a matrix", to_string(shape));
  return shape;
}

void check_starts(std::vector<Index> const& starts, std::size_t indices, std::size_t values) {
  if (indices != values) fail("indices has {} entries, but data has {}", indices, values);
  if (starts.empty() || starts[0] != 0) fail("indptr must start with 0");
  if (auto const fall = std::is_sorted_until(starts.begin(), starts.end()); fall != starts.end())
    fail("indptr[{}] is {}, less than the entry before it", fall - starts.begin(), *fall);
  if (starts.back() != static_cast<Index>(values))
    fail("indptr ends with {}, but data has {} entries", starts.back(), values);
}

SparseMatrix read_group(hid_t group) {
  auto const starts = read_vector<Index>(group, "indptr");
  auto const indices = read_vector<Index>(group, "indices");
  auto const values = read_vector<double>(group, "data");
  check_starts(starts, indices.size(), values.size());

  Shape shape = declared_shape(group);
  Index const lines = std::ssize(starts) - 1;
  bool const by_columns = is_by_columns(group);
  if (shape.empty()) {
    Index const last = indices.empty() ? -1 : *std::max_element(indices.begin(), indices.end());
    Index const across = std::clamp<Index>(last, -1, max_elements) + 1;
    shape = by_columns ? Shape{across, lines} : Shape{lines, across};
  }
  if (shape[by_columns ? 1 : 0] != lines) {
    fail("indptr has {} entries, but the shape {} needs {}{}", starts.size(), to_string(shape),
         shape[by_columns ? 1 : 0] + 1,
         by_columns ? ""
                    : "; if it is stored by columns, give the group the attribute format=\"csc\"");
  }
  Triplets triplets(shape[0], shape[1]);
  Index const across = shape[by_columns ? 0 : 1];
  for (Index line = 0; line < lines; ++line) {
    for (Index i = starts[line]; i < starts[line + 1]; ++i) {
      if (indices[i] < 0 || indices[i] >= across)
        fail("indices[{}] is {}, out of range for the shape {}", i, indices[i], to_string(shape));
      triplets.add(by_columns ? indices[i] : line, by_columns ? line : indices[i], values[i]);
    }
  }
  return std::move(triplets).compress();
}

}  // namespace
}  // namespace hdf5

std::optional<SparseMatrix> read_hdf5_sparse(Request const& request) {
  hdf5::Handle const group = hdf5::find_group(request);
  if (!group.is_open()) return {};
  return hdf5::read_group(group);
}

}  // namespace tally::io::detail

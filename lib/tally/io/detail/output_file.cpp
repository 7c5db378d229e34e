// Dimension scales are written here as plain attributes. HDF5's own H5DSattach_scale rewrites a
// scale's whole list of users for each new one, which is quadratic in the number of records.

#include <tally/io/detail/output_file.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/types.hpp>
#include <tally/io/detail/layout.hpp>
#include <tally/io/json.hpp>

namespace tally::io::detail {
namespace {

using namespace hdf5;

void write_attribute(hid_t object, char const* name, hid_t type, Shape const& shape,
                     void const* data) {
  Handle attribute(H5Acreate2(object, name, type, make_space(shape), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, data));
  attribute.close();
}

/// Of fixed length: netCDF's `char`, which all CF tools read.
void write_characters(hid_t object, char const* name, std::string const& text) {
  Handle const type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, text.size() + 1));
  write_attribute(object, name, type, {}, text.c_str());
}

/// Of variable length: netCDF's `string`, which h5py reads as `str`.
void write_string(hid_t object, char const* name, std::string const& text) {
  Handle const type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  char const* const characters = text.c_str();
  write_attribute(object, name, type, {}, static_cast<void const*>(&characters));
}

void write_root_attributes(hid_t file, Results const& results) {
  write_attribute(file, "format_version", H5T_NATIVE_INT, {}, &format_version);
  write_string(file, "status", results.status);
  write_string(file, "deck", results.deck);
  std::string members;
  for (auto const& [name, json] : results.parameters)
    members += fmt::format("{}{}: {}", members.empty() ? "" : ", ", text_to_json(name), json);
  write_string(file, "parameters", '{' + members + '}');
  write_string(file, "tally_version", results.tally_version);
  write_string(file, "backend", results.backend);
  write_string(file, "device", results.device);
  write_string(file, "engine", results.engine);
  if (!results.writer.empty()) write_string(file, "writer", results.writer);
  write_attribute(file, "loop_seconds", H5T_NATIVE_DOUBLE, {}, &results.loop_seconds);
  int const reproducible = results.reproducible ? 1 : 0;
  write_attribute(file, "reproducible", H5T_NATIVE_INT, {}, &reproducible);
  write_attribute(file, "ranks", H5T_NATIVE_INT, {}, &results.ranks);
  if (results.steps) write_attribute(file, "steps", H5T_NATIVE_INT64, {}, &*results.steps);
}

class VariableWriter {
 public:
  /// netCDF numbers dimensions through the whole file, so each group goes on from the last.
  VariableWriter(hid_t group, std::vector<Variable> const& variables, int& dimension_count,
                 Written const& written = {})
      : group_(group),
        references_(variables.size()),
        uses_(variables.size()),
        dimension_count_(dimension_count) {
    check(H5Pset_char_encoding(link_properties_, H5T_CSET_UTF8));
    for (std::size_t i = 0; i < variables.size(); ++i) write(variables[i], i, written);
    for (std::size_t i = 0; i < variables.size(); ++i)
      if (!variables[i].dimensions.empty()) attach_scales(variables[i], i);
    for (std::size_t i = 0; i < variables.size(); ++i)
      if (!uses_[i].empty()) write_uses(variables[i].name, uses_[i]);
  }

 private:
  Handle make_dataset(Variable const& variable, Written const& written) const {
    char const* const name = variable.name.c_str();
    if (auto const own = written.find(variable.large.get()); own != written.end()) {
      check(H5Olink(own->second.id(), group_, name, link_properties_, H5P_DEFAULT));
      return Handle(H5Dopen2(group_, name, H5P_DEFAULT));
    }
    Array const* const array = variable.array;
    bool const is_float32 = array == nullptr || array->storage == Storage::float16;
    Storage const storage = is_float32 ? Storage::float32 : array->storage;
    hid_t const type = native_type({storage});
    Handle const chunked = variable.grows ? growing_properties(variable.shape, storage) : Handle();
    Handle dataset(
        H5Dcreate2(group_, name, type,
                   variable.grows ? growing_space(variable.shape) : make_space(variable.shape),
                   link_properties_, variable.grows ? chunked : properties_, H5P_DEFAULT));
    if (variable.large) {
      FlatDataset copy(Handle(H5Dopen2(group_, name, H5P_DEFAULT)), array->storage);
      for_each_piece({.array = *array, .in_file = variable.large},
                     [&](Index offset, auto bytes) { copy.write(offset, bytes); });
    } else if (array != nullptr && !array->bytes.empty()) {
      // netCDF has no float16.
      std::vector<float> const widened =
          is_float32 ? values_of<float>(*array) : std::vector<float>();
      check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                     is_float32 ? static_cast<void const*>(widened.data()) : array->bytes.data()));
    }
    return dataset;
  }

  void write(Variable const& variable, std::size_t position, Written const& written) {
    Handle dataset = make_dataset(variable, written);
    references_[position] = reference_to(dataset);
    if (variable.is_dimension) make_scale(dataset, variable);
    for (auto const& [name, text] : variable.attributes)
      write_characters(dataset, name.c_str(), text);
    dataset.close();
  }

  void make_scale(hid_t dataset, Variable const& variable) {
    write_characters(dataset, "CLASS", "DIMENSION_SCALE");
    write_characters(dataset, "NAME",
                     variable.array != nullptr
                         ? variable.name
                         : fmt::format("{}{:10}", empty_scale_name, variable.shape[0]));
    write_attribute(dataset, "_Netcdf4Dimid", H5T_NATIVE_INT, {}, &dimension_count_);
    ++dimension_count_;
  }

  void attach_scales(Variable const& variable, std::size_t position) {
    Handle dataset(H5Dopen2(group_, variable.name.c_str(), H5P_DEFAULT));
    std::vector<hvl_t> lists;
    for (std::size_t const dimension : variable.dimensions) {
      uses_[dimension].push_back({references_[position], static_cast<std::int32_t>(lists.size())});
      lists.push_back({1, &references_[dimension]});
    }
    write_attribute(dataset, "DIMENSION_LIST", Handle(H5Tvlen_create(H5T_STD_REF_OBJ)),
                    {std::ssize(lists)}, lists.data());
    dataset.close();
  }

  void write_uses(std::string const& scale, std::vector<ScaleUse> const& uses) const {
    Handle dataset(H5Dopen2(group_, scale.c_str(), H5P_DEFAULT));
    write_attribute(dataset, "REFERENCE_LIST", scale_use_type(), {std::ssize(uses)}, uses.data());
    dataset.close();
  }

  hid_t group_;
  Handle link_properties_{H5Pcreate(H5P_LINK_CREATE)};
  Handle properties_ = creation_properties(H5P_DATASET_CREATE);
  std::vector<hobj_ref_t> references_;
  std::vector<std::vector<ScaleUse>> uses_;
  int& dimension_count_;
};

void write_checkpoint(hid_t file, Attributes const& attributes, std::vector<Variable> const& state,
                      int& dimension_count) {
  std::string name = checkpoint_group;
  while (check(H5Lexists(file, name.c_str(), H5P_DEFAULT)) > 0) name += '_';
  Handle group(H5Gcreate2(file, name.c_str(), H5P_DEFAULT, creation_properties(H5P_GROUP_CREATE),
                          H5P_DEFAULT));
  for (auto const& [key, text] : attributes) write_string(group, key.c_str(), text);
  VariableWriter const writer(group, state, dimension_count);
  group.close();
}

Index bytes_to_add(std::vector<Variable> const& variables, Written const& written) {
  Index bytes = 1024 * std::ssize(variables);
  for (Variable const& variable : variables)
    if (variable.array != nullptr && !written.contains(variable.large.get()))
      bytes += element_count(variable.shape) * size_of(variable.array->storage);
  // A new chunk, and the nodes of the tree that finds it.
  return bytes + (48 << 10) * std::ranges::count(variables, true, &Variable::grows);
}

void append_rows(hid_t file, Variable const& rows) {
  Handle dataset(H5Dopen2(file, rows.name.c_str(), H5P_DEFAULT));
  Shape const shape = shape_of(dataset);
  Shape start(shape.size());
  start[0] = shape[0];
  std::vector<hsize_t> longer(shape.begin(), shape.end());
  longer[0] += rows.shape[0];
  check(H5Dset_extent(dataset, longer.data()));
  if (rows.array->storage == Storage::float16)
    move_box(H5Dwrite, dataset, H5T_NATIVE_FLOAT, start, rows.shape,
             values_of<float>(*rows.array).data());
  else if (!rows.array->bytes.empty())
    move_box(H5Dwrite, dataset, native_type({rows.array->storage}), start, rows.shape,
             rows.array->bytes.data());
  dataset.close();
}

void renew_root_attributes(hid_t file, Results const& results) {
  auto const renew = [&](char const* name, hid_t type, void const* value) {
    Handle attribute(H5Aopen(file, name, H5P_DEFAULT));
    check(H5Awrite(attribute, type, value));
    attribute.close();
  };
  renew("loop_seconds", H5T_NATIVE_DOUBLE, &results.loop_seconds);
  if (results.steps) renew("steps", H5T_NATIVE_INT64, &*results.steps);
  // Each new string would leave the room of the old one unused.
  for (auto const& [name, text] :
       {std::pair{"status", results.status}, {"engine", results.engine}}) {
    if (text_attribute(file, name).value_or("") == text) continue;
    check(H5Adelete(file, name));
    write_string(file, name, text);
  }
}

Handle output_access() {
  // The format of HDF5 1.8 allows large attributes, and every netCDF-4 library reads it.
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  forgo_locking(access);  // No other program knows of the file before it is whole.
  return access;
}

void write_variables(Results const& results, std::vector<Variable> const& variables,
                     Written const& written, std::function<hid_t(Index)> const& open) {
  Index bytes = (16 << 10) + std::ssize(results.deck) + bytes_to_add(variables, written);
  std::vector<Variable> state;
  if (results.checkpoint) {
    state = lay_out(*results.checkpoint);
    bytes += bytes_to_add(state, written);
    for (auto const& attribute : results.checkpoint->attributes)
      bytes += 256 + std::ssize(attribute.second);
  }
  hid_t const file = open(bytes);
  Lock const lock;
  write_root_attributes(file, results);
  int dimension_count = 0;
  VariableWriter const writer(file, variables, dimension_count, written);
  if (results.checkpoint)
    write_checkpoint(file, results.checkpoint->attributes, state, dimension_count);
}

}  // namespace

Handle create_output(std::filesystem::path const& path) {
  Lock const lock;
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_properties(H5P_FILE_CREATE),
                          output_access()));
}

Handle reopen_output(std::filesystem::path const& path) {
  Lock const lock;
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, output_access()));
}

void write_output(Results const& results, Written const& written,
                  std::function<hid_t(Index)> const& open) {
  write_variables(results, lay_out(results.results), written, open);
}

void write_growing_output(Results const& records, std::function<hid_t(Index)> const& open) {
  write_variables(records, lay_out_growing(records.results), {}, open);
}

void append_to_output(std::span<Results const* const> batches,
                      std::function<hid_t(Index)> const& open) {
  std::vector<Variable> variables;
  for (Results const* const batch : batches) {
    for (Variable& variable : lay_out_growing(batch->results)) {
      if (variable.grows && variable.shape[0] > 0) variables.push_back(std::move(variable));
    }
  }
  hid_t const file = open((16 << 10) + bytes_to_add(variables, {}));
  Lock const lock;
  for (Variable const& rows : variables) append_rows(file, rows);
  renew_root_attributes(file, *batches.back());
}

}  // namespace tally::io::detail

// The netCDF library reads netCDF-4 on one core, and not every build has it. So its two rules that
// HDF5 lacks are here, and tests compare them with the library's own reading.

#include <tally/io/detail/hdf5/dialects.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/hdf5/types.hpp>

namespace tally::io::detail::hdf5 {
namespace {

/// openPMD keeps a record that has one value throughout as two attributes of a group.
bool is_constant_record(hid_t object) {
  return H5Iget_type(object) == H5I_GROUP && has_attribute(object, "shape") &&
         number_attribute(object, "value").values.size() == 1;
}

/// MATLAB gives an empty array its extents for elements.
bool is_matlab_empty(hid_t object) {
  auto const mark = number_attribute(object, "MATLAB_empty").values;
  return H5Iget_type(object) == H5I_DATASET && !mark.empty() && mark[0] != 0;
}

Shape matlab_extents(hid_t dataset) {
  Shape extents(element_count(shape_of(dataset)) <= max_rank ? element_count(shape_of(dataset))
                                                             : 0);
  if (!extents.empty())
    check(H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, extents.data()));
  if (element_count(extents) != 0) fail("it is marked as empty, and has no extent of 0");
  return {extents.rbegin(), extents.rend()};
}

Storage matlab_storage(hid_t dataset) {
  std::string const kind = text_attribute(dataset, "MATLAB_class").value_or("");
  if (kind == "single") return Storage::float32;
  return kind.find("int") != std::string::npos ? Storage::int64 : Storage::float64;
}

/// Before version 4.4.1, only the marks on its dimensions and variables tell a netCDF file.
bool is_netcdf_variable(hid_t dataset) {
  auto const root_has = [&](char const* name) {
    return check(H5Aexists_by_name(dataset, "/", name, H5P_DEFAULT)) > 0;
  };
  auto const is_marked = [](hid_t object) {
    return has_attribute(object, "_Netcdf4Dimid") || has_attribute(object, "_Netcdf4Coordinates") ||
           is_empty_scale(object);
  };
  if (root_has("_NCProperties") || root_has("_nc3_strict")) return true;
  if (root_has("tally_version")) return false;
  for (int axis = 0; axis < std::ssize(shape_of(dataset)); ++axis)
    if (Handle const scale = scale_of(dataset, axis); scale.is_open() && is_marked(scale))
      return true;
  return is_marked(dataset);
}

/// The value that HDF5 was told to give to elements that were never written.
std::optional<long double> chosen_fill(hid_t dataset) {
  Handle const properties(H5Dget_create_plist(dataset));
  H5D_fill_value_t state{};
  long double value = 0;
  check(H5Pfill_value_defined(properties, &state));
  if (state != H5D_FILL_VALUE_USER_DEFINED ||
      H5Pget_fill_value(properties, H5T_NATIVE_LDOUBLE, &value) < 0)
    return {};
  return value;
}

/// An unlimited dimension is as long as the longest variable along it. A model's file has hundreds,
/// and is opened several times, so the answer is kept.
Index length_of_dimension(hid_t scale) {
  static std::map<std::tuple<std::filesystem::path, std::string, hobj_ref_t>, Index> known;
  std::filesystem::path const file = file_of(scale);
  std::tuple const key(file, stamp_of(file), reference_to(scale));
  if (known.contains(key)) return known[key];
  Index length = is_empty_scale(scale) ? 0 : Split(shape_of(scale), 0).extent;
  for (auto const& [user, along] : users_of(scale))
    if (Shape const own = shape_of(user); along >= 0 && along < std::ssize(own))
      length = std::max(length, own[along]);
  return known[key] = length;
}

Shape netcdf_shape(hid_t dataset) {
  Shape shape = shape_of(dataset);
  std::vector<hsize_t> limits(shape.size());
  check(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), nullptr, limits.data()));
  for (int axis = 0; axis < std::ssize(limits); ++axis) {
    Handle const scale = limits[axis] == H5S_UNLIMITED ? scale_of(dataset, axis) : Handle();
    if (scale.is_open()) shape[axis] = std::max(shape[axis], length_of_dimension(scale));
  }
  return shape;
}

}  // namespace

bool is_array(hid_t object) {
  return H5Iget_type(object) == H5I_DATASET || is_constant_record(object);
}

std::optional<Shape> special_shape(hid_t object) {
  if (is_constant_record(object)) return integer_attribute(object, "shape");
  if (is_matlab_empty(object)) return matlab_extents(object);
  if (!is_netcdf_variable(object)) return {};
  Shape shape = netcdf_shape(object);
  return shape == shape_of(object) ? std::nullopt : std::optional(std::move(shape));
}

std::unique_ptr<Reader> open_array(Handle object, MemberPath const& member) {
  auto const shape = member.empty() ? special_shape(object) : std::nullopt;
  if (shape) check_shape(*shape);
  if (has_attribute(object, "MATLAB_object_decode"))
    fail("it is a MATLAB object, such as a table or a datetime; save its numbers as an array");
  if (is_matlab_empty(object))
    return make_reader({matlab_storage(object), shape.value_or(Shape{0})});
  if (is_constant_record(object)) {
    Handle const type(H5Aget_type(Handle(H5Aopen(object, "value", H5P_DEFAULT))));
    StoredType const stored = converted_type(type).value_or(StoredType{});
    auto reader = make_reader({stored.storage, Shape(std::max<std::size_t>(shape->size(), 1))});
    reader->metadata = metadata_of(object);
    reader->metadata.is_uint64 = stored.is_uint64;
    Array const value = element_of(reader->metadata.numbers["value"].values[0], stored.storage);
    return shape->empty() ? make_reader(value) : pad(std::move(reader), *shape, value);
  }

  bool const is_netcdf = is_netcdf_variable(object);
  auto const fill = chosen_fill(object);
  auto reader = open_dataset(std::move(object), max_rank, member);
  Metadata& metadata = reader->metadata;
  Storage const storage = reader->description.storage;
  if (!member.empty() || storage == Storage::boolean) return reader;
  long double const usual = default_fill(storage, metadata.is_uint64);
  // A byte has a default only where netCDF fills it. Of other types, an unsigned one's is a number
  // that any program might choose.
  metadata.has_default_fill =
      size_of(storage) == 1
          ? is_netcdf && fill == usual
          : is_netcdf || (fill == usual && (usual < 0 || is_float(type_of(storage))));
  if (!shape || shape->size() != reader->description.shape.size()) return reader;
  auto const given = metadata.numbers.find("_FillValue");
  metadata.has_default_fill = true;
  return pad(
      std::move(reader), *shape,
      element_of(given != metadata.numbers.end() ? given->second.values[0] : usual, storage));
}

}  // namespace tally::io::detail::hdf5

// Classic netCDF, through the library. netCDF-4 is read as the HDF5 that it is.

#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/hdf5/handle.hpp>

#include <netcdf.h>

namespace tally::io::detail {
namespace {

using hdf5::Lock, hdf5::locked;

void check(int status) {
  if (status != NC_NOERR) fail("the netCDF library cannot read it: {}", nc_strerror(status));
}

/// Nothing for text, and for a number that is no type.
std::optional<StoredType> stored_type(Index type) {
  static std::map<Index, StoredType> const types = {
      {NC_BYTE, {Storage::int8}},     {NC_UBYTE, {Storage::uint8}},
      {NC_SHORT, {Storage::int16}},   {NC_USHORT, {Storage::uint16}},
      {NC_INT, {Storage::int32}},     {NC_UINT, {Storage::uint32}},
      {NC_INT64, {Storage::int64}},   {NC_UINT64, {Storage::int64, false, true}},
      {NC_FLOAT, {Storage::float32}}, {NC_DOUBLE, {Storage::float64}}};
  return types.contains(type) ? std::optional(types.at(type)) : std::nullopt;
}

constexpr Index padded(Index bytes) { return (bytes + 3) / 4 * 4; }

/// Walks a header of version 1, 2 or 5, for the library tells no variable's offset.
class HeaderWalk {
 public:
  explicit HeaderWalk(File const& file) : file_(file), version_(number(4) & 0xff) {}

  Index file_length() {
    Index const records = count();
    bool const is_streamed = records == (version_ == 5 ? -1 : 0xffffffff);
    for (Index i = list_length(); i > 0; --i) {
      skip(count(), 1);
      dimensions_.push_back(count());
    }
    skip_attributes();
    for (Index i = list_length(); i > 0; --i) add_variable();
    if (record_variables_ == 0 || records == 0 || is_streamed) return fixed_end_;
    // A lone record variable is not padded.
    Index const stride = record_variables_ == 1 ? last_record_bytes_ : record_bytes_;
    return std::max(fixed_end_, first_record_end_ + element_count({records - 1, stride}));
  }

 private:
  Index number(Index size) {
    if (position_ + size > buffer_start_ + std::ssize(buffer_)) {
      file_.require(position_ + size);
      buffer_ = file_.text(buffer_start_ = position_, 1 << 16);
    }
    std::uint64_t value = 0;
    for (Index i = 0; i < size; ++i)
      value = value << 8 | static_cast<unsigned char>(buffer_[position_++ - buffer_start_]);
    return static_cast<Index>(value);
  }

  Index count() { return number(version_ == 5 ? 8 : 4); }

  Index list_length() {
    number(4);  // What the list holds.
    return count();
  }

  Index type_size() {
    Index const type = number(4);
    auto const stored = stored_type(type);
    require(stored || type == NC_CHAR);
    return stored ? stored->size() : 1;
  }

  void skip(Index items, Index size) {
    require(items >= 0 && items < max_elements);
    position_ += padded(items * size);
  }

  void skip_attributes() {
    for (Index i = list_length(); i > 0; --i) {
      skip(count(), 1);
      Index const size = type_size();
      skip(count(), size);
    }
  }

  void add_variable() {
    skip(count(), 1);
    Shape shape;
    for (Index i = count(); i > 0; --i) {
      Index const dimension = count();
      require(dimension >= 0 && dimension < std::ssize(dimensions_));
      shape.push_back(dimensions_[dimension]);
    }
    bool const is_record = !shape.empty() && shape[0] == 0;
    if (is_record) shape[0] = 1;
    skip_attributes();
    Index const bytes = element_count(shape) * type_size();
    count();  // Its size, which overflows for a large variable.
    Index const offset = number(version_ == 1 ? 4 : 8);
    require(offset >= 0 && offset < max_elements && record_bytes_ < max_elements);
    Index& end = is_record ? first_record_end_ : fixed_end_;
    end = std::max(end, offset + bytes);
    if (!is_record) return;
    ++record_variables_;
    record_bytes_ += padded(last_record_bytes_ = bytes);
  }

  static void require(bool condition) {
    if (!condition) fail("the file is corrupt: its netCDF header is not valid");
  }

  File const& file_;
  std::string buffer_;
  Index position_ = 0, buffer_start_ = 0;
  Index version_;
  Shape dimensions_;
  Index fixed_end_ = 0, first_record_end_ = 0;
  Index record_variables_ = 0, record_bytes_ = 0, last_record_bytes_ = 0;
};

/// The library's number for a file, which is closed with the last pointer to it.
using OpenFile = std::shared_ptr<int const>;

OpenFile open_library_file(std::filesystem::path const& path) {
  // The library does not check a file's length, and returns zeros for what is missing.
  File const file(path);
  file.require(HeaderWalk(file).file_length());
  // An absolute path is never taken for a URL.
  std::error_code error;
  std::filesystem::path const absolute = std::filesystem::canonical(path, error);
  if (error) fail("{}", error.message());
  int id = 0;
  check(locked([&] { return nc_open(absolute.c_str(), NC_NOWRITE, &id); }));
  return {new int(id), [](int const* open) {
            Lock const lock;
            nc_close(*open);
            delete open;
          }};
}

struct Variable {
  Variable(int file, int variable) : id(variable) {
    Lock const lock;
    char text[NC_MAX_NAME + 1] = {};
    nc_type code = NC_NAT;
    int rank = 0;
    check(nc_inq_var(file, id, text, &code, &rank, nullptr, &attribute_count));
    name = text;
    type = stored_type(code);
    dimensions.resize(rank);
    check(nc_inq_vardimid(file, id, dimensions.data()));
    for (int const dimension : dimensions) {
      std::size_t extent = 0;
      check(nc_inq_dimlen(file, dimension, &extent));
      shape.push_back(static_cast<Index>(extent));
    }
  }

  int id, attribute_count = 0;
  std::string name;
  std::optional<StoredType> type;
  std::vector<int> dimensions;
  Shape shape;
};

std::optional<Variable> find_variable(int file, std::string const& name) {
  Lock const lock;
  int id = 0;
  if (nc_inq_varid(file, name.c_str(), &id) != NC_NOERR) return {};
  return Variable(file, id);
}

Metadata metadata_of(int file, Variable const& variable) {
  Lock const lock;
  Metadata metadata{.is_uint64 = variable.type->is_uint64, .has_default_fill = true};
  for (int i = 0; i < variable.attribute_count; ++i) {
    char name[NC_MAX_NAME + 1] = {};
    nc_type type = NC_NAT;
    std::size_t count = 0;
    check(nc_inq_attname(file, variable.id, i, name));
    check(nc_inq_att(file, variable.id, name, &type, &count));
    if (count == 0) continue;
    auto const read = [&](auto get, auto values) {
      check(get(file, variable.id, name, values.data()));
      metadata.numbers[name] = {{values.begin(), values.end()},
                                type == NC_FLOAT || type == NC_DOUBLE};
    };
    if (type == NC_CHAR) {
      std::vector<char> text(count + 1);
      check(nc_get_att_text(file, variable.id, name, text.data()));
      metadata.texts[name] = text.data();
    } else if (type == NC_INT64) {
      read(nc_get_att_longlong, std::vector<long long>(count));
    } else if (type == NC_UINT64) {
      read(nc_get_att_ulonglong, std::vector<unsigned long long>(count));
    } else {
      read(nc_get_att_double, std::vector<double>(count));
    }
  }
  return metadata;
}

class VariableReader final : public Reader {
 public:
  VariableReader(OpenFile file, Variable variable)
      : file_(std::move(file)), variable_(std::move(variable)) {
    if (!variable_.type) fail("dataset '{}' holds text, not numbers", variable_.name);
    check_shape(variable_.shape);
    type_ = *variable_.type;
    metadata = metadata_of(*file_, variable_);
    description.storage = type_.storage;
    description.shape = variable_.shape;
  }

  void read(Slab const& slab, std::byte* out) const override {
    std::size_t first[max_rank] = {};
    std::size_t count[max_rank] = {};
    std::copy(slab.start.begin(), slab.start.end(), first);
    std::copy(slab.extent.begin(), slab.extent.end(), count);
    Lock const lock;
    check(nc_get_vara(*file_, variable_.id, first, count, out));
    make_native(type_, out, element_count(slab.extent));
  }

  Granule granule(int axis) const override {
    return granule_for_runs(variable_.shape, axis, type_.size());
  }

  std::optional<Axis> label(int axis, Index) const override {
    char name[NC_MAX_NAME + 1] = {};
    int const dimension = variable_.dimensions[axis];
    check(locked([&] { return nc_inq_dimname(*file_, dimension, name); }));
    auto const coordinate = find_variable(*file_, name);
    if (!coordinate || !coordinate->type || coordinate->dimensions != std::vector{dimension})
      return Axis{name};
    return make_axis(name, std::make_unique<VariableReader>(file_, *coordinate));
  }

 private:
  OpenFile file_;
  Variable variable_;
  StoredType type_;
};

class NetcdfFile final : public Container {
 public:
  explicit NetcdfFile(std::filesystem::path const& path) : file_(open_library_file(path)) {}

  Listing list() const override {
    Lock const lock;
    int count = 0;
    check(nc_inq_nvars(*file_, &count));
    Listing listing{"classic netCDF"};
    for (int id = 0; id < count; ++id) {
      Variable const variable(*file_, id);
      listing.entries.push_back({.name = variable.name,
                                 .shape = variable.shape,
                                 .type = variable.type ? variable.type->name() : "string",
                                 .is_numeric = variable.type.has_value()});
    }
    return listing;
  }

  std::unique_ptr<Reader> open(Request const& request) const override {
    std::string const name = request.dataset ? *request.dataset : only_array();
    auto variable = find_variable(*file_, name.substr(name.starts_with('/') ? 1 : 0));
    if (!variable) fail_missing(name);
    return std::make_unique<VariableReader>(file_, std::move(*variable));
  }

 private:
  OpenFile file_;
};

}  // namespace

std::unique_ptr<Container> open_netcdf(std::filesystem::path const& path) {
  return std::make_unique<NetcdfFile>(path);
}

}  // namespace tally::io::detail

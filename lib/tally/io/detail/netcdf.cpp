// Classic netCDF, through the library. netCDF-4 is read as the HDF5 that it is.

#include <tally/io/detail/contiguous.hpp>
#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/handle.hpp>
#include <tally/io/detail/netcdf_length.hpp>

#include <netcdf.h>

namespace tally::io::detail {
namespace {

using hdf5::Lock;

void check(int status) {
  if (status != NC_NOERR) fail("the netCDF library cannot read it: {}", nc_strerror(status));
}

class OpenFile {
 public:
  explicit OpenFile(std::filesystem::path const& path) {
    check_netcdf_length(File(path));
    // An absolute path is never taken for a URL.
    std::error_code error;
    std::filesystem::path const absolute = std::filesystem::canonical(path, error);
    if (error) fail("{}", error.message());
    Lock const lock;
    check(nc_open(absolute.c_str(), NC_NOWRITE, &id_));
  }
  OpenFile(OpenFile const&) = delete;
  OpenFile& operator=(OpenFile const&) = delete;
  ~OpenFile() {
    Lock const lock;
    nc_close(id_);
  }

  operator int() const { return id_; }

 private:
  int id_ = -1;
};

std::optional<StoredType> stored_type(nc_type type) {
  switch (type) {
    case NC_BYTE: return StoredType{Storage::int8};
    case NC_UBYTE: return StoredType{Storage::uint8};
    case NC_SHORT: return StoredType{Storage::int16};
    case NC_USHORT: return StoredType{Storage::uint16};
    case NC_INT: return StoredType{Storage::int32};
    case NC_UINT: return StoredType{Storage::uint32};
    case NC_INT64: return StoredType{Storage::int64};
    case NC_UINT64: return StoredType{Storage::int64, false, true};
    case NC_FLOAT: return StoredType{Storage::float32};
    case NC_DOUBLE: return StoredType{Storage::float64};
    default: return {};
  }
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
  Metadata metadata;
  for (int i = 0; i < variable.attribute_count; ++i) {
    char name[NC_MAX_NAME + 1] = {};
    nc_type type = NC_NAT;
    std::size_t count = 0;
    check(nc_inq_attname(file, variable.id, i, name));
    check(nc_inq_att(file, variable.id, name, &type, &count));
    if (count == 0) continue;
    if (type == NC_CHAR) {
      std::vector<char> text(count + 1);
      check(nc_get_att_text(file, variable.id, name, text.data()));
      metadata.texts[name] = text.data();
    } else if (type == NC_INT64) {
      std::vector<long long> values(count);
      check(nc_get_att_longlong(file, variable.id, name, values.data()));
      for (long long const value : values) metadata.numbers[name].push_back(ops::Scalar::of(value));
    } else {
      std::vector<double> values(count);
      check(nc_get_att_double(file, variable.id, name, values.data()));
      for (double const value : values) metadata.numbers[name].push_back(ops::Scalar::of(value));
    }
  }
  return metadata;
}

class VariableReader final : public Reader {
 public:
  VariableReader(std::shared_ptr<OpenFile const> file, Variable variable, bool raw)
      : file_(std::move(file)), variable_(std::move(variable)) {
    if (!variable_.type) fail("dataset '{}' holds text, not numbers", variable_.name);
    check_shape(variable_.shape);
    type_ = *variable_.type;
    if (!raw) {
      Metadata const metadata = metadata_of(*file_, variable_);
      type_ = with_signedness(type_, metadata);
      description.encoding = encoding_of(type_.storage, metadata, true);
    }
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

  std::optional<Axis> axis(int axis) const override {
    char name[NC_MAX_NAME + 1] = {};
    int const dimension = variable_.dimensions[axis];
    {
      Lock const lock;
      check(nc_inq_dimname(*file_, dimension, name));
    }
    auto const coordinate = find_variable(*file_, name);
    if (!coordinate || !coordinate->type || coordinate->dimensions != std::vector{dimension})
      return Axis{name};
    return make_axis(name, std::make_unique<VariableReader>(file_, *coordinate, false),
                     metadata_of(*file_, *coordinate).texts);
  }

 private:
  std::shared_ptr<OpenFile const> file_;
  Variable variable_;
  StoredType type_;
};

class NetcdfFile final : public Container {
 public:
  explicit NetcdfFile(std::filesystem::path const& path)
      : path_(path), file_(std::make_shared<OpenFile>(path)) {}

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

  std::unique_ptr<Reader> open(std::optional<std::string> const& given, bool raw) const override {
    std::string const name = given ? *given : only_array();
    auto variable = find_variable(*file_, name.substr(name.starts_with('/') ? 1 : 0));
    if (!variable) fail_missing(name);
    auto reader = std::make_unique<VariableReader>(file_, std::move(*variable), raw);
    reader->description.files = {path_};
    return reader;
  }

 private:
  std::filesystem::path path_;
  std::shared_ptr<OpenFile const> file_;
};

}  // namespace

std::unique_ptr<Container> open_netcdf(std::filesystem::path const& path) {
  return std::make_unique<NetcdfFile>(path);
}

}  // namespace tally::io::detail

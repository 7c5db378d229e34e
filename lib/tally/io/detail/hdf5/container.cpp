// An HDF5 file's groups and links.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/hdf5/filters.hpp>
#include <tally/io/detail/hdf5/types.hpp>
#include <tally/io/detail/text.hpp>

#include <fnmatch.h>

namespace tally::io::detail {
namespace hdf5 {
namespace {

/// How netCDF renames a variable that has a dimension's name without being its coordinate.
constexpr char const* non_coordinate_prefix = "_nc4_non_coord_";

std::vector<std::string> parts_of(std::string const& path) {
  std::vector<std::string> parts;
  for (auto const& part : std::filesystem::path(path).relative_path())
    if (!part.empty() && part != ".") parts.push_back(part.string());
  return parts;
}

/// Where a soft or external link points; empty for a hard link.
std::string link_target(hid_t group, std::string const& name) {
  H5L_info_t info{};
  check(H5Lget_info(group, name.c_str(), &info, H5P_DEFAULT));
  if (info.type != H5L_TYPE_SOFT && info.type != H5L_TYPE_EXTERNAL) return {};
  std::vector<char> value(info.u.val_size + 1);
  check(H5Lget_val(group, name.c_str(), value.data(), info.u.val_size, H5P_DEFAULT));
  if (info.type == H5L_TYPE_SOFT) return value.data();
  char const* file = nullptr;
  char const* object = nullptr;
  check(H5Lunpack_elink_val(value.data(), info.u.val_size, nullptr, &file, &object));
  return fmt::format("{} in {}", object, file);
}

void describe_dataset(hid_t dataset, Entry& entry) {
  Handle const type(H5Dget_type(dataset));
  entry.shape = shape_of(dataset);
  entry.type = type_name(type);
  entry.is_numeric = plain_type(type) || converted_type(type);
  Handle const properties(H5Dget_create_plist(dataset));
  std::vector<std::string> names;
  for (Filter const& filter : filters_of(properties)) names.push_back(filter.name);
  entry.compression = check(H5Pget_layout(properties)) == H5D_VIRTUAL ? "virtual" : join(names);
}

class Hdf5File final : public Container {
 public:
  explicit Hdf5File(std::filesystem::path const& path)
      : file_(locked([&] { return open_file(path); })) {}

  Listing list() const override {
    Lock const lock;
    std::vector<std::string> names;
    check(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect_name, &names));
    sort_naturally(names);
    Listing listing{"HDF5"};
    for (std::string const& name : names)
      if (auto entry = describe('/' + name)) listing.entries.push_back(std::move(*entry));
    return listing;
  }

  std::unique_ptr<Reader> open(std::optional<std::string> const& given, bool raw) const override {
    Lock const lock;
    std::string const name = given ? *given : only_array();
    Handle object = open_object(file_, name);
    if (!object.is_open()) fail_missing(name);
    if (is_sparse_group(object)) fail("'{}' is a sparse matrix, which only load can read", name);
    if (H5Iget_type(object) != H5I_DATASET) fail_group(name);
    if (is_empty_scale(object)) {
      std::filesystem::path const path = name;
      object = open_object(file_,
                           path.parent_path() / (non_coordinate_prefix + path.filename().string()));
      if (!object.is_open()) fail("'{}' is a dimension, and has no values", name);
    }
    return about(fmt::format("dataset '{}'", name),
                 [&] { return open_dataset(std::move(object), raw); });
  }

  /// Part by part, so that it follows links and visits only the groups that can match.
  std::vector<std::string> match(std::string const& pattern) const override {
    Lock const lock;
    if (open_object(file_, pattern).is_open()) return {pattern};
    std::vector<std::string> paths = {""};
    for (std::string const& part : parts_of(pattern)) {
      std::vector<std::string> longer;
      for (std::string const& path : paths)
        for (std::string const& name : children(path + '/', part))
          longer.push_back(path + '/' += name);
      paths = std::move(longer);
    }
    std::erase_if(paths, [this](std::string const& path) {
      Handle const object = open_object(file_, path);
      return H5Iget_type(object) != H5I_DATASET || is_empty_scale(object);
    });
    return paths;
  }

 private:
  std::vector<std::string> children(std::string const& path, std::string const& pattern) const {
    std::vector<std::string> names;
    Handle const group = open_object(file_, path);
    if (H5Iget_type(group) != H5I_GROUP) return names;
    check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name, &names));
    std::erase_if(names,
                  [&](auto const& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) != 0; });
    return names;
  }

  /// Nothing for what `load` could not be given: a plain group, a datatype or a bare dimension.
  std::optional<Entry> describe(std::string const& name) const {
    Entry entry{.name = name, .link = link_target(file_, name)};
    hid_t const id = H5Oopen(file_, name.c_str(), H5P_DEFAULT);
    entry.dangles = id < 0 && !entry.link.empty();
    if (entry.dangles) return entry;
    Handle const object(id);
    if (H5Iget_type(object) == H5I_DATASET) {
      if (is_empty_scale(object)) return {};
      describe_dataset(object, entry);
    } else if (is_sparse_group(object)) {
      entry.type = "sparse matrix";
      entry.is_numeric = true;
      for (ops::Scalar const extent : number_attribute(object, "shape"))
        (entry.shape ? *entry.shape : entry.shape.emplace()).push_back(extent.as<Index>());
    } else if (entry.link.empty()) {
      return {};
    } else {
      entry.type = "group";
    }
    return entry;
  }

  [[noreturn]] void fail_group(std::string const& name) const {
    std::vector<std::string> names = children(name, "*");
    sort_naturally(names);
    fail("'{}' is a group, not a dataset; it holds {}", name,
         names.empty() ? "nothing" : join(names));
  }

  Handle file_;
};

}  // namespace

Handle open_object(hid_t file, std::string const& path) {
  Handle object(H5Oopen(file, "/", H5P_DEFAULT));
  for (std::string const& name : parts_of(path)) {
    if (H5Iget_type(object) != H5I_GROUP) return {};
    if (check(H5Lexists(object, name.c_str(), H5P_DEFAULT)) == 0) return {};
    std::string const target = link_target(object, name);
    hid_t const id = H5Oopen(object, name.c_str(), H5P_DEFAULT);
    if (id < 0 && !target.empty())
      fail("the link '{}' dangles: its target, {}, is missing or unreadable", name, target);
    object = Handle(id);
  }
  return object;
}

bool is_sparse_group(hid_t object) {
  auto const has = [&](char const* name) {
    return check(H5Lexists(object, name, H5P_DEFAULT)) > 0;
  };
  return H5Iget_type(object) == H5I_GROUP && has("data") && has("indices") && has("indptr");
}

}  // namespace hdf5

std::unique_ptr<Container> open_hdf5(std::filesystem::path const& path) {
  return std::make_unique<hdf5::Hdf5File>(path);
}

}  // namespace tally::io::detail

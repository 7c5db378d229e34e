// An HDF5 file's groups and links.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/hdf5/dialects.hpp>
#include <tally/io/detail/hdf5/filters.hpp>
#include <tally/io/detail/hdf5/types.hpp>
#include <tally/io/detail/natural_order.hpp>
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

/// Adds an entry for what lies at `path` in a dataset's elements or, of a compound, for each field.
void describe_members(hid_t dataset, MemberPath const& path, Entry entry,
                      std::vector<Entry>& entries) {
  Member const member(Handle(H5Dget_type(dataset)), path);
  auto const fields = member.children();
  for (std::string const& field : fields) {
    MemberPath longer = path;
    longer.push_back(field);
    Entry own = entry;
    own.name.append("/").append(field);
    describe_members(dataset, longer, std::move(own), entries);
  }
  if (!fields.empty()) return;
  entry.shape->insert(entry.shape->end(), member.shape.begin(), member.shape.end());
  entry.type = type_name(member.type);
  entry.is_numeric = plain_type(member.type) || converted_type(member.type);
  entries.push_back(std::move(entry));
}

std::string compression_of(hid_t dataset) {
  Handle const properties(H5Dget_create_plist(dataset));
  std::vector<std::string> names;
  for (Filter const& filter : filters_of(properties)) names.push_back(filter.name);
  return check(H5Pget_layout(properties)) == H5D_VIRTUAL ? "virtual" : join(names);
}

class Hdf5File final : public Container {
 public:
  explicit Hdf5File(std::filesystem::path const& path)
      : path_(path), file_(locked([&] { return open_file(path); })) {}

  Listing list() const override {
    Lock const lock;
    std::vector<std::string> names;
    check(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect_name, &names));
    sort_naturally(names);
    Listing listing{"HDF5"};
    for (std::string const& name : names) describe('/' + name, listing.entries);
    return listing;
  }

  std::unique_ptr<Reader> open(Request const& request) const override {
    Lock const lock;
    try {
      return open_named(request.dataset ? *request.dataset : only_array());
    } catch (InputError const& error) {
      std::string_view const cause = error.what();
      if (cause.find("is writing it") == cause.npos && cause.find("dangles") == cause.npos) throw;
      // The cause may be a writer in SWMR mode, of a file that this one leads to.
      if (auto reader = open_following_writers(request)) return reader;
      throw;
    }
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
      MemberPath member;
      Handle const object = open_object(file_, path, &member);
      return !is_array(object) || is_empty_scale(object);
    });
    return paths;
  }

 private:
  std::unique_ptr<Reader> open_following_writers(Request const& request) const {
    try {
      file_ = {};
      file_ = open_file(path_, true);
      return open_named(request.dataset ? *request.dataset : only_array());
    } catch (InputError const&) {
      file_ = {};
      file_ = open_file(path_);
      return nullptr;
    }
  }

  std::unique_ptr<Reader> open_named(std::string const& name) const {
    MemberPath member;
    Handle object = open_object(file_, name, &member);
    if (!object.is_open()) fail_missing(name);
    if (is_sparse_group(object)) fail("'{}' is a sparse matrix, which only load can read", name);
    if (!is_array(object)) fail_group(name);
    if (is_empty_scale(object)) {
      std::filesystem::path const path = name;
      object = open_object(file_,
                           path.parent_path() / (non_coordinate_prefix + path.filename().string()));
      if (!object.is_open()) fail("'{}' is a dimension, and has no values", name);
    }
    return about(fmt::format("dataset '{}'", name),
                 [&] { return open_array(std::move(object), member); });
  }

  std::vector<std::string> children(std::string const& path, std::string const& pattern) const {
    std::vector<std::string> names;
    MemberPath member;
    Handle const object = open_object(file_, path, &member);
    if (H5Iget_type(object) == H5I_DATASET)
      names = Member(Handle(H5Dget_type(object)), member).children();
    if (H5Iget_type(object) == H5I_GROUP)
      check(H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name, &names));
    std::erase_if(names,
                  [&](auto const& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) != 0; });
    return names;
  }

  /// Adds nothing for what `load` could not be given: a plain group, a datatype or a bare
  /// dimension.
  void describe(std::string const& name, std::vector<Entry>& entries) const {
    Entry entry{.name = name, .link = link_target(file_, name)};
    hid_t const id = H5Oopen(file_, name.c_str(), H5P_DEFAULT);
    entry.dangles = id < 0 && !entry.link.empty();
    if (entry.dangles) return entries.push_back(entry);
    Handle const object(id);
    if (H5Iget_type(object) == H5I_DATASET) {
      if (is_empty_scale(object)) return;
      entry.shape = special_shape(object).value_or(shape_of(object));
      entry.compression = compression_of(object);
      return describe_members(object, {}, entry, entries);
    }
    entry.is_numeric = is_array(object) || is_sparse_group(object);
    if (is_array(object)) {
      entry.type = "constant";
      entry.shape = special_shape(object);
    } else if (entry.is_numeric) {
      entry.type = "sparse matrix";
      if (Shape const shape = sparse_shape(object); !shape.empty()) entry.shape = shape;
    } else {
      entry.type = "group";
    }
    if (entry.is_numeric || !entry.link.empty()) entries.push_back(entry);
  }

  [[noreturn]] void fail_group(std::string const& name) const {
    std::vector<std::string> names = children(name, "*");
    sort_naturally(names);
    fail("'{}' is a group, not a dataset; it holds {}", name,
         names.empty() ? "nothing" : join(names));
  }

  std::filesystem::path path_;
  mutable Handle file_;
};

}  // namespace

Handle open_object(hid_t file, std::string const& path, MemberPath* member) {
  Handle object(H5Oopen(file, "/", H5P_DEFAULT));
  for (std::string const& name : parts_of(path)) {
    if (member != nullptr && H5Iget_type(object) == H5I_DATASET) {
      member->push_back(name);
      continue;
    }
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

}  // namespace hdf5

std::unique_ptr<Container> open_hdf5(std::filesystem::path const& path) {
  return std::make_unique<hdf5::Hdf5File>(path);
}

}  // namespace tally::io::detail

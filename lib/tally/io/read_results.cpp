#include <tally/io/results.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/hdf5/flat_dataset.hpp>
#include <tally/io/detail/layout.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/json.hpp>

namespace tally::io {
namespace {

using namespace detail;
using namespace detail::hdf5;

Handle open_output(std::filesystem::path const& path) {
  if (format_of(path) == Format::hdf5) {
    Lock const lock;
    Handle file = open_file(path);
    if (has_attribute(file, "format_version") && has_attribute(file, "tally_version")) return file;
  }
  fail("it is not a tally output");
}

void restore_bools(Array& array, Attributes const& attributes) {
  auto const type = attributes.find("dtype");
  if (type == attributes.end() || type->second != "bool" || array.storage != Storage::int8) return;
  array.storage = Storage::boolean;
  make_native({Storage::boolean}, array.bytes.data(), std::ssize(array.bytes));
}

std::vector<std::string> names_in_order(hid_t group) {
  Lock const lock;
  std::vector<std::string> names;
  // A copy made by another tool may have lost the order of creation.
  if (H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, collect_name, &names) < 0) {
    names.clear();
    check(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
  }
  return names;
}

class ResultsReader {
 public:
  explicit ResultsReader(std::filesystem::path const& path) : file_(open_output(path)) {
    if (double const version = number("format_version", 0); version != format_version)
      fail("it has format version {}, and this tally reads version {}", version, format_version);
  }

  Results read(Index most_bytes) {
    Results results = root_attributes();
    for (std::string const& name : names_in_order(file_)) {
      Attributes attributes = attributes_of(name);
      if (!attributes.contains(kind_attribute)) continue;
      Result& result = results.results.emplace_back(read_result(name, most_bytes));
      restore_bools(result.array, attributes);
      result.is_record = attributes[kind_attribute] == "record";
      add_axes(result, attributes["coordinates"]);
      for (char const* own : {"units", "long_name", "calendar"})
        result.attributes.insert(attributes.extract(own));
    }
    return results;
  }

  std::optional<Checkpoint> checkpoint(Index most_bytes) const {
    std::string const group = find_checkpoint();
    if (group.empty()) return {};
    Checkpoint checkpoint{attributes_of(group)};
    for (std::string const& name : names_in_order(open(group))) {
      std::string const path = fmt::format("{}/{}", group, name);
      Attributes const attributes = attributes_of(path);
      if (!attributes.contains(kind_attribute)) continue;
      Result result = read_result(path, most_bytes);
      restore_bools(result.array, attributes);
      checkpoint.arrays.emplace_back(name, std::move(result.array));
      if (result.in_file) checkpoint.in_file[name] = result.in_file;
    }
    return checkpoint;
  }

 private:
  double number(char const* name, double if_absent) const {
    auto const numbers = locked([&] { return number_attribute(file_, name).values; });
    return numbers.empty() ? if_absent : static_cast<double>(numbers[0]);
  }

  Results root_attributes() const {
    Lock const lock;
    Attributes texts = metadata_of(file_).texts;
    return {.status = texts["status"],
            .deck = texts["deck"],
            .parameters = members_of_json(texts["parameters"]),
            .tally_version = texts["tally_version"],
            .backend = texts["backend"],
            .device = texts["device"],
            .engine = texts["engine"],
            .loop_seconds = number("loop_seconds", 0),
            .reproducible = number("reproducible", 0) != 0,
            .ranks = ops::Scalar::of(number("ranks", 1)).as<std::int32_t>(),
            .writer = texts["writer"],
            .steps = has_attribute(file_, "steps")
                         ? std::optional(ops::Scalar::of(number("steps", 0)).as<Index>())
                         : std::nullopt};
  }

  /// Empty if there is none.
  std::string find_checkpoint() const {
    Lock const lock;
    for (std::string name = checkpoint_group;; name += '_') {
      Handle const object = open_object(file_, name);
      if (!object.is_open()) return {};
      if (H5Iget_type(object) == H5I_GROUP) return name;
    }
  }

  Handle open(std::string const& name) const {
    Lock const lock;
    Handle object = open_object(file_, name);
    if (!object.is_open()) fail("the file is corrupt: '{}' is missing", name);
    return object;
  }

  Attributes attributes_of(std::string const& name) const {
    return locked([&] { return metadata_of(open(name)).texts; });
  }

  Result read_result(std::string const& name, Index most_bytes = INT64_MAX) const {
    auto const reader = locked([&] { return open_dataset(open(name), max_rank + 1); });
    auto const& [storage, shape] = std::tie(reader->description.storage, reader->description.shape);
    if (shape.empty() || element_count(shape) * size_of(storage) <= most_bytes)
      return {name, read_whole(*reader)};
    return {.name = name,
            .array = {storage, shape},
            .in_file = std::make_shared<FlatDataset>(open(name), storage)};
  }

  void add_axes(Result& result, std::string_view coordinates) {
    Shape const& shape = result.array.shape;
    for (int i = 0; i < std::ssize(shape); ++i) {
      Handle scale = locked([&] { return scale_of(open(result.name), i); });
      result.axes.push_back(scale.is_open() ? axis(name_of_scale(scale), shape[i]) : nullptr);
    }
    while (!shape.empty() && !trim(coordinates).empty()) {
      std::string const name(take_word(coordinates));
      Handle const along = locked([&] { return scale_of(open(name), 0); });
      if (!along.is_open() || !result.axes[0] || name_of_scale(along) == result.axes[0]->name)
        result.row_coordinates.push_back(axis(name, shape[0]));
    }
  }

  /// By address: finding the name of an object that was opened by reference searches the file.
  std::string name_of_scale(hid_t scale) {
    Lock const lock;
    if (names_.empty())
      for (std::string const& name : names_in_order(file_)) names_[reference_to(open(name))] = name;
    return names_[reference_to(scale)];
  }

  std::shared_ptr<Axis const> axis(std::string const& name, Index extent) {
    auto& known = axes_[{name, extent}];
    if (known) return known;
    Axis axis = read_axis(open(name), extent);
    if (std::string const bounds = attributes_of(name)["bounds"]; !bounds.empty())
      axis.bounds = read_result(bounds).array;
    return known = std::make_shared<Axis const>(std::move(axis));
  }

  Handle file_;
  std::map<hobj_ref_t, std::string> names_;
  std::map<std::pair<std::string, Index>, std::shared_ptr<Axis const>> axes_;
};

}  // namespace

bool is_output(std::filesystem::path const& path) {
  try {
    return open_output(path).is_open();
  } catch (InputError const&) {
    return false;
  }
}

bool is_checkpoint(std::filesystem::path const& path) {
  return is_output(path) &&
         locked([&] { return text_attribute(open_output(path), "status"); }) == "interrupted";
}

Results read_results(std::filesystem::path const& path, Index most_bytes) {
  return about(path.string(), [&] { return ResultsReader(path).read(most_bytes); });
}

std::optional<Checkpoint> read_checkpoint(std::filesystem::path const& path, Index most_bytes) {
  return about(path.string(), [&] { return ResultsReader(path).checkpoint(most_bytes); });
}

}  // namespace tally::io

#include <tally/io/results.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/json.hpp>
#include <tally/io/detail/layout.hpp>
#include <tally/io/detail/text.hpp>

namespace tally::io {
namespace {

using namespace detail;
using namespace detail::hdf5;

/// The Lock is taken for each step, and let go while elements are read on all cores.
template <class F>
auto locked(F const& f) {
  Lock const lock;
  return f();
}

Handle open_output(std::filesystem::path const& path) {
  if (format_of(path) == Format::hdf5) {
    Lock const lock;
    Handle file = open_file(path);
    if (has_attribute(file, "format_version") && has_attribute(file, "tally_version")) return file;
  }
  fail("it is not a tally output");
}

class ResultsReader {
 public:
  explicit ResultsReader(std::filesystem::path const& path) : file_(open_output(path)) {}

  Results read() {
    Results results = root_attributes();
    for (std::string const& name : names_in_order()) {
      Attributes attributes = attributes_of(name);
      if (!attributes.contains(kind_attribute)) continue;
      Result result{name, read_array(name)};
      if (attributes["dtype"] == "bool" && result.array.storage == Storage::int8) {
        result.array.storage = Storage::boolean;
        make_native({Storage::boolean}, result.array.bytes.data(), std::ssize(result.array.bytes));
      }
      result.is_record = attributes[kind_attribute] == "record";
      add_axes(result, attributes["coordinates"]);
      results.results.push_back(std::move(result));
    }
    return results;
  }

 private:
  Results root_attributes() const {
    Lock const lock;
    auto const number = [&](char const* name) {
      auto const numbers = number_attribute(file_, name);
      return numbers.empty() ? 0 : numbers[0].as<double>();
    };
    if (double const version = number("format_version"); version != format_version)
      fail("it has format version {}, and this tally reads version {}", version, format_version);
    Attributes texts = metadata_of(file_).texts;
    return {.status = texts["status"],
            .deck = texts["deck"],
            .parameters = from_json(texts["parameters"]),
            .tally_version = texts["tally_version"],
            .backend = texts["backend"],
            .device = texts["device"],
            .engine = texts["engine"],
            .loop_seconds = number("loop_seconds")};
  }

  std::vector<std::string> names_in_order() const {
    Lock const lock;
    std::vector<std::string> names;
    // A copy made by another tool may have lost the order of creation.
    if (H5Literate(file_, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, collect_name, &names) < 0) {
      names.clear();
      check(H5Literate(file_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
    }
    return names;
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

  Array read_array(std::string const& name) const {
    return read_whole(*locked([&] { return open_dataset(open(name), true); }));
  }

  void add_axes(Result& result, std::string_view coordinates) {
    Shape const& shape = result.array.shape;
    for (int i = 0; i < std::ssize(shape); ++i) {
      Handle scale = locked([&] { return scale_of(open(result.name), i); });
      result.axes.push_back(scale.is_open() ? axis(name_of_scale(scale), shape[i]) : nullptr);
    }
    while (!shape.empty() && !trim(coordinates).empty())
      result.row_coordinates.push_back(axis(std::string(take_word(coordinates)), shape[0]));
  }

  /// By address: finding the name of an object that was opened by reference searches the file.
  std::string name_of_scale(hid_t scale) {
    Lock const lock;
    if (names_.empty())
      for (std::string const& name : names_in_order()) names_[reference_to(open(name))] = name;
    return names_[reference_to(scale)];
  }

  std::shared_ptr<Axis const> axis(std::string const& name, Index extent) {
    auto& known = axes_[{name, extent}];
    if (known) return known;
    Axis axis = read_axis(open(name), extent);
    if (std::string const bounds = attributes_of(name)["bounds"]; !bounds.empty())
      axis.bounds = read_array(bounds);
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

Results read_results(std::filesystem::path const& path) {
  return about(path.string(), [&] { return ResultsReader(path).read(); });
}

}  // namespace tally::io

// The filters and other files that a dataset needs.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/hdf5/dataset.hpp>
#include <tally/io/detail/hdf5/filters.hpp>

#include <cstdlib>
#include <set>

namespace tally::io::detail::hdf5 {
namespace {

namespace fs = std::filesystem;

/// Of virtual datasets within virtual datasets.
constexpr int deepest_nesting = 16;

/// A mapping's name with `%%` unescaped and `%b` replaced by the number of its first block.
std::string expand(std::string const& name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    bool const is_escape = name[i] == '%' && i + 1 < name.size();
    result += !is_escape ? name[i] : name[++i] == 'b' ? '0' : name[i];
  }
  return result;
}

/// The folders in a variable like HDF5_VDS_PREFIX.
std::vector<fs::path> prefixes(char const* variable, fs::path const& origin) {
  constexpr std::string_view placeholder = "${ORIGIN}";
  std::vector<fs::path> folders;
  char const* const value = std::getenv(variable);
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    std::string folder(rest.substr(0, rest.find(':')));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
    if (folder.starts_with(placeholder)) folder.replace(0, placeholder.size(), origin.string());
    folders.emplace_back(folder);
  }
  return folders;
}

/// Looks where HDF5 will, in the same order.
fs::path find_source(fs::path const& name, fs::path const& virtual_file) {
  if (name == ".") return virtual_file;
  std::error_code error;
  if (name.is_absolute() && fs::exists(name, error)) return name;
  fs::path const origin = fs::absolute(virtual_file, error).parent_path();
  std::vector<fs::path> folders = prefixes("HDF5_VDS_PREFIX", origin);
  folders.insert(folders.end(), {origin, "", fs::canonical(virtual_file, error).parent_path()});
  for (fs::path const& folder : folders) {
    fs::path candidate = folder / (name.is_absolute() ? name.filename() : name);
    if (fs::exists(candidate, error)) return candidate;
  }
  fail("no such file");
}

/// A mapping with no limit takes as much as there is.
void require_mapped(hid_t properties, std::size_t mapping, Shape const& source) {
  hssize_t const wanted = H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(properties, mapping)));
  if (wanted <= 0) return;
  Handle const taken(H5Pget_virtual_srcspace(properties, mapping));
  if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
    if (element_count(source) < wanted)
      fail("it has the shape {}, but {} elements are mapped from it", to_string(source), wanted);
    return;
  }
  hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
  check(H5Sget_select_bounds(taken, low, high));
  Shape needed(high, high + check(H5Sget_simple_extent_ndims(taken)));
  for (Index& extent : needed) ++extent;
  if (!std::ranges::equal(needed, source, std::less_equal()))
    fail("it has the shape {}, but its mapping needs {}", to_string(source), to_string(needed));
}

class Walk {
 public:
  /// Returns the shape of the chunks that hold the dataset's values.
  Shape visit(hid_t dataset, int depth) {
    files.insert(file_of(dataset));
    Handle const properties(H5Dget_create_plist(dataset));
    for (Filter const& filter : filters_of(properties)) require_filter(filter);
    switch (check(H5Pget_layout(properties))) {
      case H5D_VIRTUAL: return visit_sources(dataset, properties, depth);
      case H5D_CHUNKED: {
        hsize_t extents[H5S_MAX_RANK];
        int const rank = check(H5Pget_chunk(properties, H5S_MAX_RANK, extents));
        Shape chunk(extents, extents + rank);
        if (chunk.size() != shape_of(dataset).size() || element_count(chunk) == 0)
          fail("the file is corrupt: its chunks have the shape {}", to_string(chunk));
        return chunk;
      }
      default: visit_external_files(dataset, properties); return {};
    }
  }

  std::set<fs::path> files;

 private:
  Shape visit_sources(hid_t dataset, hid_t properties, int depth) {
    if (depth == deepest_nesting) fail("virtual datasets are nested too deeply");
    std::size_t count = 0;
    check(H5Pget_virtual_count(properties, &count));
    Shape chunk;
    for (std::size_t i = 0; i < count; ++i) {
      std::string const file = expand(get_text([&](char* text, std::size_t size) {
        return H5Pget_virtual_filename(properties, i, text, size);
      }));
      std::string const name = expand(get_text([&](char* text, std::size_t size) {
        return H5Pget_virtual_dsetname(properties, i, text, size);
      }));
      about(fmt::format("its virtual source '{}' in {}", name, file), [&] {
        fs::path const path = find_source(file, file_of(dataset));
        auto const [known, is_new] = shapes_.try_emplace({path, name});
        if (!is_new && !known->second) fail("it depends on itself");
        if (is_new) {
          Handle const source = open_object(open_file(path, is_growing(dataset)), name);
          if (!source.is_open() || H5Iget_type(source) != H5I_DATASET) fail("no such dataset");
          if (is_growing(source) && !is_growing(dataset)) fail("a program is writing it");
          files.insert(path);
          chunk = visit(source, depth + 1);
          known->second = shape_of(source);
        }
        require_mapped(properties, i, *known->second);
      });
    }
    return chunk.size() == shape_of(dataset).size() ? chunk : Shape{};
  }

  void visit_external_files(hid_t dataset, hid_t properties) {
    int const count = check(H5Pget_external_count(properties));
    if (count == 0) return;
    std::error_code error;
    auto const folders =
        prefixes("HDF5_EXTFILE_PREFIX", fs::absolute(file_of(dataset), error).parent_path());
    hsize_t left = element_count(shape_of(dataset)) * H5Tget_size(Handle(H5Dget_type(dataset)));
    for (int i = 0; i < count && left > 0; ++i) {
      char name[4096] = {};
#if H5_VERSION_GE(2, 0, 0)
      HDoff_t offset = 0;
#else
      off_t offset = 0;
#endif
      hsize_t size = 0;
      check(H5Pget_external(properties, i, sizeof name - 1, name, &offset, &size));
      size = std::min(size, left);
      left -= size;
      fs::path const path = folders.empty() ? fs::path(name) : folders[0] / name;
      about("its external file " + path.string(),
            [&] { File(path).require(static_cast<Index>(offset + size)); });
      files.insert(path);
    }
  }

  /// Of the sources, once all that each depends on has been visited.
  std::map<std::pair<fs::path, std::string>, std::optional<Shape>> shapes_;
};

}  // namespace

Shape check_dependencies(hid_t dataset, std::vector<fs::path>& files) {
  Walk walk;
  Shape chunk = walk.visit(dataset, 0);
  files.assign(walk.files.begin(), walk.files.end());
  return chunk;
}

}  // namespace tally::io::detail::hdf5

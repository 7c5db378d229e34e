#include <tally/io/detail/reader.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <fnmatch.h>

#include <mutex>

namespace tally::io::detail {
namespace {

class MemoryReader final : public Reader {
 public:
  explicit MemoryReader(Array array) : bytes_(std::move(array.bytes)) {
    description = {array.storage, array.shape};
  }

  void read(Slab const& slab, std::byte* out) const override {
    Index const size = size_of(description.storage);
    copy_block(slab.extent, size, bytes_.data() + slab.offset_in(description.shape) * size,
               strides_of(description.shape), out, strides_of(slab.extent));
  }

 private:
  std::vector<std::byte> bytes_;
};

class PaddedReader final : public Adapter {
 public:
  PaddedReader(std::unique_ptr<Reader> inner, Shape shape, Array element)
      : Adapter(std::move(inner)), element_(std::move(element.bytes)) {
    description.shape = std::move(shape);
  }

  void read(Slab const& slab, std::byte* out) const override {
    Slab stored = slab;
    for (std::size_t axis = 0; axis < slab.extent.size(); ++axis) {
      stored.extent[axis] = std::clamp<Index>(inner_->description.shape[axis] - slab.start[axis], 0,
                                              slab.extent[axis]);
    }
    if (stored.extent == slab.extent) return inner_->read(slab, out);
    Index const size = std::ssize(element_), count = element_count(stored.extent);
    Shape const strides = strides_of(slab.extent);
    copy_block(slab.extent, size, element_.data(), Shape(strides.size()), out, strides);
    if (count == 0) return;
    Buffer part;
    inner_->read(stored, part.reserve(count * size));
    copy_block(stored.extent, size, part.data(), strides_of(stored.extent), out, strides);
  }

 private:
  std::vector<std::byte> element_;
};

/// A write changes a file's time before its content, so to look after each read is enough.
class WatchingReader final : public Adapter {
 public:
  WatchingReader(std::unique_ptr<Reader> inner, Stamps stamps)
      : Adapter(std::move(inner)), stamps_(std::move(stamps)) {}

  void read(Slab const& slab, std::byte* out) const override {
    try {
      inner_->read(slab, out);
    } catch (InputError const&) {
      require_unchanged();
      throw;
    }
    require_unchanged();
  }

 private:
  /// The first file is open, and so needs no name. HDF5 gives zeros for any other that is gone.
  void require_unchanged() const {
    for (auto const& [path, then] : stamps_) {
      std::string const now = stamp_of(path);
      bool const is_own = path == stamps_[0].first;
      if (now == then || (is_own && now.empty())) continue;
      fail("{} has {} since the run began", is_own ? "the file" : "its source " + path.string(),
           now.empty() ? "gone" : "changed");
    }
  }

  Stamps stamps_;
};

std::vector<std::string> numeric_names(Listing const& listing) {
  std::vector<std::string> names;
  for (Entry const& entry : listing.entries)
    if (entry.is_numeric) names.push_back(entry.name);
  return names;
}

}  // namespace

Slab Slab::cut(int axis, Rows range) const {
  Slab part = *this;
  if (axis < std::ssize(extent)) {
    part.start[axis] = range.first;
    part.extent[axis] = range.count;
  }
  return part;
}

Index Slab::offset_in(Shape const& shape) const {
  Index offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    offset = offset * shape[axis] + start[axis];
  return offset;
}

Rows all_rows(Shape const& shape) { return {0, Split(shape, 0).extent}; }

Index count_in(Shape const& shape, Rows rows) {
  Split const split(shape, 0);
  if (rows.first < 0 || rows.count < 0 || rows.count > split.extent - rows.first) {
    throw std::out_of_range(fmt::format("the shape {} does not have {} rows from row {}",
                                        to_string(shape), rows.count, rows.first));
  }
  return rows.count * split.inner;
}

Split::Split(Shape const& shape, int axis) {
  for (int i = 0; i < std::ssize(shape); ++i)
    (i < axis ? outer : i == axis ? extent : inner) *= shape[i];
}

std::vector<std::string> Container::match(std::string const& pattern) const {
  std::vector<std::string> names = numeric_names(list());
  std::erase_if(names, [&](auto const& name) {
    return name != pattern && fnmatch(pattern.c_str(), name.c_str(), 0) != 0;
  });
  return names;
}

std::string Container::only_array() const {
  std::vector<std::string> const names = numeric_names(list());
  if (names.empty()) fail("it holds no numeric dataset");
  if (names.size() > 1) fail("it holds {} datasets; name one of {}", names.size(), join(names));
  return names[0];
}

void Container::fail_missing(std::string const& name) const {
  std::vector<std::string> const names = numeric_names(list());
  fail("there is no dataset '{}'; the file holds {}", name,
       names.empty() ? "no numeric dataset" : join(names));
}

void check_shape(Shape const& shape, int most_axes) {
  if (std::ssize(shape) > most_axes)
    fail("it has {} axes, and the limit is {}", shape.size(), most_axes);
  element_count(shape);
}

std::unique_ptr<Reader> make_reader(Array array) {
  return std::make_unique<MemoryReader>(std::move(array));
}

std::unique_ptr<Reader> pad(std::unique_ptr<Reader> reader, Shape shape, Array element) {
  return std::make_unique<PaddedReader>(std::move(reader), std::move(shape), std::move(element));
}

void read_nested(Slab const& slab, Shape const& shape, Index rank, Index element_size,
                 std::byte* out, std::function<void(Slab, Index, std::byte*)> const& read_outer) {
  Slab const outer{{slab.start.begin(), slab.start.begin() + rank},
                   {slab.extent.begin(), slab.extent.begin() + rank}};
  Index const bytes = element_count({shape.begin() + rank, shape.end()}) * element_size;
  Shape whole = shape;
  std::ranges::copy(outer.extent, whole.begin());
  if (whole == slab.extent) return read_outer(outer, bytes, out);
  Buffer buffer;
  read_outer(outer, bytes, buffer.reserve(element_count(outer.extent) * bytes));
  Slab within = slab;
  std::fill_n(within.start.begin(), rank, 0);
  copy_block(slab.extent, element_size, buffer.data() + within.offset_in(whole) * element_size,
             strides_of(whole), out, strides_of(slab.extent));
}

Stamps stamps_of(Reader const& reader, Stamps::value_type own) {
  if (reader.metadata.is_growing) return {};
  Stamps stamps{std::move(own)};
  for (std::filesystem::path const& file : reader.description.files)
    if (file != stamps[0].first) stamps.emplace_back(file, stamp_of(file));
  return stamps;
}

std::unique_ptr<Reader> watch(std::unique_ptr<Reader> reader, Stamps stamps) {
  return std::make_unique<WatchingReader>(std::move(reader), std::move(stamps));
}

Array read_whole(Reader const& reader) {
  Array array{reader.description.storage, reader.description.shape};
  array.bytes.resize(element_count(array.shape) * size_of(array.storage));
  if (!array.bytes.empty()) reader.read(Slab::all_of(array.shape), array.bytes.data());
  return array;
}

std::shared_ptr<Axis const> share(std::optional<Axis> axis) {
  if (!axis) return nullptr;
  static std::mutex mutex;
  static std::map<std::string, std::vector<std::weak_ptr<Axis const>>> by_name;
  std::lock_guard const lock(mutex);
  auto& namesakes = by_name[axis->name];
  std::erase_if(namesakes, [](auto const& weak) { return weak.expired(); });
  for (auto const& weak : namesakes)
    if (auto known = weak.lock(); known && *known == *axis) return known;
  auto shared = std::make_shared<Axis const>(std::move(*axis));
  namesakes.push_back(shared);
  return shared;
}

}  // namespace tally::io::detail

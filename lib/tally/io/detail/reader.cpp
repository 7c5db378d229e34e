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

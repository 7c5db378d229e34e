#pragma once

// What each file format implements. Sources, frames and listings are written once, on top of it.

#include <tally/io/detail/elements.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/source.hpp>

#include <functional>

namespace tally::io::detail {

/// A box within an array.
struct Slab {
  Shape start, extent;

  static Slab all_of(Shape const& shape) { return {Shape(shape.size(), 0), shape}; }

  /// With one axis narrowed to `range` of the array's. An axis that it lacks changes nothing.
  Slab cut(int axis, Rows range) const;
  /// Of its first element, in a row-major array of this shape.
  Index offset_in(Shape const& shape) const;
};

Rows all_rows(Shape const& shape);

/// The number of elements in some rows. Throws std::out_of_range if the shape lacks them.
Index count_in(Shape const& shape, Rows rows);

/// A shape seen as three axes: those before one, that one, and those after it.
struct Split {
  Split(Shape const& shape, int axis);

  Index outer = 1, extent = 1, inner = 1;
};

/// How to cut an axis into slabs so that no work is repeated and no core is idle.
struct Granule {
  Index alignment = 1;         ///< Slabs should start and end at multiples of it.
  Index count = 1;             ///< The least count that is efficient; a multiple of `alignment`.
  Index phase = 0;             ///< How far the axis starts past such a multiple.
  Index slack = 0;             ///< How many unwanted slices cost less to read than to pass over.
  bool is_sequential = false;  ///< Whether slabs must come in order, or else cost much.
};

/// Along a later axis of a row-major file, a slab is many runs, which should not be too short.
Granule granule_for_runs(Shape const& shape, int axis, Index element_size);

/// The numbers of one attribute. A long double holds any int64 or uint64.
struct Numbers {
  std::vector<long double> values;
  bool is_real = false;
};

/// What a file says of an array, beyond its shape and storage.
struct Metadata {
  Attributes texts;
  std::map<std::string, Numbers> numbers;
  std::vector<std::string> column_names;  ///< Of a table; empty ones where it has no header.
  bool is_uint64 = false;
  bool has_default_fill = false;  ///< Whether netCDF's marks the elements that were never written.
  bool is_growing = false;  ///< Whether a writer is adding to it, in a way that readers share.
};

/// One array in an open file, as it is stored.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Fills `out` with the slab, row-major and native. The slab is not empty. Several threads may
  /// call it at once.
  virtual void read(Slab const& slab, std::byte* out) const = 0;
  virtual Granule granule(int /*axis*/) const { return {}; }
  /// Read on demand, since a coordinate can be long.
  std::optional<Axis> axis(int axis) const { return label(axis, description.shape[axis]); }
  /// The same, for an axis that an Adapter may have made longer.
  virtual std::optional<Axis> label(int /*axis*/, Index /*extent*/) const { return {}; }

  Description description;  ///< Its owner adds the axes, and the file that was opened.
  Metadata metadata;
};

/// A reader that changes some of what another does.
class Adapter : public Reader {
 public:
  explicit Adapter(std::unique_ptr<Reader> inner) : inner_(std::move(inner)) {
    description = inner_->description;
    metadata = inner_->metadata;
  }

  Granule granule(int axis) const override { return inner_->granule(axis); }
  std::optional<Axis> label(int axis, Index extent) const override {
    return inner_->label(axis, extent);
  }

 protected:
  std::unique_ptr<Reader> inner_;
};

/// An open file. Its readers may outlive it.
class Container {
 public:
  virtual ~Container() = default;

  virtual Listing list() const = 0;
  virtual std::unique_ptr<Reader> open(Request const& request) const = 0;
  /// The names that a pattern matches, in any order.
  virtual std::vector<std::string> match(std::string const& pattern) const;

 protected:
  /// The name of the one numeric array. Throws InputError if there are more, or none.
  std::string only_array() const;
  [[noreturn]] void fail_missing(std::string const& name) const;
};

enum class Format { hdf5, netcdf, npy, npz, matrix_market, text };

/// By content. Throws InputError for a file that cannot be read.
Format format_of(std::filesystem::path const& path);

std::shared_ptr<Container> open_container(Request const& request, OpenTables* tables = nullptr);
std::unique_ptr<Container> open_hdf5(std::filesystem::path const& path);
std::unique_ptr<Container> open_netcdf(std::filesystem::path const& path);
std::unique_ptr<Container> open_npy(std::filesystem::path const& path);
std::unique_ptr<Container> open_npz(std::filesystem::path const& path);
std::unique_ptr<Container> open_matrix_market(std::filesystem::path const& path);
std::unique_ptr<Container> open_table(std::filesystem::path const& path);

/// Throws InputError for a shape that a deck cannot hold.
void check_shape(Shape const& shape, int most_axes = max_rank);

/// A row-major array that lies whole in a file. Throws InputError if the file is too short for it.
std::unique_ptr<Reader> open_contiguous(std::shared_ptr<Bytes const> file, Index offset,
                                        Shape shape, StoredType type);
std::unique_ptr<Reader> make_reader(Array array);
/// The array, made larger with copies of one stored element.
std::unique_ptr<Reader> pad(std::unique_ptr<Reader> reader, Shape shape, Array element);
/// Some elements along each axis, all of which stay. It passes over what is not wanted along
/// `sparing_axis`, and otherwise reads the least box that holds them.
std::unique_ptr<Reader> pick(std::unique_ptr<Reader> reader, std::vector<Picks> picks,
                             int sparing_axis);

/// Reads a slab of an array whose axes from `rank` on lie within the elements of another.
/// `read_outer(slab, bytes, out)` gives some of those elements whole, each in that many bytes.
void read_nested(Slab const& slab, Shape const& shape, Index rank, Index element_size,
                 std::byte* out, std::function<void(Slab, Index, std::byte*)> const& read_outer);

/// Files, and their stamps when they were opened.
using Stamps = std::vector<std::pair<std::filesystem::path, std::string>>;
/// Those of the files that a reader depends on, after that of its own.
Stamps stamps_of(Reader const& reader, Stamps::value_type own);
/// A reader that throws InputError in place of any data that it read after one of them changed.
std::unique_ptr<Reader> watch(std::unique_ptr<Reader> reader, Stamps stamps);

Array read_whole(Reader const& reader);

/// An array's elements, each cast to T.
template <class T>
std::vector<T> values_of(Array const& array) {
  std::vector<T> values;
  values.reserve(element_count(array.shape));
  visit(array.storage, [&](auto element) {
    for (auto const stored : array.elements<decltype(element)>())
      values.push_back(static_cast<T>(widen(stored)));
  });
  return values;
}

/// Equal axes become one object, so that arrays which were opened separately share it.
std::shared_ptr<Axis const> share(std::optional<Axis> axis);

}  // namespace tally::io::detail

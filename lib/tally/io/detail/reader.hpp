#pragma once

// What each file format implements. Sources, frames and listings are written once, on top of it.

#include <tally/io/detail/elements.hpp>
#include <tally/io/source.hpp>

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
  Index alignment = 1;  ///< Slabs should start and end at multiples of it.
  Index count = 1;      ///< The least count that is efficient; a multiple of `alignment`.
};

/// Along a later axis of a row-major file, a slab is many runs, which should not be too short.
Granule granule_for_runs(Shape const& shape, int axis, Index element_size);

/// One array in an open file.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Fills `out` with the slab, row-major and native. The slab is not empty.
  virtual void read(Slab const& slab, std::byte* out) const = 0;
  virtual Granule granule(int /*axis*/) const { return {}; }
  /// Read on demand, since a coordinate can be long.
  virtual std::optional<Axis> axis(int /*axis*/) const { return {}; }

  Description description;  ///< Its owner adds the axes, and the file that was opened.
};

/// An open file. Its readers may outlive it.
class Container {
 public:
  virtual ~Container() = default;

  virtual Listing list() const = 0;
  virtual std::unique_ptr<Reader> open(std::optional<std::string> const& name, bool raw) const = 0;
  /// The names that a pattern matches, in any order.
  virtual std::vector<std::string> match(std::string const& pattern) const;

 protected:
  /// The name of the one numeric array. Throws InputError if there are more, or none.
  std::string only_array() const;
  [[noreturn]] void fail_missing(std::string const& name) const;
};

enum class Format { hdf5, netcdf, npy, matrix_market, text };

/// By content. Throws InputError for a file that cannot be read.
Format format_of(std::filesystem::path const& path);

std::unique_ptr<Container> open_container(std::filesystem::path const& path);
std::unique_ptr<Container> open_hdf5(std::filesystem::path const& path);
std::unique_ptr<Container> open_netcdf(std::filesystem::path const& path);
std::unique_ptr<Container> open_npy(std::filesystem::path const& path);
std::unique_ptr<Container> open_matrix_market(std::filesystem::path const& path);
std::unique_ptr<Container> open_table(std::filesystem::path const& path);

/// Throws InputError for a shape that a deck cannot hold.
void check_shape(Shape const& shape, int most_axes = max_rank);

/// A row-major array that lies whole in a file. Throws InputError if the file is too short for it.
std::unique_ptr<Reader> open_contiguous(std::filesystem::path const& path, Index offset,
                                        Shape shape, StoredType type);
std::unique_ptr<Reader> make_reader(Array array);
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

#pragma once

// Arrays in files. Opening one reads and checks its description; its data is read on demand.

#include <tally/io/array.hpp>
#include <tally/ops/scalar.hpp>

#include <filesystem>
#include <memory>

namespace tally::io {

/// The CF conventions that an array asks for. Readers report them and kernels apply them: first the
/// mask, on values of `type_of(storage)`, then `value * scale + offset` in float64.
struct Encoding {
  std::vector<ops::Scalar> missing;
  std::optional<double> valid_min, valid_max;
  std::optional<double> scale, offset;

  bool operator==(Encoding const&) const = default;
};

struct Description {
  Storage storage = Storage::float64;
  Shape shape;
  Encoding encoding;                              ///< Empty if opened raw.
  std::vector<std::shared_ptr<Axis const>> axes;  ///< One for each axis; null where it has no name.
  std::vector<std::filesystem::path> files;       ///< Every file that the data comes from.
};

/// A range of an array's first axis, which may be empty. A scalar counts as one row.
struct Rows {
  Index first, count;

  bool operator==(Rows const&) const = default;
};

/// One array.
class Source {
 public:
  virtual ~Source() = default;
  virtual Description const& description() const = 0;
  /// Fills `out` with all elements, or some rows packed, row-major and in native byte order. The
  /// rest of the file is left unread where its format allows. Throws InputError.
  virtual void read(std::span<std::byte> out, std::optional<Rows> rows = {}) const = 0;
};

/// A sequence of equal arrays. The description's first axis counts the frames.
class Frames {
 public:
  virtual ~Frames() = default;
  virtual Description const& description() const = 0;
  /// Fills `out` with `count` frames from `first`, or some rows of each, packed. It is fastest when
  /// each call starts where the last one ended, with the same rows. Any thread may call it, one at
  /// a time. Throws InputError.
  virtual void read(Index first, Index count, std::span<std::byte> out,
                    std::optional<Rows> rows = {}) = 0;
};

/// A float64 matrix in compressed sparse rows, its columns sorted and distinct in each row.
struct SparseMatrix {
  Index rows = 0, columns = 0;
  std::vector<std::int32_t> row_starts, column_indices;
  std::vector<double> values;
  std::filesystem::path file;
};

/// What a deck's `load` or `frames` names.
struct Request {
  std::filesystem::path path;
  std::optional<std::string> dataset;
  bool raw = false;
};

/// These recognise a file by its content, and throw InputError naming the file and the cause.
std::shared_ptr<Source> open_source(Request const& request);
/// Without an axis, each matched dataset is one frame.
std::shared_ptr<Frames> open_frames(Request const& request, std::optional<int> axis);
/// Null if the request names something other than a sparse matrix.
std::shared_ptr<SparseMatrix> read_sparse(Request const& request);

/// A source for data that is in memory already.
std::shared_ptr<Source> make_source(Array array);

/// An array, a sparse matrix, a table or its column, or a link. All of its text is printable.
struct Entry {
  std::string name;            ///< What `load` takes as `dataset`; empty if it takes none.
  std::optional<Shape> shape;  ///< Absent for a link that does not lead to an array.
  std::string type;            ///< As stored: `uint16`, `big-endian float32`, `string`, `group`.
  std::string compression;     ///< `shuffle, deflate`; empty if there is none.
  std::string link;            ///< The target of a soft or external link.
  bool is_numeric = false;     ///< Whether `load` can read it.
  bool dangles = false;
};

struct Listing {
  std::string format;  ///< `HDF5`, `classic netCDF`, `NumPy`, `Matrix Market` or `text table`.
  std::vector<Entry> entries;
};

/// What a file holds, for people who are about to write a `load`. It throws as the others do.
Listing list_file(std::filesystem::path const& path);

/// A short text that changes when the file does. Checkpoints hold it, so its form is fixed for
/// good. Up to 256 MiB it depends on the content alone; beyond, on samples of it and on the time of
/// the last change. It guards against accidents, not forgery. Throws InputError.
std::string fingerprint(std::filesystem::path const& path);

}  // namespace tally::io

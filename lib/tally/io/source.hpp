#pragma once

// Arrays in files. Opening one reads and checks its description; its data is read on demand.

#include <tally/io/array.hpp>
#include <tally/io/picks.hpp>
#include <tally/ops/scalar.hpp>

#include <filesystem>
#include <memory>
#include <set>
#include <stop_token>
#include <variant>

namespace tally::io {

/// The CF conventions that an array asks for. Readers report them and kernels apply them: first the
/// mask, on values of `type_of(storage)`, then `value * scale + offset` in float64.
struct Encoding {
  std::vector<ops::Scalar> missing;
  std::optional<double> valid_min, valid_max;
  std::optional<double> scale, offset;
  /// netCDF's default fill value, in integers that have no other mask. To mask it would make floats
  /// of them all, so it becomes one of `missing` only once it has been seen.
  std::optional<ops::Scalar> unannounced;

  bool makes_floats() const {
    return !missing.empty() || valid_min || valid_max || scale || offset;
  }
  bool operator==(Encoding const&) const = default;
};

struct Description {
  Storage storage = Storage::float64;
  Shape shape;
  Encoding encoding;                              ///< Empty if opened raw.
  std::vector<std::shared_ptr<Axis const>> axes;  ///< One for each axis; null where it has no name.
  std::vector<std::filesystem::path> files;       ///< Every file that the data comes from.
  Attributes quantity;                            ///< Its `units`, `long_name` and `standard_name`.
  std::vector<std::string> warnings;              ///< Of what may be misread, and how to settle it.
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

  /// Some of the frames, and a region of each: `picks` has an entry for every axis, and keeps the
  /// first. The result has a place of its own to read from.
  virtual std::shared_ptr<Frames> select(std::vector<Picks> const& picks) const = 0;
  /// The same frames, likewise, having looked for an unannounced fill value in up to `most_bytes`.
  /// One that only `read` meets is an InputError.
  virtual std::shared_ptr<Frames> inspected(Index most_bytes) const = 0;
};

/// A float64 matrix in compressed sparse rows, its columns sorted and distinct in each row.
struct SparseMatrix {
  Index rows = 0, columns = 0;
  std::vector<std::int32_t> row_starts, column_indices;
  std::vector<double> values;
  std::filesystem::path file;
};

/// What a deck says of a text table. Whatever it leaves out is inferred.
struct TableLayout {
  static constexpr Index no_header = -1;

  Index skipped_lines = 0;
  std::optional<Index> footer_lines;
  std::optional<Index> header;  ///< How many rows lie between the skipped lines and the header.
  std::optional<char> delimiter, decimal_mark;
  std::optional<std::string> comment_mark;  ///< Empty if there are no comments.
  std::optional<bool> skips_empty_rows;
  std::vector<std::string> missing_marks;  ///< Beside the usual ones.
  std::set<Index> omitted_lines;           ///< Anywhere in the file, by number from 0.

  auto operator<=>(TableLayout const&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// By its header, or by its number from 0. A negative number counts from the end.
using Column = std::variant<std::string, Index>;

/// What a deck's `load` or `frames` names.
struct Request {
  std::filesystem::path path;
  std::optional<std::string> dataset;
  bool raw = false;
  std::optional<Type> type;  ///< That the caller will cast the values to.
  std::vector<Column> columns;
  TableLayout layout;
  /// Of frames: whether the first file's axes and units stand for all, whatever the others say.
  bool overrides = false;

  auto operator<=>(Request const&) const = default;  // NOLINT(modernize-use-nullptr)
};

namespace detail {
class Container;
}

/// Tables that have been parsed, for as long as more of their columns may be asked for.
using OpenTables = std::map<std::filesystem::path, std::shared_ptr<detail::Container>>;

/// These recognise a file by its content, and throw InputError naming the file and the cause.
std::shared_ptr<Source> open_source(Request const& request, OpenTables* tables = nullptr);
/// Without an axis, each matched dataset is one frame.
std::shared_ptr<Frames> open_frames(Request const& request, std::optional<int> axis);
/// Those of several requests, one after another.
std::shared_ptr<Frames> open_frames(std::vector<Request> const& requests, std::optional<int> axis);
/// Null if the request names something other than a sparse matrix.
std::shared_ptr<SparseMatrix> read_sparse(Request const& request);

/// A source for data that is in memory already.
std::shared_ptr<Source> make_source(Array array);
/// The first of some frames.
std::shared_ptr<Source> make_source(std::shared_ptr<Frames> frames);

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

/// For a program that uses HDF5 through tally alone, before all else: sets it up to cope with a
/// full disk, and with a file system that has no locks.
void take_charge_of_hdf5();

/// A file's size and time of change, in a form that checkpoints hold; empty if it is missing.
std::string stamp_of(std::filesystem::path const& path);

/// A short text that changes when the file does. Checkpoints hold it, so its form is fixed for
/// good. Up to 256 MiB it depends on the content alone; beyond, on samples of it and on the time of
/// the last change. It guards against accidents, not forgery. Throws InputError, also when it
/// is told to stop.
std::string fingerprint(std::filesystem::path const& path, std::stop_token const& stop = {});

}  // namespace tally::io

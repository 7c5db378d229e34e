#pragma once

// The output file, format version 1.

#include <tally/io/array.hpp>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>

namespace tally::io {

inline constexpr int format_version = 1;

/// The elements of an array that is too large to hold in memory.
class FileArray {
 public:
  virtual ~FileArray() = default;
  /// `offset` counts the bytes of elements, in row-major order.
  virtual void read(Index offset, std::span<std::byte> out) const = 0;
};

/// A record or a saved value. A record's first axis is its iteration axis.
struct Result {
  std::string name;
  Array array;
  std::vector<std::shared_ptr<Axis const>> axes;  ///< One for each axis; null where it has no name.
  bool is_record = false;
  /// Further coordinates along the first axis, such as the frames' time.
  std::vector<std::shared_ptr<Axis const>> row_coordinates;
  /// If it is set, `array` has no bytes. Only a caller that asks for such results gets them.
  std::shared_ptr<FileArray const> in_file;
  Attributes attributes;  ///< Its `units` and `long_name`, where they are known.

  /// As FileArray does, wherever the elements are.
  void read(Index offset, std::span<std::byte> out) const {
    if (in_file) return in_file->read(offset, out);
    std::copy_n(array.bytes.begin() + offset, out.size(), out.begin());
  }
};

/// Calls `f(offset, bytes)` with a copy of each part of a result's elements, in order.
void for_each_piece(Result const& result,
                    std::function<void(Index, std::span<std::byte>)> const& f);

/// Moves a result's elements to memory, if they are not there.
void bring_in(Result& result);

/// What a run needs in order to go on. The arrays' names are plain identifiers, and no attribute
/// holds a NUL. As in a result, float16 is stored as float32.
struct Checkpoint {
  Attributes attributes;
  std::vector<std::pair<std::string, Array>> arrays;
  /// The elements of those of the arrays that have no bytes, as for a Result.
  std::map<std::string, std::shared_ptr<FileArray const>> in_file;

  bool operator==(Checkpoint const&) const = default;
};

struct Results {
  std::vector<Result> results;
  std::string status;  ///< `complete`, `stopped` or `interrupted`.
  std::string deck;    ///< Its text.
  std::vector<std::pair<std::string, std::string>> parameters;  ///< Names and values as JSON.
  std::string tally_version, backend, device, engine;
  double loop_seconds = 0;
  bool reproducible = false;
  int ranks = 1;
  std::optional<Checkpoint> checkpoint;
  std::string writer;          ///< If one of a job's ranks has written it by itself, which.
  std::optional<Index> steps;  ///< Of a Monitor: how many it had made.
};

/// Why a record or saved value cannot have this name, or nothing if it can.
std::optional<std::string> refuse_name(std::string const& name,
                                       std::string const& what = "a result");

/// Throws InputError, leaving no file behind, unless `bytes` of results can be written to `path`.
/// An earlier tally output may be replaced; any other file only with `force`; an input never.
void check_output(std::filesystem::path const& path, std::span<std::filesystem::path const> inputs,
                  bool force, Index bytes);

/// Writes under a temporary name and renames when whole. Throws RunError.
void write_results(std::filesystem::path const& path, Results const& results);

/// Whether the file is one that `write_results` made, in any format version.
bool is_output(std::filesystem::path const& path);

/// Whether it is such a file, of a run that was interrupted.
bool is_checkpoint(std::filesystem::path const& path);

/// Reads an output back, with its results in the order they were written. An axis has the name that
/// it has in the file, suffix included. The checkpoint is left out, and results of more than
/// `most_bytes` are left in the file. Throws InputError.
Results read_results(std::filesystem::path const& path, Index most_bytes = INT64_MAX);

/// An output's checkpoint, if it has one, with its arrays in order. Those of more than
/// `most_bytes` are left in the file. Throws InputError.
std::optional<Checkpoint> read_checkpoint(std::filesystem::path const& path,
                                          Index most_bytes = INT64_MAX);

}  // namespace tally::io

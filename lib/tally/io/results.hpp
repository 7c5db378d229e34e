#pragma once

// The output file, format version 1.

#include <tally/io/array.hpp>

#include <filesystem>
#include <memory>

namespace tally::io {

inline constexpr int format_version = 1;

/// A record or a saved value. A record's first axis is its iteration axis.
struct Result {
  std::string name;
  Array array;
  std::vector<std::shared_ptr<Axis const>> axes;  ///< One for each axis; null where it has no name.
  bool is_record = false;
  /// Further coordinates along the first axis, such as the frames' time.
  std::vector<std::shared_ptr<Axis const>> row_coordinates;
};

struct Results {
  std::vector<Result> results;
  std::string status;  ///< `complete`, `stopped` or `interrupted`.
  std::string deck;    ///< Its text.
  std::vector<std::pair<std::string, std::string>> parameters;  ///< Names and values as JSON.
  std::string tally_version, backend, device, engine;
  double loop_seconds = 0;
};

/// Why a record or saved value cannot have this name, or nothing if it can.
std::optional<std::string> refuse_name(std::string const& name);

/// Throws InputError, leaving no file behind, unless `bytes` of results can be written to `path`.
/// An earlier tally output may be replaced; any other file only with `force`; an input never.
void check_output(std::filesystem::path const& path, std::span<std::filesystem::path const> inputs,
                  bool force, Index bytes);

/// Writes under a temporary name and renames when whole. Throws RunError.
void write_results(std::filesystem::path const& path, Results const& results);

/// Whether the file is one that `write_results` made, in any format version.
bool is_output(std::filesystem::path const& path);

/// Reads an output back, with its results in the order they were written. An axis has the name that
/// it has in the file, suffix included. Throws InputError.
Results read_results(std::filesystem::path const& path);

}  // namespace tally::io

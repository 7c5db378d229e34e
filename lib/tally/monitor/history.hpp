#pragma once

#include <tally/io/journal.hpp>
#include <tally/monitor/states.hpp>

namespace tally::monitor {

/// All rows that a Monitor has taken from its runs: in a file as far as they have been flushed, and
/// the rest in memory. Only the first rank has any.
class History {
 public:
  /// Names the file, and writes nothing yet. Throws InputError if it could not be written, or has
  /// been by another program.
  void keep_in(std::filesystem::path const& path, std::span<std::filesystem::path const> inputs);
  std::filesystem::path const& path() const { return destination_->path(); }
  States states() const { return States(destination_->file()); }

  void add(io::Results rows);
  /// Throws RunError, and then keeps the rows. An earlier history of that name is set aside.
  void flush();
  /// Makes these all its rows, in the file too.
  void replace(io::Results const& records);
  /// Forgets its rows, and leaves the file to be set aside.
  void clear();

  /// Flushed rows stay in the file, and must be let go before the next flush.
  io::Results all() const;
  /// Of each record.
  std::vector<Index> const& counts() const { return counts_; }
  /// Null if the record has no row.
  io::Array const* newest_row(std::string const& name) const;

  /// Whether a path names its file.
  bool is_kept_in(std::filesystem::path const& path) const;
  /// Puts other results under its file's name, until the next flush.
  void cover_with(io::Results const& results);

  std::vector<std::string> warnings() const;

 private:
  void count(io::Results const& rows);
  void start_journal(io::Results const& records);
  void set_earlier_aside();

  std::filesystem::path wanted_;
  std::optional<io::Destination> destination_;
  std::unique_ptr<io::Journal> journal_;
  Index flushed_steps_ = 0;
  std::optional<io::Results> recent_;
  std::vector<Index> counts_;
  std::map<std::string, io::Array> newest_;
  std::vector<std::string> warnings_;
};

}  // namespace tally::monitor

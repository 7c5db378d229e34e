#pragma once

// What a call needs to know of a History's column, and has to tell it. A row is a plain View, so
// that all of Kokkos takes it, and leads back to its column only by its address.

#include <tally/library/bin_range.hpp>
#include <tally/library/detail/channel.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace tally::detail {

class ColumnRecord {
 public:
  /// The `channel` is null for a History of one process.
  ColumnRecord(std::span<std::byte const> memory, std::vector<Index> row, Channel const* channel)
      : memory_(memory), row_(std::move(row)), channel_(channel) {
    std::lock_guard const lock(all().mutex);
    if (!memory_.empty()) all().by_address[memory_.data()] = this;
  }
  ~ColumnRecord() {
    std::lock_guard const lock(all().mutex);
    if (!memory_.empty()) all().by_address.erase(memory_.data());
  }
  ColumnRecord(ColumnRecord const&) = delete;
  ColumnRecord& operator=(ColumnRecord const&) = delete;

  /// That of the column which an address lies in, or null.
  static Channel const* channel_at(void const* address) {
    std::lock_guard const lock(all().mutex);
    ColumnRecord const* const record = find(address);
    return record == nullptr ? nullptr : record->channel_;
  }

  /// Tells the column that a row-major table lies in, if any, of its bins.
  static void note_bins(void const* table, std::span<Index const> extents,
                        std::span<BinRange const> bins) {
    std::lock_guard const lock(all().mutex);
    ColumnRecord* const record = find(table);
    if (record == nullptr) return;
    std::span<Index const> const row = record->row_;
    bool const has_last_axes =
        extents.size() <= row.size() && std::ranges::equal(extents, row.last(extents.size()));
    if (!record->bins_) record->bins_.emplace(bins.begin(), bins.end());
    if (!has_last_axes || !std::ranges::equal(*record->bins_, bins)) record->bins_->clear();
  }

  /// Along the column's last axes, if all its tables have had the same.
  std::vector<BinRange> bins() const {
    std::lock_guard const lock(all().mutex);
    return bins_.value_or(std::vector<BinRange>());
  }

 private:
  struct All {
    std::mutex mutex;
    std::map<void const*, ColumnRecord*, std::greater<>> by_address;
  };

  /// It is never destroyed, since a History may be owned by a static variable.
  static All& all() {
    static auto* const only = new All;
    return *only;
  }

  static ColumnRecord* find(void const* address) {
    auto const below = all().by_address.lower_bound(address);
    if (below == all().by_address.end()) return nullptr;
    std::span<std::byte const> const memory = below->second->memory_;
    return std::less<void const*>{}(address, memory.data() + memory.size()) ? below->second
                                                                            : nullptr;
  }

  std::span<std::byte const> memory_;
  std::vector<Index> row_;
  Channel const* channel_;
  std::optional<std::vector<BinRange>> bins_;
};

}  // namespace tally::detail

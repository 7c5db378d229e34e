#include <tally/run/archive.hpp>

#include <tally/io/array.hpp>

#include <algorithm>
#include <utility>

namespace tally::run {
namespace {

/// Wide rows would outgrow memory at once, and a loop in a hurry would wait while they were moved.
/// Narrow ones may be stopped while they are few, and then make a smaller file from memory.
bool starts_in_file(Index most_rows, Index row_bytes) {
  constexpr Index wide_bytes = 1 << 20;
  return row_bytes >= wide_bytes && most_rows > io::most_held_bytes / row_bytes;
}

}  // namespace

Archive::Archive(Storage storage, Shape shape, bool unifies_nans)
    : storage_(storage),
      shape_(std::move(shape)),
      row_bytes_(element_count({shape_.begin() + 1, shape_.end()}) * size_of(storage)),
      unifies_nans_(unifies_nans) {}

void Archive::put(Index offset, std::span<std::byte> bytes, bool hurry) {
  auto const found = io::find_not_finite(storage_, bytes);
  if (found && unifies_nans_) io::unify_nans(storage_, bytes);

  std::unique_lock lock(mutex_);
  if (found && (!fault_ || offset + found->offset < fault_->first))
    fault_ = {offset + found->offset, found->is_nan};
  Index const end = offset + std::ssize(bytes);
  bool const is_large =
      end > io::most_held_bytes || (hurry && starts_in_file(shape_[0], row_bytes_));
  if (!in_file_ && (draft_ == nullptr || !is_large)) {
    bytes_.resize(std::max(end - start_, std::ssize(bytes_)));
    std::copy(bytes.begin(), bytes.end(), bytes_.begin() + (offset - start_));
    return;
  }
  if (!in_file_) {
    in_file_ = draft_->add(storage_, shape_);
    in_file_->write(0, std::exchange(bytes_, {}));
  }
  lock.unlock();
  if (hurry)
    in_file_->write_behind(offset, bytes);
  else
    in_file_->write(offset, bytes);
}

void Archive::restore(io::Result const& earlier) {
  io::for_each_piece(earlier,
                     [&](Index offset, std::span<std::byte> bytes) { put(offset, bytes, false); });
}

void Archive::deliver(io::Result& result, bool keep) {
  result.in_file = in_file_;
  result.array.bytes = keep ? bytes_ : std::exchange(bytes_, {});
}

void Archive::start_at(Index row) {
  start_ = row * row_bytes_;
  bytes_.clear();
  fault_.reset();
}

std::optional<Archive::Fault> Archive::first_fault() const {
  std::lock_guard const lock(mutex_);
  if (!fault_) return std::nullopt;
  return Fault{fault_->first / row_bytes_, fault_->second};
}

}  // namespace tally::run

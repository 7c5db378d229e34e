#include <tally/monitor/history.hpp>

#include <tally/io/draft.hpp>
#include <tally/io/rows.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

namespace tally::monitor {
namespace {

io::Results without_rows(io::Results records) {
  records = io::first_rows(std::move(records), [](io::Result const&) { return 0; });
  std::ranges::for_each(records.results, io::bring_in);
  return records;
}

}  // namespace

void History::keep_in(std::filesystem::path const& path,
                      std::span<std::filesystem::path const> inputs) {
  io::check_output(path, inputs, false, 0);
  // A simulation may change its working directory.
  destination_.emplace(wanted_ = std::filesystem::absolute(path));
}

void History::count(io::Results const& rows) {
  counts_.resize(rows.results.size());
  for (std::size_t k = 0; k < counts_.size(); ++k) {
    io::Result const& record = rows.results[k];
    Index const added = record.array.shape[0];
    counts_[k] += added;
    if (added > 0) newest_[record.name] = io::row_of(record, added - 1);
  }
}

void History::add(io::Results rows) {
  count(rows);
  recent_ = recent_ ? io::join_rows(*recent_, std::move(rows)) : std::move(rows);
}

void History::set_earlier_aside() {
  std::filesystem::path aside = destination_->file();
  States const own = states();
  if (io::is_output(aside)) {
    aside = destination_->set_aside("earlier");
    warnings_.push_back(printable(
        fmt::format("{} held an earlier history, which is now {}: call restart() to go on with one",
                    path().string(), aside.string())));
  }
  own.move_to(States(aside));
}

void History::start_journal(io::Results const& records) {
  journal_ = std::make_unique<io::Journal>(*destination_, records);
}

void History::flush() {
  if (!journal_) set_earlier_aside();
  // Only the first step tells whether rows have times.
  if (flushed_steps_ == 0)
    start_journal(all());
  else
    journal_->append(*recent_);
  flushed_steps_ = *recent_->steps;
  recent_ = without_rows(std::move(*recent_));
}

void History::replace(io::Results const& records) {
  start_journal(records);
  flushed_steps_ = *records.steps;
  counts_.clear(), newest_.clear();
  count(records);
  recent_ = without_rows(records);
}

void History::clear() {
  journal_.reset(), recent_.reset();
  flushed_steps_ = 0;
  counts_.clear(), newest_.clear();
}

io::Results History::all() const {
  return journal_ ? io::join_rows(journal_->read(), *recent_) : *recent_;
}

io::Array const* History::newest_row(std::string const& name) const {
  auto const found = newest_.find(name);
  return found != newest_.end() ? &found->second : nullptr;
}

bool History::is_kept_in(std::filesystem::path const& path) const {
  std::error_code error;
  auto const whole = [&](std::filesystem::path const& own) {
    return weakly_canonical(absolute(own, error), error);
  };
  return destination_ && whole(io::Destination(path).file()) == whole(destination_->file());
}

void History::cover_with(io::Results const& results) {
  io::Draft({&*destination_, 1}).finish(results);
}

std::vector<std::string> History::warnings() const {
  std::vector<std::string> all = warnings_;
  if (destination_ && path() != wanted_) {
    all.push_back(
        printable(fmt::format("another program has changed {}, so the history is now in {}",
                              wanted_.string(), path().string())));
  }
  return all;
}

}  // namespace tally::monitor

#pragma once

// The results that a Communicator has yet to merge, and the device memory that holds their states.

#include <tally/library/detail/column_record.hpp>
#include <tally/library/detail/exchange.hpp>

#include <memory>

namespace tally::detail {

template <class Space>
class Ledger {
 public:
  Ledger(Space const& space, std::shared_ptr<Channel> channel)
      : space_(space), channel_(std::move(channel)), exchange_(space, *channel_) {
    channel_->guard("Communicator", [&] { add_block(1 << 16); });
  }

  std::shared_ptr<Channel> const& channel() const { return channel_; }

  /// A merge waits for one instance only.
  void require_instance(char const* operation, Space const& space) const {
    if constexpr (requires { space == space_; }) {
      if (!(space == space_))
        refuse(operation, "its Communicator was made for another execution space instance");
    }
  }

  /// Free memory for states, of at least so many words. Queued kernels write to the earlier blocks,
  /// so those stay where they are.
  std::span<Word> room(Index words) {
    if (std::ssize(blocks_.back().free()) < words)
      add_block(std::max<Index>(words, 2 * blocks_.back().words.size()));
    return blocks_.back().free();
  }

  /// Takes the Shares of a call, which has used the first `words` of the room. They wait only if
  /// all are for a History that will merge them before anyone can read it on the host.
  void post(std::vector<Share> shares, Index words) {
    bool const may_wait = std::ranges::all_of(shares, [&](Share const& share) {
      return ColumnRecord::channel_at(share.result) == channel_.get();
    });
    blocks_.back().used += words;
    std::ranges::move(shares, std::back_inserter(waiting_));
    if (!may_wait) merge("reduce");
  }

  /// Merges what a survey has left in a Workspace's notes, and nothing else.
  void merge_survey(std::span<Share const> shares, std::span<Word const> notes) {
    exchange_("reduce", shares, {&notes, 1});
  }

  void merge(char const* operation) {
    std::vector<std::span<Word const>> memory;
    for (Block const& block : blocks_) memory.emplace_back(block.words.data(), block.used);
    exchange_(operation, std::exchange(waiting_, {}), memory);
    blocks_ = {Block{blocks_.back().words}};
  }

 private:
  using Words = Kokkos::View<Word*, typename Space::memory_space>;

  struct Block {
    Words words;
    Index used = 0;

    std::span<Word> free() const { return std::span(words.data(), words.size()).subspan(used); }
  };

  void add_block(Index words) {
    blocks_.push_back({Words(
        Kokkos::view_alloc(space_, std::string("tally::states"), Kokkos::WithoutInitializing),
        words)});
  }

  Space space_;
  std::shared_ptr<Channel> channel_;
  Exchange<Space> exchange_;
  std::vector<Block> blocks_;
  std::vector<Share> waiting_;
};

}  // namespace tally::detail

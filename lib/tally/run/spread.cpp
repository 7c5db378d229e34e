#include <tally/run/spread.hpp>

#include <array>
#include <utility>

namespace tally::run {
namespace {

/// What the first rank wants of the others.
struct Wish {
  Index array = -1;  ///< Negative once it wants no more.
  Index offset = 0, bytes = 0;
};

Wish share(ranks::Communicator const& communicator, Wish wish) {
  communicator.transport().broadcast(std::as_writable_bytes(std::span(&wish, 1)), 0);
  return wish;
}

}  // namespace

void Spread::gather(ranks::Communicator const& communicator, Index offset, Index bytes,
                    std::byte* out) const {
  auto const for_each_run = [&](int rank, auto const& f) {
    split.for_each_run(rank, offset / element_bytes, (offset + bytes) / element_bytes,
                       [&](Index in_whole, Index in_block, Index count) {
                         f(in_whole * element_bytes - offset, in_block * element_bytes,
                           count * element_bytes);
                       });
  };
  ranks::Transport const& transport = communicator.transport();
  ranks::Bytes packed;
  for_each_run(communicator.rank(), [&](Index, Index from, Index count) {
    packed.insert(packed.end(), block.begin() + from, block.begin() + from + count);
  });
  if (!communicator.is_first()) {
    transport.post(std::array{ranks::Message{0, packed}}, {});
    return transport.wait();
  }
  std::vector<ranks::Message> receives;
  Index const own = std::ssize(packed);
  packed.resize(bytes);
  std::byte* next = packed.data() + own;
  for (int rank = 1; rank < communicator.size(); ++rank) {
    std::byte* const first = next;
    for_each_run(rank, [&](Index, Index, Index count) { next += count; });
    receives.push_back({rank, {first, next}});
  }
  transport.post({}, receives);
  transport.wait();
  next = packed.data();
  for (int rank = 0; rank < communicator.size(); ++rank) {
    for_each_run(rank, [&](Index to, Index, Index count) {
      std::copy_n(std::exchange(next, next + count), count, out + to);
    });
  }
}

class SpreadArrays::Reader : public io::FileArray {
 public:
  Reader(SpreadArrays const& all, Index array) : all_(all), array_(array) {}

  void read(Index offset, std::span<std::byte> out) const override {
    for (Index done = 0; done < std::ssize(out); done += Spread::piece_bytes) {
      Wish const wish =
          share(all_.communicator_,
                {array_, offset + done, std::min(Spread::piece_bytes, std::ssize(out) - done)});
      all_.arrays_.at(array_).gather(all_.communicator_, wish.offset, wish.bytes, &out[done]);
    }
  }

 private:
  SpreadArrays const& all_;
  Index array_;
};

std::shared_ptr<io::FileArray const> SpreadArrays::add(Spread spread) {
  arrays_.push_back(std::move(spread));
  return std::make_shared<Reader>(*this, std::ssize(arrays_) - 1);
}

void SpreadArrays::with_first(std::function<void()> const& work) const {
  std::exception_ptr failure;
  if (communicator_.is_first()) {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  }
  while (!arrays_.empty()) {
    Wish const wish = share(communicator_, {});
    if (wish.array < 0) break;
    arrays_[wish.array].gather(communicator_, wish.offset, wish.bytes, nullptr);
  }
  communicator_.together([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace tally::run

#pragma once

// Turns every rank's Shares into results. The states go to the host, where MPI merges all those of
// one reducer in one all-reduce, however many calls they come from. One kernel then puts the
// results in their places.

#include <tally/kernels/workspace.hpp>
#include <tally/library/detail/share.hpp>

#include <algorithm>
#include <map>

namespace tally::detail {

struct DeliverParcels {
  Parcel const* parcels;

  KOKKOS_FUNCTION void operator()(Index k) const {
    memcpy(parcels[k].to, &parcels[k].bits, parcels[k].bytes);
  }
};

template <class Space>
class Exchange {
 public:
  Exchange(Space const& space, Channel& channel) : space_(space), channel_(channel) {}

  /// It is collective, and waits for the instance. The `memory` holds all that the Shares own.
  void operator()(char const* operation, std::span<Share const> shares,
                  std::span<std::span<Word const> const> memory) {
    kernels::Region const region("tally::merge");
    std::vector<Group> groups = lift(shares, memory);
    Digest digest;
    for (Share const& share : shares) digest.add(share.digest);
    if (!channel_.agree(operation, digest)) {
      refuse(operation,
             "the ranks have made different calls since they last merged. All must have the same "
             "operations, types, bins and extents of results, in the same order; a range that is "
             "split along a kept axis needs within()");
    }
    for (Group& group : groups) channel_.all_reduce(group.states, *group.merger);
    deliver(shares, groups);
  }

 private:
  struct Group {
    Merger const* merger;
    std::vector<Word> states;
    Index delivered = 0;
  };

  template <class T>
  using OnHost = Kokkos::View<T*, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;
  template <class T>
  using OnDevice = Kokkos::View<T*, typename Space::memory_space, Kokkos::MemoryUnmanaged>;

  static Group& group_of(std::vector<Group>& groups, Share const& share) {
    auto const found = std::ranges::find(groups, share.merger, &Group::merger);
    return found != groups.end() ? *found : groups.emplace_back(Group{share.merger, {}});
  }

  std::vector<Group> lift(std::span<Share const> shares,
                          std::span<std::span<Word const> const> memory) const {
    std::map<Word const*, std::vector<Word>, std::greater<>> copies{{nullptr, {}}};
    for (std::span<Word const> const words : memory) {
      std::vector<Word>& copy = copies[words.data()] = std::vector<Word>(words.size());
      Kokkos::deep_copy(space_, OnHost<Word>(copy.data(), copy.size()),
                        OnDevice<Word const>(words.data(), words.size()));
    }
    kernels::fence(space_, "tally::merge");

    std::vector<Group> groups;
    for (Share const& share : shares) {
      auto const& [original, copy] = *copies.lower_bound(share.own);
      Word const* const own = copy.data() + (share.own - original);
      std::vector<Word>& all = group_of(groups, share).states;
      all.resize(all.size() + share.words());
      Word* const states = all.data() + all.size() - share.words();
      if (share.lift)
        share.lift(own, states);
      else
        std::copy_n(own, share.words(), states);
    }
    return groups;
  }

  void deliver(std::span<Share const> shares, std::vector<Group>& groups) {
    constexpr std::size_t batch = 1 << 16;
    Parcels parcels;
    for (Share const& share : shares) {
      Group& group = group_of(groups, share);
      share.deliver(group.states.data() + group.delivered, parcels);
      group.delivered += share.words();
      if (parcels.list().size() >= batch) send(std::exchange(parcels, {}).list());
    }
    send(parcels.list());
  }

  void send(std::span<Parcel const> parcels) {
    if (parcels.empty()) return;
    Index const count = std::ssize(parcels);
    Parcel* const sent = kernels::at_least(space_, parcels_, "tally::parcels", count);
    Kokkos::deep_copy(space_, OnDevice<Parcel>(sent, count),
                      OnHost<Parcel const>(parcels.data(), count));
    Kokkos::parallel_for("tally::deliver",
                         Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space_, 0, count),
                         DeliverParcels{sent});
    kernels::fence(space_, "tally::merge");
  }

  Space space_;
  Channel& channel_;
  Kokkos::View<Parcel*, typename Space::memory_space> parcels_;
};

}  // namespace tally::detail

#pragma once

// Across ranks, a kernel does not finish its results: it leaves its reducers' states in device
// memory. A Share tells the Ledger what to do with those.

#include <tally/library/detail/channel.hpp>

#include <functional>
#include <typeinfo>
#include <unordered_map>
#include <vector>

namespace tally::detail {

/// A number on its way to the device.
struct Parcel {
  void* to;
  Word bits;
  std::size_t bytes;
};

/// One kernel delivers them all, so the last one for a place replaces any before it.
class Parcels {
 public:
  template <class T>
  void send(T* to, std::type_identity_t<T> value) {
    auto const [slot, is_new] = slots_.try_emplace(to, list_.size());
    if (is_new) list_.emplace_back();
    Parcel& parcel = list_[slot->second] = {to, 0, sizeof(T)};
    std::memcpy(&parcel.bits, &value, sizeof(T));
  }

  std::span<Parcel const> list() const { return list_; }

 private:
  std::vector<Parcel> list_;
  std::unordered_map<void*, std::size_t> slots_;
};

/// One rank's part in some results.
struct Share {
  Merger const* merger;
  Index count;      ///< Of states, on every rank.
  Word const* own;  ///< What the kernel leaves, in device memory.
  Digest digest;

  /// Makes the states of a copy of `own`. Without it, they are that copy.
  std::function<void(Word const* own, Word* states)> lift;
  /// Makes the results of the states, once those of all ranks are merged.
  std::function<void(Word const* states, Parcels& results)> deliver;
  void const* result = nullptr;  ///< Where the first of those goes.

  Index words() const { return count * merger->words; }
};

template <class Reducer>
Share share_of(Index count, Word const* own) {
  return {&merger_of<Reducer>,
          count,
          own,
          Digest().add_bytes(typeid(Reducer).name()).add(count),
          {},
          {}};
}

}  // namespace tally::detail

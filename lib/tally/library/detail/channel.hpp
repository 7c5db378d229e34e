#pragma once

// How the ranks of a Communicator keep in step, whatever carries their messages.
//
// Every collective begins with a *meeting*: an all-reduce of one small Report from each rank. A
// rank that fails or leaves posts a last Report, and does not wait. That one joins the others' next
// meeting, whichever it is, so they throw where they would have waited for ever. The Channel is
// then closed on every rank, and nothing more is sent.

#include <tally/kernels/launch.hpp>
#include <tally/library/detail/describe.hpp>

#include <optional>
#include <string_view>

namespace tally::detail {

using kernels::Word;

/// How states of `words` words each are merged. Those of lower ranks come `earlier`, and the result
/// takes the place of the `later`.
struct Merger {
  int words;
  void (*merge)(void const* earlier, void* later, Index count);
};

template <class Reducer>
void merge_states(void const* earlier, void* later, Index count) {
  using State = typename Reducer::State;
  static_assert(sizeof(State) % sizeof(Word) == 0);
  for (std::size_t at = 0; at < count * sizeof(State); at += sizeof(State)) {
    State states[2];
    std::memcpy(&states[0], static_cast<char const*>(earlier) + at, sizeof(State));
    std::memcpy(&states[1], static_cast<char const*>(later) + at, sizeof(State));
    Reducer::merge(states[0], states[1]);
    std::memcpy(static_cast<char*>(later) + at, &states[0], sizeof(State));
  }
}

template <class Reducer>
inline constexpr Merger merger_of{sizeof(typename Reducer::State) / sizeof(Word),
                                  merge_states<Reducer>};

/// A hash of what must be the same on every rank.
struct Digest {
  Word value = 0;

  Digest& add_bytes(std::string_view bytes) {
    value = value * 0x9e3779b97f4a7c15 + std::hash<std::string_view>{}(bytes) + 1;
    return *this;
  }

  /// They must have no padding.
  template <class... T>
  Digest& add(T const&... values) {
    (add_bytes({reinterpret_cast<char const*>(&values), sizeof(values)}), ...);
    return *this;
  }
};

struct Report {
  using State = Report;
  enum class Trouble { none, left, run_error, input_error };

  Word operation = 0, digest = 0;
  bool operations_differ = false, digests_differ = false, is_last = false;
  /// The gravest, and the first rank that has it.
  Trouble trouble = Trouble::none;
  int rank = 0;
  char message[480] = {};

  void blame(std::exception const& error) {
    bool const is_input = dynamic_cast<InputError const*>(&error) != nullptr;
    trouble = is_input ? Trouble::input_error : Trouble::run_error;
    std::string_view(error.what()).copy(message, sizeof(message) - 1);
  }

  static void merge(Report& report, Report const& later) {
    Report merged = later.trouble > report.trouble ? later : report;
    merged.operations_differ =
        report.operations_differ || later.operations_differ || report.operation != later.operation;
    merged.digests_differ =
        report.digests_differ || later.digests_differ || report.digest != later.digest;
    merged.is_last = report.is_last || later.is_last;
    report = merged;
  }
};

class Channel {
 public:
  Channel() = default;
  Channel(Channel const&) = delete;
  Channel& operator=(Channel const&) = delete;
  virtual ~Channel() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_open() const { return !last_; }

  /// A meeting. Returns whether every rank has this digest.
  bool agree(char const* operation, Digest digest) {
    return !meet(operation, {.digest = digest.value}).digests_differ;
  }

  /// Does work that sends nothing, and then meets. If it has thrown on any rank, all throw.
  template <class Work>
  void together(char const* operation, Work const& work) {
    Report report;
    try {
      work();
    } catch (std::exception const& error) {
      report.blame(error);
    }
    meet(operation, report);
  }

  /// Does work, with no meeting of its own. If it throws, the others do at their next one.
  template <class Work>
  void guard(char const* operation, Work const& work) {
    if (last_) raise(operation, *last_);
    try {
      work();
    } catch (std::exception const& error) {
      Report report;
      report.blame(error);
      close(report);
      throw;
    }
  }

  /// Leaves in every rank's states the merge of all. The ranks must have agreed on their number.
  virtual void all_reduce(std::span<Word> states, Merger const& merger) = 0;

 protected:
  void leave() { close({.trouble = Report::Trouble::left}); }

  /// Starts a meeting, and returns at once.
  virtual void post(Report const& own) = 0;
  /// Waits for its end.
  virtual Report await() = 0;

  int rank_ = 0, size_ = 1;

 private:
  void close(Report report) {
    if (last_) return;
    report.rank = rank_;
    report.is_last = true;
    post(last_.emplace(report));
  }

  Report meet(char const* operation, Report own) {
    if (last_) raise(operation, *last_);
    own.operation = Digest().add_bytes(operation).value;
    own.rank = rank_;
    post(own);
    Report const all = await();
    if (all.is_last || all.operations_differ) last_ = all;
    if (all.trouble != Report::Trouble::none || all.operations_differ) raise(operation, all);
    return all;
  }

  [[noreturn]] void raise(char const* operation, Report const& report) const {
    using Trouble = Report::Trouble;
    if (report.trouble == Trouble::none)
      refuse(operation, "another rank is in another call: all must make the same ones, in order");
    std::string const culprit = "rank " + std::to_string(report.rank);
    if (report.trouble == Trouble::left) {
      throw RunError("tally::" + std::string(operation) + ": every rank must make this call, but " +
                     culprit + " has failed, or has left its Communicator or MPI");
    }
    std::string const message = report.message + (size_ > 1 ? " (on " + culprit + ")" : "");
    if (report.trouble == Trouble::input_error) throw InputError(message);
    throw RunError(message);
  }

  std::optional<Report> last_;  ///< Why it is closed.
};

}  // namespace tally::detail

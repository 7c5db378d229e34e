#pragma once

// Each call that all ranks make begins with one small collective on the host. It finds a rank that
// has failed since the last, makes another call, or is destroying its Monitor, so that none goes on
// to wait for that rank for ever.

#include <tally/ranks/communicator.hpp>

#include <optional>

namespace tally::monitor {

/// With the arguments that must be the same on all ranks.
struct Call {
  std::string_view name;
  std::string_view text = {};
  std::optional<double> number = {};
};

class RollCall {
 public:
  explicit RollCall(ranks::Communicator communicator) : communicator_(std::move(communicator)) {}

  /// Does what ranks need not do together, and says whether that worked. With several ranks, the
  /// first InputError is kept for the next `answer`.
  bool alone(std::function<void()> const& work);

  /// Returns whether `wish` does on any rank. Throws on all if that or earlier work has thrown on
  /// one, or if they make different calls.
  bool answer(Call const& call, std::function<bool()> const& wish = {});

  /// Throws InputError on all ranks unless they have the same text. `what` names it.
  void require_same(std::string_view what, std::string const& text) const;

  /// The last call. Says whether all ranks are making it, and so can still work together. It waits
  /// only so long for that, and less while an exception is on its way.
  bool leave();

 private:
  ranks::Communicator communicator_;
  std::optional<std::string> failure_;
  std::optional<std::string> departure_;  ///< Once a rank has left, no more is sent.
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace tally::monitor

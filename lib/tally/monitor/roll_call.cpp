#include <tally/monitor/roll_call.hpp>

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace tally::monitor {
namespace {

constexpr double leaving_seconds = 30, unwinding_seconds = 2;

/// What a rank says. Each learns the greatest of each word.
enum Word : std::uint8_t { leaver, stays, fails, wishes, digest, negated_digest, words };
using Answer = std::array<Index, words>;

Index digest_of(Call const& call) {
  std::hash<std::string_view> const hash;
  std::uint64_t const number =
      call.number ? std::bit_cast<std::uint64_t>(*call.number + 0.0) + 1 : 0;
  return static_cast<Index>((hash(call.name) * 3 + hash(call.text)) * 5 + number);
}

std::string describe(Call const& call) {
  return fmt::format("{}({}{}{})", call.name,
                     call.text.empty() ? "" : fmt::format("\"{}\"", call.text),
                     !call.text.empty() && call.number ? ", " : "",
                     call.number ? fmt::format("{}", *call.number) : "");
}

}  // namespace

bool RollCall::alone(std::function<void()> const& work) {
  try {
    work();
    return true;
  } catch (InputError const& error) {
    if (communicator_.size() == 1) throw;
    if (!failure_) failure_ = error.what();
    return false;
  }
}

bool RollCall::answer(Call const& call, std::function<bool()> const& wish) {
  if (departure_) throw RunError(*departure_);
  bool wants = false;
  if (wish) alone([&] { wants = wish(); });
  if (communicator_.size() == 1) return wants;

  Index const own = digest_of(call);
  Answer all{0, 1, failure_ ? 1 : 0, wants ? 1 : 0, own, ~own};
  communicator_.maximum_within(all, HUGE_VAL);
  if (all[leaver] > 0) {
    departure_ = fmt::format(
        "rank {} has destroyed its Monitor, as an exception would, while others go on with theirs",
        communicator_.size() - all[leaver]);
    throw RunError(*departure_);
  }
  if (all[fails] != 0) {
    communicator_.together([&] {
      if (auto const message = std::exchange(failure_, std::nullopt)) throw InputError(*message);
    });
  }
  if (all[digest] != ~all[negated_digest]) require_same("calls", describe(call));
  return all[wishes] != 0;
}

void RollCall::require_same(std::string_view what, std::string const& text) const {
  std::string const first = communicator_.broadcast(text);
  communicator_.together([&] {
    if (text == first) return;
    throw InputError(printable(fmt::format(
        "the ranks' {} must agree, but rank 0 has {} and another has {}", what, first, text)));
  });
}

// A rank that comes late may find the answers of some that have given up, so all are asked twice.
bool RollCall::leave() {
  if (departure_) return false;
  double const seconds =
      std::uncaught_exceptions() > exceptions_ ? unwinding_seconds : leaving_seconds;
  Answer all{communicator_.size() - communicator_.rank()};
  return communicator_.maximum_within(all, seconds) && all[stays] == 0 &&
         communicator_.maximum_within(all, unwinding_seconds);
}

}  // namespace tally::monitor

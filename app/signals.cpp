#include "signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace tally::app {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<std::chrono::steady_clock::rep> first_demand_time = 0;

/// A batch system may warn as often as it likes: SIGXCPU comes every second.
void on_warning(int signal) {
  int none = 0;
  first_signal.compare_exchange_strong(none, signal);
}

/// The first demand ends the run in good order, and a later one kills it. Programs such as
/// `timeout` send theirs twice at once, to the process and to its group, and that counts as one.
void on_demand(int signal) {
  on_warning(signal);
  auto const now = std::chrono::steady_clock::now().time_since_epoch();
  if (auto first = decltype(now)::rep{0};
      !first_demand_time.compare_exchange_strong(first, now.count()) &&
      now - decltype(now)(first) > std::chrono::milliseconds(250)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_signals() {
  for (int const signal : {SIGINT, SIGTERM}) handle(signal, on_demand);
  for (int const signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU}) {
    // `nohup` and `trap ''` work by ignoring one.
    if (struct sigaction given{};
        sigaction(signal, nullptr, &given) == 0 && given.sa_handler != SIG_IGN)
      handle(signal, on_warning);
  }
  for (int const signal : {SIGPIPE, SIGXFSZ}) handle(signal, SIG_IGN);
}

int caught_signal() { return first_signal; }

}  // namespace tally::app

#pragma once

#include <functional>
#include <future>
#include <memory>

namespace tally::io {

/// Threads that start tasks in the order given. It is Asio's pool, without its headers.
class ThreadPool {
 public:
  ThreadPool();
  /// Waits for the tasks that have started, and drops the rest.
  ~ThreadPool();

  /// Throws std::system_error.
  void add_thread();
  /// The result holds what the task threw.
  std::future<void> submit(std::function<void()> task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally::io

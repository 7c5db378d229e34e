#include <tally/io/thread_pool.hpp>

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <thread>
#include <vector>

namespace tally::io {

struct ThreadPool::State {
  boost::asio::thread_pool pool{0};  // Its constructor would hang if it could not start a thread.
  std::vector<std::jthread> threads;
};

ThreadPool::ThreadPool() : state_(std::make_unique<State>()) {}

ThreadPool::~ThreadPool() { state_->pool.stop(); }

void ThreadPool::add_thread() {
  state_->threads.emplace_back([&pool = state_->pool] { pool.attach(); });
}

std::future<void> ThreadPool::submit(std::function<void()> task) {
  return boost::asio::post(state_->pool, std::packaged_task<void()>(std::move(task)));
}

}  // namespace tally::io

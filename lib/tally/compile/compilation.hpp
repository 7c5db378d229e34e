#pragma once

#include <tally/compile/cache.hpp>
#include <tally/plan/plan.hpp>

#include <atomic>
#include <exception>
#include <thread>

namespace tally::compile {

/// Where a sweep's code is.
struct EntryPoint {
  Route route;
  std::filesystem::path file;
  std::string name;
};

/// Compiles those of a plan's sweeps that the cache lacks, side by side and in the background.
/// What is unfinished when it goes is abandoned.
class Compilation {
 public:
  explicit Compilation(plan::Plan const& plan);
  ~Compilation();

  /// Alike ones count once.
  int sweeps() const { return sweeps_; }
  /// Those that the cache lacked.
  int missing() const { return missing_; }
  /// Why the cache is not used, or nothing.
  std::string const& complaint() const { return cache_.complaint(); }

  /// Whether it could not even begin.
  bool is_hopeless() const { return missing_ > 0 && workers_.empty(); }

  /// Throws CompileError.
  void wait();
  /// Of a sweep, after that.
  EntryPoint entry_point_of(int pass) const;

 private:
  struct Unit {
    std::string source;
    std::filesystem::path file;
  };

  void work(std::filesystem::path const& workshop);

  Toolchain toolchain_;
  Cache cache_{toolchain_};
  std::vector<int> body_of_pass_;
  int sweeps_ = 0, missing_ = 0, sweeps_in_unit_ = 1;
  std::vector<Unit> units_;
  std::vector<Unit*> queue_;
  std::atomic<std::size_t> taken_ = 0;
  std::stop_source stop_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace tally::compile

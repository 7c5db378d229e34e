#pragma once

#include <tally/run/job.hpp>

namespace tally::run {

/// A program that is run many times, on other external arrays each time. It is planned and compiled
/// once, and keeps its memory between runs.
class Repeater {
 public:
  struct Array {
    std::byte* data;
    bool is_on_gpu;
  };

  /// The device must outlive it.
  Repeater(engine::Device& device, graph::Program const& program, compile::Request const& request);

  /// `externals` are in the order of the program's. It calls `heed` every few milliseconds, which
  /// may throw. After any exception it holds no memory, and can run again.
  void run(std::span<Array const> externals, std::function<void()> const& heed);

  /// These copy a saved value of the last run.
  void download(std::size_t save, void* to) {
    device_.download(to, job_.run().saved(save), bytes_of(save));
  }
  engine::Memory copy(std::size_t save);

  /// The device's memory that it holds between runs, until it is released.
  Index bytes() const;
  void release();

  plan::Plan const& plan() const { return job_.plan(); }
  /// Of the last run that had to allocate.
  std::vector<std::string> const& warnings() const { return job_.warnings(); }

 private:
  Index bytes_of(std::size_t save) const;
  /// On a GPU, arrays of the host are copied.
  Addresses place(std::span<Array const> externals);

  engine::Device& device_;
  Job job_;
  std::vector<std::pair<std::string, Index>> externals_;  ///< Their labels and bytes.
  std::map<std::string, engine::Memory> copies_;
};

}  // namespace tally::run

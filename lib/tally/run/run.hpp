#pragma once

#include <tally/engine/engine.hpp>
#include <tally/io/results.hpp>

namespace tally::run {

class Loop;

/// The loops' totals so far.
struct Progress {
  Index iterations = 0;  ///< Finished.
  Index most_iterations = 0;
  double seconds = 0;  ///< From fence to fence, with no set-up.
  double bytes = 0;    ///< Moved by the passes of those iterations.
};

/// One execution of a plan. All its memory is allocated when it is made.
class Run {
 public:
  /// `library` is as for engine::Engine. Throws InputError if the arrays do not fit or cannot be
  /// read.
  Run(engine::Device& device, plan::Plan const& plan, std::filesystem::path const& library = {});
  ~Run();

  /// Queues the next batch of iterations, or the work between two loops. Returns false once all is
  /// done. Throws RunError for a failed check, and InputError for a frame that cannot be read.
  bool step();

  /// Ends the run at the last iteration that is queued.
  void interrupt();

  Progress progress() const;

  /// The records and saved values of a run that is done or interrupted. It can be called once.
  io::Results take_results();

 private:
  void upload_inputs();
  void check_failure() const;

  engine::Device& device_;
  plan::Plan const& plan_;
  std::vector<engine::Memory> allocations_;
  std::vector<std::byte*> buffers_;
  engine::Engine engine_;
  std::vector<std::unique_ptr<Loop>> loops_;
  std::size_t stage_ = 0;
  bool interrupted_ = false;
};

/// Throws InputError if a plan's arrays do not fit.
void require_memory(engine::Device const& device, plan::Plan const& plan);

/// The size of the results, as far as it is known before the run.
Index least_result_bytes(graph::Program const& program);

}  // namespace tally::run

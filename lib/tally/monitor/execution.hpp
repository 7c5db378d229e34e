#pragma once

#include <tally/monitor/external_arrays.hpp>
#include <tally/monitor/stepper.hpp>
#include <tally/run/job.hpp>

namespace tally::monitor {

/// A deck that is planned for the Views as they are, and has run up to its loop over `steps()`. A
/// Monitor needs a new one when a varying axis outgrows its room, and to go back to an earlier
/// step.
class Execution {
 public:
  using Lowering = std::function<graph::Program(graph::Externals const&)>;

  /// All ranks make the call, and so does `lower`. The rooms are no smaller than the `earlier`.
  Execution(engine::Device& device, ranks::Communicator const& communicator, Options const& options,
            Views const& views, Lowering const& lower, Execution const* earlier = nullptr)
      : arrays(device, communicator, views, earlier != nullptr ? &earlier->arrays : nullptr),
        program(lower(arrays.externals())),
        job_(program, {options.engine, {}, options.reproducible}, communicator) {
    run::Addresses addresses;
    communicator.together([&] { addresses = arrays.allocate(program, views); });
    arrays.copy_varying(views);
    job_.start(device, addresses);
    while (run().step()) {
    }
  }

  run::Run& run() { return job_.run(); }
  std::vector<std::string> const& warnings() const { return job_.warnings(); }

  ExternalArrays arrays;
  graph::Program const program;

 private:
  run::Job job_;  ///< Last, since its kernels read the arrays.
};

}  // namespace tally::monitor

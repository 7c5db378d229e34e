#pragma once

#include <tally/engine/engine.hpp>
#include <tally/run/drain.hpp>
#include <tally/run/memory_check.hpp>

namespace tally::run {

/// What the parts of a run share.
struct Site {
  Site(engine::Device& target, plan::Plan const& steps, compile::Compilation* compilation,
       engine::Company const& company, Addresses const& externals)
      : device(target),
        plan(steps),
        communicator(company.communicator),
        buffers(device, plan, externals),
        engine(device, plan, buffers.addresses(), company),
        check(plan.options.checks_memory ? std::make_unique<MemoryCheck>(device, plan, buffers)
                                         : nullptr),
        drain(device, plan),
        spread(communicator) {
    if (!check) buffers.read_inputs();
    if (compilation != nullptr) engine.load(*compilation);
  }

  engine::Device& device;
  plan::Plan const& plan;
  ranks::Communicator communicator;
  Buffers buffers;
  engine::Engine engine;
  std::unique_ptr<MemoryCheck> check;  ///< Or null.
  Drain drain;
  SpreadArrays spread;  ///< Of the last results.
};

}  // namespace tally::run

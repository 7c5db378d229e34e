#pragma once

#include <tally/engine/engine.hpp>
#include <tally/run/drain.hpp>
#include <tally/run/memory_check.hpp>

namespace tally::run {

/// What the parts of a run share.
struct Site {
  engine::Device& device;
  plan::Plan const& plan;
  ranks::Communicator communicator;
  Buffers buffers;
  engine::Engine engine;
  std::unique_ptr<MemoryCheck> check;  ///< Or null.
  Drain drain;
};

}  // namespace tally::run

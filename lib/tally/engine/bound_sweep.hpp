#pragma once

#include <tally/engine/device.hpp>
#include <tally/plan/plan.hpp>

namespace tally::engine {

using Launcher = std::function<void(kernels::Moment const&)>;

/// A plan's sweep on one run's buffers. The host's `accesses` follow an external one that moves.
struct BoundSweep {
  int pass;
  plan::Residence const* residence;
  std::string label;
  std::vector<kernels::Access> accesses;
  std::vector<kernels::Word> constants;
  std::vector<kernels::Table> tables;
  kernels::OperandArrays uploaded;
  kernels::Geometry geometry;
  std::vector<kernels::Word> closure;  ///< Kept, so that a launch need not allocate it.
};

/// Copies of small arrays in device memory, which last as long as this does.
class Uploads {
 public:
  explicit Uploads(Device const& device) : device_(device) {}

  template <class T>
  T* operator()(std::vector<T> const& values) {
    if (values.empty()) return nullptr;
    Index const bytes = std::ssize(std::as_bytes(std::span(values)));
    memory_.push_back(device_.allocate("tally::operands", bytes));
    device_.upload(memory_.back().get(), values.data(), bytes);
    return reinterpret_cast<T*>(memory_.back().get());
  }

 private:
  Device const& device_;
  std::vector<Memory> memory_;
};

}  // namespace tally::engine

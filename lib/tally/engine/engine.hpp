#pragma once

#include <tally/engine/calls.hpp>
#include <tally/engine/compiled_sweep.hpp>
#include <tally/engine/exchanger.hpp>
#include <tally/engine/interpret.hpp>
#include <tally/plan/plan.hpp>
#include <tally/ranks/communicator.hpp>

#include <utility>

namespace tally::engine {

/// The ranks that run a plan.
struct Company {
  ranks::Communicator communicator;
  /// What sweeps are divided among, if not all of the device's. The order of a sum follows from
  /// it, so it is the same on every rank.
  int processors = 0;
};

/// Runs the passes of one plan, on buffers that it does not own.
class Engine {
 public:
  /// `buffers` has the address of each of the plan's. It rehearses the library's calls, which
  /// overwrites buffers: none may hold anything yet.
  Engine(Device& device, plan::Plan const& plan, std::vector<std::byte*> buffers,
         Company company = {});
  ~Engine();

  /// Before any launch, unless the plan is interpreted, waits for its sweeps and loads them. Throws
  /// compile::CompileError.
  void load(compile::Compilation& compilation);

  /// Queues a pass. Nothing is allocated and, but for an exchange, nothing copied or waited for.
  /// An exchange only starts, and goes on beside the passes that do not need it.
  void launch(int pass, kernels::Moment const& moment) const {
    if (under_way_ != nullptr && under_way_->is_needed_by(plan_.passes[pass])) finish_exchange();
    passes_[pass].launch(moment);
  }
  /// Ends the exchange that is under way, if one is. It must not outlast its block.
  void finish_exchange() const {
    if (under_way_ != nullptr) std::exchange(under_way_, nullptr)->finish();
  }

  /// Gives an external buffer another address for the passes queued from now on, in one launch.
  void rebind(int buffer, std::byte* data);

  /// Whether a pass is one team's work, so that one launch can repeat it.
  bool is_one_team(int pass) const { return passes_[pass].is_one_team; }

  /// False for a resident pass for which the device has no room.
  bool can_launch(int pass) const { return passes_[pass].launch != nullptr; }

  /// These queue a change of the counter that relative launches add to their own.
  void set_clock(Index counter) const { device_.wind(&workspace_.clock->counter, counter, false); }
  void advance_clock(Index iterations) const {
    device_.wind(&workspace_.clock->counter, iterations, true);
  }
  /// Forgets a stop, so that launches have their effect again. The device must be idle.
  void restart() const;
  /// The stop and the failure, as far as the device has got.
  kernels::Clock const volatile& status() const { return *workspace_.status; }
  bool has_stopped() const { return status().end != ops::greatest<Index>(); }
  bool has_ended() const { return has_stopped() || status().failure != 0; }

 private:
  struct Ready {
    Launcher launch;
    bool is_one_team = false;
  };
  /// The accesses to an external buffer.
  struct Uses {
    std::vector<kernels::Access*> on_host, on_device;
    kernels::Access* const* uploaded = nullptr;  ///< `on_device`, where a kernel can read it.
  };

  Ready prepare(int pass, plan::Sweep const& sweep);
  void adopt(BoundSweep& sweep, CompiledSweep const& compiled);
  Ready prepare(std::string const& label, plan::Call const& call);
  Ready prepare(plan::Pass const& pass, plan::Exchange const& exchange);
  std::byte* address(plan::Operand const& operand, Index turn) const;
  kernels::Access bind(plan::Access const& access) const;

  Device& device_;
  plan::Plan const& plan_;
  std::vector<std::byte*> buffers_;
  Company company_;
  std::map<int, Uses> external_uses_;
  Uploads uploads_{device_};
  std::vector<std::unique_ptr<BoundSweep>> sweeps_;
  std::vector<DeviceMatrix> matrices_;
  std::vector<Ready> passes_;
  mutable Exchanger* under_way_ = nullptr;
  std::shared_ptr<kernels::Workspace const> workspace_views_;
  kernels::Workspace workspace_{};
};

}  // namespace tally::engine

#pragma once

// Kokkos's default execution space, behind a header that does not include Kokkos.

#include <tally/kernels/geometry.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tally::engine {

/// The bytes of a View, which it keeps alive.
using Memory = std::shared_ptr<std::byte>;

/// Launches a deck's sweep on a Kokkos::TeamPolicy of these sizes. `closure` has the layout of
/// kernels::KernelOf. If the teams must be resident `together` and the device cannot guarantee
/// that, nothing is queued, and the result is false.
using CompiledSweep = std::function<bool(std::string const& label, kernels::Policy const& sizes,
                                         void const* closure, bool together)>;

/// A box of elements, to be copied between two strided arrays. Axes that it lacks have extent 1.
struct BoxCopy {
  void* to;
  void const* from;
  Index element_bytes;
  Index extents[max_rank], to_strides[max_rank], from_strides[max_rank];  ///< In elements.
  Index first = 0;  ///< In a list, the `steps` of the boxes before it.

  /// It merges axes that are contiguous on both sides.
  static BoxCopy of(void* to, std::vector<Index> const& to_strides, void const* from,
                    std::vector<Index> const& from_strides, std::vector<Index> const& shape,
                    Index element_bytes);
  /// Into how many pieces of work a kernel cuts it.
  Index steps() const;
};

/// Initialises and finalises Kokkos, for a program that has no other use for it. Throws
/// InputError if there is no suitable device.
class Runtime {
 public:
  explicit Runtime(std::vector<std::string> kokkos_options = {});
  ~Runtime();
  Runtime(Runtime const&) = delete;
  Runtime& operator=(Runtime const&) = delete;
};

/// A profiling region for Kokkos Tools, as long as it lives. Without a tool it costs two calls.
class Region {
 public:
  explicit Region(std::string const& label);
  ~Region();
  Region(Region const&) = delete;
  Region& operator=(Region const&) = delete;
};

/// A queue of kernels, and a second one for copies that must not wait for it.
class Device {
 public:
  /// `space` points to an instance of the default execution space; null stands for the default one.
  explicit Device(void const* space = nullptr);
  ~Device();
  Device(Device const&) = delete;
  Device& operator=(Device const&) = delete;

  static bool is_gpu();
  static std::string backend();
  static std::string kokkos_version();
  std::string name() const;
  /// Multiprocessors, or threads.
  int processors() const;
  Index free_bytes() const;
  /// Equal for processes that share the device's memory.
  std::size_t identity() const;
  /// Among the GPUs that this process sees. A CPU's is 0.
  int number() const;

  /// Points to the execution space instance.
  void const* space() const;

  /// For arrays of several types in turn.
  Memory allocate(std::string const& label, Index bytes) const;
  /// A `View<T**>`, indexed by iteration and then by element.
  Memory allocate_history(std::string const& label, Type type, Index rows, Index row_size) const;
  /// Host memory that kernels can write to.
  static Memory allocate_pinned(std::string const& label, Index bytes);
  /// It keeps its Views alive. They are zero once the queue has got this far.
  std::shared_ptr<kernels::Workspace const> allocate_workspace(
      kernels::WorkspaceSize const& size) const;

  /// These wait for their own copy, but not for kernels.
  void upload(void* to, void const* from, Index bytes) const;
  void download(void* to, void const* from, Index bytes) const;
  /// A download to pinned memory with a queue of its own, which another thread may call: it makes
  /// no call to Kokkos, whose tools expect one thread.
  std::function<void(void* to, void const* from, Index bytes)> downloader() const;

  /// These are queued.
  void copy(void* to, void const* from, Index bytes) const;
  void copy_box(BoxCopy const& box) const;
  /// In one launch. The list is in device memory, and `steps` is the sum of its boxes'.
  void copy_boxes(BoxCopy const* boxes, Index count, Index steps) const;
  void fill(void* to, Index bytes, std::byte value) const;
  /// Sets a word of the clock, or adds to it.
  void wind(Index* word, Index value, bool adds) const;
  /// Points some accesses at other data. They and the list of them are in device memory.
  void repoint(kernels::Access* const* accesses, Index count, void* data) const;

  void fence() const;

  /// Marks the queue's present end. The result waits for that, on any thread.
  std::function<void()> mark() const;

  /// Marks the queue's present end, then waits for the mark before, so that the device is never
  /// idle.
  void wait_for_previous_mark();

  /// Whether a Kokkos tool is loaded, which should see each pass that is launched.
  static bool is_watched();

  /// Whether `capture` works, and saves time. A Kokkos tool fences at each launch, which cannot be
  /// recorded, and it would not see the launches that are replayed.
  static bool can_replay();

  /// Records what `queue` launches. The result launches all of it again in one call.
  std::function<void()> capture(std::function<void()> const& queue) const;
  /// Says that the kernel just queued waits for the one before it, so a capture may start it early.
  void allow_early_start() const;

  /// Queues the one kernel that `queue` launches, such that all its teams are resident at once.
  /// Returns false, and queues nothing, if the device cannot guarantee that.
  bool launch_together(std::function<void()> const& queue) const;

  /// For a sweep that was compiled over the stand-in for Kokkos. Throws compile::CompileError.
  CompiledSweep load_direct(std::string const& file, std::string const& name) const;

 private:
  struct Queues;
  std::unique_ptr<Queues> queues_;
};

}  // namespace tally::engine

#pragma once

// Runs a deck on a simulation's own Views, an iteration for each of its steps.

#include <tally/require_cxx20.hpp>

#include <Kokkos_Core.hpp>

#include <tally/error.hpp>
#include <tally/monitor/stepper.hpp>
#include <tally/ranks/mpi.hpp>

#include <any>

namespace tally {

using monitor::Box;
using monitor::Varying;

/// Bind the Views, load a deck, and then step. A Monitor must be gone before Kokkos is finalised.
/// It throws InputError and RunError; it never prints, exits or initialises anything.
class Monitor {
 public:
  using Space = Kokkos::DefaultExecutionSpace;
  using Options = monitor::Options;
  using Engine = compile::EngineChoice;

  /// Its kernels are queued on `space`, in order with the caller's own.
  explicit Monitor(Space const& space, Options options = {})
      : stepper_(&space, {}, std::move(options)) {}

#ifdef TALLY_HAS_MPI
  /// Each rank's Views are its parts of the whole. All ranks make the same calls, but for `bind`,
  /// `steps` and `warnings`, and all throw if one does.
  Monitor(Space const& space, MPI_Comm communicator, Options options = {})
      : stepper_(&space, ranks::duplicate(communicator), std::move(options)) {}
#endif

  /// Makes a View the deck's `external(name)`, and keeps it alive. Its place is a Box or a Varying
  /// axis; by default, that which the name has, or else the rows after the last rank's.
  ///
  /// Once a deck is loaded, a name can be bound again to a View of the same type, shape and
  /// strides, which costs one small launch. With a Varying axis, that extent and the strides may
  /// differ. With several ranks, a mistake is thrown by the next call that all make.
  template <class View>
  void bind(std::string const& name, View const& view, monitor::Placement const& place = {}) {
    static_assert(Kokkos::SpaceAccessibility<Space, typename View::memory_space>::accessible,
                  "the default execution space cannot read this View");
    constexpr int rank = View::rank;
    static_assert(rank <= max_rank, "a deck's arrays have at most six axes");
    monitor::Binding binding{
        view.data(), storage_for<typename View::non_const_value_type>(), rank, {}, {}};
    for (int axis = 0; axis < rank; ++axis) {
      binding.extents[axis] = static_cast<Index>(view.extent(axis));
      binding.strides[axis] = static_cast<Index>(view.stride(axis));
    }
    if (!stepper_.bind(name, binding, place)) return;
    // Assigning to the View that is held allocates nothing.
    std::any& held = views_[name];
    if (auto* const same = std::any_cast<View>(&held))
      *same = view;
    else
      held = view;
  }

  /// Plans and compiles a deck, and runs what comes before its loop over `steps()`.
  void load(std::filesystem::path const& deck) { stepper_.load(deck, std::nullopt); }
  void load_text(std::string const& deck) { stepper_.load("deck", deck); }

  /// Queues one iteration. After a `break`, it only counts.
  void step() { stepper_.step(std::nullopt); }
  /// The time is a coordinate of the step's rows, and the deck's `external("time")`.
  void step(double time) { stepper_.step(time); }
  /// How many there have been, with those before a restart.
  Index steps() const { return stepper_.steps(); }

  /// From now on, the records go to a file after every so many steps, or with 0, only when asked.
  /// Unless `restart` takes up an earlier history of that name, that is set aside.
  void append_to(std::filesystem::path const& path, Index every = 100) {
    stepper_.append_to(path, every);
  }
  /// Goes back to where that file's Monitor was after so many steps, and drops its later rows.
  void restart(Index step) { stepper_.restart(step); }

  // The rest wait for the device, and throw if a check has failed. Steps may follow them.

  /// Appends the rows that the file lacks. The destructor does so too, but cannot throw.
  void flush() { stepper_.flush(); }
  /// Flushes, and stores the deck's state, so that `restart(steps())` will work. With `keep`, all
  /// but that many of the newest states are removed.
  void checkpoint(std::optional<Index> keep = {}) { stepper_.checkpoint(keep); }

  /// The newest row of a record of single numbers, on every rank. Throws if it has none yet.
  double latest(std::string const& name) { return stepper_.latest(name); }
  /// Likewise of any record, if it has a row.
  std::optional<io::Array> latest_row(std::string const& name) { return stepper_.latest_row(name); }

  /// Whether the deck has reached a `break`.
  bool has_stopped() { return stepper_.has_stopped(); }
  /// The records so far, and what the deck would save if it ended now. Only rank 0 gets any.
  io::Results results() { return stepper_.results(); }
  /// Writes those, in place of an earlier output but of no other file.
  void write(std::filesystem::path const& path) { stepper_.write(path); }

  /// What the program would print, such as why the deck is interpreted.
  std::vector<std::string> warnings() const { return stepper_.warnings(); }

 private:
  template <class T>
  static constexpr Storage storage_for() {
    constexpr bool is_signed = std::is_signed_v<T>;
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= (is_signed ? 8 : 4),
                  "a View's elements must be bools, floats, doubles or integers other than uint64");
    return std::is_same_v<T, bool> ? Storage::boolean
           : sizeof(T) == 1        ? (is_signed ? Storage::int8 : Storage::uint8)
           : sizeof(T) == 2        ? (is_signed ? Storage::int16 : Storage::uint16)
           : is_signed             ? storage_of(type_for<T>)
                                   : Storage::uint32;
  }

  std::map<std::string, std::any> views_;  ///< They outlive the stepper, whose kernels read them.
  monitor::Stepper stepper_;
};

}  // namespace tally

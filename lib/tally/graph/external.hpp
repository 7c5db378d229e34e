#pragma once

// The arrays that a host program lends a deck.

#include <tally/graph/split.hpp>
#include <tally/io/source.hpp>

namespace tally::graph {

/// An array in the device memory of a host program.
struct External {
  /// An axis whose extent changes between steps. Each rank has the same room along it, and its rows
  /// at the start of that.
  struct Varying {
    int axis;
    std::shared_ptr<External const> ends;
  };

  io::Description description;  ///< Of the whole, if ranks share it.
  std::vector<Index> strides;   ///< Of this rank's part, in elements.
  Index span = 0;               ///< From that part's first element to past its last.
  std::optional<Split> split;
  bool is_agreed = false;  ///< Whether a scalar is known to be the same on all ranks.

  std::optional<Varying> varying;
  /// The name of a varying axis, if this says where its rows end: for each place along the axis,
  /// the first place of that rank's room that is empty. So a rank holds one int64, with stride 0.
  std::string ends_of;
  /// Whether it is the time of a step, which has no value before the first.
  bool is_time = false;
  /// How many ranks' rows it joins, if the host program has not said which of them are ghosts.
  int joined_ranks = 1;
};

using Externals = std::map<std::string, std::shared_ptr<External const>>;

/// The name of the time, unless an array has it.
inline constexpr char const* time_name = "time";

/// The label of the feed that says where a varying axis's rows end.
inline std::string label_of_ends(std::string const& axis_name) { return "ends of " + axis_name; }

/// An array that one process holds with these strides.
External strided_external(Storage storage, Shape const& shape, std::vector<Index> strides);

/// The room to give a rank's rows along a varying axis.
Index room_for(Index rows);

/// A row-major array with a varying axis. `room` is the shape of each rank's part.
External varying_external(Storage storage, Shape const& room, int axis,
                          std::string const& axis_name, int ranks);

External time_external();

}  // namespace tally::graph

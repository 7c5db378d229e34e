#pragma once

// The buffers that a checkpoint holds, and the copies between them and its whole arrays.

#include <tally/io/results.hpp>
#include <tally/run/site.hpp>

namespace tally::run {

struct Entry {
  std::string name;
  int buffer;
  graph::NodeId node;
  std::optional<graph::Split> split;
  bool is_side = false;  ///< If so, it is 0 in a checkpoint that lacks it.
  /// If the buffer has the first component along this axis, those of the others.
  int axis = plan::none;
  std::vector<int> others;
  bool is_halo = false;      ///< If so, it is restored from an array that another entry saves.
  bool counts_rows = false;  ///< Whether it only counts the rows under a guard.
};

/// The variables of a loop, for a run that has got to `block`.
std::vector<Entry> entries_of(plan::Plan const& plan, plan::Loop const& own, graph::Block block);
/// The counts of rows that the device keeps.
std::vector<Entry> counts_of(plan::Plan const& plan);
/// The names of the states' arrays, in order.
std::string variables_of(plan::Plan const& plan, graph::Block block);

/// All ranks make these two calls, and the first gets the arrays.
io::Result collect(Site& site, Entry const& entry);
void add_entries(io::Checkpoint& checkpoint, Site& site, std::vector<Entry> const& entries);

// These throw InputError if the checkpoint lacks what they look for.

[[noreturn]] void refuse_checkpoint(std::string const& part);
std::vector<Index> find_integers(io::Checkpoint const& checkpoint, std::string const& name,
                                 Index count);
void require_entries(plan::Plan const& plan, io::Checkpoint const& checkpoint, graph::Block block,
                     std::vector<Entry> const& entries);
void restore(Site const& site, io::Checkpoint const& checkpoint, std::vector<Entry> const& entries);

}  // namespace tally::run

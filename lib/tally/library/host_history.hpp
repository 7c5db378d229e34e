#pragma once

// A History's copy on the host. It needs no Kokkos, so the code that writes it stays off the GPU's
// compiler.

#include <tally/library/bin_range.hpp>
#include <tally/library/detail/channel.hpp>
#include <tally/library/detail/describe.hpp>

#include <any>
#include <memory>
#include <vector>

namespace tally {

struct HostColumn {
  std::string name;
  Type type;
  std::vector<Index> shape;      ///< The first axis is the rows.
  void const* data;              ///< Row-major.
  std::any view;                 ///< The host View that owns `data`.
  std::vector<BinRange> bins{};  ///< Along the last axes, if histograms have filled them.
};

struct HostHistory {
  std::vector<HostColumn> columns;
  Index rows = 0;
  std::string backend;
  std::string device = "unknown";
  std::shared_ptr<detail::Channel> channel{};  ///< To the ranks that have the same copy, if any.

  /// A column of the History that this was copied from, as a host View indexed by row first.
  template <class Column>
  typename Column::HostView operator[](Column const& wanted) const {
    for (HostColumn const& column : columns) {
      auto const* const view = std::any_cast<typename Column::HostView>(&column.view);
      if (view != nullptr && column.name == wanted.name()) return *view;
    }
    detail::refuse("HostHistory", "it has no column like '", wanted.name(), "'");
  }
};

namespace detail {

/// Only one rank's copy is written, so whatever else the others had would be lost.
inline void require_alike(Channel& channel, HostHistory const& history) {
  Digest shapes, contents;
  std::vector<Digest> each;
  for (HostColumn const& column : history.columns) {
    Index bytes = size_of(column.type);
    shapes.add_bytes(column.name).add(column.type);
    for (Index const extent : column.shape) shapes.add(extent), bytes *= extent;
    contents.add(each.emplace_back().add_bytes(
        {static_cast<char const*>(column.data), static_cast<std::size_t>(bytes)}));
  }
  if (channel.agree("History", contents.add(shapes))) return;
  if (!channel.agree("History", shapes))
    refuse("History", "the ranks must have the same columns, and copy the same number of rows");
  for (std::size_t k = 0; k < each.size(); ++k) {
    if (channel.agree("History", each[k])) continue;
    refuse(
        "History", "'", history.columns[k].name,
        "' differs between the ranks: fill the same rows on all, through a Workspace that has the "
        "Communicator, or keep it in a History that has none");
  }
}

}  // namespace detail
}  // namespace tally

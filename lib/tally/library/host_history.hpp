#pragma once

// A History's copy on the host. It needs no Kokkos, so the code that writes it stays off the GPU's
// compiler.

#include <tally/library/detail/describe.hpp>

#include <any>
#include <vector>

namespace tally {

struct HostColumn {
  std::string name;
  Type type;
  std::vector<Index> shape;  ///< The first axis is the rows.
  void const* data;          ///< Row-major.
  std::any view;             ///< The host View that owns `data`.
};

struct HostHistory {
  std::vector<HostColumn> columns;
  Index rows = 0;
  std::string backend;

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

}  // namespace tally

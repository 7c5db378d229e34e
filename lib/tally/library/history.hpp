#pragma once

#include <tally/kernels/device_name.hpp>
#include <tally/kernels/kokkos_ext.hpp>
#include <tally/library/detail/column_record.hpp>
#include <tally/library/host_history.hpp>
#include <tally/library/workspace.hpp>
#include <tally/ops/functions.hpp>

#include <algorithm>
#include <concepts>
#include <functional>

namespace tally {
namespace detail {

template <class T, int Rank>
struct WithAxes {
  using Type = typename WithAxes<T*, Rank - 1>::Type;
};

template <class T>
struct WithAxes<T, 0> {
  using Type = T;
};

template <class T, int Rank, class MemorySpace>
using RowMajor = Kokkos::View<typename WithAxes<T, Rank>::Type, Kokkos::LayoutRight, MemorySpace>;

/// A column's View has this label, and then the column's name.
inline constexpr std::string_view history_label = "tally::history::";

}  // namespace detail

/// A handle to one of a History's columns, whose rows have `Rank` axes. Copies share the memory.
template <class T, int Rank, class MemorySpace = Kokkos::DefaultExecutionSpace::memory_space>
class Column {
 public:
  using View = detail::RowMajor<T, Rank + 1, MemorySpace>;
  using HostView = detail::RowMajor<T, Rank + 1, Kokkos::HostSpace>;
  using Row = detail::RowMajor<T, Rank, MemorySpace>;

  Column() = default;
  explicit Column(View view) : view_(std::move(view)) {}

  std::string name() const {
    std::string const label = view_.label();
    return label.substr(label.starts_with(detail::history_label) ? detail::history_label.size()
                                                                 : 0);
  }

  /// All the rows, for kernels that read earlier results.
  KOKKOS_FUNCTION View const& view() const { return view_; }

  /// The place for an iteration's result.
  Row row(Index index) const {
    auto const rows = static_cast<Index>(view_.extent(0));
    if (index < 0 || index >= rows)
      detail::refuse("Column", "'", name(), "' has ", rows, " rows, and no row ", index);
    return subview(index, std::make_integer_sequence<int, Rank>{});
  }

 private:
  template <int... Axes>
  Row subview(Index index, std::integer_sequence<int, Axes...> /*axes*/) const {
    return Kokkos::subview(view_, index, (static_cast<void>(Axes), Kokkos::ALL)...);
  }

  View view_;
};

/// Named columns in device memory, with a row for each iteration. Rows start as zeros.
template <class Space = Kokkos::DefaultExecutionSpace>
class History {
 public:
  /// Columns are allocated and copied on `space`, which should be the instance that fills them.
  History(Space const& space, Index rows) : space_(space), rows_(rows) { check_rows(); }

  /// Every rank has the same columns and rows. Those that are reduced across the ranks stay zeros
  /// until `to_host`, or the Communicator's `merge`.
  History(Space const& space, Index rows, Communicator<Space> const& ranks)
      : space_(space),
        rows_(rows),
        channel_(ranks.ledger()->channel()),
        merge_([ledger = ranks.ledger()] { ledger->merge("History"); }) {
    guard([&] { check_rows(); });
  }

  Index rows() const { return rows_; }

  /// Allocates a column whose rows are arrays of these extents, or with none, numbers.
  template <class T = double, std::integral... Extents>
  Column<T, sizeof...(Extents), typename Space::memory_space> add(std::string const& name,
                                                                  Extents... extents) {
    using Added = Column<T, sizeof...(Extents), typename Space::memory_space>;
    static_assert(ops::is_bool<T> || (std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8)),
                  "a column holds bool, std::int32_t, std::int64_t, float or double");
    typename Added::View view;
    guard([&] {
      check(name, {rows_, static_cast<Index>(extents)...});
      view = typename Added::View(
          Kokkos::view_alloc(space_, std::string(detail::history_label) + name), rows_, extents...);
    });
    auto const copy = [view, name, extents...](Space const& space, Index rows) {
      typename Added::HostView const host(
          Kokkos::view_alloc(view.label(), Kokkos::WithoutInitializing), rows, extents...);
      Kokkos::deep_copy(space, host, typename Added::View(view.data(), rows, extents...));
      return HostColumn{
          name, type_for<T>, {rows, static_cast<Index>(extents)...}, host.data(), host};
    };
    auto const record = std::make_shared<detail::ColumnRecord>(
        std::as_bytes(std::span(view.data(), view.size())),
        std::vector<Index>{static_cast<Index>(extents)...}, channel_.get());
    columns_.push_back({name, copy, record});
    return Added(view);
  }

  HostHistory to_host() const { return to_host(rows_); }

  /// Waits for the instance, and copies the first `rows` rows of every column. With a Communicator
  /// it is collective, and every rank gets the same.
  HostHistory to_host(Index rows) const {
    HostHistory host{{}, rows, Space::name(), kernels::device_name(space_), channel_};
    guard([&] {
      if (rows < 0 || rows > rows_)
        detail::refuse("History", "it has ", rows_, " rows, and cannot copy ", rows);
      kernels::Region const region("tally::History::to_host");
      if (merge_) merge_();
      for (Entry const& column : columns_)
        host.columns.emplace_back(column.copy(space_, rows)).bins = column.record->bins();
      kernels::fence(space_, "tally::History::to_host");
    });
    if (channel_) detail::require_alike(*channel_, host);
    return host;
  }

 private:
  struct Entry {
    std::string name;
    std::function<HostColumn(Space const&, Index)> copy;
    std::shared_ptr<detail::ColumnRecord const> record;  ///< It goes before the View in `copy`.
  };

  template <class Work>
  void guard(Work const& work) const {
    channel_ ? channel_->guard("History", work) : work();
  }

  void check_rows() const {
    if (rows_ < 0) detail::refuse("History", "it cannot have ", rows_, " rows");
  }

  /// A name that an output file would refuse must not wait until the run is over.
  void check(std::string const& name, std::vector<Index> const& shape) const {
    constexpr std::size_t longest_name = 200;
    auto const is_plain = [](char c) {
      return c == '_' || ('0' <= c && c <= '9') || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z');
    };
    if (name.empty() || name.size() > longest_name || !std::ranges::all_of(name, is_plain) ||
        name == "iteration" || name.starts_with("_nc4")) {
      detail::refuse("History", "a column cannot be called '", name, "': a name is 1 to ",
                     longest_name, " letters, digits and underscores, other than 'iteration'");
    }
    if (std::ranges::find(columns_, name, &Entry::name) != columns_.end())
      detail::refuse("History", "it has a column '", name, "' already");
    double elements = 1;
    for (Index const extent : shape) elements *= static_cast<double>(extent);
    if (std::ranges::min(shape) < 0 || elements > 0x1p48)
      detail::refuse("History", "'", name, "' cannot have the extents ", detail::listed(shape));
  }

  Space space_;
  Index rows_;
  std::shared_ptr<detail::Channel> channel_;
  std::function<void()> merge_;
  std::vector<Entry> columns_;
};

}  // namespace tally

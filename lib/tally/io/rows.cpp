#include <tally/io/rows.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/picks.hpp>

namespace tally::io {
namespace {

Index bytes_in(Array const& array) { return element_count(array.shape) * size_of(array.storage); }

Shape shape_of_row(Array const& array) { return {array.shape.begin() + 1, array.shape.end()}; }

/// Rows in a file, and then more.
class JoinedRows : public FileArray {
 public:
  JoinedRows(Result earlier, Result later)
      : earlier_(std::move(earlier)), later_(std::move(later)) {}

  void read(Index offset, std::span<std::byte> out) const override {
    Index const seam = bytes_in(earlier_.array);
    Index const before = std::clamp<Index>(seam - offset, 0, std::ssize(out));
    if (before > 0) earlier_.read(offset, out.first(before));
    if (before < std::ssize(out)) later_.read(offset + before - seam, out.subspan(before));
  }

 private:
  Result earlier_, later_;
};

void prepend(Array const& earlier, Array& later) {
  later.shape[0] += earlier.shape[0];
  later.bytes.insert(later.bytes.begin(), earlier.bytes.begin(), earlier.bytes.end());
}

/// A record's iterations, and then its other coordinates.
auto row_axes(auto& record) {
  std::vector axes{record.axes.data()};
  for (auto& axis : record.row_coordinates) axes.push_back(&axis);
  return axes;
}

bool have_alike_rows(Result const& a, Result const& b) {
  auto const alike = [](auto const* x, auto const* y) {
    return *x && (*x)->coordinate && (*x)->coordinate->storage == (*y)->coordinate->storage;
  };
  return a.is_record && !a.axes.empty() && a.array.storage == b.array.storage &&
         shape_of_row(a.array) == shape_of_row(b.array) &&
         (a.array.shape[0] == 0 || std::ranges::equal(row_axes(a), row_axes(b), alike));
}

/// Records that share an axis go on sharing it.
using Renewed = std::map<std::shared_ptr<Axis const>, std::shared_ptr<Axis const>>;

}  // namespace

Results join_rows(Results const& earlier, Results later) {
  std::map<std::string_view, Result const*> namesakes;
  for (Result const& result : earlier.results) namesakes[result.name] = &result;
  Renewed renewed;
  for (Result& record : later.results) {
    if (!record.is_record) continue;
    Result const* const old = namesakes[record.name];
    if (old == nullptr || !have_alike_rows(*old, record))
      detail::fail("its record '{}' is missing, or has rows of another kind", record.name);
    if (old->array.shape[0] == 0) continue;
    auto const old_axes = row_axes(*old);
    auto old_axis = old_axes.begin();
    for (auto* const axis : row_axes(record)) {
      auto& longer = renewed[*axis];
      if (!longer) {
        Axis own = **axis;
        prepend(*(**old_axis)->coordinate, *own.coordinate);
        if (own.bounds && (**old_axis)->bounds) prepend(*(**old_axis)->bounds, *own.bounds);
        longer = std::make_shared<Axis const>(std::move(own));
      }
      *axis = longer, ++old_axis;
    }
    if (old->in_file || record.in_file) {
      record.in_file = std::make_shared<JoinedRows>(*old, record);
      record.array.shape[0] += old->array.shape[0];
      record.array.bytes = {};
    } else {
      prepend(old->array, record.array);
    }
  }
  return later;
}

Results first_rows(Results results, std::function<Index(Result const&)> const& count) {
  std::erase_if(results.results, [](Result const& result) { return !result.is_record; });
  Renewed renewed;
  for (Result& record : results.results) {
    Picks const rows(count(record));
    if (record.in_file)
      record.array.shape[0] = rows.size();
    else
      record.array = take_rows(record.array, rows);
    for (auto* const axis : row_axes(record)) {
      auto& shorter = renewed[*axis];
      if (!shorter || shorter->coordinate->shape[0] != rows.size())
        shorter = std::make_shared<Axis const>(take_rows(**axis, rows));
      *axis = shorter;
    }
  }
  return results;
}

Array row_of(Result const& record, Index row) {
  Array array{record.array.storage, shape_of_row(record.array)};
  array.bytes.resize(bytes_in(array));
  record.read(row * bytes_in(array), array.bytes);
  return array;
}

}  // namespace tally::io

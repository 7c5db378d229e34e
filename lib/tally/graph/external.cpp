#include <tally/graph/external.hpp>

namespace tally::graph {
namespace {

/// The whole of which each rank holds a part like this one.
External repeated_along(External part, int axis, int ranks) {
  Shape& shape = part.description.shape;
  shape[axis] *= ranks;
  if (ranks > 1) part.split = Split::evenly(shape, axis, ranks);
  return part;
}

}  // namespace

External strided_external(Storage storage, Shape const& shape, std::vector<Index> strides) {
  External external{{storage, shape}, std::move(strides), 1};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // Along an axis with at most one element, any stride means the same.
    if (shape[axis] <= 1) external.strides[axis] = strides_of(shape)[axis];
    if (element_count(shape) > 0) external.span += (shape[axis] - 1) * external.strides[axis];
  }
  return external;
}

// A step works on all the room, and outgrowing it costs a new plan.
Index room_for(Index rows) {
  constexpr Index unit = 64;
  return (rows + rows / 2) / unit * unit + unit;
}

External varying_external(Storage storage, Shape const& room, int axis,
                          std::string const& axis_name, int ranks) {
  External ends = repeated_along(strided_external(Storage::int64, {room[axis]}, {0}), 0, ranks);
  ends.ends_of = axis_name;
  External rows = repeated_along(strided_external(storage, room, strides_of(room)), axis, ranks);
  rows.varying = {axis, std::make_shared<External const>(std::move(ends))};
  return rows;
}

External time_external() {
  External time = strided_external(Storage::float64, {}, {});
  time.is_time = time.is_agreed = true;
  return time;
}

}  // namespace tally::graph

#include <tally/monitor/external_arrays.hpp>

#include <tally/monitor/tiling.hpp>

#include <algorithm>
#include <bit>
#include <utility>

namespace tally::monitor {
namespace {

Index count_of(BoundView const& bound) { return bound.view.extents[bound.varying()->axis]; }

std::vector<Index> strides_in(Binding const& view) {
  return {view.strides, view.strides + view.rank};
}

Index* word_in(engine::Memory const& memory) { return reinterpret_cast<Index*>(memory.get()); }

}  // namespace

ExternalArrays::ExternalArrays(engine::Device const& device,
                               ranks::Communicator const& communicator, Views const& views,
                               ExternalArrays const* earlier)
    : device_(device), communicator_(communicator) {
  for (auto const& [name, bound] : views) {
    Varying const* const varying = bound.varying();
    if (varying == nullptr) continue;
    Index const known =
        std::max(varying->room, earlier != nullptr ? earlier->axes_.at(varying->name).room : 0);
    Index& room = axes_[varying->name].room;
    room = std::max(
        room, known > 0 && count_of(bound) <= known ? known : graph::room_for(count_of(bound)));
  }
  for (auto& [name, axis] : axes_) communicator.maximum({&axis.room, 1});
  for (auto const& [name, bound] : views)
    externals_[name] = std::make_shared<graph::External const>(describe(name, bound));
  externals_.emplace(graph::time_name,
                     std::make_shared<graph::External const>(graph::time_external()));
}

std::vector<graph::Box> ExternalArrays::gather_boxes(BoundView const& bound) const {
  struct Place {
    Index first[max_rank], extents[max_rank];
  };
  Binding const interior = bound.interior();
  bool const is_placed = bound.box() != nullptr && !bound.box()->first.empty();
  Place own{};
  if (is_placed) std::ranges::copy(bound.box()->first, own.first);
  std::copy_n(interior.extents, interior.rank, own.extents);
  std::vector<Place> places(communicator_.size());
  communicator_.all_gather(std::as_bytes(std::span(&own, 1)),
                           reinterpret_cast<std::byte*>(places.data()));

  std::vector<graph::Box> boxes;
  for (Place& place : places) {
    if (!is_placed && !boxes.empty()) place.first[0] = boxes.back().end[0];
    graph::Box box{{place.first, place.first + interior.rank}, Shape(interior.rank)};
    std::ranges::transform(box.first, place.extents, box.end.begin(), std::plus());
    boxes.push_back(std::move(box));
  }
  return boxes;
}

graph::External ExternalArrays::describe(std::string const& name, BoundView const& bound) const {
  Binding const view = bound.interior();
  Shape shape = shape_of(view);
  if (Varying const* const varying = bound.varying()) {
    shape[varying->axis] = axes_.at(varying->name).room;
    return graph::varying_external(view.storage, shape, varying->axis, varying->name,
                                   communicator_.size());
  }
  graph::External external = graph::strided_external(view.storage, shape, strides_in(view));
  if (view.rank == 0) return external;
  std::vector<graph::Box> boxes = gather_boxes(bound);
  Shape const& whole = external.description.shape = tiled_shape(name, boxes, communicator_);
  if (communicator_.size() > 1) external.split = graph::Split::of_boxes(whole, std::move(boxes));
  Index knows_ghosts = bound.box() != nullptr && !bound.box()->ghosts.empty() ? 1 : 0;
  communicator_.maximum({&knows_ghosts, 1});
  if (knows_ghosts == 0) external.joined_ranks = communicator_.size();
  return external;
}

run::Addresses ExternalArrays::allocate(graph::Program const& program, Views const& views) {
  run::Addresses addresses;
  for (graph::Feed const& feed : program.inputs) {
    if (!feed.external) continue;
    graph::External const& external = *feed.external;
    engine::Memory* const own = external.is_time            ? &time_
                                : !external.ends_of.empty() ? &axes_.at(external.ends_of).end
                                : external.varying          ? &rooms_[feed.label]
                                                            : nullptr;
    if (own != nullptr) {
      Index const bytes = external.span * size_of(feed.storage());
      *own = device_.allocate("tally::monitor::" + feed.label, bytes);
      device_.fill(own->get(), bytes, {});
    }
    addresses[feed.label] = own != nullptr ? own->get() : address_of(views.at(feed.label));
  }
  return addresses;
}

std::byte* ExternalArrays::address_of(BoundView const& bound) const {
  Binding const interior = bound.interior();
  return is_empty(interior) ? nothing_.get()
                            : static_cast<std::byte*>(const_cast<void*>(interior.data));
}

bool ExternalArrays::has_room_for(Views const& views) const {
  return std::ranges::all_of(rooms_, [&](auto const& room) {
    BoundView const& bound = views.at(room.first);
    return count_of(bound) <= axes_.at(bound.varying()->name).room;
  });
}

void ExternalArrays::copy_varying(Views const& views) {
  for (auto const& [name, room] : rooms_) {
    BoundView const& bound = views.at(name);
    Binding const& view = bound.view;
    if (!is_empty(view)) {
      device_.copy_box(engine::BoxCopy::of(room.get(), externals_.at(name)->strides, view.data,
                                           strides_in(view), shape_of(view),
                                           size_of(view.storage)));
    }
    Axis& axis = axes_.at(bound.varying()->name);
    if (std::exchange(axis.count, count_of(bound)) != count_of(bound))
      device_.wind(word_in(axis.end), communicator_.rank() * axis.room + axis.count, false);
  }
}

void ExternalArrays::set_time(double time) const {
  if (time_) device_.wind(word_in(time_), std::bit_cast<Index>(time), false);
}

}  // namespace tally::monitor

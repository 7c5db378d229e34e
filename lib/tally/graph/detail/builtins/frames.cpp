// Frames as a value: a choice among them is made before the run, so that only it is read.

#include <tally/graph/detail/builtins/files.hpp>

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/coordinates.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/indexing.hpp>
#include <tally/io/calendar.hpp>

namespace tally::graph::detail {
namespace {

/// To look through more for netCDF's default fill value would delay the start.
constexpr Index most_inspected_bytes = Index{256} << 20;

io::Picks picks_for(Context& context, Value const& item, Index extent, std::size_t axis) {
  if (auto const* slice = item.as<Slice>()) {
    Span const span = resolve(*slice, extent);
    return io::Picks(span.count, span.start, span.step);
  }
  Array const given = to_array(context, item, "an index of frames");
  auto const elements = context.foresee(given);
  if (!elements) {
    throw NotStatic(
        "what is taken of frames must be known before the run, by simple work on numbers and "
        "coordinates: loop over the frames, as in `for frame, year in zip(x, x.year)`, and choose "
        "inside that loop");
  }
  bool const is_mask = given.type() == Type::boolean;
  if (is_float(given.type()) || given.rank() > 1 || (is_mask && given.shape() != Shape{extent})) {
    refuse("axis {} of these frames takes a slice, integers, or a mask of shape ({},), not {}",
           axis, extent, describe(given));
  }
  std::vector<Index> indices;
  for (Index k = 0; k < std::ssize(*elements); ++k) {
    auto const index = (*elements)[k].as<Index>();
    if (!is_mask && (index < -extent || index >= extent))
      refuse("index {} is out of range for axis {} of these frames, which has {}", index, axis,
             extent);
    if (!is_mask || index != 0) indices.push_back(is_mask ? k : index < 0 ? index + extent : index);
  }
  if (is_mask && indices.empty())
    context.warn(context.number(true).id, "this mask chooses nothing");
  io::Picks picks(std::move(indices));
  picks.keeps_axis = given.rank() > 0;
  return picks;
}

/// The vector of an axis, or of something that is known for each of its elements.
Array vector_along(Context& context, Label const& axis, std::string const& name, io::Array values) {
  auto const [entry, is_new] = context.coordinates.try_emplace({axis, name});
  if (is_new) {
    entry->second = read_feed(context, {name, io::make_source(std::move(values))}, {});
    entry->second.labels = {axis};
  }
  return entry->second;
}

}  // namespace

Array current_frame(Context& context, Stream const& stream) {
  // A reader keeps its place, so no two feeds share one.
  Feed feed{stream.label, nullptr, stream.frames->inspected(most_inspected_bytes)};
  note_origins(context, feed.description());
  for (int const other : context.nest.loop().frames) {
    compare_coordinates(context, context.program.inputs[other].description().axes[0],
                        feed.description().axes[0], context.number(true).id, true);
  }
  context.nest.loop().frames.push_back(static_cast<int>(context.program.inputs.size()));
  return read_feed(context, std::move(feed), stream.type, context.nest.counter().id);
}

Value subscript_frames(Context& context, Stream const& stream, Value const& index) {
  Shape const& shape = stream.frames->description().shape;
  bool const is_several = index.is<Tuple>() && !index.as<Tuple>()->is_list();
  std::vector<Value> items = is_several ? index.as<Tuple>()->items() : std::vector{index};
  auto rest = std::ranges::find_if(items, &Value::is<Ellipsis>);
  if (rest != items.end()) rest = items.erase(rest);
  if (items.size() > shape.size())
    refuse("too many indices for frames of shape {}", to_string(shape));
  items.insert(rest, shape.size() - items.size(), Slice{});

  std::vector<io::Picks> picks;
  std::string kinds;  // Of each index: a slice, a list or an integer.
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (auto const* mask = items[axis].as<Array>();
        mask != nullptr && mask->type() == Type::boolean)
      compare_coordinates(context, stream.frames->description().axes[axis], mask->label(0),
                          context.number(true).id);
    picks.push_back(picks_for(context, items[axis], shape[axis], axis));
    kinds += items[axis].is<Slice>() ? 's' : picks.back().keeps_axis ? 'l' : 'i';
  }
  // NumPy moves a list's axis to the front if a slice parts it from an integer.
  std::size_t const list = kinds.find('l');
  bool const is_parted =
      kinds.find('s', kinds.find_first_not_of('s')) < kinds.find_last_not_of('s');
  if (list != kinds.rfind('l') ||
      (list != std::string::npos && is_parted && kinds.find('s') < list)) {
    refuse(
        "NumPy would pair these indices: give frames one mask or list at a time, as in "
        "x[a][:, b]");
  }
  bool const is_one = !std::exchange(picks[0].keeps_axis, true);
  Stream part = stream;
  part.frames = stream.frames->select(picks);
  note_origins(context, part.frames->description());
  if (!is_one) return part;
  return read_feed(context, {stream.label, io::make_source(part.frames->inspected(INT64_MAX))},
                   stream.type);
}

Array frames_attribute(Context& context, Stream const& stream, std::string const& name) {
  static std::map<std::string_view, Index io::Date::*> const fields = {
      {"year", &io::Date::year},
      {"month", &io::Date::month},
      {"day", &io::Date::day},
      {"hour", &io::Date::hour},
      {"minute", &io::Date::minute},
      {"second", &io::Date::second},
      {"dayofyear", &io::Date::day_of_year},
      {"days_in_month", &io::Date::days_in_month}};
  Labels const& axes = stream.frames->description().axes;
  auto const find = [&](auto const& is_wanted) {
    auto const found = std::ranges::find_if(
        axes, [&](Label const& axis) { return axis && axis->coordinate && is_wanted(*axis); });
    return found == axes.end() ? nullptr : *found;
  };
  Label axis = find([&](io::Axis const& own) { return own.name == name; });
  bool const is_date = !axis && fields.contains(name);
  if (is_date || (!axis && name == "time")) {
    axis = find(io::is_time);
    if (!axis) refuse("these frames have no coordinate of time, and so no '{}'", name);
  }
  if (!axis) {
    std::string known;
    for (Label const& own : axes) known += own && own->coordinate ? own->name + ", " : "";
    refuse(
        "frames have no attribute '{}': these have {}shape, and with a time, year, month, day, "
        "hour, minute, second, dayofyear and days_in_month",
        name, known);
  }
  if (!is_date) {
    Array values = vector_along(context, axis, name, *axis->coordinate);
    if (!axis->attributes.empty()) context.quantities.emplace(values.id, axis->attributes);
    return values;
  }
  std::vector<Index> parts(axis->coordinate->shape[0]);
  std::ranges::transform(io::dates_of(*axis), parts.begin(), fields.at(name));
  Array values = vector_along(context, axis, name, io::Array::of(parts));
  if (name == "days_in_month") context.quantities[values.id];
  return values;
}

}  // namespace tally::graph::detail

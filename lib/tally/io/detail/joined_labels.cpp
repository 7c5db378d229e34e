#include <tally/io/detail/joined_labels.hpp>

#include <tally/io/calendar.hpp>
#include <tally/io/coordinates.hpp>
#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/units.hpp>

#include <cmath>

namespace tally::io::detail {
namespace {

/// In `storage` if that holds them all, and otherwise as float64.
Array array_of(std::vector<long double> const& values, Storage storage) {
  Array array{storage, {std::ssize(values)}};
  bool const is_exact = visit(storage, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      array.bytes.resize(values.size() * sizeof(T));
      auto* out = reinterpret_cast<T*>(array.bytes.data());
      return std::ranges::all_of(values, [&](long double value) {
        if (std::is_integral_v<T> &&
            !(value >= std::numeric_limits<T>::lowest() && value <= std::numeric_limits<T>::max()))
          return false;
        return (*out++ = static_cast<T>(value)) == value || std::isnan(value);
      });
    }
    return false;
  });
  return is_exact ? array : Array::of(std::vector<double>(values.begin(), values.end()));
}

}  // namespace

void JoinedLabels::add(Request const& request, Container const& file, Reader const& reader,
                       std::optional<int> frame_axis) {
  Shape const& shape = reader.description.shape;
  std::vector<std::optional<Axis>> own;
  own.reserve(shape.size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) own.push_back(reader.axis(axis));
  std::optional<Axis> along;
  if (frame_axis) {
    along = std::move(own[*frame_axis]);
    own.erase(own.begin() + *frame_axis);
  }
  subjects_.push_back(subject_of(request.path, request.dataset));
  auto const time = compare_auxiliaries(request, file, reader, along);
  if (along && !along->coordinate && time && time->coordinate->shape[0] == shape[*frame_axis])
    along = time;
  if (!frame_axis) {
    auto const is_instant = [](auto const& axis) {
      return axis && is_time(*axis) && axis->coordinate && axis->coordinate->shape[0] == 1;
    };
    auto const found = std::ranges::find_if(own, is_instant);
    along = found != own.end() ? *found : time;
  }
  if (subjects_.size() == 1) {
    quantity_ = reader.description.quantity;
    column_names_ = reader.metadata.column_names;
    axes_ = own;
    differs_.resize(own.size());
    frame_axis_ = along;
  } else if (!overrides_) {
    auto const is_frame_axis = [&](auto const& axis) { return axis && axis->name == along->name; };
    if (frame_axis && along && frame_axis_ && along->name != frame_axis_->name &&
        std::ranges::any_of(axes_, is_frame_axis))
      refuse(
          fmt::format("its frames run along '{}', against '{}'", along->name, frame_axis_->name));
    compare_quantities(reader.description.quantity);
    compare_columns(reader.metadata.column_names);
    compare_axes(own, !frame_axis);
    // Bounds have no units but their coordinate's.
    std::string const name = request.dataset.value_or("");
    if (along && frame_axis_ && (name.ends_with("bnds") || name.ends_with("bounds")))
      compare_units(text_of(along->attributes, "units"), text_of(frame_axis_->attributes, "units"));
  }
  append_times(along ? &*along : nullptr, frame_axis ? shape[*frame_axis] : 1);
}

// A grid's can be as large as a frame, so only the middle row is read.
std::optional<Axis> JoinedLabels::compare_auxiliaries(Request request, Container const& file,
                                                      Reader const& reader,
                                                      std::optional<Axis> const& along) {
  std::string const names = text_of(reader.metadata.texts, "coordinates");
  std::filesystem::path const group =
      std::filesystem::path(request.dataset.value_or("")).parent_path();
  std::optional<Axis> time;
  for (std::string_view rest = names; !trim(rest).empty();) {
    Axis own{std::string(take_word(rest))};
    try {
      request.dataset = group / own.name;
      auto coordinate = file.open(request);
      Shape const shape = coordinate->description.shape;
      auto const first = shape.empty() ? std::nullopt : coordinate->axis(0);
      bool const follows_frames = first && along && first->name == along->name;
      if (element_count(shape) == 0 || (follows_frames && (shape.size() > 1 || along->coordinate)))
        continue;
      std::vector<Picks> middle(shape.begin(), shape.end());
      if (shape.size() > 1) middle[0] = Picks(1, shape[0] / 2);
      own = make_axis(own.name, pick(std::move(coordinate), middle, 0));
      own.coordinate->shape = {element_count(own.coordinate->shape)};
      if (is_time(own) && (along ? follows_frames : shape.empty()) && (!time || own.name == "time"))
        time = own;
      if (is_time(own) || follows_frames || (shape.empty() && !along)) continue;
    } catch (InputError const&) {
      continue;  // Files often name coordinates that they lack, and some are text.
    }
    try {
      if (!overrides_)
        require_same_coordinate(own, auxiliaries_.emplace(own.name, own).first->second);
    } catch (InputError const&) {
      warn("auxiliary", fmt::format("{}: its coordinate '{}' differs from that in {}",
                                    subjects_.back(), own.name, subjects_[0]));
    }
  }
  return time;
}

void JoinedLabels::compare_units(std::string const& units, std::string const& expected) {
  if (units != expected && !are_same_units(units, expected)) {
    std::string const difference =
        fmt::format("its units are {}, against {}", excerpt(units), excerpt(expected));
    if (!units.empty() && !expected.empty()) refuse(difference);
    warn("units", fmt::format("{}: {} in {}", subjects_.back(), difference, subjects_[0]));
  }
}

void JoinedLabels::compare_quantities(Attributes const& own) {
  compare_units(text_of(own, "units"), text_of(quantity_, "units"));
  std::string const name = text_of(own, "standard_name"),
                    first = text_of(quantity_, "standard_name");
  if (name != first && !name.empty() && !first.empty()) {
    warn("name", fmt::format("{}: it is {}, against {} in {}", subjects_.back(), excerpt(name),
                             excerpt(first), subjects_[0]));
  }
}

void JoinedLabels::compare_columns(std::vector<std::string> const& names) {
  auto const lacks_header = [](auto const& own) {
    return std::ranges::count(own, "") == std::ssize(own);
  };
  if (names == column_names_ || lacks_header(names) || lacks_header(column_names_)) return;
  std::string const difference =
      fmt::format("its columns are {}, against {}", join(names), join(column_names_));
  if (std::ranges::is_permutation(names, column_names_)) refuse(difference);
  warn("columns", fmt::format("{}: {} in {}", subjects_.back(), difference, subjects_[0]));
}

// Where each array is a frame, its own time or level is what tells it from the others.
void JoinedLabels::compare_axes(std::vector<std::optional<Axis>> const& own, bool are_frames) {
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!own[i] || !axes_[i]) continue;
    Axis const& axis = *own[i];
    Axis& model = *axes_[i];
    auto const is_namesake = [&](auto const& other) { return other && other->name == axis.name; };
    if (axis.name != model.name && std::ranges::any_of(axes_, is_namesake))
      refuse(fmt::format("its axes are in another order: it has '{}', against '{}'", axis.name,
                         model.name));
    if (!axis.coordinate || !model.coordinate) {
      if (axis.name != model.name) {
        warn("axes", fmt::format("{}: it has the axis '{}', against '{}' in {}", subjects_.back(),
                                 axis.name, model.name, subjects_[0]));
      }
      if (axis.coordinate || model.coordinate) {
        warn("axes",
             fmt::format("only one of {} and {} has a coordinate for '{}', so they may differ",
                         subjects_[0], subjects_.back(), axis.name));
      }
      if (axis.coordinate) model = axis;  // Later ones must agree with this.
      continue;
    }
    try {
      require_same_coordinate(axis, model);
    } catch (InputError const& error) {
      if (!are_frames || !(is_time(model) || model.coordinate->shape[0] == 1)) refuse(error.what());
      differs_[i] = true;
    }
  }
}

void JoinedLabels::append_times(Axis const* own, Index count) {
  bool const has_own = own != nullptr && own->coordinate;
  bool const has_all = frame_axis_ && frame_axis_->coordinate;
  try {
    if (has_all != has_own && count > 0 && !warnings_.contains("times"))
      fail("it has {} coordinate along its frames, against {}", has_own ? "a" : "no",
           has_own ? "none" : "one");
    if (has_all && has_own) {
      auto const more = converted(*own, *frame_axis_);
      times_.insert(times_.end(), more.begin(), more.end());
    }
  } catch (InputError const& error) {
    warn("times", fmt::format("{}: {} in {}, so the frames have no coordinate", subjects_.back(),
                              error.what(), subjects_[0]));
    if (frame_axis_) frame_axis_ = Axis{frame_axis_->name};
  }
  ends_.push_back(std::ssize(times_));
}

void JoinedLabels::check_order() {
  auto const fault = std::ranges::adjacent_find(times_, std::greater_equal());
  if (fault == times_.end()) return;
  auto const subject = [&](auto time) {
    return subjects_[std::ranges::upper_bound(ends_, time - times_.begin()) - ends_.begin()];
  };
  bool const is_within = subject(fault) == subject(fault + 1);
  bool const repeats = std::find(times_.begin(), fault + 1, fault[1]) != fault + 1;
  warn("order",
       fmt::format(
           "{} {} at frame {}: it goes from {}{} to {} in {}{}", frame_axis_->name,
           repeats ? "repeats" : "runs backwards", fault + 1 - times_.begin(),
           static_cast<double>(fault[0]), is_within ? "" : " in " + subject(fault),
           static_cast<double>(fault[1]), subject(fault + 1),
           is_within
               ? ""
               : "; a pattern's files come in the order of their names, and a list's in its own"));
}

void JoinedLabels::describe(Description& whole) {
  if (frame_axis_ && frame_axis_->coordinate) {
    if (is_time(*frame_axis_) && !overrides_) check_order();
    frame_axis_->coordinate = array_of(times_, frame_axis_->coordinate->storage);
  }
  whole.axes = {share(std::move(frame_axis_))};
  for (std::size_t i = 0; i < axes_.size(); ++i)
    whole.axes.push_back(differs_[i] ? nullptr : share(std::move(axes_[i])));
  if (!warnings_.contains("units") && !warnings_.contains("name")) whole.quantity = quantity_;
  for (auto const& entry : warnings_) whole.warnings.push_back(entry.second);
}

void JoinedLabels::refuse(std::string const& difference) const {
  fail("{} in {}; if the files do belong together, pass join=\"override\"", difference,
       subjects_[0]);
}

void JoinedLabels::warn(std::string const& kind, std::string const& message) {
  warnings_.emplace(kind, message);
}

}  // namespace tally::io::detail

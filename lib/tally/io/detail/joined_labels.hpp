#pragma once

#include <tally/io/detail/reader.hpp>

namespace tally::io::detail {

/// The axes and units of arrays that are put end to end, which say whether they belong together.
class JoinedLabels {
 public:
  /// With `overrides`, those of the first array stand for all.
  explicit JoinedLabels(bool overrides) : overrides_(overrides) {}

  /// Its frames have the first array's shape. Throws InputError if they mean something else.
  void add(Request const& request, Container const& file, Reader const& reader,
           std::optional<int> frame_axis);

  /// Gives the description of the whole its axes, its quantity and any warnings.
  void describe(Description& whole);

 private:
  void compare_units(std::string const& units, std::string const& expected);
  void compare_quantities(Attributes const& own);
  void compare_columns(std::vector<std::string> const& names);
  void compare_axes(std::vector<std::optional<Axis>> const& own, bool are_frames);
  /// Returns the time among them: a scalar, or a vector that runs `along` the frames.
  std::optional<Axis> compare_auxiliaries(Request request, Container const& file,
                                          Reader const& reader, std::optional<Axis> const& along);
  void append_times(Axis const* own, Index count);
  void check_order();

  [[noreturn]] void refuse(std::string const& difference) const;
  /// Only the first of each `kind` is given.
  void warn(std::string const& kind, std::string const& message);

  bool overrides_;
  std::vector<std::string> subjects_;
  std::vector<std::optional<Axis>> axes_;  ///< Of a frame.
  std::vector<bool> differs_;              ///< Whether a coordinate of theirs holds for only some.
  std::map<std::string, Axis> auxiliaries_;  ///< A sample of each that `coordinates` names.
  Attributes quantity_;
  std::vector<std::string> column_names_;
  std::optional<Axis> frame_axis_;
  std::vector<long double> times_;  ///< Its coordinate, on the first array's scale.
  std::vector<Index> ends_;         ///< Of each array's times.
  std::map<std::string, std::string> warnings_;
};

}  // namespace tally::io::detail

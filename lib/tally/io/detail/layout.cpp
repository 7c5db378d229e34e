// netCDF has one set of names for a file's variables and dimensions. Results take theirs first, and
// an axis whose name is taken gets a suffix, unless the result that has it is the axis's
// coordinate. Equal axes share one dimension, and no coordinate is written twice.

#include <tally/io/detail/layout.hpp>

#include <tally/io/calendar.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <set>

namespace tally::io {
namespace detail {
namespace {

/// Below netCDF's limit of 256 bytes by room for suffixes.
constexpr std::size_t longest_name = 200;

/// A name from an input file as one that netCDF accepts and that a list of names can hold.
std::string legal_name(std::string_view name) {
  std::string legal(name.substr(0, longest_name));
  bool const is_clean = printable(legal) == legal;
  for (char& c : legal) {
    bool const is_punctuation = &c != legal.data() && (c == '-' || c == '.');
    if (!is_letter(c) && !is_digit(c) && !is_punctuation && (is_ascii(c) || !is_clean)) c = '_';
  }
  return legal.empty() || legal.starts_with("_nc4") ? "axis" : legal;
}

class Layout {
 public:
  explicit Layout(std::vector<Result> const& results) {
    for (Result const& result : results) {
      if (auto const reason = refuse_name(result.name)) fail("{}", *reason);
      if (!names_.insert(result.name).second) fail("two results are called '{}'", result.name);
    }
    for (Result const& result : results) {
      Variable variable{result.name, result.array.shape, &result.array};
      variable.large = result.in_file;
      variable.attributes = result.attributes;
      variable.attributes[kind_attribute] = result.is_record ? "record" : "save";
      std::size_t const position = add(std::move(variable));
      if (result.array.shape.size() == 1 && !result.in_file)
        vectors_[result.name] = {&result, position};
    }
    // Records choose first, so that no input's axis takes the name of their iterations, and so that
    // an axis which is their frames' time is their rows.
    for (Result const& result : results) {
      if (!result.is_record || result.axes.empty() || !result.axes[0] || result.array.shape.empty())
        continue;
      owner_ = result.name;
      std::size_t const rows = dimension_for(*result.axes[0], result.array.shape[0], {});
      for (auto const& axis : result.row_coordinates)
        if (axis && axis->coordinate) auxiliary_for(*axis, rows);
    }
    // A vector learns from another result's axis that it is a coordinate.
    auto const is_bare_vector = [](Result const& result) {
      return result.array.shape.size() == 1 && (result.axes.empty() || !result.axes[0]);
    };
    for (bool const is_late : {false, true})
      for (std::size_t i = 0; i < results.size(); ++i)
        if (is_bare_vector(results[i]) == is_late) add_axes(results[i], i);
  }

  explicit Layout(Checkpoint const& checkpoint) {
    for (auto const& [name, array] : checkpoint.arrays) names_.insert(name);
    for (auto const& [name, array] : checkpoint.arrays) {
      Variable variable{name, array.shape, &array};
      if (checkpoint.in_file.contains(name)) variable.large = checkpoint.in_file.at(name);
      // In a tree of groups, xarray wants no dimension to differ from its namesake at the root.
      for (std::size_t i = 0; i < array.shape.size(); ++i)
        variable.dimensions.push_back(
            add_bare_dimension(fmt::format("{}.{}", name, i), array.shape[i]));
      variable.attributes[kind_attribute] = "state";
      add(std::move(variable));
    }
  }

  std::vector<Variable> variables;

 private:
  void add_axes(Result const& result, std::size_t position) {
    owner_ = result.name;
    std::vector<std::size_t> dimensions, coordinates;
    for (std::size_t i = 0; i < result.array.shape.size() && !variables[position].is_dimension;
         ++i) {
      Axis const* const axis = i < result.axes.size() ? result.axes[i].get() : nullptr;
      Index const extent = result.array.shape[i];
      auto const auxiliary = axis != nullptr ? first_auxiliaries_.find(representative(*axis))
                                             : first_auxiliaries_.end();
      if (auxiliary != first_auxiliaries_.end() &&
          std::ranges::count(dimensions, auxiliary->second) == 0) {
        dimensions.push_back(auxiliary->second);
        coordinates.push_back(auxiliary_for(*axis, auxiliary->second));
      } else {
        dimensions.push_back(
            axis != nullptr ? dimension_for(*axis, extent, dimensions)
                            : add_bare_dimension(fmt::format("{}_axis{}", result.name, i), extent));
      }
    }
    if (variables[position].is_dimension) return;
    for (auto const& axis : result.row_coordinates)
      if (axis && axis->coordinate && !dimensions.empty())
        coordinates.push_back(auxiliary_for(*axis, dimensions[0]));
    variables[position].dimensions = dimensions;
    for (std::size_t const coordinate : coordinates) {
      if (coordinate == position) continue;
      std::string& list = variables[position].attributes["coordinates"];
      list.append(list.empty() ? "" : " ").append(variables[coordinate].name);
    }
  }

  /// xarray cannot handle a dimension twice in one variable, so a repeated axis gets another.
  std::size_t dimension_for(Axis const& axis, Index extent, std::vector<std::size_t> const& used) {
    auto& copies = dimensions_[{representative(axis), extent}];
    for (std::size_t const copy : copies)
      if (std::find(used.begin(), used.end(), copy) == used.end()) return copy;
    if (auto const own = adopt(axis, extent, false)) {
      variables[*own].is_dimension = true;
      return copies.emplace_back(*own);
    }
    return copies.emplace_back(axis.coordinate || axis.bounds
                                   ? add_coordinate(axis, extent, {})
                                   : add_bare_dimension(legal_name(axis.name), extent));
  }

  std::size_t auxiliary_for(Axis const& axis, std::size_t dimension) {
    auto const [place, is_new] = auxiliaries_.try_emplace({representative(axis), dimension});
    if (!is_new) return place->second;
    first_auxiliaries_.emplace(representative(axis), dimension);
    Index const extent = variables[dimension].shape[0];
    auto const own = adopt(axis, extent, true);
    return place->second = own ? *own : add_coordinate(axis, extent, dimension);
  }

  /// The position of the result that has an axis's name, if that can be its coordinate: it has the
  /// same values, or the axis has none.
  std::optional<std::size_t> adopt(Axis const& axis, Index extent, bool is_auxiliary) {
    auto const found = vectors_.find(axis.name);
    if (found == vectors_.end() || axis.bounds) return {};
    auto const [result, position] = found->second;
    Axis const* const own = result->axes.empty() ? nullptr : result->axes[0].get();
    bool const is_along = result->is_record ? is_auxiliary && !result->row_coordinates.empty() &&
                                                  *result->row_coordinates[0] == axis
                          : own == nullptr ? !is_auxiliary
                                           : *own == axis;
    if (!is_along || result->array.shape[0] != extent || !variables[position].dimensions.empty() ||
        (axis.coordinate &&
         values_of<long double>(*axis.coordinate) != values_of<long double>(result->array)))
      return {};
    vectors_.erase(found);
    for (auto const& [name, text] : axis.attributes)
      variables[position].attributes.emplace(legal_name(name), text);
    return position;
  }

  /// A dimension of its own, unless it lies `along` another.
  std::size_t add_coordinate(Axis const& axis, Index extent, std::optional<std::size_t> along) {
    std::string wanted = legal_name(axis.name);
    // Other times are called after their first result, as other iterations are.
    if (names_.contains(wanted) && is_time(axis)) wanted = legal_name(wanted + '_' + owner_);
    Variable variable{unique(wanted), {extent}, nullptr, !along};
    if (along) variable.dimensions = {*along};
    if (axis.coordinate) variable.array = &*axis.coordinate;
    for (auto const& attribute : axis.attributes)
      variable.attributes[legal_name(attribute.first)] = attribute.second;
    std::size_t const position = add(std::move(variable));
    if (axis.bounds) {
      if (!edges_) edges_ = add_bare_dimension("edge", 2);
      std::string const name = unique(variables[position].name + "_bounds");
      variables[position].attributes["bounds"] = name;
      add({name, {extent, 2}, &*axis.bounds, false, {along.value_or(position), *edges_}});
    }
    return position;
  }

  std::size_t add_bare_dimension(std::string const& name, Index extent) {
    return add({unique(name), {extent}, nullptr, true});
  }

  std::size_t add(Variable variable) {
    if (Array const* const array = variable.array) {
      if (array->shape != variable.shape ||
          (variable.large == nullptr &&
           std::ssize(array->bytes) != element_count(array->shape) * size_of(array->storage))) {
        fail("'{}' needs the shape {}, and has {} in {} bytes", variable.name,
             to_string(variable.shape), to_string(array->shape), array->bytes.size());
      }
      // xarray turns int8 with this attribute back into bool.
      if (array->storage == Storage::boolean) variable.attributes["dtype"] = "bool";
    }
    variables.push_back(std::move(variable));
    return variables.size() - 1;
  }

  std::string unique(std::string const& wanted) {
    std::string name = wanted;
    while (!names_.insert(name).second) name = fmt::format("{}_{}", wanted, ++suffixes_[wanted]);
    return name;
  }

  /// The first axis seen that equals this one. Each object's values are looked at only once.
  Axis const* representative(Axis const& axis) {
    Axis const*& known = representatives_[&axis];
    if (known == nullptr) known = &distinct_.insert(axis).first->get();
    return known;
  }

  std::string owner_;  ///< The result whose axes are being added.
  std::set<std::string> names_;
  std::map<std::string, int> suffixes_;
  std::map<Axis const*, Axis const*> representatives_;
  std::set<std::reference_wrapper<Axis const>, std::less<Axis>> distinct_;
  std::map<std::pair<Axis const*, Index>, std::vector<std::size_t>> dimensions_;
  std::map<std::pair<Axis const*, std::size_t>, std::size_t> auxiliaries_;
  std::map<Axis const*, std::size_t> first_auxiliaries_;  ///< The dimension that each lies along.
  /// The results of one axis that are no axis's coordinate, and their positions.
  std::map<std::string, std::pair<Result const*, std::size_t>> vectors_;
  std::optional<std::size_t> edges_;
};

}  // namespace

std::vector<Variable> lay_out(std::vector<Result> const& results) {
  return Layout(results).variables;
}

std::vector<Variable> lay_out(Checkpoint const& checkpoint) { return Layout(checkpoint).variables; }

std::vector<Variable> lay_out_growing(std::vector<Result> const& records) {
  std::vector<Variable> variables = lay_out(records);
  for (std::size_t k = 0; k < records.size(); ++k)
    variables[variables[k].dimensions.at(0)].grows = true;
  for (Variable& variable : variables) {
    if (!variable.dimensions.empty()) variable.grows = variables[variable.dimensions[0]].grows;
  }
  return variables;
}

}  // namespace detail

std::optional<std::string> refuse_name(std::string const& name, std::string const& what) {
  using namespace detail;
  if (name.empty()) return what + " needs a name";
  auto const refuse = [&](std::string const& reason) {
    return printable(fmt::format("{} cannot be called {}: {}", what, excerpt(name), reason));
  };
  if (name == "iteration") return refuse("the output keeps the loop's index under that name");
  if (name.size() > longest_name) return refuse(fmt::format("the limit is {} bytes", longest_name));
  if (name.starts_with("_nc4_non_coord_")) return refuse("netCDF reserves that prefix");
  if (printable(name) != name) return refuse("it has a control character or is not UTF-8");
  for (char const c : name) {
    if (is_ascii(c) && !is_letter(c) && !is_digit(c) && c != '_')
      return refuse("a name has only letters, digits and underscores");
  }
  return {};
}

}  // namespace tally::io

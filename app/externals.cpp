#include "externals.hpp"

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <charconv>
#include <sstream>

namespace tally::app {
namespace {

/// The whole of an array, as `float64[particles=500,3]` gives it.
struct Declaration {
  Storage storage;
  Shape shape;
  std::optional<int> varying_axis;
  std::string axis_name;
};

Storage parse_storage(std::string const& word) {
  std::string known;
  // No View holds float16, which is the last.
  for (int k = 0; k < static_cast<int>(Storage::float16); ++k) {
    if (word == name_of(static_cast<Storage>(k))) return static_cast<Storage>(k);
    known += fmt::format("{}{}", k > 0 ? ", " : "", name_of(static_cast<Storage>(k)));
  }
  throw InputError(fmt::format("the type must be one of {}, not '{}'", known, word));
}

void add_axis(Declaration& array, std::string word) {
  if (auto const equals = word.find('='); equals != std::string::npos && equals > 0) {
    if (array.varying_axis) throw InputError("only one axis can vary");
    array.varying_axis = static_cast<int>(array.shape.size());
    array.axis_name = word.substr(0, equals);
    word.erase(0, equals + 1);
  }
  Index extent = -1;
  auto const [end, error] = std::from_chars(word.data(), word.data() + word.size(), extent);
  if (error != std::errc() || end != word.data() + word.size() || extent < 0)
    throw InputError(fmt::format("an extent is a count, not '{}'", word));
  if (array.shape.size() == max_rank) throw InputError("an array has at most six axes");
  array.shape.push_back(extent);
}

Declaration parse_declaration(std::string text) {
  std::erase(text, ' ');
  auto const bracket = text.find('[');
  Declaration array{parse_storage(text.substr(0, bracket))};
  if (bracket == std::string::npos) return array;
  if (text.back() != ']') throw InputError("the shape must end with ']'");
  std::istringstream words(text.substr(bracket + 1, text.size() - bracket - 2));
  for (std::string word; std::getline(words, word, ',');) add_axis(array, word);
  return array;
}

/// As the first rank has it, if ranks share the first axis, or the varying one, evenly.
graph::External make_external(Declaration array, int ranks) {
  Shape const whole = array.shape;
  element_count(whole);
  if (whole.empty()) return graph::strided_external(array.storage, {}, {});
  Index& own = array.shape[array.varying_axis.value_or(0)];
  own = (own + ranks - 1) / ranks;
  if (array.varying_axis) {
    own = graph::room_for(own);
    return graph::varying_external(array.storage, array.shape, *array.varying_axis, array.axis_name,
                                   ranks);
  }
  graph::External external =
      graph::strided_external(array.storage, array.shape, strides_of(array.shape));
  external.description.shape = whole;
  if (ranks > 1) external.split = graph::Split::evenly(whole, 0, ranks);
  return external;
}

}  // namespace

graph::Program lower_deck(Arguments const& arguments) {
  if (arguments.externals.empty()) return graph::lower_file(arguments.deck, arguments.parameters);
  graph::Externals externals;
  std::map<std::string, Index> counts;
  for (std::string const& word : arguments.externals) {
    try {
      auto const equals = word.find('=');
      if (equals == 0 || equals == std::string::npos)
        throw InputError("an array is written like u=float64[64,64]");
      Declaration const array = parse_declaration(word.substr(equals + 1));
      if (Index const count = array.varying_axis ? array.shape[*array.varying_axis] : 0;
          counts.try_emplace(array.axis_name, count).first->second != count)
        throw InputError(
            fmt::format("another array has {} '{}'", counts[array.axis_name], array.axis_name));
      auto external = std::make_shared<graph::External const>(
          make_external(array, arguments.request.rank.count));
      if (!externals.emplace(word.substr(0, equals), std::move(external)).second)
        throw InputError("another array has that name");
    } catch (InputError const& error) {
      throw InputError(printable(fmt::format("--external {}: {}", word, error.what())));
    }
  }
  externals.emplace(graph::time_name,
                    std::make_shared<graph::External const>(graph::time_external()));
  return graph::lower_file(arguments.deck, arguments.parameters, &externals);
}

}  // namespace tally::app

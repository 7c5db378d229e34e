#include <tally/graph/detail/builtins/signatures.hpp>

#include <tally/graph/detail/objects/later.hpp>

#include <algorithm>
#include <cctype>

namespace tally::graph::detail {
namespace {

struct Parameters {
  std::vector<std::string_view> names;
  std::vector<std::string_view> required;
  std::size_t positional = 0;
};

Parameters read_signature(std::string_view signature) {
  Parameters parameters;
  bool by_name_only = false;
  while (!signature.empty()) {
    std::string_view const item = signature.substr(0, signature.find(", "));
    signature.remove_prefix(std::min(item.size() + 2, signature.size()));
    by_name_only = by_name_only || item == "*";
    if (item == "*") continue;
    parameters.names.push_back(item.substr(0, item.find('=')));
    if (parameters.names.back() == item) parameters.required.push_back(item);
    if (!by_name_only) ++parameters.positional;
  }
  return parameters;
}

/// How many insertions, deletions, replacements and swaps turn one into the other, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  auto const same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> table((a.size() + 1) * (b.size() + 1));
  auto const at = [&](std::size_t i, std::size_t j) -> auto& {
    return table[i * (b.size() + 1) + j];
  };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      at(i, j) = i + j;
      if (i == 0 || j == 0) continue;
      at(i, j) =
          std::min({at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i - 1, j) && same(i, j - 1)) {
        at(i, j) = std::min(at(i, j), at(i - 2, j - 2) + 1);
      }
    }
  }
  return at(a.size(), b.size());
}

}  // namespace

std::vector<Array> arrays_among(std::span<Argument const> arguments) {
  std::vector<Array> arrays;
  for (Argument const& argument : arguments) {
    if (auto const* array = argument.value.as<Array>()) arrays.push_back(*array);
  }
  return arrays;
}

Call::Call(Context& owner, std::string_view function, std::string_view signature,
           std::vector<Argument> arguments)
    : context(owner), name(function) {
  Parameters const parameters = read_signature(signature);
  std::set<std::string_view> const known(parameters.names.begin(), parameters.names.end());
  auto const usage = [&] { return fmt::format("{}({})", name, signature); };
  deck::Location const call = context.here;
  for (Argument& argument : arguments) {
    context.here = argument.at;
    std::string parameter = argument.keyword;
    if (parameter.empty()) {
      if (arguments_.size() == parameters.positional) refuse("too many arguments for {}", usage());
      parameter = parameters.names[arguments_.size()];
    } else if (!known.contains(parameter)) {
      refuse("{} has no argument '{}'{}", usage(), parameter, suggest(parameter, parameters.names));
    }
    if (!arguments_.emplace(parameter, std::move(argument)).second) {
      refuse("'{}' is given twice to {}", parameter, usage());
    }
  }
  context.here = call;
  for (std::string_view const parameter : parameters.required) {
    if (find(parameter) == nullptr) refuse("{} needs '{}'", usage(), parameter);
  }
}

Argument const* Call::find(std::string_view parameter) const {
  auto const entry = arguments_.find(parameter);
  return entry == arguments_.end() ? nullptr : &entry->second;
}

Value Call::operator[](std::string_view parameter) const {
  auto const* argument = find(parameter);
  return argument != nullptr ? argument->value : Value{};
}

Array Call::array(std::string_view parameter) const {
  return get(parameter, [&](Value const& value, std::string_view what) {
    return to_array(context, value, what);
  });
}

Array Call::mask(std::string_view parameter) const {
  if (!has(parameter)) return context.number(true);
  return get(parameter, [&](Value const& value, std::string_view what) {
    Array mask = to_array(context, value, what);
    if (mask.type() != Type::boolean) {
      refuse("{} must be of bools, not {}: compare, as in 'x != 0'", what, describe(mask));
    }
    return mask;
  });
}

bool Call::flag(std::string_view parameter, bool otherwise) const {
  return has(parameter) ? get(parameter, to_constant).as<bool>() : otherwise;
}

int Call::axis(std::string_view parameter, int rank) const {
  return get(parameter, [&](Value const& value, std::string_view what) {
    return normalize_axis(to_integer(value, what), rank);
  });
}

Text Call::text(std::string_view parameter) const {
  return get(parameter, [](Value const& given, std::string_view what) {
    Value const value = settled(given);
    if (!value.is<Text>()) refuse("{} must be a string, not {}", what, describe(value));
    return *value.as<Text>();
  });
}

Type Call::type(std::string_view parameter, Type otherwise) const {
  if (!has(parameter)) return otherwise;
  return get(parameter, [](Value const& value, std::string_view what) {
    Dtype const dtype = to_dtype(value, what);
    if (!is_type(dtype))
      refuse("{} must be bool, int32, int64, float32 or float64, not {}", what, name_of(dtype));
    return type_of(dtype);
  });
}

Builtins const& builtins() {
  static Builtins const table = [] {
    Builtins all;
    for (auto const add : {add_bins, add_elementwise, add_externals, add_files, add_labels,
                           add_makers, add_products, add_reductions, add_running, add_shapes}) {
      add(all);
    }
    return all;
  }();
  return table;
}

std::string suggest(std::string_view name, std::span<std::string_view const> known,
                    std::size_t most_edits) {
  constexpr std::size_t longest_compared = 40;
  std::string_view nearest;
  std::size_t least = std::min({name.size() / 3 + 2, name.size(), most_edits + 1});
  for (std::string_view const candidate : known) {
    if (std::max(name.size(), candidate.size()) > longest_compared) continue;
    std::size_t const distance = edit_distance(name, candidate);
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : fmt::format(": did you mean '{}'?", nearest);
}

}  // namespace tally::graph::detail

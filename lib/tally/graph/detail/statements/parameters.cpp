// `name = param(default)`, and the command line's `name=value`.

#include <tally/graph/detail/statements/statements.hpp>

#include <tally/deck/number.hpp>
#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/io/json.hpp>
#include <tally/unicode.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

std::optional<ops::Scalar> read_as(Type type, std::string const& text) {
  if (type == Type::boolean) {
    if (text == "True" || text == "true" || text == "1") return ops::Scalar::of(true);
    if (text == "False" || text == "false" || text == "0") return ops::Scalar::of(false);
    return std::nullopt;
  }
  auto const real = deck::read_real(text);
  if (type == Type::float64) return real ? std::optional(ops::Scalar::of(*real)) : std::nullopt;
  if (auto const integer = deck::read_integer(text)) return ops::Scalar::of(*integer);
  if (!real || *real != std::floor(*real) || std::abs(*real) >= 0x1p63) return std::nullopt;
  return ops::Scalar::of(static_cast<Index>(*real));
}

}  // namespace

bool declares_parameter(deck::Statement const& statement) {
  return statement.kind == deck::Statement::Kind::assignment && statement.targets.size() == 1 &&
         statement.targets[0].kind == deck::Expression::Kind::name &&
         statement.value.is_call_of("param");
}

void check_overrides(deck::Block const& deck, Overrides const& overrides) {
  std::vector<std::string_view> names;
  std::string list;
  deck::walk(deck, [&](deck::Statement const& statement) {
    // A misplaced param() counts, so that the error is about its line and not about the name.
    bool has_call = false;
    deck::walk(statement.value, [&](auto const& part) { has_call |= part.is_call_of("param"); });
    if (!has_call) return;
    for (deck::Expression const& target : statement.targets) {
      deck::walk(target, [&](deck::Expression const& part) {
        if (part.kind != deck::Expression::Kind::name) return;
        names.emplace_back(part.text);
        list += (list.empty() ? "" : ", ") + part.text;
      });
    }
  });
  for (auto const& [name, value] : overrides) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    if (names.empty()) refuse("unknown parameter '{}': the deck has none", printable(name));
    refuse("unknown parameter '{}' (the deck has {}){}", printable(name), list,
           suggest(name, names));
  }
}

Value declare_parameter(Context& context, std::string const& name, Value const& fallback,
                        Overrides const& overrides) {
  std::optional<std::string> given;
  for (auto const& entry : overrides) {
    if (entry.first == name) given = entry.second;
  }
  if (auto const* text = fallback.as<Text>()) {
    Text const value = given ? make_text(*given, true) : *text;
    context.program.parameters.emplace_back(name, io::text_to_json(value.text));
    return value;
  }
  if (!fallback.is<Array>() || fallback.as<Array>()->rank() > 0) {
    refuse("a parameter is an int, a float, a bool or a string, not {}", describe(fallback));
  }
  ops::Scalar value = to_constant(plain_if_scalar(*fallback.as<Array>()), "a parameter's default");
  if (given) {
    auto const replacement = read_as(value.type, *given);
    if (!replacement) {
      refuse("{}={} is not {}, as this parameter's default is", name, *given,
             is_float(value.type)     ? "a number"
             : is_integer(value.type) ? "an integer"
                                      : "True or False");
    }
    value = *replacement;
  }
  context.program.parameters.emplace_back(name, io::scalar_to_json(value));
  return context.plain(context.graph.constant(value, false));
}

}  // namespace tally::graph::detail

#include <tally/graph/detail/objects/later.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/detail/objects/structure.hpp>

#include <cmath>

namespace tally::graph::detail {
namespace {

constexpr std::size_t most_logs_in_a_nest = 128;

bool is_call(Value const& value, std::string_view function) {
  return value.is(Form::later) && items_in(value)->front().as<Text>()->text == function;
}

std::span<Value const> arguments_of(Value const& call) {
  return std::span(*items_in(call)).subspan(1);
}

/// The strings that a value may be, if they are all known.
std::vector<std::string> choices_of(Value const& value) {
  std::vector<std::string> texts;
  for (Value const& own :
       is_call(value, "pick") ? arguments_of(value).subspan(1) : std::span(&value, 1)) {
    if (!own.is<Text>()) return {};
    texts.push_back(own.as<Text>()->text);
  }
  return texts;
}

/// Python's `format`, for the formats that fmt reads in the same way.
std::optional<std::string> format_number(ops::Scalar const& number, std::string const& format) {
  auto const real = number.as<double>();
  bool const is_whole = is_integer(number.type);
  std::string_view const letter = std::string_view(format).substr(
      std::min(format.find_first_not_of("+.0123456789"), format.size()));
  if (format.size() > 6 || !std::isfinite(real)) return std::nullopt;
  try {
    if (is_whole && (letter.empty() || letter == "d"))
      return fmt::format(fmt::runtime("{:" + format + '}'), number.as<Index>());
    if (letter == "f" || letter == "e" || letter == "g")
      return fmt::format(fmt::runtime("{:" + format + '}'), real);
  } catch (std::runtime_error const&) {  // Python will say what is wrong with it.
    return std::nullopt;
  }
  if (!format.empty() || number.type != Type::float64) return std::nullopt;
  std::string const shortest = fmt::format("{}", real);
  return shortest.find_first_of(".e") == shortest.npos ? shortest + ".0" : shortest;
}

/// With `may_assume`, the floats of this call count as known.
std::optional<Text> known_text(Value const& value, bool may_assume) {
  if (value.is<Text>()) return *value.as<Text>();
  if (!value.is(Form::later)) return std::nullopt;
  auto const arguments = arguments_of(value);
  auto const known_number = [&]() -> std::optional<ops::Scalar> {
    auto const* const x = arguments[0].as<Array>();
    if (x == nullptr || x->has_memory() || x->narrow == Dtype::uint64) return std::nullopt;
    return x->context->settle(*x, may_assume).constant();
  };
  if (is_call(value, "pick")) {
    auto const index = known_number();
    return index ? known_text(arguments[1 + index->as<Index>()], may_assume) : std::nullopt;
  }
  if (is_call(value, "join")) {
    std::string all;
    for (Value const& part : arguments) {
      auto const own = known_text(part, may_assume);
      if (!own) return std::nullopt;
      all += own->text;
    }
    return make_text(all, false);
  }
  if (!is_call(value, "format") && !is_call(value, "str")) return std::nullopt;
  auto const format = arguments.size() > 1 ? known_text(arguments[1], may_assume) : Text{};
  if (!format) return std::nullopt;
  if (is_text(arguments[0]))
    return format->text.empty() ? known_text(arguments[0], may_assume) : std::nullopt;
  auto const number = known_number();
  if (!number || number->type == Type::boolean) return std::nullopt;
  auto const text = format_number(*number, format->text);
  return text ? std::optional(make_text(*text, false)) : std::nullopt;
}

Value make_log(Context& context) {
  Alias log = context.memory->make_cell(Tuple(context, {}, true));
  (*context.memory)[log].flow = no_node;  // It exists whichever way control has gone.
  (*context.memory)[log].name = "what is printed";
  return log;
}

}  // namespace

Value later(std::string function, std::vector<Value> arguments) {
  arguments.insert(arguments.begin(), Text{std::move(function)});
  Value call = Compound{Form::later, std::move(arguments)};
  auto const text = known_text(call, false);
  return text ? *text : call;
}

bool is_text(Value const& value) { return value.is<Text>() || value.is(Form::later); }

Value join_texts(Value const& a, Value const& b) {
  if (auto const* x = a.as<Text>(), *y = b.as<Text>(); x != nullptr && y != nullptr)
    return make_text(x->text + y->text, (x->text.empty() ? y : x)->from_command_line);
  std::vector<Value> parts;
  for (Value const* side : {&a, &b}) {
    auto const own = is_call(*side, "join") ? arguments_of(*side) : std::span(side, 1);
    parts.insert(parts.end(), own.begin(), own.end());
  }
  return later("join", std::move(parts));
}

Value make_pick(Array const& index, std::set<std::string> const& texts) {
  Compound pick{Form::later, {Text{"pick"}, index}};
  pick.items.reserve(texts.size() + 2);
  for (std::string const& text : texts) pick.items.emplace_back(Text{text});
  return pick;
}

std::optional<Value> fit_text(Context& context, Value const& value, Value const& other) {
  auto const own = choices_of(value), others = choices_of(other);
  if (own.empty() || others.empty()) return std::nullopt;
  std::set<std::string> all(own.begin(), own.end());
  all.insert(others.begin(), others.end());
  if (std::ranges::equal(all, own) && (!value.is<Text>() || other.is<Text>())) return value;
  auto const place_of = [&](std::string const& text) {
    return context.number(std::distance(all.begin(), all.find(text)));
  };
  Array index = place_of(own[0]);
  for (std::size_t k = 1; k < own.size(); ++k)
    index = where(equal(*arguments_of(value)[0].as<Array>(), context.number(k)), place_of(own[k]),
                  index);
  // Of the rows of a list, the index is a vector.
  if (!value.is<Text>()) index = broadcast(index, arrays_in(value)[0].shape());
  return make_pick(index, all);
}

Array compare_texts(Context& context, Value const& a, Value const& b) {
  for (auto const& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    if (!is_call(one, "pick")) continue;
    auto const parts = arguments_of(one);
    Array same = context.number(false);
    for (std::size_t k = 1; k < parts.size(); ++k) {
      same = either(same, both(equal(*parts[0].as<Array>(), context.number(k - 1)),
                               compare_texts(context, parts[k], other)));
    }
    return same;
  }
  return context.number(settled(a).as<Text>()->text == settled(b).as<Text>()->text);
}

Value settled(Value const& value) {
  if (!value.is(Form::later)) return value;
  if (auto text = known_text(value, true)) return *text;
  throw NotStatic(
      "this string is needed before the run: make it of strings and fixed numbers, with '+' or an "
      "f-string whose formats are d, e, f or g");
}

void open_logs(Context& context) {
  Memory& memory = *context.memory;
  memory.logged_calls = memory.make_cell(broadcast(context.number(0), {1}));
}

void reserve_logs(Context& context) {
  Memory::State& state = context.memory->state;
  while (context.memory->logged_calls && state.logs.size() < state.used_logs + most_logs_in_a_nest)
    state.logs.push_back(make_log(context));
}

void log_call(Context& context, Value const& function, Value const& arguments,
              Value const& keywords) {
  Memory& memory = *context.memory;
  if (context.nest.depth() == 0) memory.state.logs.push_back(make_log(context));
  if (memory.state.used_logs == memory.state.logs.size())
    throw NotStatic(fmt::format("a loop can print in at most {} places", most_logs_in_a_nest));
  Alias const log = *memory.state.logs[memory.state.used_logs++].as<Alias>();
  Array const count = *memory.use(*memory.logged_calls).as<Array>();
  memory.append(log, Tuple(context, {plain_if_scalar(reshape(count, {})), function,
                                     memory.load(arguments), memory.load(keywords)}));
  memory.write(*memory.logged_calls, count + 1);
}

}  // namespace tally::graph::detail

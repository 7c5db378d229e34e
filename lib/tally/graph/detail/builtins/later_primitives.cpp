// Strings, and the calls that Python makes after the run.

#include <tally/graph/detail/builtins/primitives.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/memory.hpp>

namespace tally::graph::detail {
namespace {

/// A deck has no Python to finish a string.
Value text_from(Context& context, std::string function, std::vector<Value> arguments) {
  for (Value& argument : arguments) argument = context.memory->load(argument);
  context.spend();
  Value const text = later(std::move(function), std::move(arguments));
  return context.is_deck ? settled(text) : text;
}

Value lower_str(Context& context, std::vector<Value> const& arguments) {
  if (arguments.size() != 1) refuse("str() takes one argument");
  Value const& x = arguments[0];
  if (auto const* dtype = x.as<Dtype>()) return Text{name_of(*dtype)};
  // The messages of graph/numpy name functions and shapes.
  if (context.here.source == deck::library_source || context.is_deck) {
    if (auto const* function = x.as<Callable>()) return Text{function->name};
    if (Value const own = context.memory->peek(x); own.is<Tuple>())
      return Text{to_string(to_integers(own, "what str() takes"))};
  }
  return text_from(context, "str", arguments);
}

Value lower_format(Context& context, std::vector<Value> const& arguments) {
  if (arguments.empty() || arguments.size() > 2) refuse("format() takes a value and a format");
  bool const is_bare =
      arguments.size() == 1 || (arguments[1].is<Text>() && arguments[1].as<Text>()->text.empty());
  if (is_bare && (context.is_deck || arguments[0].is<Dtype>()))
    return lower_str(context, {arguments[0]});
  return text_from(context, "format", arguments);
}

}  // namespace

void add_later_primitives(Primitives& table) {
  using Objects = std::vector<Value>;
  table["python.str"] = {lower_str, true};
  table["python.format"] = {lower_format, true};
  table["python.ord"] = {[](Context& context, Objects const& x) -> Value {
    Value const text = x.size() == 1 ? settled(x[0]) : Value();
    if (!text.is<Text>() || text.as<Text>()->text.size() != 1)
      refuse("ord() takes one ASCII character");
    return context.number(text.as<Text>()->text[0]);
  }};
  table["core.later"] = {[](Context& context, Objects const& x) {
                           return text_from(context, x[0].as<Text>()->text,
                                            Objects(x.begin() + 1, x.end()));
                         },
                         true};
  table["core.open_logs"] = {[](Context& context, Objects const&) -> Value {
    open_logs(context);
    return None{};
  }};
  table["core.log"] = {[](Context& context, Objects const& x) -> Value {
                         log_call(context, x[0], x[1], x[2]);
                         return None{};
                       },
                       true};
}

}  // namespace tally::graph::detail

#include <tally/graph/detail/objects/instances.hpp>

#include <tally/graph/detail/library.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/detail/objects/structure.hpp>

namespace tally::graph::detail {
namespace {

/// A function of the instance that gives the member.
Value const* find_getter(Memory const& memory, std::string const& kind, std::string const& name) {
  auto const members = memory.classes.find(kind);
  if (members == memory.classes.end()) return nullptr;
  auto const place = find_key(members->second, Text{name});
  return place ? &members->second.items[*place] : nullptr;
}

}  // namespace

std::string class_of_instance(Value const& value) {
  auto const* const fields = value.as(Form::fields);
  bool const has_one =
      fields != nullptr && !fields->keys.empty() && fields->keys[0].as<Text>()->text.empty();
  return has_one ? fields->items[0].as<Text>()->text : "";
}

/// A view is of an array, so it need not be applied to tell that it is no instance.
std::string class_of_object(Memory& memory, Value const& object) {
  if (auto const* maybe = object.as(Form::maybe)) return class_of_object(memory, maybe->items[0]);
  return class_of_instance(object.is<Alias>() ? memory[*object.as<Alias>()].content : object);
}

bool is_mutable_instance(Value const& value) {
  std::string const kind = class_of_instance(value);
  return kind.starts_with("objects") || kind.starts_with("parts");
}

std::optional<Value> as_named_tuple(Context& context, Value const& value) {
  if (!class_of_instance(value).starts_with("tuples")) return std::nullopt;
  return Tuple(context, std::vector(items_in(value)->begin() + 1, items_in(value)->end()));
}

std::optional<Value> find_class_member(Context& context, Value const& object,
                                       std::string const& name) {
  std::string const kind = class_of_object(*context.memory, object);
  if (kind.empty()) return std::nullopt;
  if (library().contains(kind + '.' + name)) return Callable{kind + '.' + name, nullptr, {object}};
  Value const* const getter = find_getter(*context.memory, kind, name);
  if (getter == nullptr) return std::nullopt;
  return context.call_function("_call", {*getter, object});
}

std::optional<Value> call_special(Context& context, Value const& object, std::string const& name,
                                  std::vector<Value> const& arguments) {
  auto const method = find_class_member(context, object, name);
  if (!method) return std::nullopt;
  std::vector all{*method};
  all.insert(all.end(), arguments.begin(), arguments.end());
  return context.call_function("_call", all);
}

bool has_setter(Context& context, Value const& object, std::string const& name) {
  Memory& memory = *context.memory;
  return find_getter(memory, class_of_object(memory, object), name + '=') != nullptr;
}

void set_field(Context& context, Alias const& object, std::string const& name, Value const& value) {
  Memory& memory = *context.memory;
  Value const old = memory.open(object);
  if (name.starts_with("__"))
    throw Lacking(fmt::format("'{}' cannot be assigned to: give it one underscore", name));
  if (auto const* setter = find_getter(memory, class_of_instance(old), name + '='))
    return void(context.call_function("_call", {*setter, object, value}));
  memory.write(object, with_entry(context, *old.as<Compound>(), Text{name}, memory.own(value)));
}

}  // namespace tally::graph::detail

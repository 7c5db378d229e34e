#pragma once

// Objects with attributes, which are Form::fields. The first field of an instance has no name, and
// holds its class as Function::result spells it:
//
//   tuples[k], records[k]   A named tuple and a frozen dataclass, which are values.
//   objects[k]              Any other of the user's, which is an object in Memory, as a dict is.
//   parts[k]                Likewise, but with only the attributes that the functions name.
//   Any other               A module of graph/numpy, which has its methods.
//
// The members of the user's classes are in Memory::classes.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Empty for what is no instance.
std::string class_of_instance(Value const& value);
/// Likewise for what a name holds, which may be in Memory.
std::string class_of_object(Memory& memory, Value const& object);
bool is_mutable_instance(Value const& value);
std::optional<Value> as_named_tuple(Context& context, Value const& value);

/// A method, a property or a constant of an instance's class.
std::optional<Value> find_class_member(Context& context, Value const& object,
                                       std::string const& name);
/// Calls a method such as `__len__`, if the value is an instance that has it.
std::optional<Value> call_special(Context& context, Value const& object, std::string const& name,
                                  std::vector<Value> const& arguments = {});

bool has_setter(Context& context, Value const& object, std::string const& name);
/// `object.name = value`, for a mutable instance.
void set_field(Context& context, Alias const& object, std::string const& name, Value const& value);

}  // namespace tally::graph::detail

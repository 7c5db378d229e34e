#pragma once

// What graph/numpy cannot say in the language itself: `core.NAME`, and a few of Python's own.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

struct Primitive {
  Value (*lower)(Context&, std::vector<Value> const&);
  bool takes_objects = false;  ///< Whether its arguments stay Aliases.
};

using Primitives = std::map<std::string, Primitive, std::less<>>;

Primitives const& primitives();

// The families, each in a file of its name.
void add_array_primitives(Primitives& table);
void add_later_primitives(Primitives& table);
void add_object_primitives(Primitives& table);

}  // namespace tally::graph::detail

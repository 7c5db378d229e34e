#pragma once

#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/function.hpp>

namespace tally::graph::detail {

/// The objects that the caller of a function has.
struct Shared {
  std::vector<Value> arrays, containers;
  bool returns_views;
  Memory::State before;  ///< As the function finds them.
};

/// Gives a function the saves and the expression for a result, and for its changes to those.
void write_results(Context& context, Value const& result, Shared const& shared, Function& function);

}  // namespace tally::graph::detail

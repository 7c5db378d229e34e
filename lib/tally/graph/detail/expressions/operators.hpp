#pragma once

// Python's operators and attributes, on every kind of value.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

Value apply_unary(Context& context, std::string_view symbol, Value const& operand);
Value apply_binary(Context& context, std::string_view symbol, Value const& left,
                   Value const& right);
Value attribute_of(Context& context, Value const& value, std::string_view name);

}  // namespace tally::graph::detail

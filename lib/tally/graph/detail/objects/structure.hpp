#pragma once

// Values as trees, whose leaves are Arrays.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Those of a tuple, a list or a Compound. Null for any other value.
std::vector<Value> const* items_in(Value const& value);

/// Whether it is what `np.append` or `np.vstack` may make such an array of: a list, or an array
/// with fewer axes, or with fewer elements of another type.
bool starts_array(Context const& context, Value const& start, Value const& array);

/// One of those with `change` applied to each item. Any other value stays as it is.
Value map_items(Context& context, Value const& value,
                std::function<Value(Value const&)> const& change);

/// The value with `change` applied to each of its arrays, however deep.
Value map_arrays(Context& context, Value const& value,
                 std::function<Array(Array const&)> const& change);

/// The arrays of a value, in that order.
std::vector<Array> arrays_in(Value const& value);

/// Whether both have items, as many, and of one kind of container with the same keys.
bool same_container(Value const& a, Value const& b);
/// Whether they differ at most in their arrays.
bool same_structure(Value const& a, Value const& b);
/// Whether they are certainly the same.
bool identical(Value const& a, Value const& b);

/// A value of the same form, whose elements are all 0.
Value blank(Context& context, Value const& model);

/// `value` in a form that could hold `other` too: None beside an array becomes a `maybe`, and a
/// list beside a longer one becomes rows. Where there is no such form, it is left as it is.
Value fit(Context& context, Value const& value, Value const& other);

}  // namespace tally::graph::detail

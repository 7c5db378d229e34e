#pragma once

// Lists and dicts. A list is a Tuple for as long as its length is known. One that grows under a
// condition or in a loop becomes rows: a count, and for each leaf of its items an array with room
// for them all, in which an `append` is an assignment to one row.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Of a tuple or a list: a plain integer, and the most that it can be.
Array list_length(Context& context, Value const& list);
Index most_items(Value const& list);
/// So that the run can choose among its items, if they are alike and are not shared.
std::optional<Compound> as_rows(Context& context, Value const& list);

Value appended(Context& context, Value const& list, Value const& item);
/// Both places are within it.
Value with_moved_item(Context& context, Value const& list, Array const& from, Array const& to);
Value subscript_rows(Context& context, Compound const& rows, Value const& index);
/// With a first axis for the items.
Value stack_rows(Context& context, Compound const& rows);
/// `np.concatenate` of rows whose items are Ragged along their first axis alone. Otherwise None.
Value joined_rows(Context& context, Value const& list);

/// As `fit`.
Value fit_list(Context& context, Value const& list, Value const& other);
Index room_of(Compound const& rows);
Compound with_room(Context& context, Compound rows, Index room);
/// What to allow for rows of which there may be any number.
Index guess_room(Context& context, Compound const& rows);

/// The place of a key in a dict.
std::optional<std::size_t> find_key(Compound const& dict, Value const& key);
Compound with_entry(Context& context, Compound dict, Value const& key, Value const& value);

}  // namespace tally::graph::detail

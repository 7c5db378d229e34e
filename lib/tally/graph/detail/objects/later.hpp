#pragma once

// What Python does once the run has ended: it formats strings, and makes the calls, such as
// `print`, that are only there for their effect.
//
// Each such call appends its arguments to a list of its own, a *log*, with a number that gives the
// order of all of them. Loops and branches then treat it as they do any list.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// The string that one of Python's functions will give. It is a Text if it is known already.
Value later(std::string function, std::vector<Value> arguments);

bool is_text(Value const& value);
Value join_texts(Value const& a, Value const& b);
/// One of some known strings, by a plain integer.
Value make_pick(Array const& index, std::set<std::string> const& texts);
/// As `fit`, where each is a Text or such a pick.
std::optional<Value> fit_text(Context& context, Value const& value, Value const& other);
/// A plain bool.
Array compare_texts(Context& context, Value const& a, Value const& b);
/// A string as a Text, or a refusal if only the run knows it. Any other value stays as it is.
Value settled(Value const& value);

/// Lets the program have effects.
void open_logs(Context& context);
/// Makes the logs that a nest of loops may need, since a loop carries only what precedes it.
void reserve_logs(Context& context);
/// Logs a call, if control gets here.
void log_call(Context& context, Value const& function, Value const& arguments,
              Value const& keywords);

}  // namespace tally::graph::detail

#pragma once

// All that an expression can be. Only an Array exists while the deck runs.

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

struct None {};
struct Ellipsis {};

struct Text {
  std::string text;
  bool from_command_line = false;  ///< As a path, it is then relative to the working directory.
};

/// Refuses a string that is too long.
Text make_text(std::string text, bool from_command_line);

struct Slice {
  std::optional<Index> start, stop, step;
};

/// What `frames` returns.
struct Stream {
  io::Request request;
  std::optional<int> axis;
  std::shared_ptr<io::Frames> frames;
};

struct Sparse {
  int matrix;  ///< One of Program::matrices.
  Shape shape;
};

/// What a name holds when it has no one shape and type. Only reading it is a mistake, so a deck may
/// reuse a name freely.
struct Unusable {
  std::string reason;
  deck::Location at;
};

struct Value;

/// A tuple or a list. Copies share the items.
class Tuple {
 public:
  Tuple(Context& context, std::vector<Value> items, bool is_list = false);

  std::vector<Value> const& items() const { return *items_; }
  /// The same for all copies.
  std::shared_ptr<void const> identity() const { return items_; }
  bool is_list() const { return is_list_; }
  bool has_memory() const { return has_memory_; }

 private:
  std::shared_ptr<std::vector<Value> const> items_;
  bool is_list_, has_memory_ = false;
  int depth_ = 1;
  Index total_items_ = 0;
};

struct Value {
  std::variant<None, Ellipsis, Array, Text, Type, Tuple, Slice, Stream, Sparse, Unusable> held;

  Value() = default;
  template <class T>
  requires(!std::is_same_v<T, Value>) Value(T value) : held(std::move(value)) {}

  template <class T>
  T const* as() const {
    return std::get_if<T>(&held);
  }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(held);
  }
};

/// Whether it is or holds an array that NumPy can change in place.
bool has_memory(Value const& value);

/// For messages: `a string`, `a float32 array of shape (3,)`.
std::string describe(Value const& value);

// Each of these refuses a value of another kind. `what` names it in the message.

/// Nested tuples and lists become one array.
Array to_array(Context& context, Value const& value, std::string_view what);
Array to_scalar(Value const& value, std::string_view what);
/// A scalar as a plain bool.
Array to_truth(Value const& value, std::string_view what);
/// A number that is known before the run.
ops::Scalar to_constant(Value const& value, std::string_view what);
Index to_integer(Value const& value, std::string_view what);
/// One integer, or a tuple of them.
std::vector<Index> to_integers(Value const& value, std::string_view what);
Shape to_shape(Value const& value, std::string_view what);

/// An axis of an array of this rank, where a negative one counts from the end.
int normalize_axis(Index axis, int rank);

}  // namespace tally::graph::detail

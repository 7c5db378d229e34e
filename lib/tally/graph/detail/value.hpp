#pragma once

// All that an expression can be. Only the Arrays in it exist while the program runs.

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

struct Value;
struct Closure;

struct None {};
struct Ellipsis {};

struct Text {
  std::string text;
  bool from_command_line = false;  ///< As a path, it is then relative to the working directory.
};

/// Refuses a string that is too long.
Text make_text(std::string text, bool from_command_line);
/// For the user's lengths and indices, which count characters where a Text has bytes.
void require_ascii(Context const& context, Text const& text);

struct Slice {
  std::optional<Array> start, stop;  ///< Plain integers.
  std::optional<Index> step;
};

struct Range {
  Array start, stop;  ///< Likewise.
  Index step;
};

/// An array whose lengths are known only as the program runs, such as `x[mask]` or `x[:i]`.
struct Ragged {
  Array data;  ///< It has room for the most that there can be. The rest is unspecified.
  /// For each axis, unless that is full: a plain count of its first elements, or a mask of them.
  std::vector<std::optional<Array>> extents;
  bool is_window = false;  ///< Whether it is full unless it meets an end of its array.
};

/// What `frames` returns.
struct Stream {
  std::string label;         ///< For people.
  std::optional<Type> type;  ///< That each frame is cast to.
  std::shared_ptr<io::Frames const> frames;
};

struct Sparse {
  int matrix;  ///< One of Program::matrices.
  Shape shape;
};

/// What a name holds when it has no one shape and type. Only reading it is a mistake, so a deck may
/// reuse a name freely. Without a reason, it comes of a statement that has been refused already.
struct Unusable {
  std::string reason;
  deck::Location at;
};

/// A tuple or a list. Copies share the items.
class Tuple {
 public:
  Tuple(Context& context, std::vector<Value> items, bool is_list = false);

  std::vector<Value> const& items() const { return *items_; }
  /// The same for all copies.
  std::shared_ptr<void const> identity() const { return items_; }
  bool is_list() const { return is_list_; }
  bool has_memory() const { return has_memory_; }

  /// Other copies stay as they are.
  void append(Value item);

 private:
  void count(Value const& item);

  std::shared_ptr<std::vector<Value>> items_;
  bool is_list_, has_memory_ = false;
  int depth_ = 1;
  Index total_items_ = 0;
};

enum class Form : std::uint8_t {
  dict,     ///< An item for each key.
  fields,   ///< Likewise, as attributes: see objects/instances.hpp.
  later,    ///< A function's name and its arguments, for Python to call: see objects/later.hpp.
  complex,  ///< The real part and the imaginary one, of one type and shape.
  /// A list of a length that only the run knows: that, and its items stacked leaf by leaf.
  rows,
  /// A value; a bool scalar, whether it is there; and what is there otherwise: None, or a number.
  maybe,
  truth,  ///< One of two values that differ in kind, of which only the truth is known.
  zip     ///< What is looped over in step. None stands for a count from the next item, for
          ///< enumerate().
};

/// A value that is made of others.
struct Compound {
  Form form;
  std::vector<Value> items, keys;

  // Of rows.
  Index most = 0;           ///< That the length can be by now, which may be less than the room.
  bool is_guess = false;    ///< Whether the room may turn out too small.
  std::vector<bool> plain;  ///< Whether each leaf of an item is.
  bool has_shrunk = false;  ///< Whether it has lost items, and so is likely to stay short.
};

/// One way of looking at an array: with no name, a subscript, and otherwise the functions
/// `_view_NAME` and `_unview_NAME` of graph/numpy.
struct ViewStep {
  std::string name;
  std::vector<Value> arguments;
};

/// A name for an object in Memory, or for a view of an array there.
struct Alias {
  std::shared_ptr<int const> cell;  ///< The object lasts as long as some copy of this.
  std::vector<ViewStep> steps;
};

/// A function or a module. Those of tally's own have whole names, as in `numpy.fft.rfft`.
struct Callable {
  std::string name;
  std::shared_ptr<Closure const> closure;
  std::vector<Value> bound;  ///< The first arguments, as of a method.
};

struct Value {
  std::variant<None, Ellipsis, Array, Text, Dtype, Tuple, Slice, Range, Ragged, Compound, Alias,
               Callable, Stream, Sparse, Unusable>
      held;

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
  Compound const* as(Form form) const {
    return is<Compound>() && as<Compound>()->form == form ? as<Compound>() : nullptr;
  }
  bool is(Form form) const { return as(form) != nullptr; }
};

inline Value make_complex(Value real, Value imaginary) {
  return Compound{Form::complex, {std::move(real), std::move(imaginary)}};
}

/// Whether it is or holds an array that NumPy can change in place.
bool has_memory(Value const& value);
/// Whether it is a number or an array, of any kind.
bool is_numeric(Value const& value);
bool is_list(Value const& value);
/// Whether it is one of Python's own numbers.
bool is_plain(Value const& value);

/// For messages: `a string`, `a float32 array of shape (3,)`.
std::string describe(Value const& value);

// Each of these refuses a value of another kind. `what` names it in the message.

/// Nested tuples and lists become one array.
Array to_array(Context& context, Value const& value, std::string_view what);
/// Likewise, with all of NumPy's types, and lengths that only the run knows.
Value to_numeric(Context& context, Value const& value, std::string_view what);
Array to_scalar(Value const& value, std::string_view what);
/// As a plain bool.
Array to_truth(Context& context, Value const& value, std::string_view what);
/// A scalar as a plain int64, which is a constant if that can be told before the run.
Array to_index(Value const& value, std::string_view what);
/// A number that is known before the run.
ops::Scalar to_constant(Value const& value, std::string_view what);
Index to_integer(Value const& value, std::string_view what);
/// One integer, or a tuple of them.
std::vector<Index> to_integers(Value const& value, std::string_view what);
Shape to_shape(Value const& value, std::string_view what);
Dtype to_dtype(Value const& value, std::string_view what);

/// An axis of an array of this rank, where a negative one counts from the end.
int normalize_axis(Index axis, int rank);

}  // namespace tally::graph::detail

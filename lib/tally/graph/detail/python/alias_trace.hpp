#pragma once

// Finds the writes that NumPy would show through another name, where a deck does not.
//
// Lowering leaves a trace of what happens to *slots*, each a place that holds an array: a variable,
// an item of its tuple, or a value in mid-statement. Replaying the trace keeps, for each slot, the
// others that may share its memory and the writes through them that it has missed. It follows pairs
// and not blocks of memory, so that two buffers that swap names are never taken for one.

#include <tally/deck/source.hpp>
#include <tally/graph/graph.hpp>

#include <deque>
#include <map>
#include <tuple>

namespace tally::graph::detail {

/// Where something is written in a deck.
struct Place {
  deck::Location at;
  int caller_line = 0;  ///< Inside a `def`, the line of the outermost call.

  bool operator<(Place const& other) const {
    return std::tie(at.source, at.offset) < std::tie(other.at.source, other.at.offset);
  }
};

/// For `caller_line` in a function that Python calls, whose helpers may be in other files.
inline constexpr int no_caller = -1;

/// Evenly spaced elements along one axis.
struct Span {
  Index start, step, count;
  NodeId index = no_node;  ///< If there is one, it picks a single element of these.
  // NOLINTNEXTLINE(modernize-use-nullptr): the compiler itself compares with 0.
  auto operator<=>(Span const&) const = default;
};

/// A span along each axis of an array. Without any, it is the whole array.
using Box = std::vector<Span>;

inline constexpr int no_slot = -1;

/// What NumPy would make an array a view of.
struct Reference {
  int slot = no_slot;
  Box box;              ///< Of the slot's array. It holds all that the view does.
  bool is_same = true;  ///< Whether the view has the coordinates of the slot's array.

  Reference part(Box const& within) const { return {slot, is_same ? within : box, false}; }
  Reference rearranged() const { return {slot, box, false}; }
};

class Aliases {
 public:
  /// A read that NumPy would have give other values.
  struct StaleRead {
    Place write;
    std::string name;  ///< Empty if the slot is no variable's.
    int line;
    NodeId result;
  };

  /// The slot of one of a variable's arrays. Each inlined call has a frame of its own.
  int slot_of(int frame, std::string const& name, int item);
  /// Says that `slot_of` will not be asked about a frame again.
  void forget_names(int frame) { slots_.erase(frame); }
  /// A slot that lasts until `end_statement`.
  int temporary();
  /// Empties the temporary slots, and those of every frame with a positive number.
  void end_statement();

  void bind(int slot, Reference const& to);
  /// `source` is given if all of the part is replaced, and says with what.
  void write(Reference const& part, Place const& place, std::optional<Reference> const& source);
  void read(Reference const& part, int line, NodeId result);

  /// What follows, up to `close`, runs from `least` (0 or 1) to `most` times. Returns a mark.
  std::size_t open(Index least, Index most);
  void close(std::size_t mark);
  /// Forgets all that has followed the `open` with this mark.
  void rewind(std::size_t mark) { events_.resize(mark + 1); }
  std::size_t size() const { return events_.size(); }
  void truncate(std::size_t size) { events_.resize(size); }
  /// The innermost open loop may end here.
  void leave_loop() { events_.emplace_back(Leave{}); }
  /// What follows, up to `close`, may run, and then goes straight to the end of a frame's call.
  std::size_t open_return(int frame);
  void end_call(int frame) { events_.emplace_back(EndOfCall{frame}); }

  std::vector<StaleRead> stale_reads() const;

 private:
  struct Bind {
    int slot;
    Reference to;
  };
  struct Write {
    Reference part;
    Place place;
    std::optional<Reference> source;
  };
  /// Writes are large and rare, so the trace has only their places in `writes_`.
  struct Written {
    std::size_t write;
  };
  struct Read {
    Reference part;
    int line;
    NodeId result;
  };
  struct Block {
    Index least, most;
    std::optional<int> returns_from;
    std::size_t end = 0;
  };
  struct Leave {};
  struct EndOfCall {
    int frame;
  };
  class Replay;

  std::deque<std::variant<Leave, Bind, Written, Read, Block, EndOfCall>> events_;
  std::vector<Write> writes_;
  std::map<int, std::map<std::pair<std::string, int>, int>> slots_;  ///< By frame.
  std::deque<std::string> names_;
  std::vector<int> temporaries_;
};

}  // namespace tally::graph::detail

#include <tally/plan/detail/ranks/index_digits.hpp>

#include <algorithm>
#include <cmath>

namespace tally::plan::detail {
namespace {

using graph::Coordinate;
using ops::Operation;

constexpr int most_visits = 200;

/// Bounds of an integer. They are exact as doubles, or infinite.
struct Extent {
  double least = -HUGE_VAL, most = HUGE_VAL;

  static Extent between(double a, double b) {
    constexpr auto limit = static_cast<double>(max_elements);
    return std::abs(a) <= limit && std::abs(b) <= limit ? Extent{std::min(a, b), std::max(a, b)}
                                                        : Extent{};
  }
  static Extent of(Index a, Index b) {
    return between(static_cast<double>(a), static_cast<double>(b));
  }

  bool operator==(Extent const&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  bool is_known() const { return std::isfinite(least); }
  Extent operator+(Extent other) const { return between(least + other.least, most + other.most); }
  Extent operator*(Index factor) const {
    return between(least * static_cast<double>(factor), most * static_cast<double>(factor));
  }
};

std::vector<Coordinate> composed(std::vector<Coordinate> inner,
                                 std::vector<Coordinate> const& outer) {
  for (Coordinate& own : inner) {
    if (own.axis < 0) continue;
    auto const [axis, start, step] = outer[own.axis];
    own = {axis, own.start + own.step * start, own.step * step};
  }
  return inner;
}

std::optional<Index> number_in(Graph const& graph, NodeId id) {
  auto const value = graph.value_of(id);
  return value ? std::optional(value->as<Index>()) : std::nullopt;
}

/// Interval arithmetic, for the indices in a box.
class Extents {
 public:
  Extents(Graph const& graph, Box const& box) : graph_(graph), box_(box) {}

  /// Without its offset.
  Extent of(Digit const& digit) {
    Extent sum{0, 0};
    for (int axis = 0; axis < std::ssize(digit.steps); ++axis)
      sum = sum + of(Coordinate{axis, 0, digit.steps[axis]});
    for (auto const& [node, coordinates, factor] : digit.terms)
      sum = sum + of(node, coordinates) * factor;
    return sum;
  }

 private:
  Extent of(Coordinate const& own) const {
    Extent const start = Extent::of(own.start, own.start);
    return own.axis < 0
               ? start
               : start + Extent::of(box_.first[own.axis], box_.end[own.axis] - 1) * own.step;
  }

  Extent of(NodeId id, std::vector<Coordinate> const& at) {
    Node const& node = graph_[id];
    if (node.type != Type::int64 || ++visits_ > most_visits) return {};
    if (auto const number = number_in(graph_, id)) return Extent::of(*number, *number);
    if (auto const* counter = node.as<graph::Counter>()) return Extent::of(0, counter->count - 1);
    if (auto const* view = node.as<graph::View>())
      return of(node.operands[0], composed(view->coordinates, at));
    if (node.is<graph::Position>()) {
      Extent sum{0, 0};
      for (std::size_t axis = 0; axis < node.shape.size(); ++axis)
        sum = sum + of(at[axis]) * strides_of(node.shape)[axis];
      return sum;
    }
    if (!node.is<graph::Map>() || node.operands.size() != 2) return {};
    Extent const a = of(node.operands[0], at), b = of(node.operands[1], at);
    bool const by_number = b.is_known() && b.least == b.most;
    auto const divided = [&](double by) {
      return Extent::between(std::floor(a.least / by), std::floor(a.most / by));
    };
    switch (node.as<graph::Map>()->operation) {
      case Operation::add: return a + b;
      case Operation::subtract: return a + b * -1;
      case Operation::multiply: return by_number ? a * static_cast<Index>(b.least) : Extent{};
      case Operation::minimum:
        return Extent::between(std::min(a.least, b.least), std::min(a.most, b.most));
      case Operation::maximum:
        return Extent::between(std::max(a.least, b.least), std::max(a.most, b.most));
      case Operation::remainder: return b.least > 0 ? Extent::between(0, b.most - 1) : Extent{};
      case Operation::floor_divide: return by_number && b.least > 0 ? divided(b.least) : Extent{};
      case Operation::right_shift:
        return by_number && b.least >= 0 ? divided(std::exp2(b.least)) : Extent{};
      default: return {};
    }
  }

  Graph const& graph_;
  Box const& box_;
  int visits_ = 0;
};

/// Collects the terms of a sum, each with the outermost axis whose stride divides it.
class Collector {
 public:
  Collector(Graph const& graph, Shape const& table, std::size_t rank)
      : digits(table.size(), Digit{.steps = std::vector<Index>(rank)}),
        graph_(graph),
        table_(table) {}

  void add(NodeId id, std::vector<Coordinate> const& at, Index factor) {
    Node const& node = graph_[id];
    auto const number = number_in(graph_, id);
    Index const by =
        node.is_map(Operation::multiply) ? number_in(graph_, node.operands[1]).value_or(0) : 0;
    bool const may_go_on = ++visits_ <= most_visits;
    if (factor == 0) return;
    if (number && fits(*number, factor)) {
      constant += *number * factor;
    } else if (auto const* view = node.as<graph::View>()) {
      add(node.operands[0], composed(view->coordinates, at), factor);
    } else if (node.is<graph::Position>() && fits(element_count(node.shape), factor)) {
      for (std::size_t axis = 0; axis < node.shape.size(); ++axis)
        add(at[axis], factor * strides_of(node.shape)[axis]);
    } else if (may_go_on && (node.is_map(Operation::add) || node.is_map(Operation::subtract))) {
      add(node.operands[0], at, factor);
      add(node.operands[1], at, node.is_map(Operation::add) ? factor : -factor);
    } else if (may_go_on && by != 0 && fits(by, factor)) {
      add(node.operands[0], at, factor * by);
    } else {
      auto const [axis, own] = place_of(factor);
      digits[axis].terms.push_back({id, node.is_scalar() ? std::vector<Coordinate>{} : at, own});
    }
  }

  std::vector<Digit> digits;
  Index constant = 0;

 private:
  static bool fits(Index number, Index factor) {
    return (Extent::of(number, number) * factor).is_known();
  }

  void add(Coordinate const& own, Index factor) {
    constant += own.start * factor;
    if (own.axis < 0 || own.step == 0) return;
    auto const [axis, step] = place_of(own.step * factor);
    digits[axis].steps[own.axis] += step;
  }

  std::pair<std::size_t, Index> place_of(Index factor) const {
    std::vector<Index> const strides = strides_of(table_);
    std::size_t axis = 0;
    while (axis + 1 < strides.size() && (table_[axis] == 1 || factor % strides[axis] != 0)) ++axis;
    return {axis, factor / strides[axis]};
  }

  Graph const& graph_;
  Shape const& table_;
  int visits_ = 0;
};

/// Whether a digit is `where(k < 0, k + extent, k)`, as the front end makes of an index that it
/// checks.
bool is_checked_index(Graph const& graph, Digit const& digit, Index extent) {
  if (digit.terms.size() != 1 || digit.terms[0].factor != 1 ||
      std::ranges::count(digit.steps, 0) != std::ssize(digit.steps))
    return false;
  Node const& node = graph[digit.terms[0].node];
  if (!node.is_map(Operation::where)) return false;
  Node const& wrapped = graph[node.operands[1]];
  return wrapped.is_map(Operation::add) && wrapped.operands[0] == node.operands[2] &&
         number_in(graph, wrapped.operands[1]) == extent;
}

}  // namespace

std::optional<Coordinate> Digit::as_coordinate() const {
  if (!terms.empty() || std::ranges::count(steps, 0) + 1 != std::ssize(steps)) return std::nullopt;
  auto const step = std::ranges::find_if(steps, [](Index each) { return each != 0; });
  return Coordinate{static_cast<int>(step - steps.begin()), offset, *step};
}

std::optional<std::vector<Digit>> digits_of(Graph const& graph, Node const& node, Box const& box) {
  Shape const &table = graph[node.operands[0]].shape, &shape = graph[node.operands[1]].shape;
  if (table.empty() || element_count(table) == 0 || shape.empty()) return std::nullopt;
  std::vector<Coordinate> same(shape.size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) same[axis] = {axis, 0, 1};
  Collector collector(graph, table, shape.size());
  collector.add(node.operands[1], same, 1);

  Index rest = collector.constant;
  for (auto axis = table.size(); axis-- > 1;) {
    Digit& digit = collector.digits[axis];
    Index const extent = table[axis];
    Extent const own = is_checked_index(graph, digit, extent) ? Extent::of(0, extent - 1)
                                                              : Extents(graph, box).of(digit);
    if (!own.is_known()) return std::nullopt;
    auto const least = static_cast<Index>(own.least);
    digit.offset = ((rest + least) % extent + extent) % extent - least;
    if (digit.offset + static_cast<Index>(own.most) >= extent) return std::nullopt;
    rest = (rest - digit.offset) / extent;
  }
  collector.digits[0].offset = rest;
  return std::move(collector.digits);
}

Split reach_of(Graph const& graph, std::span<Digit const> digits, Split const& indices,
               Shape const& table) {
  std::vector<Box> boxes;
  for (Split::Part const& part : indices.parts) {
    Box& box = boxes.emplace_back(Box::all_of(part.box.is_empty() ? Shape(table.size()) : table));
    for (std::size_t axis = 0; axis < table.size() && !part.box.is_empty(); ++axis) {
      Extent const own = Extents(graph, part.box).of(digits[axis]);
      auto const clamped = [&](double bound) {
        return std::clamp<Index>(static_cast<Index>(bound) + digits[axis].offset, 0,
                                 table[axis] - 1);
      };
      if (!own.is_known()) continue;
      box.first[axis] = clamped(own.least);
      box.end[axis] = clamped(own.most) + 1;
    }
  }
  return Split::of_boxes(table, std::move(boxes));
}

unsigned picked_axes(Graph const& graph, std::span<Digit const> digits, Shape const& indices) {
  Box const all = Box::all_of(indices), corner = Box::all_of(Shape(indices.size(), 1));
  unsigned axes = 0;
  for (std::size_t axis = 0; axis < digits.size(); ++axis) {
    if (Extents(graph, all).of(digits[axis]) == Extents(graph, corner).of(digits[axis]))
      axes |= 1U << axis;
  }
  return axes;
}

}  // namespace tally::plan::detail

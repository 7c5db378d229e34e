#include <tally/plan/detail/patches/patch_writer.hpp>

#include <tally/plan/detail/patches/boxes.hpp>
#include <tally/plan/detail/patches/patches.hpp>

#include <algorithm>
#include <utility>

namespace tally::plan::detail {
namespace {

using ops::Operation;

constexpr std::size_t longest_routine = 1500;

}  // namespace

PatchWriter::PatchWriter(Plan const& plan, Places& places, Sweep& sweep, Group const& group,
                         std::unordered_map<NodeId, int> const& own)
    : RoutineWriter(plan, places, sweep, graph::all_axes(group.domain), own) {
  for (Item const& item : group.items) {
    if (!item.sink && (item.in_epilogue || (is_barrier(graph_[item.node]) && !item.is_row_total)))
      late_.insert(item.node);
    if (item.is_slice) slices_.insert(item.node);
  }
}

void PatchWriter::store(NodeId id, Location const& to, NodeId guard) {
  Node const& node = graph_[id];
  if (slices_.contains(id)) return store_slice(node, to, guard);
  Element const element = centred(node.shape);
  std::vector<int> operands{evaluate(id, element)};
  if (int const mask = inside(node.shape); mask != none) operands.push_back(mask);
  emit({.code = Code::store,
        .type = node.type,
        .operands = std::move(operands),
        .slot = access(to.buffer, flatten(element, strides_of(node.shape))),
        .row = row(to),
        .guard = value(guard),
        .is_per_row = is_per_row(node.shape)});
}

void PatchWriter::store_slice(Node const& view, Location const& to, NodeId guard) {
  Element const element = centred(graph_[view.operands[0]].shape);
  std::vector<Index> const strides = strides_of(view.shape);
  Patches::Box box;
  Affine index{};
  for (std::size_t k = 0; k < element.coordinates.size(); ++k) {
    int const axis = lone_axis(element.coordinates[k]);
    if (axis == none) continue;
    auto const [own, start, step] = view.as<graph::View>()->coordinates[k];
    auto const first = static_cast<int>(start - element.coordinates[k][0]);
    box.sides[axis] = {first, first + static_cast<int>(own < 0 ? 1 : view.shape[own])};
    index[1 + axis] = own < 0 ? 0 : strides[own];
    index[0] -= first * index[1 + axis];
  }
  emit({.code = Code::store,
        .type = view.type,
        .operands = {evaluate(view.operands[0], element), test(box)},
        .slot = access(to.buffer, index),
        .row = row(to),
        .guard = value(guard)});
}

void PatchWriter::accumulate(Node const& node, int total, NodeId guard) {
  Shape const& shape = graph_[node.operands[0]].shape;
  std::vector<int> operands;
  for (NodeId const operand : node.operands) {
    Type const type = graph_[operand].type;
    int term = evaluate(operand, centred(shape));
    if (int const mask = inside(shape); mask != none) {
      auto const neutral =
          graph::neutral_value(node.as<graph::Reduce>()->reducer, type, operands.size());
      term = apply(Operation::where, type, {mask, term, constant({neutral, true})});
    }
    operands.push_back(term);
  }
  emit({.code = Code::accumulate,
        .type = graph_[node.operands[0]].type,
        .operands = std::move(operands),
        .slot = total,
        .guard = value(guard),
        .is_per_row = is_per_row(shape)});
}

int PatchWriter::evaluate(NodeId id, Element const& element) {
  Node const& node = graph_[id];
  if (late_.contains(id) || routine_.size() > longest_routine) throw Unfit{};
  if (node.is_scalar() || node.rearranges()) return RoutineWriter::evaluate(id, element);
  if (auto const placed = place(id, element))
    return shift(at_anchor(id, placed->anchor), placed->offsets);
  if (!own_.contains(id)) return RoutineWriter::evaluate(id, element);
  // What would have been stored is too much work to do again anywhere else.
  if (!is_per_row(node.shape) || element != centred(node.shape)) throw Unfit{};
  return at_anchor(id, element);
}

int PatchWriter::compute(NodeId id, Element const& element) {
  Node const& node = graph_[id];
  bool const is_own = own_.contains(id);
  if (is_own && node.is<graph::Reduce>()) return reduce_row(id);
  if (node.is<graph::Gather>() && own_.contains(node.operands[0])) throw Unfit{};
  if (node.type == Type::boolean && !node.is_scalar() && !element.is_flat) {
    if (auto const box = box_of(id, element)) return test(*box);
  }
  if (node.is_map(Operation::where) && !node.is_scalar() && !element.is_flat &&
      (is_own || (!places_.is_earlier(id) && !places_.has_home(id)))) {
    auto const rolled = roll(node, element);
    return rolled ? *rolled : select(node, element);
  }
  int const made = RoutineWriter::compute(id, element);
  if (routine_[made].code == Code::load && !node.rearranges() &&
      sweep_.accesses[routine_[made].slot].overhangs)
    routine_[made].box = note_extent(node.shape, element);
  return made;
}

/// The box in which an array has elements, or `none`.
int PatchWriter::note_extent(Shape const& shape, Element const& element) {
  Patches::Box box;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    int const axis = element.is_flat ? none : lone_axis(element.coordinates[k]);
    if (axis == none || box.sides[axis] || std::abs(element.coordinates[k][0]) > 2 * most_slack)
      return none;
    auto const first = static_cast<int>(-element.coordinates[k][0]);
    if (first != 0 || shape[k] < sweep_.extents[axis])
      box.sides[axis] = {
          first, first + static_cast<int>(std::min(shape[k], sweep_.extents[axis] - first))};
  }
  return intern(sweep_.patches->boxes, box);
}

/// In `u[0] = u[1]` the right side matters in row 0 alone, and there it is a shift of `u`.
int PatchWriter::select(Node const& node, Element const& element) {
  std::vector<int> operands{evaluate(node.operands[0], element)};
  for (bool const holds : {true, false}) {
    auto const intervals = bounds_of(graph_, node.operands[0], holds).intervals;
    Pins pins = pins_[context_];
    for (std::size_t k = 0; k < intervals.size(); ++k) {
      int const axis = lone_axis(element.coordinates[k]);
      if (axis != none && intervals[k].end == intervals[k].first + 1)
        pins[axis] = intervals[k].first - element.coordinates[k][0];
    }
    operands.push_back(pinned(node.operands[holds ? 1 : 2], element, pins));
  }
  return apply(Operation::where, node.type, std::move(operands));
}

/// Two views of an array that lie a whole period apart are never both inside it, so whatever
/// chooses between them, it is a roll.
std::optional<int> PatchWriter::roll(Node const& node, Element const& element) {
  Node const &a = graph_[node.operands[1]], &b = graph_[node.operands[2]];
  if (!a.is<graph::View>() || !b.is<graph::View>() || a.operands != b.operands) return std::nullopt;
  NodeId const source = a.operands[0];
  Element const first = through(*a.as<graph::View>(), element);
  Element const second = through(*b.as<graph::View>(), element);
  auto const k =
      std::ranges::mismatch(first.coordinates, second.coordinates).in1 - first.coordinates.begin();
  if (k == std::ssize(first.coordinates)) return std::nullopt;
  int const axis = lone_axis(first.coordinates[k]);
  Index const period = graph_[source].shape[k];
  Index const apart = second.coordinates[k][0] - first.coordinates[k][0];
  Element moved = first;
  moved.coordinates[k][0] += apart;
  if (axis == none || period != sweep_.extents[axis] || std::abs(apart) != period ||
      moved != second)
    return std::nullopt;
  bool const is_first = std::abs(first.coordinates[k][0]) <= std::abs(second.coordinates[k][0]);
  auto const placed = place(source, is_first ? first : second);
  if (!placed) return std::nullopt;
  sweep_.patches->is_periodic[axis] = true;
  return shift(at_anchor(source, placed->anchor), placed->offsets);
}

int PatchWriter::reduce_row(NodeId id) {
  Node const& node = graph_[id];
  graph::Reduce const& reduce = *node.as<graph::Reduce>();
  if (reduce.word >= 0) throw Unfit{};
  std::vector<int> operands;
  for (NodeId const operand : node.operands)
    operands.push_back(evaluate(operand, centred(graph_[operand].shape)));
  std::vector<Total>& totals = sweep_.patches->row_totals;
  totals.push_back({reduce.reducer, graph_[node.operands[0]].type, 0});
  int const slot = static_cast<int>(totals.size()) - 1;
  int const added = emit({.code = Code::add_to_rows,
                          .type = totals.back().type,
                          .operands = std::move(operands),
                          .slot = slot});
  return emit({.code = Code::row_total, .type = node.type, .operands = {added}, .slot = slot});
}

/// An array has an anchor if it is about as large as the sweep, and each axis of the sweep moves
/// one of its own. One as long as the sweep's is not offset, so that it wraps with the torus. A
/// shorter one goes where it is first wanted.
std::optional<PatchWriter::Placed> PatchWriter::place(NodeId id, Element const& element) {
  Shape const& shape = graph_[id].shape;
  if (element.is_flat) return std::nullopt;
  Element wanted = element;
  Element form = element;
  std::array<int, 3> own{none, none, none};
  std::array<bool, 3> wraps{};
  bool const may_pin = std::ssize(squeeze(shape)) == rank();
  for (int k = 0, next = 0; k < std::ssize(shape); ++k) {
    if (shape[k] == 1) continue;
    Affine& coordinate = wanted.coordinates[k];
    int const usual = next++;
    if (coordinate == Affine{coordinate[0]}) {
      if (!may_pin || pins_[context_][usual] == none) continue;
      coordinate[0] -= pins_[context_][usual];
      coordinate[1 + usual] = 1;
      // A ghost row that is copied from the far side is beside its source, on the torus.
      wraps[usual] = shape[k] == sweep_.extents[usual] && 2 * std::abs(coordinate[0]) > shape[k];
      if (wraps[usual]) coordinate[0] += coordinate[0] > 0 ? -shape[k] : shape[k];
    }
    int const axis = lone_axis(coordinate);
    if (axis == none || std::exchange(own[axis], k) != none) return std::nullopt;
    form.coordinates[k] = coordinate;
    form.coordinates[k][0] = 0;
  }

  Element anchor = form;
  for (int axis = 0; axis < rank(); ++axis) {
    if (own[axis] == none) return std::nullopt;
    Index const slack = sweep_.extents[axis] - shape[own[axis]];
    if (slack < 0 || slack > 2 * most_slack) return std::nullopt;
    anchor.coordinates[own[axis]][0] =
        std::clamp<Index>(wanted.coordinates[own[axis]][0], -slack, 0);
  }
  Placed placed{anchors_.try_emplace({id, form}, anchor).first->second, {}};
  for (int axis = 0; axis < rank(); ++axis) {
    Index const offset = wanted.coordinates[own[axis]][0] - placed.anchor.coordinates[own[axis]][0];
    if (std::abs(offset) > kernels::longest_shift || std::abs(offset) >= sweep_.extents[axis])
      return std::nullopt;
    placed.offsets[axis] = static_cast<int>(offset);
  }
  for (int axis = 0; axis < rank(); ++axis) sweep_.patches->is_periodic[axis] |= wraps[axis];
  return placed;
}

/// There it is computed for every element, whatever its first reader wants.
int PatchWriter::at_anchor(NodeId id, Element const& anchor) {
  int const outer = std::exchange(context_, 0);
  int const result = RoutineWriter::evaluate(id, anchor);
  context_ = outer;
  return result;
}

int PatchWriter::pinned(NodeId id, Element const& element, Pins const& pins) {
  int const outer = std::exchange(context_, intern(pins_, pins));
  int const result = evaluate(id, element);
  context_ = outer;
  return result;
}

int PatchWriter::shift(int value, Offsets offsets) {
  if (routine_[value].is_uniform || offsets == Offsets{}) return value;
  if (routine_[value].code == Code::shift) {
    Offsets both = offsets;
    bool is_short = true;
    for (int axis = 0; axis < rank(); ++axis) {
      both[axis] += routine_[value].offsets[axis];
      is_short = is_short && std::abs(both[axis]) <= kernels::longest_shift &&
                 std::abs(both[axis]) < sweep_.extents[axis];
    }
    if (!is_short) throw Unfit{};
    return shift(routine_[value].operands[0], both);
  }
  auto const [entry, is_new] = shifts_.try_emplace({value, offsets});
  if (is_new) {
    entry->second = emit({.code = Code::shift,
                          .type = routine_[value].type,
                          .operands = {value},
                          .offsets = offsets});
  }
  return entry->second;
}

PatchWriter::Element PatchWriter::centred(Shape const& shape) const {
  Element element = own_element(shape);
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (int const axis = lone_axis(element.coordinates[k]); axis != none)
      element.coordinates[k][0] = -(sweep_.extents[axis] - shape[k]) / 2;
  }
  return element;
}

int PatchWriter::inside(Shape const& shape) {
  Shape const extents = squeeze(shape);
  Patches::Box box;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    auto const slack = static_cast<int>(sweep_.extents[axis] - extents[axis]);
    if (slack > 0) box.sides[axis] = {slack / 2, slack / 2 + static_cast<int>(extents[axis])};
  }
  return box == Patches::Box{} ? none : test(box);
}

std::optional<Patches::Box> PatchWriter::box_of(NodeId mask, Element const& element) const {
  Bounds const bounds = bounds_of(graph_, mask, true);
  if (!bounds.is_exact) return std::nullopt;
  Patches::Box box;
  for (std::size_t k = 0; k < bounds.intervals.size(); ++k) {
    auto const [first, end] = bounds.intervals[k];
    if (first == 0 && end == graph_[mask].shape[k]) continue;
    int const axis = lone_axis(element.coordinates[k]);
    Index const offset = element.coordinates[k][0];
    if (axis == none || box.sides[axis] || std::abs(offset) > 2 * most_slack) return std::nullopt;
    box.sides[axis] = {first - static_cast<int>(offset),
                       std::max(first, end) - static_cast<int>(offset)};
  }
  return box;
}

int PatchWriter::test(Patches::Box const& box) {
  int const slot = intern(sweep_.patches->boxes, box);
  if (tests_.contains(slot)) return tests_[slot];
  // Its sides are arguments, so that other sizes need no other code.
  Instruction inside{.code = Code::inside, .type = Type::boolean, .box = slot};
  for (auto const& side : box.sides) {
    if (!side) continue;
    for (std::int32_t const number : {side->first, side->end - side->first})
      inside.operands.push_back(constant({ops::Scalar::of(number), false}));
  }
  return tests_[slot] = emit(std::move(inside));
}

int PatchWriter::apply(Operation operation, Type type, std::vector<int> operands) {
  bool const is_uniform =
      std::ranges::all_of(operands, [&](int operand) { return routine_[operand].is_uniform; });
  return emit({.code = Code::apply,
               .type = type,
               .operands = std::move(operands),
               .operation = operation,
               .is_uniform = is_uniform});
}

}  // namespace tally::plan::detail

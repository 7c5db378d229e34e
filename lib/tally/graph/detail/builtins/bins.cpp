// Tables of counts or weights. Finding each element's bin is ordinary elementwise work.

#include <tally/deck/limits.hpp>
#include <tally/formulas/even_bins.hpp>
#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/parts.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace tally::graph::detail {

// For the formulas. A deck's kernels are compiled to fuse nothing.
static Array unfused(Array const& x) { return x; }
static bool is_literal_zero(Array const& x) { return x.is_literal(0); }

namespace {

/// Beyond this many bins, centres and bounds would outweigh the table itself in the output.
constexpr Index max_labelled_bins = 1 << 20;

/// Elements placed along one axis of a table.
struct Placement {
  Array bin;  ///< An int32 that matters only where `inside` is true.
  Array inside;
  Index count;
  Label label;
};

Index checked_bin_count(Index count, Index least) {
  if (count < least) refuse("the number of bins must be at least {}, not {}", least, count);
  if (count > deck::max_bins)
    refuse("{} bins are more than the limit of {}", count, deck::max_bins);
  return count;
}

Array fixed_edges(Array const& edges, Type type = Type::float64) {
  // Those of a deck are a dimension of its output.
  if (edges.varies() && !edges.context->dialect->numpy_types)
    refuse("the edges of bins must be fixed before the loop");
  return cast(edges, type);
}

Label label_for(Context& context, std::vector<double> const& edges) {
  Label& label = context.bin_labels[edges];
  if (label) return label;
  std::vector<double> centres, bounds;
  for (std::size_t k = 1; k < edges.size(); ++k) {
    centres.push_back(edges[k - 1] / 2 + edges[k] / 2);
    bounds.insert(bounds.end(), {edges[k - 1], edges[k]});
  }
  io::Array pairs = io::Array::of(bounds);
  pairs.shape = {std::ssize(centres), 2};
  label =
      std::make_shared<io::Axis const>(io::Axis{"bin", io::Array::of(centres), std::move(pairs)});
  return label;
}

Label even_label(Array const& low, Array const& high, Index count) {
  auto const first = low.constant(), last = high.constant();
  if (!first || !last || count > max_labelled_bins) return nullptr;
  low.context->spend(count / 100);
  formulas::EvenBins<double> const even(first->as<double>(), last->as<double>(), count);
  std::vector<double> edges(count + 1, even.high);
  for (Index k = 0; k < count; ++k) edges[k] = even.edge(k);
  return label_for(*low.context, edges);
}

/// The types in which NumPy computes evenly spaced edges, and to which it then rounds them.
struct Precision {
  Type computed, rounded;
};

/// `follows_data` is for histogram(), whose edges take the type of the data if they can.
Precision precision_of(Array const& x, std::span<Array const> ends, bool follows_data) {
  std::optional<Type> joint;
  for (Array const& end : ends) {
    if (auto const own = end.plain ? end.numpy_type : end.type())
      joint = promote(joint.value_or(*own), *own);
  }
  Type const computed = joint == Type::float32 ? Type::float32 : Type::float64;
  bool const narrows = follows_data && promote(joint.value_or(x.type()), x.type()) == Type::float32;
  return {computed, narrows ? Type::float32 : computed};
}

/// Whether the edges are the multiples of a power of two, from zero on, and float32 holds them. A
/// term's position is then exact, in its own type.
bool has_binary_edges(Array const& low, Array const& high, Index count) {
  auto const last = high.constant();
  if (!is_literal_zero(low) || !last || count > 1 << 24) return false;
  auto const span = last->as<double>(), bins = static_cast<double>(count);
  int const exponent = std::clamp(std::ilogb(span / bins), -100, 100);
  return std::ldexp(bins, exponent) == span;
}

Placement place_evenly(Array const& x, Index count, Value const& range, bool follows_data) {
  Context& context = *x.context;
  auto const* pair = range.as<Tuple>();
  if (pair == nullptr || pair->items().size() != 2) {
    refuse("a number of bins needs a 'range' of two numbers, as in histogram(x, 64, (0, 1))");
  }
  std::array const ends{to_scalar(pair->items()[0], "the start of 'range'"),
                        to_scalar(pair->items()[1], "the end of 'range'")};
  Precision const precision = precision_of(x, ends, follows_data);
  auto const round = [](Array const& value, Type type) {
    return cast(cast(value, type), Type::float64);
  };
  // An empty range is widened, as in NumPy.
  Array const first = fixed_edges(ends[0]), last = fixed_edges(ends[1]);
  Array const low = round(where(equal(first, last), first - 0.5, first), precision.computed);
  Array const high = round(where(equal(first, last), last + 0.5, last), precision.computed);
  Array const bins = context.extent(count);
  formulas::EvenBins<Array> const even(low, high, bins);
  context.check(~even.is_finite_and_increasing(), "'range' must be finite and increasing");
  context.check(even.is_too_narrow(),
                "'range' is too narrow for so many bins: float64 cannot tell their edges apart");
  Label const label = even_label(low, high, count);

  if (has_binary_edges(low, high, count)) {
    Array const position = x * cast(even.scale, x.type()), top = cast(bins - 1, x.type());
    return {cast(where(position < top, position, top), Type::int32),
            (0 <= x) & (x <= cast(high, x.type())), count, label};
  }

  // Adding and taking away this number rounds to a whole one, faster than a GPU's conversions do.
  constexpr double rounder = 0x1.8p52;
  Array const wide = cast(x, Type::float64);
  Array const rounded = even.position(wide) + rounder - rounder;
  Array const nearest = where(rounded < bins, rounded, bins - 1);
  Array is_below = wide < even.edge(nearest), inside = (low <= wide) & (wide <= high);
  if (precision.rounded == Type::float32) {
    // Edges that do not suit float32, which NumPy refuses, stay as they are.
    Type const type = precision.computed;
    formulas::EvenBins<Array> const computed(cast(low, type), cast(high, type), bins);
    Array const narrows = even.suit_float32(type);
    auto const narrow = [](Array const& edge) { return cast(edge, Type::float32); };
    is_below = where(narrows, x < narrow(computed.edge(cast(nearest, type))), is_below);
    inside = where(narrows, (narrow(low) <= x) & (x <= narrow(high)), inside);
  }
  return {cast(nearest, Type::int32) - is_below, inside, count, label};
}

/// Makes sure that the edges increase, and describes them if they are known now.
Label check_edges(Array const& edges, Index count) {
  constexpr std::string_view rule = "the edges of bins must increase";
  Context& context = *edges.context;
  auto const known = elements_of(context.program, edges.id);
  if (!known) {
    context.check(~(window(edges, 0, 0, count) <= window(edges, 0, 1, count)), rule);
    return nullptr;
  }
  context.spend(count / 10);
  std::vector<double> values;
  for (ops::Scalar const edge : *known) values.push_back(edge.as<double>());
  for (Index k = 0; k < count; ++k) {
    ops::Scalar const low = (*known)[k], high = (*known)[k + 1];
    if (is_float(low.type) ? values[k] <= values[k + 1] : low.as<Index>() <= high.as<Index>())
      continue;
    refuse("{}, but {} follows {}", rule, ops::to_string(high), ops::to_string(low));
  }
  return label_for(context, values);
}

/// A binary search, unrolled, for the last edge that is not above each element.
Placement place_between(Array const& elements, Array const& given) {
  Context& context = *elements.context;
  if (given.rank() != 1) refuse("the edges of bins must be a vector, not {}", describe(given));
  Index const count = checked_bin_count(std::max<Index>(given.size() - 1, 0), 1);
  // float64 would round large integers, such as times in nanoseconds, across an edge.
  bool const are_int64 = elements.type() == Type::int64 && given.type() == Type::int64;
  Type const type = are_int64 ? Type::int64 : Type::float64;
  Array const x = cast(elements, type), edges = fixed_edges(given, type);
  Label const label = check_edges(edges, count);

  Array bin = cast(context.number(0), Type::int32);
  for (auto stride = std::bit_floor<std::uint64_t>(count - 1); stride > 0; stride /= 2) {
    Array const probe = minimum(bin + stride, context.extent(count - 1));
    bin = where(gather(edges, probe) <= x, probe, bin);
  }
  auto const edge = [&](Index k) { return reshape(window(edges, 0, k, 1), {}); };
  return {bin, (edge(0) <= x) & (x <= edge(count)), count, label};
}

Placement place(Array const& x, Value const& bins, Value const& range, bool follows_data) {
  Array const given = to_array(*x.context, bins, "'bins'");
  if (given.rank() > 0) return place_between(x, given);
  return place_evenly(cast(x, is_float(x.type()) ? x.type() : Type::float64),
                      checked_bin_count(to_integer(given, "'bins'"), 1), range, follows_data);
}

/// As in NumPy, an array of length two is a pair: of counts, or of vectors of edges.
Value bins_as_pair(Context& context, Value const& bins) {
  auto const* array = bins.as<Array>();
  if (array == nullptr || array->rank() == 0 || array->shape()[0] != 2) return bins;
  std::vector<Value> items;
  if (array->rank() > 1) {
    for (int axis : {0, 1}) items.push_back(subscript(context, bins, context.number(axis)));
  } else if (auto const counts = elements_of(context.program, array->id);
             counts && is_integer(array->type()) && counts->front().as<Index>() > 0) {
    for (ops::Scalar const count : *counts) items.emplace_back(context.extent(count.as<Index>()));
  } else {
    refuse(
        "NumPy takes two numbers as 'bins' of histogram2d() for two counts: write (nx, ny), or "
        "for one bin between two edges, (edges, edges)");
  }
  return Tuple(context, std::move(items));
}

Array tabulate(Call const& call, Array const& bin, Index length) {
  Context& context = call.context;
  if (!call.has("weights"))
    return context.array(context.graph.bins(Binning::count, {bin.id}, length));
  Array const given = call.array("weights");
  Array weights = broadcast(given, common_shape(std::array{bin, given}));
  if (!is_float(weights.type())) weights = cast(weights, Type::float64);
  return context.array(context.graph.bins(Binning::weights, {bin.id, weights.id}, length));
}

Value lower_bincount(Call const& call) {
  Array index = call.array("index");
  if (is_float(index.type())) {
    refuse("bincount() needs integers, not {}: cast with int32(), or use histogram()",
           describe(index));
  }
  index = cast(index, index.type() == Type::boolean ? Type::int32 : index.type());
  return tabulate(call, index, checked_bin_count(call.integer("length"), 0));
}

Value lower_histogram(Call const& call) {
  Placement const x = place(call.array("x"), call["bins"], call["range"], true);
  Array table = tabulate(call, where(x.inside, x.bin, -1), x.count);
  table.labels = {x.label};
  return table;
}

Value lower_histogram2d(Call const& call) {
  auto const along = [&](int axis, Value const& value) {
    auto const* pair = value.as<Tuple>();
    return pair != nullptr && pair->items().size() == 2 ? pair->items()[axis] : value;
  };
  Value const bins = bins_as_pair(call.context, call["bins"]), range = call["range"];
  if (along(0, range).is<Array>())
    refuse("'range' of histogram2d() must be two pairs, as in ((0, 1), (0, 1))");
  Placement const x = place(call.array("x"), along(0, bins), along(0, range), false);
  Placement const y = place(call.array("y"), along(1, bins), along(1, range), false);
  Index const length = checked_bin_count(x.count * y.count, 1);
  Array const bin = where(x.inside & y.inside, x.bin * call.context.extent(y.count) + y.bin, -1);
  Array table = reshape(tabulate(call, bin, length), {x.count, y.count});
  table.labels = {x.label, y.label};
  return table;
}

}  // namespace

void add_bins(Builtins& table) {
  table["bincount"] = {"index, weights=None, *, length", lower_bincount};
  table["histogram"] = {"x, bins, range=None, weights=None", lower_histogram};
  table["histogram2d"] = {"x, y, bins, range=None, weights=None", lower_histogram2d};
}

}  // namespace tally::graph::detail

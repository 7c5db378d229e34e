// A dimensional analysis of the graph, which says nothing where it is not sure. `x * 100` and
// `x - 273.15` are how users convert units, so a number ends them, unless it is how many terms a
// sum has. Counts and masks have no dimension, and a weight cancels against its own sum.

#include <tally/graph/detail/quantities.hpp>

#include <tally/io/units.hpp>

#include <algorithm>
#include <cmath>

namespace tally::graph::detail {
namespace {

struct Meaning {
  /// `blank` is 0, NaN or infinity, which fit any units. A `product` waits for a division.
  enum class Kind : std::uint8_t { blank, count, number, quantity, product, unknown };

  Kind kind = Kind::unknown;
  io::Attributes const* source = nullptr;
  int power = 1;
  bool is_derived = false;  ///< Whether it has the source's units, but is something else.
  double terms = 1;         ///< How many values of the source it adds up.
  double length = 1;        ///< Of the last sum along axes.
  bool is_running = false;  ///< Whether those are a loop's iterations.
  std::array<NodeId, 2> factors{no_node, no_node};

  bool is(Kind other) const { return kind == other; }
  bool operator==(Meaning const&) const = default;
};

class Analysis {
 public:
  explicit Analysis(Context const& context)
      : context_(context), graph_(context.graph), meanings_(graph_.size(), {Sort::blank}) {
    // A carry means what it starts as and what it becomes, which each pass knows better.
    constexpr int most_passes = 12;
    bool has_changed = true;
    for (int pass = 0; has_changed && pass < most_passes; ++pass) {
      has_changed = false;
      for (NodeId id = 0; id < graph_.size(); ++id) {
        Meaning const own = meaning_of(id);
        has_changed = std::exchange(meanings_[id], own) != own || has_changed;
      }
    }
    if (has_changed) meanings_.assign(graph_.size(), {});
  }

  io::Attributes attributes_of(NodeId id) const {
    Meaning const& own = meanings_[id];
    if (!own.is(Sort::quantity) || own.power != 1) return {};
    io::Attributes all = *own.source, kept;
    bool const is_itself = !own.is_derived && own.terms == 1;
    // Dates have no sums or differences.
    if (!is_itself && io::text_of(all, "units").find(" since ") != std::string::npos) return {};
    for (char const* name : {"units", "calendar", "long_name"})
      if (is_itself || std::string_view(name) == "units") kept.insert(all.extract(name));
    return kept;
  }

 private:
  using Sort = Meaning::Kind;
  using Operation = ops::Operation;

  static Meaning derived(Meaning own) { return own.is_derived = true, own; }

  /// Of a value that is one or the other.
  static Meaning either(Meaning const& a, Meaning const& b) {
    if (b.kind < a.kind) return either(b, a);
    if (a.is(Sort::blank) || a == b || (a.kind <= Sort::number && b.kind <= Sort::quantity))
      return b;
    if (!a.is(Sort::quantity) || !b.is(Sort::quantity) || a.power != b.power) return {};
    auto const text = [](Meaning const& own, char const* name) {
      return io::text_of(*own.source, name);
    };
    if (a.source != b.source && !io::are_same_units(text(a, "units"), text(b, "units"))) return {};
    Meaning own = b.is_running || (!a.is_running && b.terms > a.terms) ? b : a;
    own.is_derived = a.is_derived || b.is_derived || text(a, "long_name") != text(b, "long_name");
    return own;
  }

  static Meaning sum_of(Meaning const& a, Meaning const& b) {
    if (a.is(Sort::blank) || b.is(Sort::blank) || (a.is(Sort::product) && a == b))
      return either(a, b);
    if (a.kind <= Sort::number && b.kind <= Sort::number) return {std::min(a.kind, b.kind)};
    if (a.kind != b.kind) return {};
    Meaning own = either(a, b);
    if (own.is(Sort::quantity) && !own.is_running) own.terms = a.terms + b.terms;
    return own;
  }

  Meaning product_of(NodeId left, NodeId right) const {
    Meaning const &a = meanings_[left], &b = meanings_[right];
    if (a.is(Sort::blank) || b.is(Sort::blank)) return {Sort::blank};
    if (a.is(Sort::count) || b.is(Sort::count)) {
      bool const is_mask = graph_[root_of(a.is(Sort::count) ? left : right)].type == Type::boolean;
      Meaning const& other = a.is(Sort::count) ? b : a;
      return other.is(Sort::number)                 ? Meaning{}
             : is_mask || !other.is(Sort::quantity) ? other
                                                    : derived(other);
    }
    if (Meaning own = either(a, b);
        a.is(Sort::quantity) && b.is(Sort::quantity) && own.power == 1 && own.is(Sort::quantity))
      return own.power = 2, derived(own);
    return {.kind = Sort::product, .factors = {left, right}};
  }

  Meaning quotient_of(NodeId top, NodeId bottom) const {
    Meaning own = meanings_[top];
    auto const divisor = graph_.value_of(graph_.source_of(bottom));
    if (own.is(Sort::blank)) return own;
    if (!divisor && root_of(top) == root_of(bottom)) return {Sort::count};
    for (int k = 0; k < 2 && own.is(Sort::product) && !divisor; ++k)
      if (root_of(own.factors[k]) == root_of(bottom)) return meanings_[own.factors[1 - k]];
    if (auto const weighed = own.is(Sort::product) ? left_over(own, meanings_[bottom]) : no_node;
        weighed != no_node)
      return meanings_[weighed];
    if (divisor && own.is(Sort::quantity) && divisor->as<double>() == own.length &&
        own.terms > own.length) {
      own.terms /= std::exchange(own.length, 1);
      return own;
    }
    // A variance may have one degree of freedom less.
    bool const is_mean = divisor ? divisor->as<double>() == own.terms ||
                                       (own.power == 2 && divisor->as<double>() == own.terms - 1)
                                 : meanings_[bottom].is(Sort::count);
    if (!is_mean || !(own.is(Sort::quantity) || own.is(Sort::count))) return {};
    own.is_derived = own.is_derived || (own.terms == 1 && !divisor);
    own.terms = own.length = 1;
    own.is_running = false;
    return own;
  }

  /// The `x` of `x * a * b` over `a * b`, or no_node.
  NodeId left_over(Meaning const& top, Meaning const& bottom) const {
    for (int k = 0; k < 2 && bottom.is(Sort::product); ++k) {
      Meaning const& inner = meanings_[top.factors[k]];
      for (int j = 0; j < 2 && inner.is(Sort::product); ++j) {
        if (std::ranges::is_permutation(
                std::array{root_of(top.factors[1 - k]), root_of(inner.factors[j])},
                std::array{root_of(bottom.factors[0]), root_of(bottom.factors[1])}))
          return inner.factors[1 - j];
      }
    }
    return no_node;
  }

  /// What a value is made of by casts, rearrangements, masks and sums alone.
  NodeId root_of(NodeId id) const {
    Node const& node = graph_[id];
    bool const is_sum = node.is<Reduce>() && node.as<Reduce>()->reducer == Reducer::sum;
    if (is_sum || node.rearranges() || is_cast(node)) return root_of(node.operands[0]);
    for (int k = 1; k < 3 && node.is_map(Operation::where); ++k)
      if (meanings_[node.operands[k]].is(Sort::blank)) return root_of(node.operands[3 - k]);
    return id;
  }

  static bool is_cast(Node const& node) {
    return node.type != Type::boolean && node.is_map(ops::cast_to(node.type));
  }

  Meaning of_map(Node const& node) const {
    std::vector<NodeId> const& operands = node.operands;
    Meaning own = meanings_[operands[0]];
    Meaning const& last = meanings_[operands.back()];
    if (is_cast(node)) return own;
    switch (node.as<Map>()->operation) {
      case Operation::where: return either(meanings_[operands[1]], last);
      case Operation::lower:
      case Operation::higher:
      case Operation::minimum:
      case Operation::maximum: return either(own, last);
      case Operation::add: return sum_of(own, last);
      case Operation::subtract: own = sum_of(own, last); [[fallthrough]];
      case Operation::negative:
      case Operation::abs: return own.is(Sort::quantity) ? derived(own) : own;
      case Operation::hypot:
        return own.is(Sort::quantity) && last.is(Sort::quantity) ? derived(either(own, last))
                                                                 : Meaning{};
      case Operation::multiply: return product_of(operands[0], operands[1]);
      case Operation::divide: return quotient_of(operands[0], operands[1]);
      case Operation::sqrt: return std::exchange(own.power, 1) == 2 ? own : Meaning{};
      default: return {};
    }
  }

  Meaning of_total(Node const& node, NodeId operand) const {
    Meaning own = meanings_[operand];
    Reducer const reducer = node.is<Reduce>() ? node.as<Reduce>()->reducer : Reducer::sum;
    if (reducer == Reducer::minimum || reducer == Reducer::maximum) return own;
    if (reducer == Reducer::deviations && own.is(Sort::quantity) && own.power == 1)
      own = {.kind = own.kind, .source = own.source, .power = 2, .is_derived = true};
    else if (reducer != Reducer::sum)
      return {};
    if (!own.is(Sort::quantity)) return own;
    auto const size = [&](Node const& of) { return static_cast<double>(element_count(of.shape)); };
    own.terms *= own.length =
        node.is<Reduce>() ? size(graph_[operand]) / std::max(size(node), 1.0) : HUGE_VAL;
    own.is_running = false;
    return own;
  }

  Meaning of_carry(Carried const& carried) const {
    Program const& program = context_.program;
    auto const index = static_cast<std::size_t>(carried.block);
    if (index >= program.owners.size() || program.owners[index] == no_loop) return {};
    Loop const& loop = program.loops[program.owners[index]];
    if (carried.variable >= std::ssize(loop.carries)) return {};
    Carry const& carry = loop.carries[carried.variable];
    Meaning own = either(meanings_[carry.initial], meanings_[carry.next]);
    if (own.is(Sort::quantity) && own.terms != 1)
      own.terms = static_cast<double>(loop.count), own.is_running = true;
    return own;
  }

  Meaning meaning_of(NodeId id) const {
    Node const& node = graph_[id];
    if (auto const given = context_.quantities.find(id); given != context_.quantities.end())
      return given->second.empty() ? Meaning{Sort::count} : Meaning{Sort::quantity, &given->second};
    if (auto const lines = context_.statistics.find(id); lines != context_.statistics.end())
      return meanings_[lines->second];
    if (auto const* constant = node.as<Constant>()) {
      auto const value = constant->value.as<double>();
      return {value == 0 || !std::isfinite(value) ? Sort::blank
              : value == 1                        ? Sort::count
                                                  : Sort::number};
    }
    if (node.type == Type::boolean || node.is<Counter>()) return {Sort::count};
    if (node.is<Map>()) return of_map(node);
    if (node.is<Carried>()) return of_carry(*node.as<Carried>());
    if (node.rearranges() || node.is<Gather>() || node.is<Final>())
      return meanings_[node.operands[0]];
    if (node.is<Reduce>() || node.is<Scan>()) return of_total(node, node.operands[0]);
    if (!node.is<Bins>()) return {};
    return node.operands.size() == 1 ? Meaning{Sort::count} : of_total(node, node.operands[1]);
  }

  Context const& context_;
  Graph const& graph_;
  std::vector<Meaning> meanings_;
};

}  // namespace

void describe_outputs(Context& context) {
  if (context.quantities.empty()) return;
  Analysis const analysis(context);
  auto const describe = [&](Output& output) {
    output.attributes.merge(analysis.attributes_of(output.value));
  };
  for (Output& save : context.program.saves) describe(save);
  for (Loop& loop : context.program.loops)
    for (Record& record : loop.records) describe(record);
}

}  // namespace tally::graph::detail

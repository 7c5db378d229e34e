// Warnings of the places where the manual gives a deck another meaning than NumPy would. Each is
// tied to a node, and is given only if some result depends on that node.

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/statements/variables.hpp>
#include <tally/graph/queries.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

using ops::Operation;

std::string changes_too(std::string const& name, int line) {
  return fmt::format(
      "in NumPy this also changes {}, which line {} reads, but a deck's names never "
      "alias: use copy() where they part, or assign to that name itself",
      name.empty() ? "another view of the array" : "'" + name + "'", line);
}

void warn_of_python_sum(std::span<Argument const> arguments, Array const& result) {
  Context& context = *result.context;
  Value const& terms = arguments[0].value;
  auto const is_named = [](Argument const& argument) { return !argument.keyword.empty(); };
  std::vector<Array> const arrays = arrays_in(terms);
  auto const is_scalar = [](Array const& x) { return x.rank() == 0; };
  if (context.imports.has("sum") || std::all_of(arrays.begin(), arrays.end(), is_scalar) ||
      std::any_of(arguments.begin(), arguments.end(), is_named)) {
    return;
  }
  // Python takes a second argument for the start, and so agrees if that is 0.
  bool const has_start = arguments.size() > 1;
  if (has_start && arguments[1].value.is<Array>() && arguments[1].value.as<Array>()->is(0)) return;
  if (terms.is<Tuple>()) {
    context.warn(result.id,
                 "Python's sum() adds these arrays elementwise, but a deck's is np.sum(): write "
                 "a + b, or np.sum([a, b]) for the total of all their elements");
  } else if (context.imports.has_module && (terms.as<Array>()->rank() > 1 || has_start)) {
    context.warn(result.id,
                 "Python's sum() adds the rows of this array, but a deck's is np.sum(): write "
                 "np.sum(x, axis=0), or np.sum(x) for the total of all its elements");
  }
}

void warn_of_python_int(Value const& argument, Array const& result) {
  auto const* x = argument.as<Array>();
  auto const value = x != nullptr && is_float(x->type()) ? x->constant() : std::nullopt;
  if (!value || (-0x1p63 <= value->as<double>() && value->as<double>() < 0x1p63)) return;
  result.context->warn(result.id,
                       "{} does not fit int64, where a deck's int() saturates and Python's does "
                       "not: keep it a float",
                       value->as<double>());
}

}  // namespace

void warn_of_operator(Operation operation, std::span<Array const> operands, Array& result) {
  Context& context = *result.context;
  if (context.dialect->numpy_types) return;
  bool const is_on_python_bools = result.type() == Type::boolean &&
                                  std::all_of(operands.begin(), operands.end(), may_be_python_bool);
  if (is_on_python_bools && operation == Operation::add) {
    context.warn(result.id,
                 "these bools may both be Python's, which '+' counts, but a deck takes them for "
                 "NumPy's, whose '+' is '|': write int(a) + int(b)");
  }
  if (is_on_python_bools && operation == Operation::invert) {
    context.warn(result.id,
                 "Python's '~' makes -1 or -2 of a bool, but a deck's negates it: write "
                 "'not'");
  }
  bool const is_real = is_float(result.type());
  bool const may_overflow =
      can_grow(operation) || (is_real ? operation == Operation::divide : operands.size() == 1);
  result.narrow = narrow_type_of(result, operands);
  if (result.narrow && may_overflow) {
    context.warn(result.id,
                 "NumPy does this in {0}, where it may {2}, but a deck does it in {1}: cast with "
                 "{1}() to say so",
                 name_of(*result.narrow), name_of(result.type()), is_real ? "overflow" : "wrap");
  }
  auto const is_wide = [](Array const& x) { return x.numpy_type == Type::int64; };
  if (can_grow(operation) && result.type() == Type::int32 &&
      std::any_of(operands.begin(), operands.end(), is_wide) &&
      !bounds_of(operation, operands[0].fact(), operands[1].fact()).within(INT32_MIN, INT32_MAX)) {
    context.warn(result.id,
                 "NumPy does this in int64, but in a deck a reduction to one number takes the "
                 "type of the array, int32, where it may wrap: cast the array with int64()");
  }
}

void warn_of_update(Array const& before, Array const& after) {
  bool const is_alike = is_float(before.type()) == is_float(after.type());
  if (before.rank() == 0 || before.type() == after.type() || before.type() == Type::boolean ||
      !is_alike) {
    return;
  }
  after.context->warn(after.id,
                      "NumPy keeps this array {}, but a deck makes it {}: cast what is on the "
                      "right with {}(), or assign with '='",
                      name_of(before.type()), name_of(after.type()), name_of(before.type()));
}

void warn_of_list(Context& context, std::string const& name, Tuple const& list) {
  auto const grown = context.grown_lists.find(list.identity());
  if (grown == context.grown_lists.end()) return;
  context.doubts.push_back(
      {grown->second, context.number(true).id, changes_too(name, context.here.line)});
}

void warn_of_globals(Context& context, deck::Statement const& definition) {
  std::set<std::string> locals;
  std::vector<deck::Expression const*> updated;
  for (deck::Expression const& parameter : definition.targets) locals.insert(parameter.text);
  deck::walk(definition.body, [&](deck::Statement const& statement) {
    for (deck::Expression const& target : statement.targets) {
      if (statement.kind != deck::Statement::Kind::update)
        collect_assigned(target, deck_dialect, locals);
      else if (target.kind == deck::Expression::Kind::name)
        updated.push_back(&target);
    }
  });
  for (deck::Expression const* name : updated) {
    if (locals.contains(name->text)) continue;
    context.here = name->at;
    context.warn(context.number(true).id,
                 "Python refuses this, and a deck updates a copy of '{}' that ends with the call: "
                 "pass it in, and return it",
                 name->text);
  }
}

void warn_of_call(deck::Expression const& callee, std::span<Argument const> arguments,
                  Array const& result) {
  Context& context = *result.context;
  if (callee.text == "sum" && callee.kind == deck::Expression::Kind::name)
    warn_of_python_sum(arguments, result);
  if (callee.text == "int") warn_of_python_int(arguments[0].value, result);
  if (!callee.text.starts_with("histogram")) return;
  std::size_t const weights = 2 + result.rank();
  if (arguments.size() > weights && arguments[weights].keyword.empty() &&
      !arguments[weights].value.is<None>()) {
    context.warn(result.id,
                 "NumPy takes the last argument of this {}() for 'density', but a deck takes it "
                 "for 'weights': write weights=",
                 callee.text);
  }
}

void warn_of_subscript(Array const& table, Value const& index, Array const& result) {
  auto const* position = index.as<Array>();
  Index const items = table.rank() + 1;
  if (!table.is_table || position == nullptr || !position->constant() ||
      !position->fact().within(-items, items - 1)) {
    return;
  }
  table.context->warn(result.id,
                      "NumPy's histogram is a tuple of the table and its edges, but a deck's is "
                      "the table alone, so this takes a part of the table: leave out the index, or "
                      "write table[k, ...] for that part");
}

std::vector<std::string> finish_warnings(Context& context) {
  for (auto const& [write, name, line, result] : context.aliases.stale_reads())
    context.doubts.push_back({write, result, changes_too(name, line)});
  if (context.doubts.empty()) return {};

  std::vector<NodeId> const live = live_nodes(context.program);
  std::map<std::pair<int, int>, std::string> by_place;
  std::set<std::pair<int, std::string_view>> said;
  for (auto const& [place, result, message] : context.doubts) {
    // A view may have been merged into a later one, and a constant folded into anything.
    NodeId const id = context.graph.source_of(result);
    if (!context.graph[id].is<Constant>() && !std::binary_search(live.begin(), live.end(), id))
      continue;
    if (!said.emplace(place.at.line, message).second) continue;
    std::string& text = by_place[{place.at.line, place.at.column}];
    if (text.empty()) text = context.diagnostic(place, "warning", message);
  }
  std::vector<std::string> warnings;
  warnings.reserve(by_place.size());
  for (auto& entry : by_place) warnings.push_back(std::move(entry.second));
  return warnings;
}

}  // namespace tally::graph::detail

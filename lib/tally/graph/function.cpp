#include <tally/graph/function.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/results.hpp>
#include <tally/graph/detail/statements/statements.hpp>
#include <tally/graph/detail/survey.hpp>

#include <algorithm>

namespace tally::graph {
namespace detail {
namespace {

Array external_array(Context& context, std::string label, Dtype dtype, Shape const& shape,
                     std::vector<Index> strides) {
  check_rank(shape.size());
  Storage const storage =
      dtype < Dtype::uint64 ? static_cast<Storage>(dtype) : storage_of(type_of(dtype));
  External external{{storage, shape}, std::move(strides), 1};
  for (std::size_t axis = 0; axis < shape.size() && element_count(shape) > 0; ++axis) {
    if (shape[axis] == 1) external.strides[axis] = strides_of(shape)[axis];
    external.span += (shape[axis] - 1) * external.strides[axis];
  }
  bool const is_strided = external.strides != strides_of(shape) && element_count(shape) > 0;
  int const input =
      context.add_input({.label = std::move(label),
                         .external = std::make_shared<External const>(std::move(external))});
  Array array =
      context.array(context.graph.add(Input{input, 0, is_strided}, type_of(dtype), shape));
  if (!is_type(dtype) && kind_of(dtype) != 'c') array.narrow = dtype;
  return array;
}

Value read_argument(Context& context, GivenArray const& given, std::size_t number) {
  Dtype const dtype = to_dtype(Text{given.dtype}, "the type of an argument");
  if (kind_of(dtype) != 'c')
    return external_array(context, std::to_string(number), dtype, given.shape, given.strides);
  Shape shape = given.shape;
  std::vector<Index> strides = given.strides;
  for (Index& stride : strides) stride *= 2;
  shape.push_back(2), strides.push_back(1);
  Array const pairs = external_array(context, std::to_string(number), dtype, shape, strides);
  auto const part = [&](int k) {
    return Selection(pairs, Tuple(context, {Ellipsis{}, context.number(k)})).read();
  };
  return make_complex(part(0), part(1));
}

std::vector<Value> read_arguments(Context& context, std::span<GivenArray const> arrays) {
  Memory& memory = *context.memory;
  std::vector<Value> values;
  for (GivenArray const& given : arrays) {
    Value const content =
        map_arrays(context, read_argument(context, given, values.size()), [&](Array x) {
          x.is_0d_array = x.rank() == 0 && !given.is_scalar;
          return x;
        });
    values.push_back(given.is_writable ? memory.own(content) : memory.freeze(content));
    auto const* const alias = values.back().as<Alias>();
    if (alias == nullptr) continue;
    for (int const other : given.overlaps)
      memory.link(*alias->cell, *values[other].as<Alias>()->cell, {});
    Cell& cell = memory[*alias];
    std::tie(cell.name, cell.strides, cell.is_argument) =
        std::tuple("an argument", given.strides, true);
    memory.has_transposed =
        memory.has_transposed || !std::ranges::is_sorted(given.strides, std::greater{});
  }
  return values;
}

/// A call's texts as syntax.
struct ParsedCall {
  explicit ParsedCall(FunctionCall const& call)
      : arguments(deck::parse({"the arguments", call.arguments, deck::library_source})) {
    std::string errors;
    for (Unit const& unit : call.units) {
      sources.push_back({unit.file, unit.text, static_cast<int>(sources.size()), unit.first_line});
      bindings.push_back(deck::parse({"the globals", unit.bindings, deck::library_source}));
      try {
        bodies.push_back(deck::parse(sources.back()));
      } catch (DeckError const& error) {
        errors += (errors.empty() ? "" : "\n") + std::string(error.what());
      }
    }
    if (!errors.empty()) throw DeckError(errors);
  }

  deck::Statement const& definition(std::size_t unit) const {
    deck::Statement const& first = bodies[unit].front();
    return first.value.definition ? *first.value.definition : first;
  }

  deck::Block arguments;
  std::vector<deck::Source> sources;
  std::vector<deck::Block> bindings, bodies;
};

void lower_call(Context& context, FunctionCall const& call, ParsedCall const& parsed,
                Function& function) {
  context.dialect = &numpy_dialect;
  context.is_deck = false;
  std::tie(context.room, context.short_room) = std::tie(call.room, call.short_room);
  context.reals = call.reals;
  context.begin(context.library_call = parsed.definition(0).at);
  Overrides const none;
  Statements statements(context, {}, none);
  Evaluator& evaluator = statements.evaluator();
  Variables& globals = evaluator.frame().variables;
  auto const bind = [&](std::string const& name, Value value) {
    globals[name] = {std::move(value), context.here, context.number(true)};
  };

  Shared shared{read_arguments(context, call.arrays), {}, call.returns_views};
  for (std::size_t k = 0; k < shared.arrays.size(); ++k)
    bind(fmt::format("_a{}", k), shared.arrays[k]);
  bind("_floats",
       external_array(context, reals_name, Dtype::float64, {std::ssize(call.reals)}, {1}));
  std::vector<std::shared_ptr<Closure>> closures;
  for (std::size_t k = 0; k < call.units.size(); ++k) {
    closures.push_back(
        std::make_shared<Closure>(Closure{&parsed.definition(k), nullptr, &numpy_dialect}));
    bind(fmt::format("_f{}", k), Callable{parsed.definition(k).text, closures.back()});
  }
  statements.lower(parsed.arguments);
  for (std::size_t k = 0; k < closures.size(); ++k) {
    closures[k]->scope = &evaluator.run_in_scope(parsed.bindings[k]);
    for (auto const& [name, variable] : closures[k]->scope->variables) {
      if (name.starts_with("_default_")) closures[k]->defaults[name.substr(9)] = variable.value;
    }
  }
  shared.containers = *items_in(globals.at("_containers").value);
  shared.before = context.memory->state;

  context.here = parsed.definition(0).at;
  std::vector<Argument> arguments;
  for (Value const& value : *items_in(globals.at("_arguments").value))
    arguments.push_back({"", value, context.here});
  Compound const keywords = *context.memory->open(globals.at("_keywords").value).as<Compound>();
  for (std::size_t k = 0; k < keywords.keys.size(); ++k)
    arguments.push_back({keywords.keys[k].as<Text>()->text, keywords.items[k], context.here});
  context.caller_line = no_caller;
  Value const result = evaluator.call(globals.at("_f0").value, std::move(arguments));
  if (!context.refusals->statements.empty()) return;
  function = {};
  write_results(context, result, shared, function);
  function.assumptions = context.assumptions;
  context.program.path = call.units[0].file;
  function.program = std::move(context.program);
}

}  // namespace
}  // namespace detail

bool Function::holds_for(std::span<double const> reals) const {
  return std::ranges::all_of(assumptions, [&](auto const& assumption) {
    return fold(program, assumption.first, reals) == assumption.second;
  });
}

// A later attempt fixes more before the run, and so serves fewer calls or takes longer to plan. The
// last fixes less, and so is slower.
Function lower_function(FunctionCall const& call) {
  detail::ParsedCall const parsed(call);
  Function function;
  detail::survey(parsed.sources, [&](detail::Context& first) {
    try {
      first.may_list_ragged = true;
      detail::lower_call(first, call, parsed, function);
    } catch (InputError const& error) {
      if (dynamic_cast<detail::NotStatic const*>(&error) == nullptr && !first.has_listed_ragged)
        throw;
      enum Resort { assume_branches, unroll, vary_lengths };
      for (Resort const resort : {assume_branches, unroll, vary_lengths}) {
        Program program;
        detail::Context context(program, parsed.sources);
        context.refusals = first.refusals;
        context.assumes_branches = true;
        context.unrolls_eagerly = resort == unroll;
        context.varies_lengths = context.may_list_ragged = resort == vary_lengths;
        try {
          return detail::lower_call(context, call, parsed, function);
        } catch (InputError const&) {  // The first refusal stands.
        }
      }
      throw;
    }
  });
  return function;
}

}  // namespace tally::graph

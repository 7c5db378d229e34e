// What the Evaluator finds for a name.

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

/// A deck's names that cannot be called in an expression.
std::map<std::string_view, std::string_view> const advice = {
    {"param",
     "needs an assignment of its own, to one name, outside loops and functions: 'n = param(100)'"},
    {"record", "is a statement of its own, and has no value"},
    {"save", "is a statement of its own, and has no value"}};

}  // namespace

Variable const* Evaluator::find(std::string_view name, Frame const** owner) const {
  for (Frame const* scope = frame_; scope != nullptr; scope = scope->parent) {
    if (auto const entry = scope->variables.find(name); entry != scope->variables.end()) {
      if (owner != nullptr) *owner = scope;
      return &entry->second;
    }
  }
  return nullptr;
}

Value Evaluator::read(Expression const& expression) {
  std::string const& name = expression.text;
  Frame const* owner = nullptr;
  Variable const* const variable = find(name, &owner);
  if (variable == nullptr) return read_built_in(expression);
  if (auto const* unusable = variable->value.as<Unusable>()) refuse_unusable(context_, *unusable);
  if (!variable->assigned.is(true)) {
    context_.check(~variable->assigned,
                   variable->assigned.is(false)
                       ? never_ran(name, variable->at)
                       : fmt::format("'{}' is read before it is assigned", name),
                   "UnboundLocalError");
  }
  if (context_.dialect->aliases)
    return owner->dialect->aliases ? variable->value : memory_.freeze(variable->value);
  if (auto const* list = variable->value.as<Tuple>()) warn_of_list(context_, name, *list);
  return refer_to(context_, {owner->number, name}, variable->value);
}

Value Evaluator::read_built_in(Expression const& expression) {
  static std::set<std::string_view> const decks{"pi", "e", "inf", "nan", "newaxis"};
  std::string const& name = expression.text;
  if (expression.at.source == deck::library_source) {
    if (name == "np" || name == "core" || name == "math")
      return Callable{name == "np" ? "numpy" : name};
    if (name.starts_with('_')) return Callable{name};
  }
  bool const in_deck = context_.dialect->deck_names;
  bool const is_own = !frame_->loops.empty() && frame_->loops.front()->names.contains(name);
  if (in_deck &&
      (decks.contains(name) || (find_dtype(name) && name.size() > 2 &&
                                !(is_own && name.size() < 5 && name != "int" && name != "bool"))))
    return find_member(context_, "numpy." + name).value();
  if (is_own) refuse("'{}' is read before it is assigned: give it a value before the loop", name);
  if (in_deck && functions_.contains(name)) return functions_.at(name);
  if (in_deck && (name == "np" || name == "numpy")) return Callable{"numpy"};
  if (auto const whole = in_deck ? whole_name(name, false) : "python." + name;
      whole && is_function(*whole))
    return Callable{*whole};
  if (!in_deck && has_mend("python." + name)) throw Lacking(explain_lack("python." + name));
  if (!in_deck)
    throw Lacking(
        fmt::format("'{}' is not assigned, or is one of Python's that tally lacks", name));
  if (builtins().contains(name))
    refuse("'{0}' is a function, not a value: call it, as in {0}(x)", name);
  std::vector<std::string_view> known{"True",    "False", "None", "float32",
                                      "float64", "int32", "int64"};
  known.insert(known.end(), decks.begin(), decks.end());
  for (Frame const* scope = frame_; scope != nullptr; scope = scope->parent) {
    for (auto const& entry : scope->variables) known.emplace_back(entry.first);
  }
  refuse("unknown name '{}'{}", name, suggest(name, known));
}

Value Evaluator::evaluate_attribute(Expression const& attribute) {
  Value const value = is_numpy(attribute.operands[0]) && attribute.operands[0].kind == Syntax::name
                          ? Callable{"numpy"}
                          : evaluate(attribute.operands[0]);
  context_.here = attribute.at;
  return attribute_of(context_, value, attribute.text);
}

bool Evaluator::is_numpy(Expression const& expression) const {
  if (expression.kind == Syntax::attribute)
    return expression.text == "linalg" && is_numpy(expression.operands[0]);
  return context_.dialect->deck_names && expression.kind == Syntax::name &&
         (expression.text == "np" || expression.text == "numpy");
}

std::optional<std::string> Evaluator::whole_name(std::string const& name, bool is_pythons) {
  static std::set<std::string_view> const reducers{"sum", "min", "max", "any", "all"};
  if ((is_pythons || !reducers.contains(name)) && is_function("python." + name))
    return "python." + name;
  for (std::string const module : {"numpy.", "numpy.linalg.", "numpy.fft.", "ndarray."}) {
    if (is_function(module + name)) return module + name;
  }
  return std::nullopt;
}

void Evaluator::refuse_function(std::string const& name) const {
  if (advice.contains(name)) refuse("{}() {}", name, advice.at(name));
  if (find(name) != nullptr) refuse("'{}' is a variable, not a function", name);
  if (name == "print" || name == "input" || name == "open")
    throw Lacking(explain_lack("python." + name));
  if (name == "loadtxt" || name == "genfromtxt") throw Lacking(explain_lack("numpy." + name));
  std::vector<std::string_view> known{"record", "save", "param", "range"};
  for (auto const& entry : functions_) known.emplace_back(entry.first);
  for (auto const& entry : builtins()) known.emplace_back(entry.first);
  for (auto const& entry : library()) {
    if (entry.first.starts_with("numpy."))
      known.push_back(std::string_view(entry.first).substr(entry.first.rfind('.') + 1));
  }
  // A near name is offered only for a slip of one letter, since another may be another function.
  std::string const slip = suggest(name, known, 1);
  throw Lacking(
      fmt::format("unknown function '{}'{}", name,
                  slip.empty() ? ": `tally functions` lists those that there are" : slip));
}

bool Evaluator::is_spoilt(Expression const& expression) const {
  bool spoilt = false;
  deck::walk(expression, [&](Expression const& part) {
    Variable const* const variable = part.kind == Syntax::name ? find(part.text) : nullptr;
    auto const* const unusable = variable != nullptr ? variable->value.as<Unusable>() : nullptr;
    spoilt = spoilt || (unusable != nullptr && unusable->reason.empty());
  });
  return spoilt;
}

std::map<Place, std::string> Evaluator::find_lacks(deck::Statement const& statement) {
  std::map<Place, std::string> lacks;
  std::vector<std::pair<deck::Statement const*, Frame*>> pending{{&statement, frame_}};
  std::set<deck::Statement const*> seen;
  std::set<std::string> locals;
  auto const is_global = [&](Expression const* part) {
    while (part->kind == Syntax::attribute) part = part->operands.data();
    return part->kind == Syntax::name && !locals.contains(part->text) &&
           (is_numpy(*part) || find(part->text) != nullptr);
  };
  auto const look = [&](Expression const& part) {
    context_.here = part.at;
    std::optional<Value> value;
    if (part.kind == Syntax::call && context_.dialect->deck_names) {
      Expression const& callee = part.operands[0];
      std::string const& name = callee.text;
      if (callee.kind != Syntax::name || find(name) != nullptr || locals.contains(name)) return;
      if (functions_.contains(name)) value = functions_.at(name);
      if (!value && !builtins().contains(name) && !whole_name(name, true) &&
          !advice.contains(name) && name != "steps")
        refuse_function(name);
    } else if (part.kind == Syntax::unsupported || part.kind == Syntax::module ||
               is_global(&part)) {
      if (part.kind != Syntax::attribute || !is_numpy(part.operands[0]) ||
          !builtins().contains(part.text))
        value = evaluate(part);
    }
    auto const* const function = value ? value->as<Callable>() : nullptr;
    if (function != nullptr && function->closure &&
        seen.insert(function->closure->definition).second)
      pending.emplace_back(function->closure->definition, function->closure->scope);
  };
  Frame* const own = frame_;
  while (!pending.empty()) {
    auto const [next, scope] = pending.back();
    pending.pop_back();
    frame_ = scope;
    locals.clear();
    collect_assigned(*next, *context_.dialect, locals);
    for (Expression const& parameter : next->targets) locals.insert(parameter.text);
    deck::walk_expressions(*next, [&](Expression const& part) {
      try {
        look(part);
      } catch (Lacking const& lack) {
        lacks.emplace(Place{context_.place().at}, lack.what());
      } catch (InputError const&) {  // It may be right where it stands.
      }
    });
  }
  frame_ = own;
  return lacks;
}

}  // namespace tally::graph::detail

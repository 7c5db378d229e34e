#include <tally/deck/detail/scopes.hpp>

#include <algorithm>
#include <functional>

namespace tally::deck::detail {
namespace {

bool is_declaration(Statement const& statement) {
  return statement.value.kind == Expression::Kind::unsupported && !statement.value.operands.empty();
}

bool binds(Expression const& target, std::string const& name) {
  using Syntax = Expression::Kind;
  if (target.kind == Syntax::tuple || target.kind == Syntax::list || target.kind == Syntax::starred)
    return std::ranges::any_of(target.operands, [&](auto& item) { return binds(item, name); });
  return target.text == name && target.kind != Syntax::attribute;
}

/// Whether any statement of a function is such, leaving out the functions within it.
bool has_own(Statement const& outer, std::function<bool(Statement const&)> const& is_such) {
  return std::ranges::any_of(outer.body, [&](Statement const& own) {
    return own.kind != Statement::Kind::definition && (is_such(own) || has_own(own, is_such));
  });
}

bool is_local(Statement const& definition, std::string const& name) {
  auto const assigns = [&](Statement const& own) {
    return std::ranges::any_of(own.targets, [&](auto& target) { return binds(target, name); });
  };
  auto const declares = [&](Statement const& own) {
    return is_declaration(own) &&
           std::ranges::count(own.value.operands, name, &Expression::text) > 0;
  };
  return (assigns(definition) || has_own(definition, assigns)) && !has_own(definition, declares);
}

/// Changes the expressions that can see a name of a function's.
class Rewrite {
 public:
  Rewrite(std::string name, std::function<void(Expression&)> change)
      : name_(std::move(name)), change_(std::move(change)) {}

  void apply(Block& block) const {
    for (Statement& statement : block) {
      if (is_declaration(statement))
        std::erase_if(statement.value.operands, [&](auto& own) { return own.text == name_; });
      else
        apply(statement);
    }
    std::erase_if(block, [](Statement const& own) {
      return own.text == "nonlocal" && own.value.operands.empty();
    });
  }

 private:
  void apply(Statement& statement) const {
    bool const is_function = statement.kind == Statement::Kind::definition;
    for (Expression& target : statement.targets) {
      if (!is_function || target.kind == Expression::Kind::keyword) apply(target);
    }
    apply(statement.value);
    if (!is_function || !is_local(statement, name_)) apply(statement.body);
  }

  void apply(Expression& expression) const {
    for (Expression& operand : expression.operands) apply(operand);
    if (expression.definition) {
      Statement definition = *expression.definition;
      apply(definition);
      expression.definition = std::make_shared<Statement const>(std::move(definition));
    }
    change_(expression);
  }

  std::string name_;
  std::function<void(Expression&)> change_;
};

void share(Statement& definition, std::string const& name) {
  Expression const box{Expression::Kind::name, definition.at, "nonlocal " + name};
  Expression const key{Expression::Kind::string, definition.at, name};
  Rewrite(name, [&](Expression& own) {
    if (own.kind != Expression::Kind::name || own.text != name) return;
    own = {Expression::Kind::subscript, own.at, "", {box, key}};
    own.operands[0].at = own.at;
  }).apply(definition.body);

  bool const is_parameter =
      std::ranges::any_of(definition.targets, [&](auto& own) { return binds(own, name); });
  Expression const first{is_parameter ? Expression::Kind::name : Expression::Kind::none,
                         definition.at, name};
  Expression const start{Expression::Kind::dict, definition.at, "", {key, first}};
  definition.body.insert(definition.body.begin(),
                         {Statement::Kind::assignment, definition.at, "", {box}, start});
}

}  // namespace

Statement declare_nonlocal(Location at, std::vector<Expression> names) {
  Statement declaration{Statement::Kind::expression, at, "nonlocal"};
  declaration.value = {Expression::Kind::unsupported, at,
                       "'nonlocal' is supported only for a variable of a function that tally runs: "
                       "return the value and assign it",
                       std::move(names)};
  return declaration;
}

void resolve_names(Statement& definition) {
  std::set<std::string> declared;
  walk(definition.body, [&](Statement const& own) {
    if (!is_declaration(own)) return;
    for (Expression const& name : own.value.operands) declared.insert(name.text);
  });
  for (std::string const& name : declared) {
    if (is_local(definition, name)) share(definition, name);
  }
  if (definition.targets.empty()) return;
  Rewrite("super", [&](Expression& own) {
    if (own.is_call_of("super") && own.operands.size() == 1)
      own.operands.push_back({Expression::Kind::name, own.at, definition.targets[0].text});
  }).apply(definition.body);
}

}  // namespace tally::deck::detail

#pragma once

#include <tally/ops/table.hpp>

namespace tally::formulas {

/// A node of a graph, as the `Real` of the formulas that the planner builds. No type is promoted: a
/// C++ number beside it becomes a literal of its type, or beside a bool, a float64.
template <class Graph>
struct Symbol {
  using Operation = ops::Operation;

  Graph& graph;
  int id;

  friend Symbol operator+(Symbol a, auto b) { return a.map(Operation::add, a, b); }
  friend Symbol operator-(Symbol a, auto b) { return a.map(Operation::subtract, a, b); }
  friend Symbol operator*(Symbol a, auto b) { return a.map(Operation::multiply, a, b); }
  friend Symbol operator/(Symbol a, auto b) { return a.map(Operation::divide, a, b); }
  friend Symbol operator<(Symbol a, double b) { return a.map(Operation::less, a, b); }
  friend Symbol operator>(Symbol a, double b) { return a.map(Operation::less, b, a); }
  friend Symbol operator==(Symbol a, double b) { return a.map(Operation::equal, a, b); }
  friend Symbol operator-(Symbol a) { return a.map(Operation::negative, a); }
  friend Symbol operator!(Symbol a) { return a.map(Operation::invert, a); }
  friend Symbol rint(Symbol a) { return a.map(Operation::rint, a); }
  friend Symbol binary_exponent(Symbol a) { return a.map(Operation::binary_exponent, a); }
  friend Symbol ldexp(auto a, Symbol b) { return b.map(Operation::scale_binary, a, b); }
  friend Symbol maximum(Symbol a, double b) { return a.map(Operation::maximum, a, b); }
  friend Symbol where(Symbol c, auto a, auto b) { return c.map(Operation::where, c, a, b); }
  friend Symbol cast_like(Symbol a, Symbol model) { return a.as(model.type()); }
  friend Symbol cast_like(Symbol a, auto model) { return a.as(type_for<decltype(model)>); }

  Symbol as(Type other) const { return {graph, graph.cast(id, other)}; }

 private:
  Type type() const { return graph[id].type; }
  Symbol map(Operation operation, auto... operands) const {
    return {graph, graph.map(operation, {id_of(operands)...})};
  }
  int id_of(Symbol other) const { return other.id; }
  int id_of(double number) const {
    return graph.number(number, type() == Type::boolean ? Type::float64 : type());
  }
};

}  // namespace tally::formulas

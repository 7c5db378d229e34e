#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

Shape product_shape(Shape const& left, Shape const& right) {
  if (left.empty() || left.size() > 2 || right.empty() || right.size() > 2) {
    refuse("a matrix product needs vectors or matrices, not shapes {} and {}", to_string(left),
           to_string(right));
  }
  if (left.back() != right.front()) {
    refuse("shapes {} and {} cannot be multiplied: {} columns meet {} rows", to_string(left),
           to_string(right), left.back(), right.front());
  }
  Shape shape(left.begin(), left.end() - 1);
  shape.insert(shape.end(), right.begin() + 1, right.end());
  return shape;
}

/// For integers, which BLAS lacks, and for a vector on the left, which would need a transposed
/// copy.
Array multiply_and_sum(Array const& a, Array const& b, Type type) {
  Shape spread = a.shape();
  if (b.rank() == 2) spread.push_back(1);
  return cast(reduce(Reducer::sum, reshape(a, spread) * b, 1U << (a.rank() - 1)), type);
}

Array inner_product(Array const& a, Array const& b, Type type) {
  Array result = type == Type::boolean ? cast(sum(a * b, 1), type)
                 : is_float(type)      ? sum(a * b, 1)
                                       : sum(cast(a, Type::int64) * b, 1);
  result = plain_if_scalar(result);
  result.numpy_type = type;
  return result;
}

Array multiply_sparse(Sparse const& matrix, Array const& x) {
  Context& context = *x.context;
  Shape const shape = product_shape(matrix.shape, x.shape());
  if (x.size() == 0 || matrix.shape[0] == 0) return broadcast(context.number(0.0), shape);
  return context.array(
      context.graph.add(Product{matrix.matrix}, Type::float64, shape, {cast(x, Type::float64).id}));
}

Array multiply(Context& context, Value const& left, Value const& right) {
  if (right.is<Sparse>())
    refuse("a sparse matrix must be on the left of a product with a dense array");
  Array const b = to_array(context, right, "a factor of a matrix product");
  if (auto const* sparse = left.as<Sparse>()) return multiply_sparse(*sparse, b);

  Array const a = to_array(context, left, "a factor of a matrix product");
  Shape const shape = product_shape(a.shape(), b.shape());
  Type const type = common_type(std::array{a, b});
  if (shape.empty()) return inner_product(a, b, type);
  if (!is_float(type) || a.rank() == 1 || a.size() == 0 || b.size() == 0) {
    return multiply_and_sum(a, b, type);
  }
  Labels labels{a.label(0), b.label(1)};
  labels.resize(shape.size());
  return context.array(
      context.graph.add(Product{}, type, shape, {cast(a, type).id, cast(b, type).id}), labels);
}

Value lower_dot(Call const& call) {
  Value const a = call["a"], b = call["b"];
  if (!a.is<Array>() || !b.is<Array>() ||
      std::min(a.as<Array>()->rank(), b.as<Array>()->rank()) > 0)
    return multiply_matrices(call.context, a, b);
  return *a.as<Array>() * *b.as<Array>();
}

}  // namespace

Array multiply_matrices(Context& context, Value const& left, Value const& right) {
  Array result = multiply(context, left, right);
  if (left.is<Array>() && right.is<Array>())
    warn_of_operator(ops::Operation::multiply, std::array{*left.as<Array>(), *right.as<Array>()},
                     result);
  return result;
}

void add_products(Builtins& table) { table["dot"] = {"a, b", lower_dot, true}; }

}  // namespace tally::graph::detail

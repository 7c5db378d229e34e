#include <tally/report/detail/rows.hpp>

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

namespace tally::report::detail {

ops::Scalar element(io::Array const& array, Index position) {
  return tally::visit(array.storage, [&](auto stored) {
    return ops::Scalar::of(widen(array.elements<decltype(stored)>()[position]));
  });
}

Index row_count(io::Array const& array) { return array.shape.empty() ? 1 : array.shape[0]; }

Shape row_shape(io::Array const& array) {
  return array.shape.empty() ? Shape{} : Shape(array.shape.begin() + 1, array.shape.end());
}

Index row_label(io::Result const& result, Index row) {
  if (!result.is_record || result.axes.empty() || !result.axes[0]) return row;
  auto const& iterations = result.axes[0]->coordinate;
  return iterations ? element(*iterations, row).as<Index>() : row;
}

std::string subscripts(Shape const& shape, Index position) {
  std::string text;
  for (Index const stride : strides_of(shape)) {
    text += fmt::format("[{}]", position / stride);
    position %= stride;
  }
  return text;
}

io::Result const* find_result(io::Results const& results, std::string const& name) {
  for (io::Result const& result : results.results)
    if (result.name == name) return &result;
  return nullptr;
}

io::Result const& require_result(io::Results const& results, std::string const& name) {
  if (io::Result const* const found = find_result(results, name)) return *found;
  std::string names;
  for (io::Result const& result : results.results)
    names.append(names.empty() ? "" : ", ").append(result.name);
  throw InputError(printable(fmt::format("the output has no result '{}' (it has {})", name,
                                         names.empty() ? "none" : names)));
}

}  // namespace tally::report::detail

#include <tally/report/reports.hpp>

#include <tally/io/units.hpp>
#include <tally/report/detail/rows.hpp>
#include <tally/report/format.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tally::report {
namespace {

using namespace detail;

/// Says how two things differ, if they do.
using Difference = std::optional<std::string>;

/// Wider than double, which would make neighbouring 64-bit integers equal.
long double widest(ops::Scalar value) {
  if (is_float(value.type)) return value.as<double>();
  return static_cast<long double>(value.as<Index>());
}

std::string contrast(ops::Scalar a, ops::Scalar b) {
  if (format_exact(a) == format_exact(b) && a.type == b.type)
    return fmt::format("nan ({:#x}) and nan ({:#x})", a.bits, b.bits);
  return fmt::format("{} and {}", format_exact(a), format_exact(b));
}

/// Compares two results of one name.
class Comparison {
 public:
  Comparison(io::Result const& a, io::Result const& b, std::optional<Tolerance> const& tolerance)
      : a_(a), b_(b), tolerance_(tolerance) {}

  Difference difference() const {
    if (auto found = in_form()) return found;
    if (auto found = in_units(a_.attributes, b_.attributes)) return found;
    if (auto found = in_values()) return found;
    if (auto found = in_length()) return found;
    // Equal counts in different bins, or at different times, are different results.
    if (auto found = in_axes(a_.axes, b_.axes)) return found;
    return in_axes(a_.row_coordinates, b_.row_coordinates);
  }

 private:
  Difference in_form() const {
    if (a_.is_record != b_.is_record) return "is a record in one file, and saved in the other";
    Shape const& a = a_.array.shape;
    Shape const& b = b_.array.shape;
    if (a_.is_record ? row_shape(a_.array) != row_shape(b_.array) : a != b)
      return fmt::format("has the shapes {} and {}", to_string(a), to_string(b));
    if (!tolerance_ && a_.array.storage != b_.array.storage) {
      return fmt::format("has the types {} and {}", name_of(a_.array.storage),
                         name_of(b_.array.storage));
    }
    return std::nullopt;
  }

  /// A result with no units may be from a tally that wrote none.
  static Difference in_units(io::Attributes const& a, io::Attributes const& b) {
    std::string const x = io::text_of(a, "units"), y = io::text_of(b, "units");
    if (x.empty() || y.empty() || io::are_same_units(x, y)) return std::nullopt;
    return fmt::format("has the units '{}' and '{}'", x, y);
  }

  Difference in_values() const {
    Index const size = element_count(row_shape(a_.array));
    // An empty array may have more rows than could be walked.
    if (size == 0 && !a_.is_record) return std::nullopt;
    for (Index row = 0; row < common_rows(); ++row) {
      if (row_label(a_, row) != row_label(b_, row)) {
        return fmt::format("first differs in row {}, which is of iterations {} and {}", row,
                           row_label(a_, row), row_label(b_, row));
      }
      if (auto const k = first_mismatch(a_.array, b_.array, row * size, (row + 1) * size)) {
        return fmt::format("{}: {}", place(row, *k - row * size),
                           contrast(element(a_.array, *k), element(b_.array, *k)));
      }
    }
    return std::nullopt;
  }

  Difference in_length() const {
    Index const a = row_count(a_.array);
    Index const b = row_count(b_.array);
    if (a == b) return std::nullopt;
    return fmt::format("first differs at iteration {}, which only the {} file has: {} and {} rows",
                       row_label(a > b ? a_ : b_, common_rows()), a > b ? "first" : "second", a, b);
  }

  using Axes = std::vector<std::shared_ptr<io::Axis const>>;

  Difference in_axes(Axes const& a, Axes const& b) const {
    io::Axis const absent;
    for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
      io::Axis const& x = i < a.size() && a[i] ? *a[i] : absent;
      io::Axis const& y = i < b.size() && b[i] ? *b[i] : absent;
      if (!arrays_match(x.coordinate, y.coordinate) || !arrays_match(x.bounds, y.bounds) ||
          in_units(x.attributes, y.attributes))
        return fmt::format("differs in its coordinate '{}'", x.coordinate ? x.name : y.name);
    }
    return std::nullopt;
  }

  bool arrays_match(std::optional<io::Array> const& a, std::optional<io::Array> const& b) const {
    if (!a || !b) return !a && !b;
    return a->shape == b->shape && !first_mismatch(*a, *b, 0, element_count(a->shape));
  }

  std::optional<Index> first_mismatch(io::Array const& a, io::Array const& b, Index begin,
                                      Index end) const {
    for (Index k = begin; k < end; ++k)
      if (!values_match(element(a, k), element(b, k))) return k;
    return std::nullopt;
  }

  bool values_match(ops::Scalar a, ops::Scalar b) const {
    if (!tolerance_) return a == b;
    long double const x = widest(a);
    long double const y = widest(b);
    if (!std::isfinite(x) || !std::isfinite(y)) return x == y || (std::isnan(x) && std::isnan(y));
    return std::abs(x - y) <= tolerance_->absolute + tolerance_->relative * std::abs(y);
  }

  std::string place(Index row, Index within) const {
    if (a_.array.shape.empty()) return "differs";
    std::string const inner = subscripts(row_shape(a_.array), within);
    if (!a_.is_record) return fmt::format("first differs at [{}]{}", row, inner);
    return fmt::format("first differs at iteration {}{}{}", row_label(a_, row),
                       inner.empty() ? "" : ", element ", inner);
  }

  Index common_rows() const { return std::min(row_count(a_.array), row_count(b_.array)); }

  io::Result const& a_;
  io::Result const& b_;
  std::optional<Tolerance> tolerance_;
};

}  // namespace

std::vector<std::string> compare(io::Results const& first, io::Results const& second,
                                 std::optional<Tolerance> const& tolerance) {
  std::vector<std::string> lines;
  auto const add = [&](io::Result const& result, Difference const& difference) {
    if (difference) lines.push_back(printable(result.name + ' ' + *difference));
  };
  for (io::Result const& result : first.results) {
    io::Result const* const other = find_result(second, result.name);
    add(result, other != nullptr ? Comparison(result, *other, tolerance).difference()
                                 : "is only in the first file");
  }
  for (io::Result const& result : second.results)
    if (find_result(first, result.name) == nullptr) add(result, "is only in the second file");
  return lines;
}

}  // namespace tally::report

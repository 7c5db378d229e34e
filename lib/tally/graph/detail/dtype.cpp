#include <tally/graph/detail/dtype.hpp>

#include <algorithm>
#include <map>
#include <string>

namespace tally::graph::detail {
namespace {

struct DtypeRow {
  char const* name;
  char kind;
  int size;
  Type type;
};

constexpr DtypeRow dtype_rows[] = {
    {"bool", 'b', 1, Type::boolean},      {"int32", 'i', 4, Type::int32},
    {"int64", 'i', 8, Type::int64},       {"float32", 'f', 4, Type::float32},
    {"float64", 'f', 8, Type::float64},   {"int8", 'i', 1, Type::int32},
    {"uint8", 'u', 1, Type::int32},       {"int16", 'i', 2, Type::int32},
    {"uint16", 'u', 2, Type::int32},      {"uint32", 'u', 4, Type::int64},
    {"float16", 'f', 2, Type::float32},   {"uint64", 'u', 8, Type::int64},
    {"complex64", 'c', 8, Type::float32}, {"complex128", 'c', 16, Type::float64}};

DtypeRow const& row_of(Dtype dtype) { return dtype_rows[static_cast<int>(dtype)]; }

Dtype dtype_with(char kind, int size) { return find_dtype(kind + std::to_string(size)).value(); }

}  // namespace

char const* name_of(Dtype dtype) { return row_of(dtype).name; }
char kind_of(Dtype dtype) { return row_of(dtype).kind; }
int size_of(Dtype dtype) { return row_of(dtype).size; }
Type type_of(Dtype dtype) { return row_of(dtype).type; }

std::optional<Dtype> find_dtype(std::string_view name) {
  static auto const names = [] {
    using enum Dtype;
    std::map<std::string, Dtype, std::less<>> all{
        {"bool_", boolean},    {"int", int64},    {"int_", int64},         {"intp", int64},
        {"longlong", int64},   {"intc", int32},   {"short", int16},        {"byte", int8},
        {"ubyte", uint8},      {"uint", uint64},  {"float", float64},      {"double", float64},
        {"single", float32},   {"half", float16}, {"complex", complex128}, {"cdouble", complex128},
        {"csingle", complex64}};
    for (DtypeRow const& row : dtype_rows) {
      all[row.name] = all[row.kind + std::to_string(row.size)] =
          static_cast<Dtype>(&row - dtype_rows);
    }
    return all;
  }();
  auto const entry = names.find(name);
  return entry == names.end() ? std::nullopt : std::optional(entry->second);
}

Dtype promote(Dtype a, Dtype b) {
  constexpr std::string_view kinds = "buifc";
  if (kinds.find(kind_of(a)) > kinds.find(kind_of(b))) std::swap(a, b);
  if (kind_of(a) == 'b' || (kind_of(a) == kind_of(b) && size_of(a) <= size_of(b))) return b;
  if (kind_of(a) == kind_of(b)) return a;
  if (kind_of(b) == 'c') return dtype_with('c', 2 * size_of(promote(a, dtype_of(type_of(b)))));
  int const size =
      std::max(kind_of(b) == 'f' ? std::min(2 * size_of(a), 8) : 2 * size_of(a), size_of(b));
  return size > 8 ? Dtype::float64 : dtype_with(kind_of(b), size);
}

}  // namespace tally::graph::detail

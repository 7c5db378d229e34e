#include <tally/ops/shape.hpp>

#include <tally/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tally {

Index element_count(Shape const& shape) {
  Index count = 1;
  bool empty = false;
  for (Index const extent : shape) {
    if (extent < 0)
      throw InputError(fmt::format("shape {} has a negative extent", to_string(shape)));
    empty = empty || extent == 0;
    if (std::max<Index>(extent, 1) > max_elements / count) {
      throw InputError(
          fmt::format("shape {} is too large: the limit is 2**48 elements", to_string(shape)));
    }
    count *= std::max<Index>(extent, 1);
  }
  return empty ? 0 : count;
}

std::vector<Index> strides_of(Shape const& shape) {
  std::vector<Index> strides(shape.size(), 1);
  for (auto axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string to_string(Shape const& shape) {
  return fmt::format("({}{})", fmt::join(shape.begin(), shape.end(), ", "),
                     shape.size() == 1 ? "," : "");
}

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} B", bytes);
  char const* prefix = "kMGTPE";
  for (bytes /= 1000; bytes >= 999.5 && prefix[1] != 0; ++prefix) bytes /= 1000;
  return fmt::format("{:.{}f} {}B", bytes, bytes < 10 ? 2 : bytes < 100 ? 1 : 0, *prefix);
}

}  // namespace tally

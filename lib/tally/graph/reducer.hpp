#pragma once

#include <cstdint>

namespace tally::graph {

enum class Reducer : std::uint8_t {
  sum,         ///< To float64, or from integers and bools to an int64 that wraps.
  product,     ///< Likewise.
  minimum,     ///< To the operand's type. NaN propagates; of nothing, the type's greatest value.
  maximum,     ///< Likewise; of nothing, the type's least value.
  argmin,      ///< Operands: values, int64 labels. The least label among the least values or, if
  argmax,      ///< there are any, among the NaNs. Of nothing, the greatest int64.
  deviations,  ///< Operands: float64 values, a mask. The sum of squared distances from their mean.
  binned_sum   ///< Of float64 values, to the same bits in any order.
};

}  // namespace tally::graph

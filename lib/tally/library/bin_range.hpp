#pragma once

namespace tally {

/// The first and the last edge of equal bins.
struct BinRange {
  double low, high;

  bool operator==(BinRange const&) const = default;
};

}  // namespace tally

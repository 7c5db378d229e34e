#pragma once

// NaN and infinities among the bytes of an array. An array of integers has none.

#include <tally/ops/types.hpp>

#include <cstddef>
#include <optional>
#include <span>

namespace tally::io {

struct NotFinite {
  Index offset;  ///< In bytes.
  bool is_nan;
};

std::optional<NotFinite> find_not_finite(Storage storage, std::span<std::byte const> bytes);

/// Gives every NaN the same bits. Processors differ in the sign and payload that they give one.
void unify_nans(Storage storage, std::span<std::byte> bytes);

}  // namespace tally::io

#pragma once

// Work on whole lines and matrices, which a library does. Leading axes are a batch. A matrix lies
// column by column, as LAPACK has it, and its results take its place.

#include <array>
#include <cstdint>

namespace tally::ops {

enum class Routine : std::uint8_t {
  argsort,      ///< The stable order of each line of float64 or int64, with NaN last, as int64.
  fft,          ///< Along some axes before the last, which has the two parts of each number.
  inverse_fft,  ///< Likewise. Neither divides by the length.
  // Of float64. Elements that are not finite count as 0, and a failure leaves NaN.
  solve,     ///< n columns of a square matrix, and then right-hand sides, which become solutions.
  cholesky,  ///< The lower triangle becomes its factor.
  eigh,      ///< Eigenvectors from the lower triangle, and in one more column, their values.
  svd        ///< n tall columns become those of U. n more get V's transpose, and the last, S.
};

inline constexpr std::array routine_names{"argsort",  "fft",  "inverse_fft", "solve",
                                          "cholesky", "eigh", "svd"};

inline char const* name_of(Routine routine) { return routine_names[static_cast<int>(routine)]; }

}  // namespace tally::ops

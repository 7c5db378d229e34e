#pragma once

// The transcendental functions of a CPU, for float and double. They have no branch and no table, so
// loops over them vectorise, and give the same bits if they do not, but for the sign and payload of
// a NaN. A maths library's vector forms differ from its scalar ones, which would let a result
// depend on its place in a tile.
//
// Each `f` takes any operand without a trap, and is right where `covers_f` holds. The rest is rare,
// and left to the maths library. Results that a float can hold are exact. Others err by less than a
// unit in the last place for `exp`, `log`, `log2`, `log10`, `sin`, `cos` and `power`, and by less
// than two otherwise; the float32 `exp` may reach 1.1.
//
// They rely on -ffp-contract=off. Generated kernels include these files: keep them light.

#include <tally/ops/series/angles.hpp>
#include <tally/ops/series/arcs.hpp>
#include <tally/ops/series/exponentials.hpp>
#include <tally/ops/series/logarithms.hpp>
#include <tally/ops/series/powers.hpp>

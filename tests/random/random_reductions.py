"""Reductions and tables of bins.

One that is a final result may be inexact, NaN or infinite. Any other is made a whole number.
"""

import math

from random_shapes import Shapes
from random_text import FLOATS, INTEGERS, TYPES

OF_ANY_COUNT = "sum sum sum nansum prod any all count_nonzero".split()
EXTREMES = "min max nanmin nanmax argmin argmax nanargmin nanargmax".split()
STATISTICS = "mean mean nanmean var std nanvar nanstd average average norm".split()
NUMPY_LACKS_WHERE = (*EXTREMES, "count_nonzero", "average", "norm")  # Or needs `initial` with it.


class Reductions(Shapes):
    def reduction(self, shape, dtype, depth):
        (whole, axes), keepdims = self.widen(shape, self.pick(1, 1, 2)), False
        sources = [v.shape for v in self.variables if v.shape]
        if not shape and sources and self.chance(0.8):
            whole = self.rng.choice(sources)
            axes = tuple(range(len(whole)))
        elif 1 in shape and self.chance(0.7):
            axes, keepdims = (shape.index(1),), True
            whole = (*shape[: axes[0]], self.extent(self.room(shape)), *shape[axes[0] + 1 :])
        if not axes:
            return self.leaf(shape, dtype, depth)
        if not shape and self.chance(0.15):
            return self.wrap(self.scalar_reduction(whole, depth), dtype)
        text, is_exact = self.reduced(whole, axes, keepdims, depth, final=False)
        return self.wrap(text if is_exact else self.round(text), dtype)

    def scalar_reduction(self, whole, depth):
        if self.chance(0.4) or 0 in whole:  # The count of a number or an empty array is refused.
            a, b = (self.call(self.pick("any", "all"), self.mask(whole, depth)) for _ in range(2))
            return self.pick(f"({a} + {b})", f"({a} * {b})", f"(~{a} | {b})")
        dtype = self.pick(*TYPES)
        branches = [self.make(whole, dtype, depth), "3.0" if dtype in FLOATS else "3"]
        self.rng.shuffle(branches)
        name = self.pick("sum", "sum", "count_nonzero", "max")
        prefix = "np." if self.imports else self.numpy("")
        return f"{prefix}{name}({branches[0]} if {self.truth(depth)} else {branches[1]})"

    def reduced(self, whole, axes, keepdims, depth, final):
        """A reduction's text, and whether its value is exact."""
        terms = math.prod(whole[k] for k in axes)
        name = self.pick(*OF_ANY_COUNT, *(EXTREMES + STATISTICS) * (0 not in whole))
        if name == "norm" and len(axes) not in (1, len(whole)):
            name = "mean"
        is_exact, place = name not in STATISTICS, self.rng.randrange(max(terms, 1))
        # NumPy accumulates float32 in float32, which is close enough only for a short sum.
        narrow = is_exact or (final and terms <= 200)
        types = [t for t in TYPES if narrow or t != "float32"]

        def sparing_one(mask):
            """The mask, true for at least one term where NumPy or a whole result needs one."""
            if name in OF_ANY_COUNT or (final and "arg" not in name and name != "average"):
                return mask
            spread = tuple(n if k in axes else 1 for k, n in enumerate(whole))
            return f"({mask} | (arange({terms}).reshape({spread}) == {place}))"

        x, options = self.terms(name, whole, terms, types, depth), []
        if name.startswith("nan") or (final and name != "prod" and self.chance(0.1)):
            x = f"where({sparing_one(self.mask(whole, depth - 1))}, {x}, {self.numpy('nan')})"
        if name == "average" and self.chance(0.8):
            along = (whole[axes[0]],) if len(axes) == 1 and self.chance(0.7) else whole
            options.append(f"weights={self.make(along, self.pick(*types), depth)} % 5 + 1")
        if name == "norm" and len(axes) == 1 and self.chance(0.6):
            options.append(f"ord={self.pick(1, 2, self.numpy('inf'))}")
        if name.endswith(("var", "std")) and final and self.chance(0.5):
            options.append(f"ddof={self.pick(0, 1, 1, 2)}")
        if masked := self.chance(0.25):
            options.append(f"where={sparing_one(self.mask(self.narrower(whole), depth - 1))}")

        numbers = tuple(self.axis(k, len(whole)) for k in axes)
        axis = f"axis={numbers[0] if len(axes) == 1 else numbers}"
        if len(axes) == len(whole) and (self.chance(0.7) or (name == "norm" and len(axes) > 1)):
            axis = self.pick("", "", "axis=None")
        elif name not in ("min", "max", "norm") and self.chance(0.2):
            axis = axis.removeprefix("axis=")
        bare = (masked and name in NUMPY_LACKS_WHERE) or ("arg" in name and "(" in axis)
        return self.call(name, x, axis, *options, "keepdims=True" * keepdims, bare=bare), is_exact

    def terms(self, name, whole, count, types, depth):
        if name in ("any", "all", "count_nonzero") and self.chance(0.7):
            return self.mask(whole, depth)
        if name in ("sum", "mean", "max", "argmax", "var") and self.chance(0.1):
            return self.mask(whole, depth)
        if name == "sum" and self.chance(0.3):
            wide = self.make(whole, self.pick("int64", "float64"), depth)
            return f"({wide} * {self.operand(whole, self.pick(*TYPES), depth - 1)})"
        x = self.make(whole, self.pick(*types), depth)
        if name == "prod":
            return f"({x} % 3 + 1)" if count <= 12 else f"({x} % 2 * 2 - 1)"
        return x

    def bins(self, shape, dtype, depth):
        return self.wrap(self.table(shape, depth), dtype)

    def table(self, lengths, depth):
        shape = self.shape() or (3,)
        weights = ""
        if self.chance(0.4):
            weights = f", weights={self.any_type(self.narrower(shape), depth)}"
        if len(lengths) == 2:
            return self.table2d(shape, lengths, weights, depth)
        if self.chance(0.35):
            index = self.make(shape, self.pick(*INTEGERS, *INTEGERS, "bool"), depth)
            return f"bincount({index}{weights}, length={self.spell_extent(lengths[0])})"
        if lengths[0] < 100 and self.chance(0.3):
            return f"histogram({self.samples(shape, depth)}, {self.edges(lengths[0])}{weights})"
        x, span = self.samples_and_span(shape, lengths[0], depth)
        count = self.pick("", "bins=") + self.spell_extent(lengths[0])
        keyword = "range=" if "=" in count else self.pick("", "range=")
        return f"histogram({x}, {count}, {keyword}{span}{weights})"

    def table2d(self, shape, lengths, weights, depth):
        is_square = lengths[0] == lengths[1] and self.chance(0.7)
        if max(lengths) < 100 and self.chance(0.3):
            x, y = self.samples(shape, depth), self.samples(shape, depth)
            edges = [f"array({self.edges(length)})" for length in lengths]
            # Two numbers are two counts of bins.
            bins = edges[0] if is_square and lengths[0] > 1 else f"[{edges[0]}, {edges[1]}]"
            return f"histogram2d({x}, {y}, {bins}{weights})"
        (x, across), (y, down) = (self.samples_and_span(shape, n, depth) for n in lengths)
        bins = lengths[0] if is_square else self.pick(lengths, list(lengths), f"array({lengths})")
        return f"histogram2d({x}, {y}, {bins}, ({across}, {down}){weights})"

    def samples(self, shape, depth):
        """Whole numbers or tenths, which fall on edges and just beside them."""
        if self.chance(0.1):
            return self.spoilt(shape, depth)
        if self.chance(0.5):
            return self.any_type(shape, depth)
        return f"({self.make(shape, self.pick(*FLOATS), depth)} % 23 {self.pick('/ 10', '* 0.1')})"

    def samples_and_span(self, shape, count, depth):
        if not (self.in_loop or self.in_function or 0 in shape) and self.chance(0.35):
            x = self.any_type(shape, depth)
            x = self.pick(x, x, f"({x} / 10)", f"({x} * 0 + 4)")
            if "uniform" not in x and count < 100:
                return x, f"({self.call('min', x)}, {self.call('max', x)})"
            return x, "(-3, 40)"
        low, width = self.rng.randint(-3, 9), count * self.pick(1, 1, 2, 3)
        spans = [(low, low + width), (low / 10, (low + width) / 10), (-8.5, 2 * count - 8.5)]
        spans += [(low, low), (0, 1), *self.spans * 3] * (count < 100)
        return self.samples(shape, depth), self.pick(*spans)

    def edges(self, count):
        low, scale = self.rng.randint(-3, 5), self.pick(1, 10)
        if self.chance(0.3):
            return f"linspace({low / scale}, {(low + count) / scale}, {count + 1})"
        if self.chance(0.3):
            return f"{self.cast(f'arange({count + 1})', self.pick(*TYPES))} / {scale}"
        edges = sorted(self.rng.sample(range(low, low + 2 * count + 3), count + 1))
        return str([edge / 10 for edge in edges] if scale == 10 else edges)

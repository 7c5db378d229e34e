"""Random expressions of a given shape and type, whose values are small whole numbers.

Whole numbers add exactly in any order and any type. So feedback never amplifies rounding, and a
break or a bin never hangs on the last bit.
"""

import math
from typing import NamedTuple

TYPES = ("int32", "int64", "float32", "float64")
MOST_ELEMENTS = 60_000


class Variable(NamedTuple):
    name: str
    shape: tuple
    dtype: str


class Expressions:
    def __init__(self, rng, extents):
        self.rng, self.extents = rng, extents
        self.variables = []
        self.index = None  # The name of the loop's index, inside one.
        self.known = []  # Said again now and then, since a shared node is planned differently.

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def shape(self):
        if self.variables and self.chance(0.6):
            return self.rng.choice(self.variables).shape
        return self.widen((), self.pick(0, 1, 1, 1, 2, 2, 2, 3, 4))[0]

    def widen(self, shape, count):
        """The shape with more axes, and which those are."""
        axes = [(extent, False) for extent in shape]
        for _ in range(min(count, 5 - len(shape))):
            extent = self.rng.choice(self.extents)
            if math.prod(max(n, 1) for n, _ in axes) * extent > MOST_ELEMENTS:
                extent = 1
            axes.insert(self.rng.randint(0, len(axes)), (extent, True))
        return tuple(n for n, _ in axes), tuple(k for k, (_, new) in enumerate(axes) if new)

    def make(self, shape, dtype, depth):
        known = [text for form, text in self.known if form == (shape, dtype)]
        if known and self.chance(0.2):
            return self.rng.choice(known)
        forms = [self.arithmetic] * 6 + [self.reduction] * 2 + [self.gather, self.reshape]
        if shape:
            forms += [self.slice, self.transpose, self.join, self.roll, self.library]
        if len(shape) == 1 and shape[0] > 0:
            forms += [self.bins]
        form = self.leaf if depth <= 0 else self.rng.choice(forms)
        text = form(shape, dtype, depth - 1)
        self.known.append(((shape, dtype), text))
        return text

    def any_type(self, shape, depth):
        return self.make(shape, self.pick(*TYPES), depth)

    def operand(self, shape, dtype, depth):
        """Something that broadcasts to the shape."""
        if self.chance(0.15):
            return str(self.rng.randint(1, 9))
        if self.chance(0.35):
            shape = tuple(self.pick(n, n, 1) for n in shape[self.rng.randint(0, len(shape)) :])
        return self.make(shape, dtype, depth)

    def mask(self, shape, depth):
        return (
            f"({self.any_type(shape, depth)} % {self.pick(2, 3, 5)} {self.pick('<', '==', '>=')} 1)"
        )

    def wrap(self, text, dtype):
        """Keeps values under 100, so that sums of their products are exact in float32."""
        return f"{dtype}(({text}) % {self.pick(7, 23, 61, 97)})"

    def indices(self, shape, extent, depth):
        text = self.make(shape, self.pick("int32", "int64"), depth)
        return f"({text} * 211 % {extent} - {self.pick(0, 0, extent)})"

    def fresh(self, shape, dtype):
        if self.chance(0.3):
            seed, source = self.rng.randint(0, 9), self.pick("float32", "float64")
            return f"{dtype}(floor(uniform({shape}, seed={seed}, dtype={source}) * 64))"
        if not shape:
            return self.wrap(f"{self.index or 3} * {self.rng.randint(1, 9)}", dtype)
        if self.chance(0.15):
            return f"full({shape}, {self.rng.randint(0, 9)}, dtype={dtype})"
        count = f"arange({math.prod(shape)}).reshape({shape})"
        return self.wrap(f"{count} * {self.rng.randint(1, 30)} + {self.index or 1}", dtype)

    def leaf(self, shape, dtype, depth):
        if not self.variables or self.chance(0.08):
            return self.fresh(shape, dtype)
        alike = [v for v in self.variables if v.shape == shape]
        variable = self.rng.choice(alike if alike and self.chance(0.75) else self.variables)
        text = variable.name if variable.shape == shape else self.fit(variable, shape)
        return text if (variable.shape, variable.dtype) == (shape, dtype) else f"{dtype}({text})"

    def fit(self, variable, shape):
        """Cuts, reduces, turns and broadcasts a variable until it has the shape."""
        text, free, cuts, targets = variable.name, list(range(len(shape))), [], []
        self.rng.shuffle(free)
        for extent in variable.shape:
            fits = [k for k in free if shape[k] <= extent]
            target = max(fits, key=lambda k: shape[k], default=None)
            if target is not None:
                free.remove(target)
                cuts.append(self.cut(extent, shape[target]))
            elif extent > 0 and self.chance(0.4):
                cuts.append(self.position(extent))
                continue
            else:
                cuts.append(":")
            targets.append(target)
        if cuts:
            text += f"[{', '.join(cuts)}]"
        if reduced := tuple(k for k, target in enumerate(targets) if target is None):
            text = self.wrap(f"sum({text}, axis={reduced})", variable.dtype)
        targets = [target for target in targets if target is not None]
        if targets != sorted(targets):
            text = f"transpose({text}, {tuple(map(targets.index, sorted(targets)))})"
        if free and targets:
            text += f"[{', '.join('None' if k in free else ':' for k in range(len(shape)))}]"
        return f"({text} + zeros({shape}, dtype={variable.dtype}))" if free else text

    def position(self, extent):
        """A fixed index, or one that follows the loop."""
        if self.index and self.chance(0.4):
            return f"{self.index} % {extent}"
        return str(self.rng.randrange(-extent, extent))

    def cut(self, extent, length):
        """A slice that takes so many of an axis's elements."""
        if length == 0:
            return "0:0"
        step = self.pick(*(s for s in (1, 1, 1, 2, 3) if (length - 1) * s < extent))
        first = self.rng.randrange(extent - (length - 1) * step)
        last = first + (length - 1) * step
        if self.chance(0.2):
            return f"{last}:{first - 1 if first else ''}:{-step}"
        return f"{first}:{last + 1}:{step}"

    def arithmetic(self, shape, dtype, depth):
        a, b = self.make(shape, dtype, depth), self.operand(shape, dtype, depth)
        kind = self.rng.randrange(8)
        if kind == 0:
            return f"{dtype}({self.pick('minimum', 'maximum')}({a}, {b}))"
        if kind == 1:
            by_index = self.index and self.chance(0.4)
            test = f"{self.index} % 3 == 1" if by_index else self.mask(shape, depth - 1)
            return f"{dtype}(where({test}, {a}, {b}))"
        if kind == 2:
            return f"{dtype}(({a} + {b}) // 2)"
        if kind == 3:
            return f"(-{a})"
        return self.wrap(f"{a} {self.pick('+', '+', '-', '*')} {b}", dtype)

    def reduction(self, shape, dtype, depth):
        sources = [v.shape for v in self.variables if v.shape]
        whole, axes = self.widen(shape, self.pick(1, 1, 2))
        if not shape and sources and self.chance(0.8):
            whole = self.rng.choice(sources)
            axes = tuple(range(len(whole)))
        if not axes:
            return self.leaf(shape, dtype, depth)
        x = self.any_type(whole, depth)
        names = ["sum", "sum", "masked", "product", "nansum", "count_nonzero", "any"]
        if 0 not in whole:
            names += ["min", "max", "mean", "mean", "std"] + ["argmin", "argmax"] * (len(axes) == 1)
        name, axis = self.rng.choice(names), f"axis={axes[0] if len(axes) == 1 else axes}"
        if name == "masked":
            text = f"sum({x}, {axis}, where={self.mask(whole, depth - 1)})"
        elif name == "product":
            text = f"sum(float64({x}) * {self.any_type(whole, depth - 1)}, {axis})"
        elif name == "nansum":
            text = f"nansum(where({self.mask(whole, depth - 1)}, nan, float64({x})), {axis})"
        elif name in ("mean", "std"):
            text = self.round(f"{name}({x}, {axis})")
        else:
            text = f"int64({name}({x}, {axis}))"
        return self.wrap(text, dtype)

    def round(self, text):
        """Makes a statistic whole, at a threshold that no simple fraction is near."""
        return f"floor({text} + 0.3183099)"

    def gather(self, shape, dtype, depth):
        extent = max(self.rng.choice(self.extents), 1)
        if shape and self.chance(0.4) and extent * math.prod(shape[1:]) <= MOST_ELEMENTS:
            table = self.make((extent, *shape[1:]), dtype, depth)
            return f"{table}[{self.indices(shape[:1], extent, depth)}]"
        return f"{self.make((extent,), dtype, depth)}[{self.indices(shape, extent, depth)}]"

    def reshape(self, shape, dtype, depth):
        size = math.prod(shape)
        others = [v.shape for v in self.variables if v.shape and math.prod(v.shape) == size]
        other = self.pick((size,), (1, *shape[::-1][:4], math.prod(shape[:-4])), *others)
        return f"{self.make(other, dtype, depth)}.reshape({shape})"

    def slice(self, shape, dtype, depth):
        axis = self.rng.randrange(len(shape))
        extent = shape[axis] + self.pick(0, 1, 2)
        whole = self.make((*shape[:axis], extent, *shape[axis + 1 :]), dtype, depth)
        return f"{whole}[{':, ' * axis}{self.cut(extent, shape[axis])}]"

    def transpose(self, shape, dtype, depth):
        order = self.rng.sample(range(len(shape)), len(shape))
        source = tuple(shape[order.index(k)] for k in range(len(shape)))
        return f"transpose({self.make(source, dtype, depth)}, {tuple(order)})"

    def join(self, shape, dtype, depth):
        axis = self.rng.randrange(len(shape))
        before, extent, after = shape[:axis], shape[axis], shape[axis + 1 :]
        if 1 <= extent <= 3 and self.chance(0.5):
            parts = [self.make(before + after, dtype, depth - 1) for _ in range(extent)]
            return f"stack([{', '.join(parts)}], axis={axis})"
        first = self.rng.randint(0, extent)
        parts = [self.make((*before, n, *after), dtype, depth) for n in (first, extent - first)]
        return f"concatenate([{', '.join(parts)}], axis={axis})"

    def roll(self, shape, dtype, depth):
        shift, axis = self.rng.randint(-3, 3), self.rng.randrange(len(shape))
        return f"roll({self.make(shape, dtype, depth)}, {shift}, {axis})"

    def library(self, shape, dtype, depth):
        if len(shape) > 2 or math.prod(shape) > 5000 or self.chance(0.5):
            x, axis = self.make(shape, dtype, depth), self.rng.randrange(len(shape))
            return self.wrap(f"cumsum({x}, axis={axis})", dtype)
        inner, real = min(self.rng.choice(self.extents), 9), self.pick("float32", "float64")
        left = self.make((shape[0], inner), real, depth)
        return self.wrap(f"{left} @ {self.make((inner, *shape[1:]), real, depth)}", dtype)

    def table(self, length, depth):
        shape = self.shape() or (3,)
        weights = f", weights={self.any_type(shape, depth)}" if self.chance(0.5) else ""
        if self.chance(0.5):
            text = f"bincount({self.make(shape, 'int32', depth)}{weights}, length={length})"
        else:
            span = (-8.5, 2 * length - 8.5)
            text = f"histogram({self.any_type(shape, depth)}, {length}, {span}{weights})"
        # NumPy's weighted table is of integers when nothing falls in it.
        return f"float64({text})" if weights else text

    def bins(self, shape, dtype, depth):
        return self.wrap(self.table(shape[0], depth), dtype)

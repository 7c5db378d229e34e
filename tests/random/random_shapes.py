"""Expressions that move elements about or multiply matrices: slices, gathers, joins and scans."""

import math

from random_expressions import Expressions
from random_text import INTEGERS, TYPES


class Shapes(Expressions):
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
            text = self.wrap(self.call("sum", text, f"axis={reduced}"), variable.dtype)
        targets = [target for target in targets if target is not None]
        if targets != sorted(targets):
            text = self.call("transpose", text, tuple(map(targets.index, sorted(targets))))
        if free and targets:
            new = self.pick("None", "None", self.numpy("newaxis"))
            text += f"[{', '.join(new if k in free else ':' for k in range(len(shape)))}]"
        return f"({text} + zeros({shape}, dtype={variable.dtype}))" if free else text

    def position(self, extent):
        """A fixed index, or one that follows the loop."""
        if self.index and self.chance(0.4):
            return f"{self.index} % {extent}"
        return str(self.rng.randrange(-extent, extent))

    def cut(self, extent, length):
        """A slice that takes so many of an axis's elements."""
        if length == 0:
            return self.pick("0:0", f"{extent}:", "2:1")
        step = self.pick(*(s for s in (1, 1, 1, 2, 3) if (length - 1) * s < extent))
        first = self.rng.randrange(extent - (length - 1) * step)
        last = first + (length - 1) * step
        if self.chance(0.2):
            return f"{last}:{first - 1 if first else ''}:{-step}"
        start = self.pick(first or "", first - extent)
        stop = self.pick(last + 1, last + 1 - extent or self.pick("", extent + 5))
        return f"{start}:{stop}" + f":{step}" * (step > 1)

    def axis(self, axis, rank):
        return axis - rank if self.chance(0.3) else axis

    def indices(self, shape, extent, depth):
        if len(shape) == 1 and shape[0] <= extent and self.chance(0.2):
            return f"{self.integer()} % {extent - shape[0] + 1} + arange({shape[0]})"
        if len(shape) == 1 and 0 < shape[0] < 6 and self.chance(0.2):
            return str([self.rng.randrange(-extent, extent) for _ in range(shape[0])])
        text = self.make(shape, self.pick(*INTEGERS), depth)
        return f"{text} * 211 % {extent}" + f" - {extent}" * self.chance(0.3)

    def gather(self, shape, dtype, depth):
        """The indices supply the axes from `first` to `last`, and slices the others."""
        first, last = 0, len(shape)
        if self.chance(0.5):
            first, last = sorted(self.rng.randint(0, len(shape)) for _ in range(2))
        before, picked, after = shape[:first], shape[first:last], shape[last:]
        extents = (self.extent(self.room(before + after)),)
        cuts = [self.indices(picked, extents[0], depth)]
        if len(before + after) < 4 and self.chance(0.35):
            extents += (self.extent(self.room(before + extents + after)),)
            cuts.append(self.indices(self.pick(picked, ()), extents[1], depth))
            if after and not before and self.chance(0.5):
                table = self.make((extents[0], after[0], extents[1], *after[1:]), dtype, depth)
                return f"{table}[{cuts[0]}, :, {cuts[1]}]"
        if len(before + extents + after) > 5:
            return self.leaf(shape, dtype, depth)
        table = self.make(before + extents + after, dtype, depth)
        return f"{table}[{':, ' * first}{', '.join(cuts)}]"

    def reshape(self, shape, dtype, depth):
        size = math.prod(shape)
        others = [v.shape for v in self.variables if v.shape and math.prod(v.shape) == size]
        other = self.pick((size,), (1, *shape[::-1][:3], math.prod(shape[:-3])), *others)
        x = self.make(other, dtype, depth)
        if len(shape) == 1 and self.chance(0.7):
            return self.call(self.pick("ravel", "flatten"), x)
        if size and shape and self.chance(0.4):
            free = self.rng.randrange(len(shape))
            return f"{x}.reshape({', '.join(map(str, (*shape[:free], -1, *shape[free + 1 :])))})"
        return self.call("reshape", x, self.spell_shape(shape))

    def slice(self, shape, dtype, depth):
        axis = self.rng.randrange(len(shape))
        extent = shape[axis] + self.pick(0, 1, 2) * (self.room(shape) > 2)
        whole = self.make((*shape[:axis], extent, *shape[axis + 1 :]), dtype, depth)
        cut = self.cut(extent, shape[axis])
        if self.chance(0.3):
            return f"{whole}[..., {cut}{', :' * (len(shape) - axis - 1)}]"
        return f"{whole}[{':, ' * axis}{cut}]"

    def transpose(self, shape, dtype, depth):
        if self.chance(0.4):
            x = self.make(shape[::-1], dtype, depth)
            return self.pick(f"{x}.T", self.call("transpose", x))
        order = self.rng.sample(range(len(shape)), len(shape))
        source = tuple(shape[order.index(k)] for k in range(len(shape)))
        return self.call("transpose", self.make(source, dtype, depth), tuple(order))

    def join(self, shape, dtype, depth):
        axis = self.rng.randrange(len(shape))
        before, extent, after = shape[:axis], shape[axis], shape[axis + 1 :]
        keyword = f"axis={self.axis(axis, len(shape))}" if axis or self.chance(0.3) else ""
        if 1 <= extent <= 3 and self.chance(0.6):
            name = "array" if not keyword and self.chance(0.5) else "stack"
            parts = [self.make(before + after, dtype, depth - 1) for _ in range(extent)]
        else:
            name, first = "concatenate", self.rng.randint(0, extent)
            parts = [self.make((*before, n, *after), dtype, depth) for n in (first, extent - first)]
        return self.call(name, self.pick("[{}]", "({},)").format(", ".join(parts)), keyword)

    def roll(self, shape, dtype, depth):
        shift, axis = self.rng.randint(-9, 9), self.axis(self.rng.randrange(len(shape)), len(shape))
        how = self.pick((shift, axis), (shift, f"axis={axis}"), (shift,), ((shift, 1), (0, -1)))
        return self.call("roll", self.make(shape, dtype, depth), *how)

    def factor(self, shape, dtype, depth):
        """An operand of a product or a scan. Often that is an input which nothing else reads."""
        if self.chance(0.6):
            return self.make(shape, dtype, depth)
        is_short = 0 < math.prod(shape) <= 20 and self.chance(0.5)
        text = self.literal(shape, dtype) if is_short else self.loaded(shape, dtype)
        return text if dtype == "bool" else self.pick("{}", "({} + 1)", "({} * 2)").format(text)

    def scanned(self, shape, depth):
        x = self.factor(shape, self.pick(*TYPES, *TYPES, "bool"), depth)
        if len(shape) == 1 and self.chance(0.6):
            return self.call("cumsum", x)
        axis = self.axis(self.rng.randrange(len(shape)), len(shape))
        return self.call("cumsum", x, self.pick(axis, f"axis={axis}"))

    def scan(self, shape, dtype, depth):
        return self.wrap(self.scanned(shape, depth), dtype)

    def multiplied(self, shape, depth):
        split = self.rng.randint(0, 1) if len(shape) == 1 else len(shape) // 2
        rows, columns = shape[:split], shape[split:]
        most = min(self.room(rows), self.room(columns), 4 * self.room(shape))
        inner = min(self.rng.choice(self.extents), most)
        # Longer sums of products are not exact in float32.
        types = [t for t in (*TYPES, *TYPES[2:], "bool") if t != "float32" or inner <= 300]
        dtype = self.pick(*types)
        b = self.factor((inner, *columns), dtype, depth)
        if rows and rows[0] * inner > 0 and self.chance(0.3):
            return f"({self.sparse(rows[0], inner)} @ {b})"
        a = self.factor((*rows, inner), self.pick(dtype, dtype, self.pick(*types)), depth)
        return self.call("dot", a, b) if self.chance(0.25) else f"({a} @ {b})"

    def product(self, shape, dtype, depth):
        return self.wrap(self.multiplied(shape, depth), dtype)

"""Random loops over a grid or a table: stencils, boundaries, rows that are reduced and then used,
short axes and skinny products. They are what the compiled engine keeps on chip.
"""

from random_text import TYPES, Text

EXTENTS = {
    1: [(5, 64, 100, 257, 1024, 5003, 40_000, 70_001)],
    2: [(6, 33, 40, 64, 130, 301), (4, 7, 24, 40, 64, 100, 131, 512, 1100, 2600)],
    3: [(5, 12, 20, 37), (6, 16, 31, 70), (4, 8, 33, 64, 132)],
}
WIDE_PLANES = ((1030, 2052), (2049, 1031))  # A GPU marches through the rows of these.


class Grids(Text):
    def write(self):
        self.aliases = False
        rank = self.pick(1, 2, 2, 2, 2, 3, 3)
        self.grid = tuple(self.rng.choice(extents) for extents in EXTENTS[rank])
        if rank == 2 and self.chance(0.15):
            self.grid = self.rng.choice(WIDE_PLANES)
        self.dtype = self.pick("float32", "float32", "float64", *TYPES)
        self.fields = {self.name("u"): self.grid for _ in range(self.pick(1, 1, 2))}
        self.forms = [self.rolled, self.sliced, self.staggered, self.bounded, self.ghosted]
        if rank > 1 and self.chance(0.4):
            self.forms = [self.by_rows] * 3 + self.forms[: self.pick(0, 0, 2)]
        elif self.chance(0.35):
            self.forms = [self.pointwise, self.fed_back, self.fed_back]
            if self.chance(0.5):  # Small enough to reside on a CPU.
                self.grid = tuple(min(extent, 10_000 if rank == 1 else 24) for extent in self.grid)
                self.fields = dict.fromkeys(self.fields, self.grid)
        elif rank == 2 and self.grid not in WIDE_PLANES and self.chance(0.3):
            self.forms = [self.paired, self.multiplied]
        return self.whole()

    def whole(self):
        for name in [*self.fields, "fixed"]:
            self.emit(f"{name} = {self.drawn(self.grid)}")
        self.before = []
        place = len(self.lines)
        if nested := self.chance(0.15):
            self.emit("for outer in range(3):")
            self.indent = 1
        self.loop(nested)
        self.indent = 0
        self.lines[place:place] = self.before
        for name in self.fields:
            self.emit(f"save({self.name('same')}={name})")
        return "\n".join(self.lines) + "\n"

    def loop(self, nested):
        count = self.pick(3, 9, 9, 14) if self.grid in WIDE_PLANES else self.pick(3, 17, 22, 37, 70)
        self.emit(f"for i in range({count}):")
        self.indent += 1
        for _ in range(self.rng.randint(1, self.size + 1)):
            self.rng.choice(self.forms)(self.field())
        for _ in range(self.pick(0, 1, 1, 2) * (not nested or self.chance(0.3))):
            self.result()
        if self.chance(0.2):
            self.emit(f"if i % {self.pick(2, 11, 20)} == 1:")
            kept = self.pick(f"{self.field()}[::3]", f"max({self.field()}, axis=-1)")
            self.emit(f"    record({self.name('wide')}={kept})")
        if self.chance(0.3):
            self.emit(f"if sum(int64({self.field()}) % 2 == 0) % 13 == 0 and i > 1: break")

    def field(self):
        return self.rng.choice([name for name, shape in self.fields.items() if shape == self.grid])

    def axis(self):
        return self.rng.randrange(len(self.grid))

    def drawn(self, shape):
        return f"floor(uniform({shape}, seed={self.rng.randrange(99)}) * 7).astype({self.dtype})"

    def cut(self, name, slices):
        """`slices` has the text of those axes that are not whole."""
        return f"{name}[{', '.join(slices.get(axis, ':') for axis in range(len(self.grid)))}]"

    def wrapped(self, text):
        """Back between 0 and 6. An error anywhere then spreads, and never fades."""
        return f"(({text}) % 7)"

    def pointwise(self, u):
        other = self.pick("fixed", self.field(), self.drawn(self.grid), "i % 3")
        self.emit(f"{u} = {self.wrapped(f'{u} * 3 + {other}')}")

    def fed_back(self, u):
        total = self.pick(f"sum(int64({u}))", f"argmax({u} * fixed)", f"sum(float64({u}) * fixed)")
        self.emit(f"{u} = {self.wrapped(f'{u} * 2 + fixed + {self.dtype}({total} % 5)')}")

    def rolled(self, u):
        terms = [u]
        for _ in range(self.rng.randint(1, 4)):
            term = self.pick(self.field(), self.field(), f"{u} * fixed")
            for _ in range(self.pick(1, 1, 1, 2)):
                term = f"roll({term}, {self.pick(1, -1, 1, -1, 2, -3, 9)}, {self.axis()})"
            terms.append(term)
        self.emit(f"{u} = {self.wrapped(' + '.join(terms))}")

    def sliced(self, u):
        axes = [axis for axis in range(len(self.grid)) if self.chance(0.8)] or [0]
        inner = dict.fromkeys(axes, "1:-1")
        terms = [
            self.cut(self.field(), inner | {self.rng.choice(axes): self.pick("2:", ":-2")})
            for _ in range(self.rng.randint(1, 4))
        ]
        terms.append(self.cut("fixed", {axis: self.pick("2:", "1:-1", ":-2") for axis in axes}))
        self.emit(f"inner = {self.wrapped(' + '.join(terms))}")
        if self.chance(0.4):
            reduction = self.pick("max", "min", "argmin", "sum")
            self.emit(f"record({self.name('wide')}={reduction}(inner - {self.cut(u, inner)}))")
        self.emit(f"{self.cut(u, inner)} = inner")

    def staggered(self, u):
        axis, flux = self.axis(), self.name("flux")
        shape = tuple(extent - (k == axis) for k, extent in enumerate(self.grid))
        self.before.append(f"{flux} = zeros({shape}, dtype={self.dtype})")
        self.fields[flux] = shape

        def difference(name):
            return f"{self.cut(name, {axis: '1:'})} - {self.cut(name, {axis: ':-1'})}"

        self.emit(f"{flux} = {self.wrapped(f'{flux} + {difference(u)}')}")
        inner = self.cut(u, {axis: "1:-1"})
        self.emit(f"{inner} = {self.wrapped(f'{inner} + {difference(flux)}')}")

    def bounded(self, u):
        self.sliced(u)
        for _ in range(self.rng.randint(1, 2)):
            axis, (edge, source) = self.axis(), self.pick((0, 1), (-1, -2), (0, -2), (-1, 1))
            value = self.pick("{}", "6 - {}", "3").format(self.cut(u, {axis: str(source)}))
            self.emit(f"{self.cut(u, {axis: str(edge)})} = {value}")

    def ghosted(self, u):
        axis = self.axis()
        ends = self.pick(("-1:", ":1"), (":1", "-1:"))
        parts = [self.cut(u, {axis: ends[0]}), u, self.cut(u, {axis: ends[1]})]
        self.emit(f"padded = concatenate([{', '.join(parts)}], axis={axis})")
        sides = [self.cut("padded", {axis: text}) for text in ("2:", ":-2")]
        turned = [self.cut(u, {axis: text}) for text in ("1:", ":1")]
        sides += [f"concatenate([{', '.join(turned)}], axis={axis})"] * self.chance(0.4)
        self.emit(f"{u} = {self.wrapped(' + '.join(sides))}")

    def by_rows(self, u):
        row, outer = self.name("row"), tuple(range(len(self.grid) - 1))
        form = self.pick("sum({} * fixed", "max({} + fixed", "min({} - fixed", "argmax({} * fixed")
        self.emit(f"{row} = {self.wrapped(form.format(u) + ', axis=-1)')}.astype({self.dtype})")
        self.emit(f"{u} = {self.wrapped(f'{u} * 2 + fixed + {row}[..., None]')}")
        if self.chance(0.5):
            kept = self.pick(row, f"sum({row})", f"sum({u} * {row}[..., None], axis={outer})")
            self.emit(f"record({self.name('wide')}={kept})")
        if self.dtype.startswith("float") and self.chance(0.3):
            axis = self.pick(-1, 0, None)
            softmax = f"sum(exp({u} - max({u}, axis={axis}, keepdims=True)), axis={axis})"
            self.emit(f"record({self.name('near')}={self.pick(softmax, f'var({u}, axis=-1)')})")

    def paired(self, u):
        """All pairs of the rows, in their first few columns."""
        count = min(self.pick(2, 3, 8), self.grid[1])
        self.emit(f"gap = {u}[None, :, :{count}] - {u}[:, None, :{count}]")
        self.emit(f"far = {self.pick('sum', 'max', 'argmin')}(gap * gap, axis=2) % 5")
        self.emit(f"record({self.name('wide')}={self.pick('sum', 'max')}(far * 2))")
        self.emit(f"{u}[:, :{count}] = {self.wrapped('sum(gap * far[:, :, None], axis=1)')}")

    def multiplied(self, u):
        count, weights = self.pick(1, 3, 10, 20), self.name("weights")
        shape = (self.grid[1], count) if count > 1 else (self.grid[1],)
        self.before.append(f"{weights} = {self.drawn(shape)}")
        self.fields[weights] = shape if shape != self.grid else ()
        self.emit(f"scores = {self.wrapped(f'{u} @ {weights}')}")
        self.emit(f"{weights} = {self.wrapped(f'{weights} + {u}.T @ scores')}.astype({self.dtype})")
        self.pointwise(u)

    def result(self):
        u = self.rng.choice(list(self.fields))
        text = self.pick(
            f"sum({u})", f"max({u})", f"argmax({u})", f"sum({u} > 2)", f"sum({u}, axis=0)"
        )
        if self.fields[u] == self.grid and self.chance(0.2):
            text = self.cut(u, {axis: str(extent // 2) for axis, extent in enumerate(self.grid)})
        self.emit(f"record({self.name('wide')}={text})")

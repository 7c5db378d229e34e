"""Random loops over several fields in one array, and over probes and windows of a variable."""

from random_grids import Grids
from random_text import TYPES

GRIDS = ((129,), (1000,), (20_003,), (12, 24), (33, 70), (150, 132), (5, 8, 12))


class Components(Grids):
    def write(self):
        self.aliases = False
        grid, self.count = self.rng.choice(GRIDS), self.pick(2, 3, 3, 4, 6, 9)
        self.short = self.pick(0, len(grid), len(grid), self.rng.randint(0, len(grid)))
        self.grid = (*grid[: self.short], self.count, *grid[self.short :])
        self.long = tuple(axis for axis in range(len(self.grid)) if axis != self.short)
        self.dtype = self.pick("float32", "float64", *TYPES)
        self.fields = {self.name("u"): self.grid for _ in range(self.pick(1, 1, 2))}
        self.forms = [self.stacked, self.assigned, self.summed, self.weighted, self.centred]
        self.forms += [self.pointwise, self.shifted, self.joined, self.taken, self.by_way_of_stack]
        return self.whole()

    def component(self, name, index=None):
        index = self.rng.randrange(-self.count, self.count) if index is None else index
        return self.cut(name, {self.short: str(index)})

    def mixture(self):
        terms = [self.component(self.field()) for _ in range(self.pick(1, 2))]
        if self.chance(0.3):
            terms[0] = f"roll({terms[0]}, {self.pick(1, -1)}, {self.rng.randrange(len(self.long))})"
        return self.wrapped(" + ".join([*terms, self.component("fixed")]))

    def stacked(self, u):
        parts = ", ".join(self.mixture() for _ in range(self.count))
        self.emit(f"{u} = stack([{parts}], axis={self.short})")

    def by_way_of_stack(self, u):
        b, parts = self.name("b"), ", ".join(self.mixture() for _ in range(self.count))
        self.emit(f"{b} = stack([{parts}], axis={self.short})")
        total = f"{self.pick('sum', 'max')}({b} * {b}, axis={self.short}, keepdims=True)"
        self.emit(f"{b} = {self.wrapped(f'{b} + {total}.astype({self.dtype})')}")
        self.emit(f"{self.component(u)} = {self.component(b)}")

    def assigned(self, u):
        self.emit(f"{self.component(u)} = {self.pick(self.mixture(), self.mixture(), '3')}")

    def joined(self, u):
        at = self.rng.randrange(1, self.count)
        first, rest = (self.cut(u, {self.short: text}) for text in (f":{at}", f"{at}:"))
        parts = self.pick(f"{rest}, 6 - {first}", f"{first} * 2, {rest}")
        self.emit(f"{u} = {self.wrapped(f'concatenate([{parts}], axis={self.short})')}")

    def taken(self, u):
        picks = [self.rng.randrange(-self.count, self.count) for _ in range(self.count)]
        taken = self.cut(self.field(), {self.short: f"array({picks})"})
        self.emit(f"{u} = {self.wrapped(f'where(fixed > 2, {taken}, {u} + 1)')}")

    def shifted(self, u):
        self.emit(f"{u} = {self.wrapped(f'{u} + roll({self.field()}, 1, {self.axis()})')}")

    def summed(self, u):
        form = self.pick("sum({} * fixed", "max({}", "min({} - fixed", "argmax({}").format(u)
        total = f"{form}, axis={self.short}, keepdims=True).astype({self.dtype})"
        self.emit(f"{u} = {self.wrapped(f'{u} * 2 + fixed + {total}')}")

    def weighted(self, u):
        def numbers():
            return [self.rng.randint(-2, 2) for _ in range(self.count)]

        if self.short == 1 == len(self.long) and self.dtype.startswith("float"):
            matrix = [numbers() for _ in range(self.count)]
            mixed = f"{u} @ array({matrix}, dtype={self.dtype})"
        else:
            spread = ", ".join(":" if k == self.short else "None" for k in range(len(self.grid)))
            mixed = f"{u} * array({numbers()}).astype({self.dtype})[{spread}]"
        self.emit(f"{u} = {self.wrapped(f'{mixed} + fixed')}")

    def centred(self, u):
        total = f"sum(float64({u}), axis={self.long}, keepdims=True) % 5"
        self.emit(f"{u} = {self.wrapped(f'{u} + fixed + {self.dtype}({total})')}")

    def result(self):
        u = self.field()

        def part(choices):
            return self.cut(u, {axis: self.pick(*choices) for axis in range(len(self.grid))})

        probes = [part(("0", "1", "-1")) for _ in range(2)]
        window = part(("1", "-1", "1:", ":2", ":"))
        text = self.pick(
            f"sum({u})",
            f"{self.pick('sum', 'max', 'argmin')}({u}, axis={self.long})",
            f"min({u}, axis={self.short})",
            f"argmax({u})",
            " - ".join(probes),
            f"stack([{', '.join(probes)}])",
            f"{self.pick('sum', 'max', 'min')}({window} * {window} - 1)",
            u,
        )
        self.emit(f"record({self.name('wide')}={text})")

"""Random valid decks. `python3 random_decks.py SEED` prints one."""

import random
import sys

from random_expressions import TYPES, Expressions, Variable

SMALL_EXTENTS = (1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17, 33, 64, 65)
LARGE_EXTENTS = (130, 257, 1000, 16385, 20011)  # Past a tile, and past one team's work.
COUNTS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 17, 33, 70)
RUNNING = ("sum", "mean", "var", "std", "min", "max")


class Deck(Expressions):
    def __init__(self, seed):
        rng = random.Random(seed)
        super().__init__(rng, rng.choices(SMALL_EXTENTS, k=rng.randint(1, 3)))
        self.is_large = self.chance(0.25)
        if self.is_large:
            self.extents += [self.pick(*LARGE_EXTENTS)] * 2
        if self.chance(0.12):
            self.extents.append(0)
        # Simple decks matter as much as tangled ones: only they have their iterations fused.
        self.most_depth = self.pick(0, 0, 1, 1, 2, 2, 3)
        self.lines, self.indent, self.names = [], 0, 0

    def write(self):
        for _ in range(self.rng.randint(1, 4)):
            self.define()
        for _ in range(self.pick(0, 1, 1, 1, 1, 2, 2, 3)):
            self.loop()
            for _ in range(self.rng.randint(0, 2)):
                self.statement()
        for _ in range(self.rng.randint(0, 2)):
            self.statement()
        for variable in self.variables:
            if variable is self.variables[0] or self.chance(0.6):
                self.emit(f"save({self.name('out')}={variable.name})")
        return "\n".join(self.lines) + "\n"

    def emit(self, line):
        self.lines.append("    " * self.indent + line)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def depth(self):
        return self.rng.randint(0, self.most_depth)

    def statement(self):
        kinds = [self.update] * 4 + [self.output] * 3 + [self.assign_part] * 2
        kinds += [self.define, self.swap, self.stencil, self.feedback, self.tabulate]
        kinds += [self.scatter]
        if self.index:
            kinds += [self.running, self.accumulate] + [self.cadence] * 2 * (self.indent < 3)
        self.rng.choice(kinds)()

    def define(self, shape=None, text=None):
        variable = Variable(
            self.name("v"), self.shape() if shape is None else shape, self.pick(*TYPES)
        )
        if text is None:
            text = self.make(variable.shape, variable.dtype, self.depth())
        else:
            text = self.wrap(text, variable.dtype)
        self.emit(f"{variable.name} = {text}")
        self.variables.append(variable)

    def update(self):
        name, shape, dtype = self.rng.choice(self.variables)
        text = self.make(shape, dtype, self.depth())
        if self.chance(0.6):
            text = self.wrap(f"{name} * 3 + {text} + 1", dtype)
        self.emit(f"{name} = {text}")

    def swap(self):
        a = self.rng.choice(self.variables)
        b = self.rng.choice([v for v in self.variables if v.shape == a.shape])
        second = self.pick(f"{b.dtype}({a.name})", self.wrap(f"{a.name} + {b.name}", b.dtype))
        if a is b:
            return self.define(a.shape, a.name)
        self.emit(f"{a.name}, {b.name} = {a.dtype}({b.name}), {second}")

    def feedback(self):
        name, shape, dtype = self.rng.choice(self.variables)
        if not shape or 0 in shape:
            return self.update()
        axis = self.pick("", f", axis={self.rng.randrange(len(shape))}, keepdims=True")
        total = self.round(f"{self.pick('sum', 'mean', 'max', 'std')}({name}{axis})")
        self.emit(f"{name} = {self.wrap(f'{name} * 2 + {total} % 11', dtype)}")

    def assign_part(self):
        name, shape, dtype = self.rng.choice(self.variables)
        if not shape:
            return self.update()
        if self.chance(0.25):
            return self.emit(
                f"{name}[{self.mask(shape, self.depth())}] = {self.make((), dtype, 1)}"
            )
        cuts, part = [], ()
        for extent in shape[: self.rng.randint(1, len(shape))]:
            if extent > 0 and self.chance(0.3):
                cuts.append(self.position(extent))
            else:
                part += (self.pick(extent, max(extent - 1, 0), self.rng.randint(0, extent)),)
                cuts.append(self.cut(extent, part[-1]))
        target = f"{name}[{', '.join(cuts)}]"
        value = self.operand(part + shape[len(cuts) :], dtype, self.depth())
        self.emit(f"{target} = {self.pick(value, self.wrap(f'{target} + {value}', dtype))}")

    def scatter(self):
        name, shape, dtype = self.rng.choice(self.variables)
        if not shape or shape[0] == 0:
            return self.update()
        # Distinct places, since NumPy does not promise which of two assignments wins.
        count = self.rng.randint(1, min(shape[0], 5))
        places = f"(arange({count}) + {self.index or 1}) % {shape[0]}"
        value = self.operand((count, *shape[1:]), dtype, self.depth())
        # The product is a copy: NumPy 1.24 would read a view of the target as it overwrites it.
        self.emit(f"{name}[{places}] = {value} * 1")

    def accumulate(self):
        """Carries a plain number."""
        self.emit(f"{self.total} += sum({self.any_type(self.shape(), self.depth())}) % 13")
        self.define((), self.total)

    def stencil(self):
        name, shape, dtype = self.rng.choice(self.variables)
        if not shape or min(shape) < 3:
            return self.update()
        middle, low, high = (
            f"{name}[{', '.join([cut] * len(shape))}]" for cut in ("1:-1", ":-2", "2:")
        )
        inner = self.name("inner")
        self.emit(f"{inner} = {self.wrap(f'{low} + {high} + 1', dtype)}")
        self.publish(f"{self.pick('sum', 'min', 'max', 'mean')}({inner} - {middle})")
        self.emit(f"{middle} = {inner}")

    def tabulate(self):
        """A table that is both an output and an operand."""
        table, length = self.name("table"), max(self.rng.choice(self.extents), 1)
        self.emit(f"{table} = {self.table(length, self.depth() - 1)}")
        self.publish(table)
        self.define((length,), self.pick(table, f"cumsum({table})", f"{table}[::-1]"))

    def running(self):
        shape, kind, name = self.shape(), self.pick(*RUNNING), self.name("running")
        masked = kind == "sum" and self.chance(0.5)
        where = f", where={self.mask(shape, 0)}" if masked else ""
        self.emit(f"{name} = running_{kind}({self.any_type(shape, self.depth())}{where})")
        if self.indent == 1:
            self.results.append(name)
        if self.chance(0.5):
            self.publish(name)
        if self.chance(0.5):
            self.define(shape, self.round(name))

    def publish(self, text):
        self.emit(f"{'record' if self.index else 'save'}({self.name('out')}={text})")

    def output(self):
        name, shape, _ = self.rng.choice(self.variables)
        kind = self.rng.randrange(4)
        if kind == 0 and shape and 0 not in shape:
            axis = self.pick(None, self.rng.randrange(len(shape)))
            function = self.pick("sum", "mean", "var", "min", "argmax")
            self.publish(f"{function}({name}, axis={axis})")
        elif kind == 1:
            self.publish(name)
        else:
            self.publish(self.any_type(self.pick((), self.shape()), self.depth()))

    def condition(self):
        period, index = self.pick(2, 3, 4, 10), self.index
        return self.pick(
            f"{index} % {period} == {self.rng.randrange(period)}",
            f"{index} % 2 == 0",
            f"{index} {self.pick('<', '>', '==', '!=')} {self.rng.randrange(9)}",
        )

    def block(self, head, count):
        """What a block defines may never be assigned, so it is forgotten afterwards."""
        self.emit(head)
        variables, known = list(self.variables), list(self.known)
        self.indent += 1
        for _ in range(count):
            self.statement()
            if self.may_break and self.chance(0.3):
                self.stop()
        self.indent -= 1
        defined = self.variables[len(variables) :]
        self.variables, self.known = variables, known
        return defined

    def cadence(self):
        self.block(f"if {self.condition()}:", self.rng.randint(1, 2))
        if self.chance(0.2):
            self.block(f"elif {self.condition()}:", 1)
        if self.chance(0.3):
            self.block("else:", self.rng.randint(1, 2))

    def stop(self):
        # The first iteration never stops, so all that the body defines has a value after the loop.
        test = self.pick(f"{self.any_type((), self.depth())} % 5 == 1", self.condition())
        self.emit(f"if {self.index} != {self.start} and {test}:")
        self.emit("    break")

    def loop(self):
        count = self.pick(*(COUNTS[:-3] if self.is_large else COUNTS))
        self.start, step = self.pick((0, 1), (0, 1), (0, 1), (2, 3), (9, -1))
        self.index, self.may_break, self.results = self.name("i"), self.chance(0.3), []
        self.total = self.name("total")
        self.emit(f"{self.total} = 0.0")
        head = f"for {self.index} in range({self.start}, {self.start + count * step}, {step}):"
        defined = self.block(head, self.pick(1, 2, 2, 3, 4, 6))
        index, self.index = self.index, None
        self.publish(self.total)
        if count > 0:
            self.variables += defined
            for name in self.results + [index] * self.chance(0.3):
                self.publish(name)


def random_deck(seed):
    return Deck(seed).write()


if __name__ == "__main__":
    print(random_deck(int(sys.argv[1])), end="")

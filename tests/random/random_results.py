"""Statements that record or save. Nothing reads these values back, so they need not be whole."""

from random_sources import STORED
from random_text import FLOATS, TYPES
from random_writes import Writes

RUNNING = ("sum", "mean", "var", "std", "min", "max")


class Results(Writes):
    def output(self):
        forms = [self.output_whole] * 3 + [self.output_reduction] * 4 + [self.output_call] * 2
        forms += [self.output_rounded, self.output_inexact, self.output_number, self.output_made]
        self.rng.choice(forms)()

    def output_whole(self):
        shape, kind = self.pick((), self.shape(), self.shape()), self.rng.randrange(4)
        if kind == 0:
            self.publish(self.rng.choice(self.variables).name)
        elif kind == 1:
            self.publish(self.mixed(shape, self.depth()))
        else:
            self.publish(self.make(shape, self.pick(*TYPES, "bool"), self.depth()))

    def output_reduction(self):
        shape = self.shape() or (self.extent(),)
        count = self.pick(1, len(shape), self.rng.randint(1, len(shape)))
        axes = tuple(self.rng.sample(range(len(shape)), count))
        if self.chance(0.1):
            return self.publish(self.scalar_reduction(shape, self.depth()), "wide")
        text, is_exact = self.reduced(shape, axes, self.chance(0.2), self.depth() - 1, final=True)
        self.publish(text, "wide" if is_exact else "near")

    def output_call(self):
        """A product or a scan with nothing after it."""
        shape, depth = self.shape(), self.depth() - 1
        if len(shape) > 2 or (shape and self.chance(0.4)):
            return self.publish(self.scanned(shape, depth))
        self.publish(self.multiplied(shape, depth), "wide")

    def output_rounded(self):
        """Operations that round, but exactly as NumPy's do."""
        shape, depth = self.shape(), self.depth() - 1
        a, b = self.any_type(shape, depth), self.any_type(self.narrower(shape), depth)
        form = self.pick(
            "{a} / 7 + {b} * 0.1",
            "sqrt(abs({a})) * {b} - 0.3",
            "{a} / ({b} % 3)",
            "float32({a} / 3) * {b}",
            "({a} * 0.7) % 1.3 + {b} // 0.3",
            "{a} / 2**64 + {b} * 2**-70",
            "minimum({odd}, {b})",
            "clip({odd}, -2.5, {b})",
            "sign({odd}) + rint({a} / 2)",
        )
        odd = self.spoilt(shape, depth) if "odd" in form else ""
        self.publish(form.format(a=a, b=b, odd=odd))

    def output_inexact(self):
        shape = self.shape()
        if 0 in shape or self.chance(0.8):
            return self.publish(self.inexact(shape, self.depth() - 1), "near")
        x = self.make(shape, self.pick(*FLOATS), 0)
        self.publish(f"{x} - {self.call(self.pick('mean', 'max'), x)}", "near")

    def output_number(self):
        if self.chance(0.3):
            return self.publish(self.pick(self.integer(), self.condition()))
        self.publish(self.real(), "plain")

    def output_made(self):
        kind, count, dtype = self.rng.randrange(5), self.extent(), self.pick(*FLOATS)
        low, step = self.rng.randint(-20, 20) / 10, self.pick(0.1, 0.3, -0.7, 1.5)
        keyword = self.pick("", f"dtype={dtype}")
        if kind == 0:
            self.publish(self.call("arange", low, low + count * step, step, keyword))
        elif kind == 1:
            endpoint = self.pick("", "endpoint=False")
            self.publish(self.call("linspace", low, low + step, count, endpoint, keyword))
        elif kind == 2:
            self.publish(f"load({self.store(self.data(self.shape(), self.pick(*STORED)))})")
        else:
            bounds = self.pick("", ", 1, 2.5")
            arguments = f"{self.spell_shape(self.shape())}{bounds}, seed={count}, dtype={dtype}"
            name, rule = self.pick(("uniform", "same"), ("normal", "near"), ("normal", "near"))
            self.publish(f"{name}({arguments})", rule)

    def tabulate(self):
        """A table that is both an output and an operand."""
        table, lengths = self.name("table"), (self.extent(),)
        lengths += (self.extent(self.room(lengths)),) * self.chance(0.3)
        self.emit(f"{table} = {self.table(lengths, self.depth() - 1)}")
        self.publish(table)
        self.define(lengths, self.pick(table, f"cumsum({table}, 0)", f"{table}[::-1]"))

    def running(self):
        shape, kind, name = self.shape(), self.pick(*RUNNING), self.name("running")
        options = f", where={self.mask(self.narrower(shape), 0)}" * self.chance(0.3)
        options += ", ddof=1" * (kind in ("var", "std") and self.chance(0.3))
        self.emit(f"{name} = running_{kind}({self.any_type(shape, self.depth())}{options})")
        rule = "same" if kind in ("sum", "min", "max") else "near"
        if self.indent == 1:
            self.afterwards.append((name, rule))
        if self.indent > 1 or self.chance(0.5):
            self.publish(name, rule)
        if (kind == "sum" or not options) and self.chance(0.5):
            self.define(shape, self.round(name))

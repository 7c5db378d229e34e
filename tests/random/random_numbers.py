"""Plain numbers, parameters and conditions, whose arithmetic is Python's and not NumPy's."""

from random_text import Text


class Numbers(Text):
    def parameter(self, *values):
        """Declares a parameter. Returns its name and the value that it has in the run."""
        name, value = self.name("p"), self.pick(*values)
        self.prelude.append(f"{name} = param({value!r})")
        if self.chance(0.5):
            self.overrides[name] = value = self.pick(*values)
        return name, value

    def spell_extent(self, extent):
        """A length that is known before the run."""
        if self.chance(0.8):
            return str(extent)
        ways = [f"({extent + 3} - 3)", f"({2 * extent + 1} // 2)"]
        for name, shape, *_ in self.variables:
            ways += [f"{name}.shape[{k}]" for k, n in enumerate(shape) if n == extent]
            ways += [f"len({name})"] * (shape[:1] == (extent,))
            ways += [f"{name}.size"] * (shape == (extent,))
        if self.chance(0.8):
            return self.rng.choice(ways)
        name = self.name("p")
        self.prelude.append(f"{name} = param({extent + 1})")
        self.overrides[name] = extent
        return name

    def spell_shape(self, shape):
        alike = [v.name for v in self.variables if v.shape == shape]
        if alike and self.chance(0.2):
            return f"{self.rng.choice(alike)}.shape"
        if len(shape) == 1 and self.chance(0.6):
            return self.spell_extent(shape[0])
        if len(shape) > 1 and self.chance(0.15):
            return f"{shape[:1]} + {shape[1:]}"
        items = ", ".join(map(self.spell_extent, shape))
        return f"[{items}]" if shape and self.chance(0.1) else f"({items}{',' * (len(shape) == 1)})"

    def counter(self):
        """A small integer that depends only on the index and parameters."""
        if self.index and self.chance(0.8):
            return self.index
        if self.chance(0.3):
            return self.parameter(0, 1, 2, 5, -3)[0]
        return str(self.rng.randint(0, 9))

    def integer(self):
        """A Python int within the limit. Its operators have no brackets, to try precedence."""
        if self.chance(0.5):
            return str(self.rng.randint(1, 9))
        text = self.pick("", "", "-", "~", "+") + self.counter()
        for symbol in self.rng.sample("+ - * // % ** & | ^".split(), self.rng.randint(0, 3)):
            text += f" {symbol} {self.pick(2, 3) if symbol in '// % **' else self.counter()}"
        if self.chance(0.15):
            text = f"({text}) {self.pick('<<', '>>')} {self.counter()} % 4"
        elif self.chance(0.15):
            text += f" + ({self.condition()}) + {self.pick('True', f'({self.condition()})')}"
        elif self.variables and self.chance(0.15):
            text += f" + {self.rng.choice(self.variables).name}.{self.pick('ndim', 'size')}"
        elif self.chance(0.1):
            text = self.pick(f"abs({text})", f"int(({text}) / 4)", f"(3, 1, 4)[-1] * ({text})")
        return f"(({text}) % {self.pick(5, 11, 64)})"

    def real(self):
        """A Python float, which may pass through integers that int64 cannot hold."""
        i, k = self.counter(), self.rng.randint(19, 30)
        return self.pick(
            f"2 ** -{i}" if self.chance(0.5) else f"2.0 ** -{i}",
            f"10 ** ({i} % 9 - 2)",
            f"10 ** ({i} - 2) * 1.0",
            f"1.0 / 2**{i}",
            f"1 / 2 ** ({i} + 60)",
            f"6 * 10**{k} * 1.0",
            f"10**{k} / 10**{k - 1}",
            f"({i} + 1) * 10**{k} / 7",
            f"float(3 ** ({i} % 50 + 10))",
            f"{i} / 7 + {self.integer()} * 0.1",
            f"{i} * 0.75 // 0.5 + {i} % -2.5",
            f"{self.numpy('pi')} * {i} + {self.numpy('e')}",
            f"-2**2 + {i} * 1e-3 + 1_000",
        )

    def condition(self):
        """A Python bool that depends only on the index and parameters."""
        i, period, kind = self.counter(), self.pick(2, 2, 3, 4, 10), self.rng.randrange(12)
        if kind == 0:
            return self.parameter(True, False)[0]
        if kind == 1:
            name = self.parameter("fast", "slow")[0]
            return f"{name} + 'er' {self.pick('==', '!=')} 'faster'"
        if kind == 2:
            return f"{self.rng.randint(-1, 3)} < {i} <= {self.rng.randint(3, 9)}"
        if kind == 3:
            return f"({self.condition()} {self.pick('and', 'or')} {self.condition()})"
        if kind == 4:
            return f"(not {self.condition()})"
        if kind == 5:
            return f"{i} * {self.parameter(0.5, 1.25, -2.0)[0]} < 3"
        if kind < 9:
            return f"{i} % {period} == {self.rng.randrange(period)}"
        return f"{i} {self.pick('<', '<=', '>', '>=', '==', '!=')} {self.rng.randrange(9)}"

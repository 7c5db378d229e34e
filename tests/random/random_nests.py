"""Random decks with loops in loops, `while`, `continue`, `if` on data and early `return`."""

from random_decks import Deck

DEEPEST = 4  # Of indentation.


class Nests(Deck):
    def statements(self, least, most):
        for _ in range(self.rng.randint(least, most)):
            kinds = [lambda: super(Nests, self).statements(1, 1)] * 5
            if self.indent < DEEPEST and (self.in_loop or self.indent == 0):
                kinds += [self.any_loop] * 3
            if self.in_loop:
                kinds += [self.data_branch] * (self.indent < DEEPEST) + [self.jump] * bool(
                    self.index
                )
            self.rng.choice(kinds)()

    def test(self):
        return self.pick(f"{self.any_type((), 1)} % 3 == 1", self.truth(1), self.condition())

    def output_number(self):
        """A negative power of a `while`'s index is an error, since that index is data."""
        self.publish(self.pick(self.integer(), self.condition()))

    def accumulate(self):
        """So many iterations would take a product past float64."""
        self.before.append(f"{(name := self.name('total'))} = 0")
        self.emit(f"{name} += {self.call('sum', self.any_type(self.shape(), 1))} % 13")
        self.always.append((name, "plain"))

    def data_branch(self):
        self.block(f"if {self.test()}:", 2)
        if self.chance(0.3):
            self.block("else:", 1)

    def jump(self):
        """The first iteration goes on, so all that the body defines has a value afterwards."""
        self.emit(f"if {self.index} != {self.start} and ({self.test()}):")
        self.indent += 1
        if self.chance(0.3):
            self.update()
        self.emit(self.pick("continue", "continue", "break"))
        self.indent -= 1

    def end_function(self, results, depth):
        """The judge takes a run's status from the deck's own loops, so these are inside one."""
        for _ in range(self.pick(0, 1, 1, 2)):
            known = list(self.known)
            for _ in range(self.pick(0, 1, 1, 2) * self.in_loop):
                self.index = self.name("j")
                self.emit(f"for {self.index} in range({self.pick(0, 2, 3, 5)}):")
                self.indent += 1
            self.emit(f"if {self.test()}:")
            self.indent += 1
            super().end_function(results, depth)
            self.indent, self.index, self.known = 1, None, known
        super().end_function(results, depth)

    def inner_head(self, index):
        """The first lines of a loop, and the first value of its index."""
        count, kind = self.pick(0, 1, 2, 3, 3, 4, 5), self.rng.randrange(7)
        if kind < 2:
            self.emit(f"{index} = 0")
            test = self.test()
            more = self.pick(f" and ({index} == 0 or {test})", f" and ({test})", "")
            holds = f"{index} < {count}{more}"
            if self.chance(0.3):
                noted, result = self.name("noted"), self.name("same")
                self.before.append(f"def {noted}(c, k):\n    record({result}=k)\n    return c")
                holds = f"{noted}({holds}, {index})"
            return f"while {holds}:\n{'    ' * (self.indent + 1)}{index} += 1", 1
        if kind == 2:
            return (
                f"for {index} in range(int({self.pick(self.counter(), self.any_type((), 1))}) % 4):",
                0,
            )
        if kind == 3:
            return f"for {index} in range(3, {self.counter()} % 5, -1):", 3
        if kind == 4 and count > 0:
            frame = self.name("frame")
            head = f"for {index}, {frame} in enumerate({self.streamed(count, (3,), 'float64')}):"
            return f"{head}\n{'    ' * (self.indent + 1)}record({self.name('same')}={frame})", 0
        return f"for {index} in range({count}):", 0

    def any_loop(self):
        outer = self.in_loop, self.index, self.known
        start, count = getattr(self, "start", 0), getattr(self, "count", 0)
        place, index = len(self.lines), self.name("j")
        if not self.in_loop:
            self.before, self.afterwards, self.always, self.may_break = [], [], [], False
        self.known = [entry for entry in self.known if "histogram" not in entry[1]]
        head, self.start = self.inner_head(index)
        self.in_loop, self.index, self.count = True, index, 0
        self.block(head, self.size)
        self.in_loop, self.index, self.known = outer
        self.start, self.count = start, count
        if self.in_loop and self.chance(0.25):
            self.block("else:", 1)
        if not self.in_loop:
            self.lines[place:place] = self.before
            for name, rule in self.always:
                self.publish(name, rule)

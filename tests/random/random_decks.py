"""Random valid decks: their blocks and loops, and the order of their statements.

`Deck` is the last of a chain of classes, one in each random_*.py, which call one another's forms.
A deck depends only on its seed and size.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from random_results import Results
from random_sources import STORED
from random_text import TYPES, Variable

COUNTS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 17, 33, 70)
SIZES = (1, 2, 3)  # 1 makes a few passes, which is what the compiled engine's time goes by.
USUAL_SEEDS = range(240)


@dataclass
class Case:
    text: str
    files: dict[str, Any]  # By name: text, an array, or the datasets of an HDF5 file.
    overrides: dict[str, Any]
    aliases: bool  # Whether it may write in place to memory that two names share.

    def write(self, folder: Path) -> None:
        (folder / "deck.tally").write_text(self.text)
        for name, content in self.files.items():
            if isinstance(content, str):
                (folder / name).write_text(content)
            elif isinstance(content, dict):
                with h5py.File(folder / name, "w") as file:
                    file.update(content)
            else:
                np.save(folder / name, content)


class Deck(Results):
    def write(self):
        for _ in range(self.rng.randint(1, self.size + 1)):
            self.define()
        for _ in range(min(self.pick(0, 1, 1, 1, 1, 2, 2, 3), self.size)):
            self.statements(0, self.size // 2)
            self.loop()
        self.statements(1, self.size)
        if self.aliases:
            self.alias()
        for variable in self.variables:
            if variable is self.variables[0] or self.chance(0.2 * self.size):
                self.publish(variable.name)
        return "\n".join(self.prelude + self.lines) + "\n"

    def statements(self, least, most):
        for _ in range(self.rng.randint(least, most)):
            kinds = [self.update] * 4 + [self.output] * 7 + [self.write_in_place] * 4
            kinds += [self.define, self.swap, self.stencil, self.feedback, self.tabulate]
            kinds += [self.unpack, self.call_for_several, *[self.alias] * 4 * self.aliases]
            if self.in_loop:
                kinds += [self.running, self.running, self.accumulate, self.accumulate]
            kinds += [self.branch] * (self.indent < 3) * (3 if self.index else 1)
            self.rng.choice(kinds)()
            if self.index and self.may_break and self.chance(0.3):
                # The first iteration goes on, so all that the body defines has a value afterwards.
                self.stop(f"{self.index} != {self.start} and ")

    def stop(self, guard=""):
        test = self.pick(f"{self.any_type((), self.depth())} % 5 == 1", self.truth(self.depth()))
        self.emit(f"if {guard}{test}:" + self.pick(" break", f"\n{'    ' * self.indent}    break"))

    def block(self, head, most):
        """Returns what the block defines, which is forgotten since it may never be assigned."""
        self.emit(head)
        variables, known = list(self.variables), list(self.known)
        self.indent += 1
        if self.chance(0.05):
            self.emit("pass")
        self.statements(1, most)
        self.indent -= 1
        defined = self.variables[len(variables) :]
        self.variables, self.known = variables, known
        return defined

    def branch(self):
        most = min(self.size, 2)
        if self.index and self.indent == 1 and self.chance(0.2):
            # What only some iterations assign keeps its latest value.
            head = f"if {self.index} == {self.start} or {self.condition()}:"
            defined = self.block(head, most)
            return self.variables.extend(defined)
        self.block(f"if {self.condition()}:", most)
        if self.chance(0.25):
            self.block(f"elif {self.condition()}:", 1)
        if self.chance(0.3):
            self.block("else:", most)

    def accumulate(self):
        """Carries what starts as a plain number."""
        name, kind = self.name("total"), self.rng.randrange(4)
        self.before.append(f"{name} = {1 if kind == 0 else self.pick('0', '0.0')}")
        if kind == 0:
            self.emit(f"{name} *= {self.counter()} % 30 + 20")  # Soon past int64.
            self.publish(self.pick(f"1 / {name}", f"{name} * 1.0"), "plain")
        elif kind == 1 and self.indent == 1 and self.count > 0:
            self.emit(f"{name} += {self.any_type(self.shape(), self.depth())}")
            self.afterwards.append((name, "wide"))
        else:
            self.emit(
                f"{name} += {self.call('sum', self.any_type(self.shape(), self.depth()))} % 13"
            )
            self.define((), name)
            self.always.append((name, "plain"))

    def head(self):
        """Opens a loop. Returns its first line, and the names, shapes and types of its frames."""
        self.index, (self.start, step) = self.name("i"), self.pick(*[(0, 1)] * 3, (2, 3), (9, -1))
        stop = self.start + self.count * step
        numbers = f"range({self.start}, {stop}, {step})"
        if step == 1:
            numbers = self.pick(f"range({self.spell_extent(stop)})", f"range(0, {stop})")
        if self.count == 0 or self.chance(0.6):
            return f"for {self.index} in {numbers}:", []

        frames, calls = [], []
        for _ in range(self.pick(1, 1, 2)):
            shape = self.shape()
            shape = shape if 0 not in shape and 4 * self.room(shape) >= self.count else (3,)
            frames.append((self.name("frame"), shape, self.pick(*TYPES, *TYPES, *STORED)))
            calls.append(self.streamed(self.count, *frames[-1][1:]))
        if self.chance(0.3):
            name = self.name("stream")
            self.emit(f"{name} = {calls[0]}")
            self.publish(self.pick(f"len({name})", f"{name}.shape[-1]"))
            calls[0] = name
        names, items = ", ".join(name for name, *_ in frames), ", ".join(calls)
        if step != 1 or self.chance(0.2):
            return f"for {self.index}, {names} in zip({numbers}, {items}):", frames
        names, items = (f"({names})", f"zip({items})") if len(frames) > 1 else (names, items)
        if self.chance(0.3):
            self.index = None
            return f"for {names} in {items}:", frames
        self.start = self.pick(0, 0, 5)
        start = f", {self.pick('', 'start=')}{self.start}" * bool(self.start)
        return f"for {self.index}, {names} in enumerate({items}{start}):", frames

    def loop(self):
        self.count = self.pick(*(COUNTS[:-4] if self.is_large else COUNTS + COUNTS[2:-3]))
        self.may_break = self.chance(0.3)
        # Lines for above the loop; results for after it, if it has iterations; and for in any case.
        self.before, self.afterwards, self.always = [], [], []
        name, shape, dtype, _ = self.rng.choice(self.variables)
        if dtype != "bool" and 0 not in shape and self.chance(0.3):
            self.spans = [self.name("span")]
            self.emit(f"{self.spans[0]} = {self.call('min', name)}, {self.call('max', name)}")
        head, frames = self.head()
        place, variables = len(self.lines), list(self.variables)
        # Their edges may be computed from what the loop changes.
        known = self.known = [entry for entry in self.known if "histogram" not in entry[1]]
        self.emit(head)
        self.in_loop, self.indent, self.known = True, 1, list(known)
        for name, shape, stored in frames:
            if stored in TYPES:
                self.variables.append(Variable(name, shape, stored, self.aliases))
            else:
                self.variables.append(variable := self.new_variable(shape))
                self.assign(variable, self.cast(name, variable.dtype))
        self.statements(1, 2 * self.size)
        if self.may_break and self.chance(0.4):
            self.stop()
        self.lines[place:place] = self.before
        if self.index and self.chance(0.3):
            self.afterwards.append((self.index, "same"))
        self.in_loop, self.indent, self.known, self.index = False, 0, known, None
        if self.count == 0:
            self.variables, self.afterwards = variables, []
        for name, rule in self.afterwards + self.always:
            self.publish(name, rule)


def random_case(seed: int, size: int = SIZES[-1], kind: type[Deck] = Deck) -> Case:
    deck = kind(seed, size)
    return Case(deck.write(), deck.files, deck.overrides, deck.aliases)

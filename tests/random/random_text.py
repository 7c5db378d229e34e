"""What every part of the generator shares: its choices, the deck so far, and how things are spelt.

Values are whole numbers from -LIMIT to LIMIT. Those add exactly in any order and any type, so
feedback never amplifies rounding, and a break or a bin never hangs on the last bit.
"""

import ast
import math
import random
from typing import NamedTuple

TYPES = ("int32", "int64", "float32", "float64")
INTEGERS, FLOATS = TYPES[:2], TYPES[2:]
LIMIT = 100
MOST_ELEMENTS = 60_000  # LIMIT times this is exact in float32.
OFFSET = 0.3183099  # floor(x + OFFSET) has its steps where no simple fraction is.

SMALL_EXTENTS = (1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17, 33, 64, 65)
LARGE_EXTENTS = (130, 257, 1000, 16385, 20011)  # Past a tile, and past one team's work.

METHODS = """sum prod mean any all min max argmin argmax var std cumsum clip reshape transpose ravel
flatten copy astype dot""".split()
ALSO_PYTHONS = ("sum", "min", "max", "any", "all")
MAY_NOT_COPY = ("reshape", "transpose", "ravel", *TYPES)


class Variable(NamedTuple):
    name: str
    shape: tuple
    dtype: str
    writable: bool = False  # Whether it may be written in place, and so must own its memory.


def viewed_names(node):
    """The names whose memory an expression's value may share in NumPy."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.Subscript(value) | ast.Attribute(value):
            return viewed_names(value)
        case ast.IfExp(_, a, b):
            return viewed_names(a) | viewed_names(b)
        case ast.BoolOp(_, parts) | ast.Tuple(parts) | ast.List(parts):
            return set().union(*map(viewed_names, parts))
        case ast.Call(ast.Attribute(value, name), arguments) if name in MAY_NOT_COPY:
            return viewed_names(arguments[0] if ast.unparse(value) == "np" else value)
        case ast.Call(ast.Name(name), arguments) if name in MAY_NOT_COPY:
            return viewed_names(arguments[0])
        case ast.Call(ast.Name(name), arguments, keywords) if name.startswith("function"):
            return set().union(*map(viewed_names, arguments + [k.value for k in keywords]))
    return set()


class Text:
    def __init__(self, seed, size):
        self.rng, self.size = random.Random(seed), size
        self.extents = self.rng.choices(SMALL_EXTENTS, k=self.rng.randint(1, 3))
        self.is_large = self.chance(0.2)
        if self.is_large:
            self.extents += [self.pick(*LARGE_EXTENTS)] * 2
        if self.chance(0.1):
            self.extents.append(0)
        # Simple decks matter as much as tangled ones: only they have their iterations fused.
        self.most_depth = min(self.pick(0, 1, 1, 1, 2, 2, 3), size)
        self.aliases = self.chance(0.1)
        self.imports = self.chance(0.2)
        self.np_share = self.pick(0, 0.2, 0.9)

        self.prelude = ["import numpy as np"] * self.imports  # Parameters and functions too.
        self.lines, self.indent, self.names = [], 0, 0
        self.files, self.overrides = {}, {}
        self.variables = []
        self.known = []  # Said again now and then, since a shared node is planned differently.
        self.in_loop = self.in_function = False
        self.index = None  # The name of the loop's index, where it has one.
        self.spans = []  # Ranges of bins that were computed before the loop.

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def depth(self):
        return self.rng.randint(0, self.most_depth)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def emit(self, line):
        self.lines.append("    " * self.indent + line)

    def publish(self, text, rule="same"):
        """The result's name tells the judge how to compare it: see verdict.py."""
        self.emit(f"{'record' if self.in_loop else 'save'}({self.name(rule)}={text})")

    def extent(self, most=MOST_ELEMENTS):
        """The length of an axis that is not empty."""
        return max(min(self.rng.choice(self.extents), most), 1)

    def shape(self):
        if self.variables and self.chance(0.6):
            return self.rng.choice(self.variables).shape
        return self.widen((), self.pick(0, 1, 1, 1, 2, 2, 2, 3, 4))[0]

    def room(self, shape):
        """How long one more axis may be."""
        return MOST_ELEMENTS // math.prod(max(n, 1) for n in shape)

    def widen(self, shape, count):
        """The shape with more axes, and which those are."""
        axes = [(extent, False) for extent in shape]
        for _ in range(min(count, 5 - len(shape))):
            extent = self.rng.choice(self.extents)
            if extent > self.room(n for n, _ in axes):
                extent = 1
            axes.insert(self.rng.randint(0, len(axes)), (extent, True))
        return tuple(n for n, _ in axes), tuple(k for k, (_, new) in enumerate(axes) if new)

    def numpy(self, name):
        return f"np.{name}" if self.chance(self.np_share) else name

    def call(self, name, first, *rest, bare=False):
        """A call in any of its spellings, or only `bare` where NumPy's own would not take it."""
        rest = [str(argument) for argument in rest if argument != ""]
        if not bare and name in METHODS and self.chance(0.3):
            return f"{first}.{name}({', '.join(rest)})"
        if not bare and name != "flatten":
            if self.chance(self.np_share) or (self.imports and name in ALSO_PYTHONS):
                name = "np.linalg.norm" if name == "norm" else f"np.{name}"
        return f"{name}({', '.join([str(first), *rest])})"

    def type_name(self, dtype):
        if dtype == "bool" or (dtype.endswith("64") and self.chance(0.2)):
            return dtype.removesuffix("64")
        return self.numpy(dtype)

    def cast(self, text, dtype):
        return f"({text} != 0)" if dtype == "bool" else f"{self.numpy(dtype)}({text})"

    def wrap(self, text, dtype):
        """Brings any whole numbers back within the limit."""
        if dtype == "bool":
            return f"(int64({text}) % 3 == 1)"
        return self.cast(f"({text}) % {self.pick(7, 23, 61, 97)}{self.pick('', '', ' - 5')}", dtype)

    def round(self, text):
        return f"floor({text} + {OFFSET})"

    def copy(self, text):
        return self.call(self.pick("copy", "copy", "array"), text)

    def own(self, text, writable):
        """What to assign to a name, so that no write in place shows through another."""
        viewed = viewed_names(ast.parse(text, mode="eval").body)
        shared = viewed and (
            writable or any(v.writable for v in self.variables if v.name in viewed)
        )
        return self.copy(text) if shared and not (self.aliases and self.chance(0.5)) else text

"""Statements that give names their values: assignments of every form, and a deck's own functions."""

import ast
import math

from random_reductions import Reductions
from random_text import FLOATS, INTEGERS, TYPES, Variable, viewed_names


class Writes(Reductions):
    def new_variable(self, shape=None, dtype=None):
        shape = self.shape() if shape is None else shape
        dtype = dtype or self.pick(*TYPES, *TYPES, "bool")
        return Variable(self.name("v"), shape, dtype, self.aliases or self.chance(0.5))

    def assign(self, variable, text):
        self.emit(f"{variable.name} = {self.own(text, variable.writable)}")

    def define(self, shape=None, text=None):
        variable = self.new_variable(shape)
        if text is not None:
            self.assign(variable, self.wrap(text, variable.dtype))
        else:
            self.assign(variable, self.make(variable.shape, variable.dtype, self.depth()))
        self.variables.append(variable)

    def update(self):
        name, shape, dtype, _ = variable = self.rng.choice(self.variables)
        text = self.make(shape, dtype, self.depth())
        if self.chance(0.6):
            text = self.wrap(f"{name} * 3 + {text} + 1", dtype)
        self.assign(variable, text)

    def swap(self):
        a = self.rng.choice(self.variables)
        b = self.rng.choice([v for v in self.variables if v.shape == a.shape])
        if a is b:
            return self.define(a.shape, a.name)
        if a[1:] == b[1:] and self.chance(0.7):
            return self.emit(f"{a.name}, {b.name} = {b.name}, {a.name}")
        first = self.own(self.cast(b.name, a.dtype), a.writable)
        self.emit(f"{a.name}, {b.name} = {first}, {self.wrap(f'{a.name} + {b.name}', b.dtype)}")

    def unpack(self):
        """Unpacks an array's rows, a list, or the place of an element."""
        shape, dtype, kind = self.shape(), self.pick(*TYPES), self.rng.randrange(3)
        if kind == 0 and len(shape) < 5 and self.room(shape) >= 2:
            text = self.own(self.make((2, *shape), dtype, self.depth()), writable=True)
        elif kind == 1:
            dtype, rows, columns = "int64", self.extent(100), self.extent(100)
            # NumPy's unravel_index takes neither no indices nor, in some versions, very many.
            shape = shape if 0 < math.prod(shape) < 5000 else ()
            flat = f"{self.make(shape, self.pick(*INTEGERS), self.depth())} * 37 % {rows * columns}"
            a, b = self.name("row"), self.name("column")
            self.emit(f"{a}, {b} = {self.call('unravel_index', flat, (rows, columns))}")
            text = f"int64({a}), int64({b})"
        else:
            parts = [self.own(self.make(shape, dtype, self.depth()), True) for _ in range(2)]
            text = self.pick("[{}, {}]", "({},) + ({},)", "{}, {}").format(*parts)
        a, b = (Variable(self.name("v"), shape, dtype, self.aliases) for _ in range(2))
        self.emit(self.pick("{}, {}", "({}, {})", "[{}, {}]").format(a.name, b.name) + f" = {text}")
        self.variables += [a, b]

    def feedback(self):
        name, shape, dtype, _ = variable = self.rng.choice(self.variables)
        if not shape or 0 in shape:
            return self.update()
        axis = self.pick("", f"axis={self.rng.randrange(len(shape))}, keepdims=True")
        function = self.pick("sum", "mean", "max", "std")
        x = f"float64({name})" if dtype == "float32" and function in ("mean", "std") else name
        total = self.call(function, x, axis)
        total = self.round(total) if function in ("mean", "std") else total
        total = f"{total} % 11" if axis else f"int({total}) % 11"
        self.assign(variable, self.wrap(f"{name} * 2 + {total}", dtype))

    def write_in_place(self, variable=None):
        writable = [v for v in self.variables if v.writable]
        if not writable:
            return self.update()
        variable = variable or self.rng.choice(writable)
        if not variable.shape or self.chance(0.3):
            return self.augment(variable, variable.name, variable.shape)
        name, shape, dtype, _ = variable
        if self.chance(0.2):
            target, part = f"{name}[{self.mask(shape, self.depth())}]", ()
        elif shape[0] > 0 and self.chance(0.25):
            count = self.extent(self.room(shape[1:]))
            target = f"{name}[{self.indices((count,), shape[0], self.depth())}]"
            part = (count, *shape[1:])
        else:
            target, part = self.part_of(variable)
        if self.chance(0.35):
            return self.augment(variable, target, part)
        value = self.operand(part, self.pick(dtype, dtype, *TYPES), self.depth())
        # NumPy may read a view of the target as it overwrites it.
        is_view = self.aliases or name in viewed_names(ast.parse(value, mode="eval").body)
        self.emit(f"{target} = {f'copy({value})' if is_view else value}")

    def part_of(self, variable):
        """A view of a variable, and its shape."""
        cuts, part = [], ()
        for extent in variable.shape[: self.rng.randint(1, len(variable.shape))]:
            if extent > 0 and self.chance(0.3):
                cuts.append(self.position(extent))
            else:
                part += (self.pick(extent, max(extent - 1, 0), self.rng.randint(0, extent)),)
                cuts.append(self.cut(extent, part[-1]))
        return f"{variable.name}[{', '.join(cuts)}]", part + variable.shape[len(cuts) :]

    def augment(self, variable, target, part):
        name, shape, dtype, _ = variable
        if dtype == "bool":
            value = self.mask(self.narrower(part), self.depth())
            return self.emit(f"{target} {self.pick('&', '|', '^', '+', '*')}= {value}")
        symbols = "+ + + - * // %".split() + ("/" if dtype in FLOATS else "& | ^ << >> **").split()
        if target == name and len(shape) == 2 and shape[1] < 70:
            symbols += ["@"] * 3
        symbol = self.pick(*symbols)
        if symbol == "@":
            value = self.copy(self.make((shape[1], shape[1]), dtype, self.depth()))
        else:
            value = "0.25" if symbol == "/" else self.operand(part, dtype, self.depth())
        if symbol in ("//", "%", "<<", ">>", "**"):
            value += " % 3 + 1"
        self.emit(f"{target} {symbol}= {value}")
        self.emit(f"{name} %= {self.pick(23, 61, 97)}")

    def stencil(self):
        name, shape, dtype, writable = self.rng.choice(self.variables)
        if not (shape and writable) or min(shape) < 3 or dtype == "bool":
            return self.update()
        middle, low, high = (
            f"{name}[{', '.join([cut] * len(shape))}]" for cut in ("1:-1", ":-2", "2:")
        )
        inner = self.name("inner")
        self.emit(f"{inner} = {self.wrap(f'{low} + {high} + 1', dtype)}")
        self.publish(self.call(self.pick("sum", "min", "max"), f"({inner} - {middle})"), "wide")
        self.emit(f"{middle} = {inner}")

    def alias(self):
        """Gives an array a second name, and writes through one of them."""
        name, shape, dtype, _ = original = self.rng.choice(self.variables)
        views = [(name, shape)]
        if shape:
            views += [self.part_of(original), self.part_of(original), (f"{name}.T", shape[::-1])]
            flat = self.pick(f"{name}.reshape({math.prod(shape)})", self.call("ravel", name))
            views += [(flat, (math.prod(shape),)), (self.cast(name, dtype), shape)]
        text, shape = self.pick(*views)
        view = self.new_variable(shape, dtype)
        if self.chance(0.25):
            text = self.call_function(shape, dtype, 0, argument=text)
        self.emit(f"{view.name} = {text}")
        self.variables.append(view)
        if self.chance(0.8):
            self.write_in_place(self.pick(original, view))
        if self.chance(0.5):
            self.publish(self.pick(original, view).name)

    def function(self, parameters, results, writes):
        """Defines a function of these variables and of a number that has a default."""
        outer = self.lines, self.indent, self.variables, self.known, self.index, self.spans
        self.lines, self.indent, self.variables, self.known = [], 1, list(parameters), []
        self.index, self.spans, self.in_function = None, [], True
        name, depth = self.name("function"), min(self.depth(), 1)
        if writes:
            self.write_in_place(parameters[0])
        self.define(parameters[0].shape, f"{parameters[0].name} * gain + 1")
        for _ in range(self.rng.randint(0, self.size - 1)):
            self.pick(self.define, self.write_in_place)()
        self.end_function(results, depth)
        head = f"def {name}({', '.join(v.name for v in parameters)}, gain={self.pick(2, 3)}):"
        self.prelude += [head, *self.lines]
        self.lines, self.indent, self.variables, self.known, self.index, self.spans = outer
        self.in_function = False
        return name

    def end_function(self, results, depth):
        values = [self.make(v.shape, v.dtype, depth) for v in results]
        if len(results) > 1:
            values = [self.own(text, writable=True) for text in values]
        self.emit(f"return {', '.join(values)}")

    def invoke(self, results, depth, argument=None):
        """Calls a new function. One that is given `argument` writes to it in place."""
        forms = [results[0][1:3], (self.shape(), self.pick(*TYPES))][: self.pick(1, 2)]
        parameters = [Variable(self.name("a"), *form, self.aliases) for form in forms]
        name = self.function(parameters, results, writes=argument is not None)
        arguments = [self.make(*form, depth) for form in forms]
        arguments[0] = argument or arguments[0]
        gain = self.pick("", self.integer(), f"gain={self.integer()}")
        if not gain.isdigit() and self.chance(0.4):
            arguments[-1], gain = f"{parameters[-1].name}={arguments[-1]}", "gain=5" * bool(gain)
        return f"{name}({', '.join(filter(None, [*arguments, gain]))})"

    def call_function(self, shape, dtype, depth, argument=None):
        return self.invoke([Variable("", shape, dtype)], depth, argument)

    def call_for_several(self):
        results = [self.new_variable() for _ in range(self.pick(2, 2, 3))]
        self.emit(f"{', '.join(v.name for v in results)} = {self.invoke(results, self.depth())}")
        self.variables += results

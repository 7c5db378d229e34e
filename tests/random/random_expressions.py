"""Random expressions of a given shape and type, and those among them that are elementwise.

`make` returns text that needs no brackets, and has exactly that shape and type in both NumPy and
tally. Each form, here and in the other modules, takes the same three arguments as it does.
"""

from random_sources import Sources
from random_text import FLOATS, INTEGERS, TYPES

# Functions of the maths library, of whole numbers x and y. test_generator.py shows that no value is
# near a step of `round`, so that the last bits, which differ between machines, never matter.
INEXACT = (
    "sqrt(abs({x}))",
    "exp({x} % 5)",
    "expm1({x} % 5 - 2)",
    "log(abs({x}) + 1)",
    "log1p(abs({x}))",
    "log2(abs({x}) + 1)",
    "log10(abs({x}) + 1)",
    "sin({x})",
    "cos({x})",
    "tan({x} % 7)",
    "arcsin({x} / 128)",
    "arccos({x} / 128)",
    "arctan({x})",
    "sinh({x} % 7 - 3)",
    "cosh({x} % 7 - 3)",
    "tanh({x} / 16)",
    "radians({x})",
    "degrees({x} % 3)",
    "arctan2({x} % 7 - 3, {y} % 5 - 2)",
    "hypot({x} % 7, {y} % 5)",
    "({x} % 5 + 1) ** ({y} % 5 / 2)",
    "abs({x}) ** 0.5",
    "({x} % 7 + 1.0) ** -1",
    "2.0 ** ({x} % 7 - 2)",
)


class Expressions(Sources):
    def make(self, shape, dtype, depth):
        known = [text for form, text in self.known if form == (shape, dtype)]
        if known and self.chance(0.2):
            return self.rng.choice(known)
        forms = [self.logic if dtype == "bool" else self.arithmetic] * 6 + [self.reduction] * 3
        forms += [self.bits, self.whole_function, self.choice, self.gather, self.reshape]
        forms += [self.call_function] * (not self.in_function)
        forms += [self.product] * (len(shape) <= 2)
        if shape:
            forms += [self.slice, self.transpose, self.join, self.roll, self.scan]
        if len(shape) in (1, 2) and 0 not in shape:
            forms += [self.bins]
        form = self.leaf if depth <= 0 else self.rng.choice(forms)
        text = form(shape, dtype, depth - 1)
        self.known.append(((shape, dtype), text))
        return text

    def any_type(self, shape, depth):
        return self.make(shape, self.pick(*TYPES), depth)

    def narrower(self, shape):
        """A shape that broadcasts to this one."""
        if self.chance(0.65):
            return shape
        return tuple(self.pick(n, n, 1) for n in shape[self.rng.randint(0, len(shape)) :])

    def operand(self, shape, dtype, depth):
        """Something that broadcasts to the shape, and leaves the type as it is."""
        if dtype != "bool" and self.chance(0.2):
            return self.integer() if self.chance(0.8) else f"int({self.any_type((), depth)})"
        return self.make(self.narrower(shape), dtype, depth)

    def mask(self, shape, depth):
        if self.chance(0.3):
            return self.make(shape, "bool", depth)
        symbol = self.pick("<", "<=", "==", "!=", ">", ">=")
        return f"({self.any_type(shape, depth)} % {self.pick(3, 4, 5)} {symbol} 1)"

    def truth(self, depth):
        """Any scalar as a condition."""
        kind = self.rng.randrange(7)
        if kind < 2:
            return self.condition()
        if kind == 2:
            return f"{self.integer()} <= {self.any_type((), depth)} < {self.rng.randint(5, 60)}"
        if kind == 3:
            return f"({self.mask((), depth)} {self.pick('and', 'or not')} {self.truth(depth - 1)})"
        if kind == 4:
            return f"bool({self.any_type((), depth)} % 2)"
        return self.mask((), depth)

    def leaf(self, shape, dtype, depth):
        if not self.variables or self.chance(0.15):
            return self.source(shape, dtype)
        alike = [v for v in self.variables if v.shape == shape]
        variable = self.rng.choice(alike if alike and self.chance(0.75) else self.variables)
        text = variable.name if variable.shape == shape else self.fit(variable, shape)
        if variable.dtype == dtype:
            return text
        if self.chance(0.3):
            return self.call("astype", text, self.type_name(dtype))
        return self.cast(text, dtype)

    def mixed(self, shape, depth):
        """Whole numbers, maybe past the limit, of whatever type their operands promote to."""
        a = self.any_type(shape, depth)
        b = self.operand(shape, self.pick(*TYPES, "bool"), depth)
        if self.chance(0.15):
            b = self.pick("2.0", "-3.0", "True")
        elif shape and 0 < shape[-1] < 6 and self.chance(0.1):
            b = str(self.data(shape[-1:], self.pick("int64", "float64")).tolist())
        a, b = self.pick((a, b), (b, a))
        kind = self.rng.randrange(6)
        if kind == 0:
            return self.call(self.pick("minimum", "maximum"), a, b)
        if kind == 1:
            return self.call("where", self.mask(self.narrower(shape), depth), a, b)
        return f"({a} {self.pick('+', '-', '*')} {b})"

    def arithmetic(self, shape, dtype, depth):
        kind = self.rng.randrange(16)
        if kind < 3:
            return self.wrap(self.mixed(shape, depth), dtype)
        a = self.make(shape, dtype, depth)
        if kind == 3:
            return self.pick(f"(-{a})", f"(+{a})", self.call("abs", a), self.call("sign", a))
        if kind == 4:
            bounds = self.pick((-3, 20), ("None", self.integer()), (self.integer(), "None"), (9, 2))
            return self.call("clip", a, *bounds)
        if kind == 5:
            name = self.pick("floor", "ceil", "rint", "int32", "int64")
            return self.cast(self.call(name, f"{a} / {self.pick(2, 3, -4)}"), dtype)
        if kind == 6:
            return self.wrap(f"{a} ** 2", dtype)
        b = self.operand(shape, dtype, depth)
        if kind == 7:
            return self.call(self.pick("minimum", "maximum"), a, b)
        if kind == 8:
            test = self.condition() if self.chance(0.3) else self.mask(shape, depth - 1)
            return self.call("where", test, a, b)
        if kind == 9:
            return f"(({a} + {b}) // 2)"
        if kind == 10:
            # Integers give 0 for a divisor of 0.
            divisor = f"({b} % 7 - 3)" if dtype in INTEGERS else f"({b} % 4 * 2 - 3)"
            return f"({a} {self.pick('//', '%')} {divisor})"
        return self.wrap(f"{a} {self.pick('+', '+', '-', '*')} {b}", dtype)

    def bits(self, shape, dtype, depth):
        integer = self.pick(*INTEGERS)
        a, symbol = self.make(shape, integer, depth), self.pick(*"& | ^ << >> ** ~ *".split())
        if symbol == "~":
            return self.wrap(f"~{a}", dtype)
        if symbol == "*":
            return self.wrap(f"{a} * 123456789 * 77", dtype)  # It wraps in int32.
        b = self.operand(shape, integer, depth)
        return self.wrap(f"{a} {symbol} {b if symbol in '&|^' else f'({b} % 5)'}", dtype)

    def spoilt(self, shape, depth):
        """Floats of which some are NaN or infinite."""
        x = self.make(shape, self.pick(*FLOATS), depth)
        if self.chance(0.3):
            return f"({x} / ({self.any_type(shape, depth)} % 3))"
        odd = self.pick("", "-") + self.numpy(self.pick("nan", "inf"))
        return f"where({self.mask(shape, depth)}, {odd}, {x})"

    def logic(self, shape, dtype, depth):
        kind = self.rng.randrange(7)
        if kind == 0:
            return self.call(self.pick("isnan", "isinf", "isfinite"), self.spoilt(shape, depth))
        if kind < 3:
            a = self.spoilt(shape, depth) if kind == 1 else self.any_type(shape, depth)
            b = self.operand(shape, self.pick(*TYPES), depth)
            return f"({a} {self.pick('<', '<=', '==', '!=', '>', '>=')} {b})"
        if kind == 3:
            return f"(~{self.mask(shape, depth)})"
        a, b = self.mask(shape, depth), self.mask(self.narrower(shape), depth)
        return f"({a} {self.pick('&', '|', '^', '+', '*', '==')} {b})"

    def inexact(self, shape, depth):
        form, dtype = self.pick(*INEXACT), self.pick(*TYPES, *FLOATS)
        y = self.make(self.narrower(shape), dtype, depth) if "{y}" in form else ""
        prefix = self.numpy("") if form[0].isalpha() else ""
        return f"({prefix}{form.format(x=self.make(shape, dtype, depth), y=y)})"

    def whole_function(self, shape, dtype, depth):
        if dtype == "bool" and self.chance(0.7):
            return self.logic(shape, dtype, depth)
        if self.chance(0.2):
            test = self.call(self.pick("isnan", "isinf", "isfinite"), self.spoilt(shape, depth))
            return self.cast(test, dtype)
        return self.wrap(self.round(f"{self.inexact(shape, depth)} * 4"), dtype)

    def choice(self, shape, dtype, depth):
        a, b = self.make(shape, dtype, depth), self.make(shape, dtype, depth)
        if not shape and self.chance(0.4):
            return f"({a} {self.pick('and', 'or')} {b})"
        if self.chance(0.15):
            return self.pick(f"({a}, {b})[1]", f"([{a}] + [{b}] * 2)[-3]")
        return f"({a} if {self.truth(depth)} else {b})"

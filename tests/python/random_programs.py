"""Random functions in the language that people write. They work on integers, and so are exact.

With `shares`, names and containers are given other arrays' memory. Without it they are given
copies, so that a deck means the same.
"""

import ast
import random
import textwrap

import numpy as np

N = 8
VECTORS = "abcd"
HELPERS = """
def bump(v, k):
    v[1:] += v[:-1] + k
    v %= 23

def mix(v, w):
    for k in range(2):
        v = (v + np.roll(w, k)) % 19
    return v

def pick(v, w, k):
    if k % 2 == 0:
        return v{copy}
    return w{copy}
"""
RESULTS = "a, b, c, d, M, s, t, np.array(h), np.array(rows), st['u'], st['n']"
NAMES = "a b c d M s t h rows u n".split()


def arguments(seed):
    rng = np.random.default_rng(seed)
    return *rng.integers(0, 20, (2, N)).copy().tolist(), rng.integers(0, 20, (N, N)).tolist()


class Writer:
    def __init__(self, seed, shares):
        self.random = random.Random(seed)
        self.copy = "" if shares else ".copy()"
        self.counters = []
        self.loops = 0

    def one(self, *forms):
        """Each field of the form is written anew."""
        form = self.random.choice(forms)
        for field in ("v", "V", "S", "I", "B", "W"):
            while f"<{field}>" in form:
                form = form.replace(f"<{field}>", self.field(field), 1)
        return form.replace("<x>", self.random.choice(VECTORS)).replace("<copy>", self.copy)

    def field(self, kind):
        if kind == "v":
            return self.random.choice(VECTORS)
        if kind == "I":
            return self.one("0", "3", "-1", f"s % {N}", *[f"{k} % {N}" for k in self.counters * 3])
        if kind == "W":  # What has another array's memory.
            return self.one(
                "<v>",
                "<v>",
                "<v>[::-1]",
                "M[<I>]",
                "M[:, <I>]",
                "M.T[2]",
                "st['u']",
                "<v>[:]",
                f"M.reshape(-1)[3 : 3 + {N}]",
            )
        if kind == "B":
            return self.one(
                "<S> % 2 == 0",
                "<S> > <S>",
                "(<v> > 15).any()",
                "s % 3 == 1 and t > 2",
                "not <S> % 3",
                "len(h) % 2 == 0",
            )
        if kind == "S":
            return self.one(
                "s", "t", "<v>[<I>]", "M[<I>, <I>]", "<v>.sum() % 11", "h[-1]", "st['n']", "<v>[<v> % 2 == 0].sum()",
                "<v>[: <I>].sum()", "<v>[<I> :].max()", "len(<x>[<x> > 5]) + t", "sum(e * 2 for e in <v>)",
                "max(s, <v>[1])", "sum([e for e in <v> if e > 4], t)", "np.sort(<v>)[2]", "(s if s > t else t + 1)",
                "np.searchsorted(np.sort(<v>), t)", "sum(h) % 13",
            )  # fmt: skip
        return self.one(
            "(<W> + <W>) % 17", "<W> * 2", "np.roll(<v>, 1)", "np.where(<v> > <S>, <v>, <W>)", "np.cumsum(<W>) % 13",
            f"<v>[<v> % {N}]", "mix(<v>, <v>)", "M.sum(axis=0) % 7", "M @ <v> % 29", "np.pad(<v>, 1, mode='edge')[2:]<copy>",
            "np.array([e + 1 for e in <v>])", "np.sort(<W>)", "rows[-1] + 1", "np.hstack((<v>[3:], <v>[:3]))",
            "np.diff(<v>, prepend=0)", "np.maximum.accumulate(<v>)", f"np.full({N}, <S>, dtype=np.int64)",
        )  # fmt: skip

    def simple(self):
        return self.one(
            "<v> = <V>", "<v> = <V>", "<v> = <W><copy>", "a, b = b, a", "c, d, a = d, a, c", "<v> += <W>", "<v> %= 31",
            "<v>[:] = <V>", "<v>[<I>] = <S>", "<v>[<I>] += <S>", "M[<I>] = <V>", "M[:, <I>] += <v>", "M[<I>, <I>] -= <S>",
            "<v>[1:] = <v>[:-1]", "<v>[: <I>] = <S>", "<v>[<I> :] += 1", "<x>[<x> > <S>] = 1", "<x>[<v> % 3 == 0] += 2",
            "s = <S> % 41", "t += <S> % 5", "s, t = t, s", "h.append(<S>)", "h.append(<S>)", "rows.append(<V>)",
            "rows.append(<v>.copy())", "st['u'] = <V>", "st['u'] += <v>", "st['n'] += 1", "st['u'] = <v><copy>",
            "bump(<v>, <S>)", "<v> = pick(<v>, <v>, <S>)", "np.add(<W>, <W>, out=<v>)", f"np.add.at(<v>, <v> % {N}, 1)",
            f"<v>[<v>[:3] % {N}] = <S>", "M[1:, 1:] = M[:-1, :-1] + 1", "<v>.sort()",
        )  # fmt: skip

    def loop(self, depth):
        self.loops += 1
        k = f"k{self.loops}"
        head = self.one(
            "for K in range(3):", "for K in range(11):", "for K in range(9, 0, -2):", "for K in range(<S> % 4):",
            "for K in <v> % 5:", "for K, e in enumerate(<v>[:5] + 0):\n    t += e % 2",
            "for K, e in zip(range(7), M + 1):\n    s += e[1] % 2", "K = 0\nwhile K < <S> % 6 and K < 9:\n    K += 1",
        ).replace("K", k)  # fmt: skip
        self.counters.append(k)
        body = self.block(depth + 1)
        self.counters.pop()
        return f"{head}\n{body}"

    def statement(self, depth):
        roll = self.random.random()
        if roll < 0.3 - 0.14 * depth:
            return self.loop(depth)
        if roll > 0.88 and depth < 3:
            text = f"if {self.field('B')}:\n{self.block(depth + 2)}"
            return text + (f"\nelse:\n{self.block(depth + 2)}" if roll > 0.95 else "")
        if roll > 0.85 and self.counters:
            return self.one("if <B>:\n    break", "if <B>:\n    continue")
        return self.simple()

    def block(self, depth):
        count = self.random.randint(1, max(6 - 2 * depth, 2))
        return textwrap.indent("\n".join(self.statement(depth) for _ in range(count)), "    ")

    def body(self):
        start = "c, d, s, t = a + b, a * 2, a[0], b[1]\nh, rows, st = [s], [a + 1], {'u': b + 1, 'n': t}"
        return f"{start}\n{self.simple()}\n{self.loop(0)}\n{textwrap.dedent(self.block(0))}\n"


def function_text(seed, shares):
    writer = Writer(seed, shares)
    body = textwrap.indent(f"{writer.body()}return {RESULTS}\n", "    ")
    return f"import numpy as np\n{HELPERS.format(copy=writer.copy)}\ndef f(a, b, M):\n{body}"


class AsMethods(ast.NodeTransformer):
    """Keeps a function's variables in an instance, and prints some after its statements."""

    VARIABLES = (*VECTORS, "M", "s", "t", "h", "rows", "st")

    def __init__(self, seed):
        self.random = random.Random(seed)

    def visit_Name(self, node):
        if node.id not in self.VARIABLES:
            return node
        return ast.Attribute(ast.Name("self"), node.id, node.ctx)

    def visit_AugAssign(self, node):
        shown = self.random.choice(["self.a", "f'{self.s:3d}', self.h[-1]", "self.M[1], 'row'"])
        return [self.generic_visit(node), *ast.parse(f"print({shown})").body]


def class_text(seed, shares):
    helpers, _, text = function_text(seed, shares).rpartition("def f(a, b, M):")
    method = AsMethods(seed).visit(ast.parse(f"def run(self):{text}"))
    return f"""{helpers}
class State:
    def __init__(self, a, b, M):
        self.a, self.b, self.M = a, b, M

{textwrap.indent(ast.unparse(method), "    ")}

def f(a, b, M):
    return State(a, b, M).run()
"""


def deck_text(seed, shares):
    """The same function's body, on `arguments(seed)`. It saves NAMES."""
    writer = Writer(seed, shares)
    a, b, M = arguments(seed)
    saves = ", ".join(map("=".join, zip(NAMES, RESULTS.split(", "), strict=True)))
    start = f"a, b, M = np.array({a}), np.array({b}), np.array({M})"
    return f"import numpy as np\n{HELPERS.format(copy=writer.copy)}\n{start}\n{writer.body()}save({saves})\n"

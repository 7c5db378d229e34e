"""Random functions whose lists and dicts share items, hold each other and change names."""

import random
import textwrap

START = """\
u, v, n = x + 1, x * 2, x[0]
A, B, L, K = [u], [v, u], [n], [n, n + 1]
d, e = {"v": u, "n": n, "l": L}, {"v": v + 0, "n": n + 2, "l": K}
o, R = {"d": d, "w": v}, [{"n": n}]
"""
RESULTS = "u, v, n, A, B, L, K, d, e, o, R"

FIELDS = {
    "v": ["u", "v", "<d>['v']", "o['w']"],
    "V": ["<v>", "<v>", "<v> + 1", "(<v> + <v>) % 7", "<A>[-1] + 0", "(<v> if <c> else <v>)"],
    "n": ["n", "<d>['n']", "<L>[-1]", "<v>[1]", "R[-1]['n']", "<L>[0] + len(<A>)"],
    "c": ["<n> % 2 == 0", "<n> % 3 != 1", "len(<L>) % 2 == 1"],
    "A": ["A", "B"],
    "L": ["L", "K", "<d>['l']"],
    "d": ["d", "e", "o['d']"],
}
SIMPLE = [
    *("n = (<n> + <n>) % 11", "u = <V>", "v = <V>", "u, v = v, u", "<v>[1] += 1", "<v>[:] = <V>"),
    *("<A>.append(<v> + 0)", "<A>.append(<V>)", "A, B = B, A", "A = A if <c> else B"),
    *("<L>.append(<n> % 9)", "<L>[0] = <n> % 9", "L = <L>", "K = <L>", "L = list(<L>)"),
    *("if len(L) > 2: L.pop()", "if len(K) > 3: K.pop(0)", "K = [<n>]"),
    *("<d>['v'] = <V>", "<d>['n'] = (<n> + 1) % 9", "<d>['l'] = <L>", "d = <d>", "e = dict(<d>)"),
    *("d, e = e, d", "o['d'] = <d>", "o['w'] = <V>", "o = dict(o)", "R.append({'n': <n>})"),
]
LOOPS = ["range(3)", "range(12)", "range(<n> % 3)", "range(<n> % 13)"]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, text):
        while (start := text.find("<")) >= 0 and text[start + 2] == ">":
            text = text[:start] + self.random.choice(FIELDS[text[start + 1]]) + text[start + 3 :]
        return text

    def statement(self, depth, in_loop):
        roll = self.random.random()
        if roll < 0.25 and depth < 2:
            return f"for _ in {self.random.choice(LOOPS)}:\n{self.block(depth + 1, True)}"
        if roll < 0.4 and depth < 3:
            return f"if <c>:\n{self.block(depth + 1, in_loop)}"
        if roll < 0.46 and in_loop:
            return f"if <c>: {self.random.choice(['break', 'continue'])}"
        return self.random.choice(SIMPLE)

    def block(self, depth, in_loop):
        lines = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 4))]
        return textwrap.indent("\n".join(lines), "    ")


def function_text(seed):
    writer = Writer(seed)
    body = writer.fill(writer.block(0, False))
    return f"def f(x):\n{textwrap.indent(START, '    ')}{body}\n    return {RESULTS}\n"

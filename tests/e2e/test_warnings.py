"""Warnings: where a deck does not mean what NumPy would, and when a record is not finite."""

import re

import numpy as np
import pytest

START = "x, m = arange(6.0), arange(6.0).reshape(2, 3); k = int32(x)\n"
LOOP = "for i in range(4):\n"

# A deck's lines after START, with `# !` on those that must draw a warning.
DIFFERENT = {
    "name": "y = x\ny += 10  # !\nsave(r=x)",
    "name, the other way": "y = x\nx[0] = 10  # !\nsave(r=sum(y))",
    "no axes": "a = zeros(())\nb = a\nb += 1  # !\nsave(r=a)",
    "no axes, carried": "a = float64(1)\n"
    + LOOP
    + "    a = copy(a)\nb = a\nb += 1  # !\nsave(r=a)",
    "written back late": LOOP + "    m[i % 2] = 0\n    p = m[i % 2]\n    p += 1  # !\nsave(r=m)",
    "narrow total": "s = 0\n" + LOOP + "    s = s + load('narrow.npy')  # !\nsave(r=s)",
    "narrow product": "a = stack([load('narrow.npy')] * 2)\nsave(r=a @ a)  # !",
    "zero, then a number": "s = 0.0\n"
    + LOOP
    + "    record(r=sum(s))  # !\n    s = 1.0 if i else x",
    "no axes, chosen": "a = ones(())\nb = a or 2.0\nb += 1  # !\nsave(r=a)",
    "chained": "a = b = zeros(3)\na += 1  # !\nsave(r=b)",
    "row": "row = m[0]\nrow[1] = 9  # !\nsave(r=m)",
    "unpacked row": "a, b = m\nb *= 2  # !\nsave(r=m[1, 2])",
    "transpose": "t = m.T\nt += 1  # !\nsave(r=m)",
    "reshape": "flat = m.ravel()\nflat[flat > 2] = 0  # !\nsave(r=m)",
    "cast to its own type": "y = float64(x)\ny += 1  # !\nsave(r=x)",
    "overlapping slices": "a, b = x[:4], x[3:]\na += 1  # !\nsave(r=b)",
    "argument": "def f(a):\n    a += 1  # !\n    return a\ny = f(x)\nsave(r=x + y)",
    "returned view": "def f(a):\n    return a[1:]\ny = f(x)\ny += 1  # !\nsave(r=x)",
    "global": "def f():\n    x[0] = 1  # !\n    return 0\ny = f()\nsave(r=x)",
    "counted calls": "n = 0\ndef f():\n    n += 1  # !\n    return 0\ny = f()\nsave(r=n)",
    "returned early": "def f(a):\n    for j in range(3):\n        if a[j] > 1: return a\n"
    "    return a + 1\ny = f(x)\ny += 1  # !\nsave(r=x)",
    "written, then returned early": "def f(a):\n    if a[1] > 0:\n        a += 1  # !\n"
    "        return 1\n    return 0\ny = f(x)\nsave(r=x)",
    "default": "def f(a=zeros(3)):\n    a += 1  # !\n    return a * 1\nb = f()\nsave(r=f())",
    "list": "both = [x, x + 1]\nx += 1  # !\nsave(r=both[0])",
    "repeated list": "a, b = [zeros(3)] * 2\na += 1  # !\nsave(r=b)",
    "grown list": "a = [1, 2]\nb = a\nb += [3]  # !\nsave(r=array(a))",
    "swapped rows": "m[0], m[1] = m[1], m[0]  # !\nsave(r=m)",
    "next iteration": "y = x\n" + LOOP + "    record(r=sum(x))\n    y += 1  # !",
    "previous": "old = x.copy()\n" + LOOP + "    x += 1  # !\n    record(r=x - old)\n    old = x",
    "under an if": "y = x + 1\n"
    + LOOP
    + "    if i == 2:\n        y = x\n    y += 1  # !\nsave(r=x)",
    "at a break": LOOP + "    y = x\n    if i == 1: break\n    y = x + 1\ny += 1  # !\nsave(r=x)",
    "conditional": LOOP + "    y = x if i % 2 else x + 1\n    y += 1  # !\nsave(r=x)",
    "in a break": "y = x\n" + LOOP + "    y += 1  # !\n    record(r=i)\n    if x[0] > 1: break",
    "counts": "save(r=np.histogram(x, 4, (0, 1))[0])  # !",
    "counts, later": "h = np.histogram(x, 4, (0, 1))\nsave(r=h[0] + 1)  # !",
    "counts in two axes": "save(r=histogram2d(x, x, 3, ((0, 9), (0, 9)))[0])  # !",
    "density": "save(r=np.histogram(x, 4, (0, 1), True))  # !",
    "density in two axes": "save(r=histogram2d(x, x, 3, ((0, 9), (0, 9)), True))  # !",
    "sum of a list": "save(r=sum([x, x]))  # !",
    "sum of rows": "import numpy as np\nsave(r=sum(m))  # !",
    "inverted bool": LOOP + "    record(r=~(i > 1))  # !",
    "bools of either kind": "def f(j):\n    if x[j] > 2: return True\n    return x[j] > 0\n"
    + LOOP
    + "    record(r=f(i) + (i > 1))  # !",
    "bool, carried": "a = True\n" + LOOP + "    record(r=~a)  # !\n    a = x[i] > 0",
    "bool, perhaps assigned": LOOP + "    a = True\n    for j in range(i): a = x[j] > 0\n"
    "    record(r=a + a)  # !",
    "update of another type": "y = float32(x)\ny += x  # !\nsave(r=y)",
    "narrow integers": "a = load('narrow.npy')\nsave(r=a[1:] - a[:-1])  # !",
    "float16": "a = load('half.npy')\nsave(r=a[::-1] * 1000.0)  # !",
    "float16 total": "s = 0.0\n" + LOOP + "    s = s + load('half.npy')  # !\nsave(r=s)",
    "float16 in a branch": LOOP + "    record(r=(load('half.npy') if i else 0.0) * 9)  # !",
    "int of a large float": "save(r=1.0 * int(1e20))  # !",
    "reduction of integers": "k = k * k\nsave(r=k * sum(k**3))  # !",
    "total added": "a = int32(x == 1) * 2**30\nsave(r=a + sum(a))  # !",
    "total subtracted": "a = int32(x == 1) * 2**30\nsave(r=-2 * a - sum(a))  # !",
    "widened number": "s = 1.0\n" + LOOP + "    record(r=sum(s))  # !\n    s = s * x",
}

ALIKE = {
    "copy": "y = x.copy()\ny += 10\nsave(r=x)",
    "new array": "y = x\ny = y + 10\nsave(r=x)",
    "never read again": "y = x\ny += 10\nsave(r=y)",
    "read before": "y = x\nsave(r=x)\ny += 10\nsave(s=y)",
    "read for nothing": "y = x\ny += 10\nz = x * 7\nsave(r=y, n=x.size + len(x), s=zeros_like(x))",
    "assigned again": "y = x\ny += 10\nx = y * 2\nsave(r=x)",
    "element": "s = x[0]\ns += 1\nt = x[1]\nx += 1\nsave(r=x, s=s + t)",
    "gathered": "y = x[array([0, 1])]\ny += 1\nsave(r=x)",
    "other rows": "a, b = m\na += 1\nb += a\nsave(r=a, s=b)",
    "other columns": "a = m[:, 0]\na += 1\nsave(r=m[:, 1:])",
    "every other": "a, b = x[::2], x[1::2]\na += 1\nsave(r=b)",
    "argument assigned back": "def f(a):\n    a += 1\n    return a\nx = f(x)\nx = f(x)\nsave(r=x)",
    "written after a return": "def f(a):\n    a = a * 1\n    for j in range(9):\n"
    "        if a[0] > 3: return a\n        a += 1\n    return a\nsave(r=f(x))",
    "assigned back after a return": "def f(a, j):\n    if a[j] > 1: return a\n    a[j] = 9\n"
    "    return a\n" + LOOP + "    x = f(x, i)\nsave(r=x)",
    "a local of the same name": "def f():\n    for j in range(2):\n        x = j\n"
    "        x += 1\n    return x\nsave(r=f(), s=x)",
    "NumPy's bools": "a = False\n" + LOOP + "    a = a | (x[i] > 1)\n"
    "    record(r=~a, s=a + a)\nsave(u=~a)",
    "bools, counted": "a = True\n"
    + LOOP
    + "    record(r=int(a) + int(a), s=a + 1)\n    a = x[i] > 0",
    "two results": "def f(a):\n    return a + 1, a + 2\nu, v = f(x)\nu += 1\nsave(r=v, s=x)",
    "swapped buffers": "y = x + 1\n"
    + LOOP
    + "    y[1:] = x[:-1]\n    record(r=x - y)\n    x, y = y, x\nsave(s=x, t=y)",
    "stencil": LOOP + "    x[1:-1] += x[2:] - x[:-2]\n    record(r=x)",
    "switched off": "on = param(False)\ny = x\nif on:\n    y += 1\nsave(r=x)",
    "a bin": "h = histogram(x, 4, (0, 1), weights=x)\nsave(r=h[2], s=h[0, ...], t=h[1:])",
    "numpy's sum": "save(r=np.sum([x, x]), s=sum([1, 2]), t=sum(m), u=sum([x, x], axis=0))",
    "imported sum": "from numpy import *\nsave(r=sum([x, x]))",
    "unused": "y = sum([x, x])\nz = np.histogram(x, 4, (0, 1))[0]\nsave(r=x)",
    "cast first": "a = int32(load('narrow.npy'))\nsave(r=a[1:] - a[:-1], s=a.T * 2)",
    "float16, widened": "a = load('half.npy')\nsave(r=float32(a) * 2, s=a * x[:2], t=-a, u=a > 1)",
    "narrow and a float": "a = load('narrow.npy')\nsave(r=a * 300.0, s=a / a)",
    "int that fits": "save(r=int(-(2.0**63)), s=int(1e18), t=int(sum(x)))",
    "widened first": "a = load('narrow.npy') + zeros(2, int32)\nsave(r=a * 2)",
    "written back": LOOP
    + "    c = x[1:-1]\n    c += 1\n    x[1:-1] = c\n    record(r=c)\nsave(s=x)",
    "row written back": LOOP + "    p = m[i % 2]\n    p *= 2\n    m[i % 2] = p\nsave(r=m)",
    "total of int64": "save(r=int64(k) + sum(k), s=k - max(k), t=k / sum(k), u=k < sum(k))",
    "cast of narrow": "a = load('narrow.npy')\nb = int32(a)\nb += 1\nsave(r=a, s=b)",
    "widened zero": "s = 0.0\n" + LOOP + "    record(r=sum(s))\n    s += x\nsave(t=prod(s))",
}


def warned_lines(stderr):
    return [int(line) for line in re.findall(r"deck\.tally:(\d+):\d+: warning: ", stderr)]


@pytest.mark.parametrize("name", [*DIFFERENT, *ALIKE])
def test_check_and_run_warn_at_the_line(tally, name):
    np.save(tally.folder / "narrow.npy", np.uint8([3, 1]))
    np.save(tally.folder / "half.npy", np.float16([300, 1]))
    deck = START + (DIFFERENT | ALIKE)[name]
    marked = [k for k, line in enumerate(deck.splitlines(), 1) if line.endswith("# !")]
    assert bool(marked) == (name in DIFFERENT)
    checked = tally.command("check", tally.deck(deck), "--quiet")
    assert (checked.returncode, sorted(set(warned_lines(checked.stderr)))) == (0, marked)
    assert tally.run(deck, "--quiet").stderr == checked.stderr


def test_the_values_are_the_manuals(tally, engine):
    deck = START + "y = x\ny += 10\nsave(r=x, s=sum([x, y]), t=np.histogram(x, 2, (0, 6))[0])"
    output = tally.run(deck, engine)
    assert (list(output["r"]), output["s"], output["t"]) == ([0, 1, 2, 3, 4, 5], 90, 3)
    assert "also changes 'x', which line 4 reads" in output.stderr


def test_the_sample_decks_draw_no_warning(tally, inputs):
    for deck in inputs.glob("*.tally"):
        assert tally.command("check", deck).stderr == "", deck


@pytest.mark.parametrize("options", [[], ["--history-memory=0"]])
def test_the_first_record_that_is_not_finite_is_named_once(tally, engine, options):
    deck = """
        x = ones(3, dtype=float32)
        for i in range(10, 200, 2):
            x = x * 1e5
            record(count=i, late=sqrt(100.0 - i))
            if i % 3 == 0:
                record(size=x)
    """
    stderr = tally.run(deck, engine, *options).stderr
    assert stderr == "tally: warning: the record 'size' turns to infinity at iteration 24\n"


def test_finite_records_and_saved_values_draw_no_warning(tally):
    assert tally.run("for i in range(3):\n    record(r=1e308)\nsave(s=nan)").stderr == ""

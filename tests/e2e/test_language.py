"""Every family of the language against NumPy, on both engines."""

import numpy as np
import pytest

ARITHMETIC = """
    a, b = uniform(777, -3, 3, seed=1, dtype=float32), uniform(777, 0.5, 4, seed=2)
    c = float32(b)
    j, k = int32(a * 50), int64(b * 9) - 12
    save(fused=a * c + a, wide=a * b + a, quotient=a / c, root=sqrt(c), square=a**2, weak=a * 0.1 + 3)
    save(whole=a // c, rest=a % c, rounded=floor(a) + ceil(c) * rint(a), signs=sign(a) * abs(a))
    save(ratio=j / 7, floored=j // 7 + k % -5, bits=(j & 12 | k ^ 5) << 2, shifted=~j >> 1, cube=j**3)
    save(tests=(a < c) & ~(j >= 3) | (k != 0) ^ (a == a), chosen=where(a > 0, j, c), held=clip(a, -1, 1))
    save(least=minimum(a, c), greatest=maximum(j, k), kinds=isnan(a / 0 * 0) & isinf(c / 0) & isfinite(j))
"""

TRANSCENDENTAL = """
    x = uniform(333, 0.1, 0.9, seed=1, dtype={0})
    save(a=exp(x) + expm1(x) + log1p(x) - log(x) - log2(x) - log10(x), b=x**x + hypot(x, 2))
    save(c=sin(x) + cos(x) + tan(x) + arcsin(x) + arccos(x) + arctan(x) + arctan2(x, 1 - x))
    save(d=sinh(x) + cosh(x) + tanh(x) + radians(x) + degrees(x))
"""

RANDOM = """
    save(a=uniform((3, 7), seed=5), b=uniform(1001, seed=2**40 + 1, dtype=float32)[1:], c=uniform(()))
    for i in range(3):
        record(d=normal((5, 3), 1, 2, seed=9).T, e=normal(70, dtype=float32), f=uniform(6, -1, 1))
"""

SHAPES = """
    x = uniform((4, 6, 10), seed=1)
    k = arange(24).reshape(4, 6)
    save(broadcast=x[:, None, 0, :] * k[..., None] + linspace(0, 1, 10), turned=transpose(x, (2, 0, 1)))
    save(flat=x.T.reshape(-1)[3:200:7], back=x[::-1, 1:5, -2], inner=(x + 1).reshape(24, 10)[5])
    save(joined=concatenate([k, k[:, :2] * 2], axis=1), stacked=stack([x[0], x[1]], axis=2))
    save(rolled=roll(k, (1, -2), (0, 1)), along=cumsum(x, axis=1), running=cumsum(arange(5000) % 7))
    row, column = unravel_index(argmax(x[0]), x[0].shape)
    save(peak=x[0][row, column], picked=x[1, 2][array([3, -1, 0])], pair=array([sum(k), max(k)]))
"""

ASSIGNMENT = """
    u = uniform((9, 8), seed=1)
    v = zeros(6)
    for i in range(5):
        u[1:, :] = u[:-1, :] + 1
        u[u > 3] = 0
        u[::2, 1] += v[:5]
        v[i] += sum(u)
        v[array([0, 5])] = u[0, :2]
        record(total=sum(u), corner=u[i, -1])
    save(u=u, v=v)
"""

BINS = """
    x, w = normal(50021, seed=1), uniform(50021, seed=2, dtype=float32)
    for i in range(3):
        y = x + i
        record(counts=histogram(y, 64, (-2, 2)), loads=histogram(y, array([-9, -1, 0, 0.5, 9]), weights=w))
        record(joint=histogram2d(y, w, (5, 4), ((-1, 1), (0, 1))), total=sum(y))
        record(many=bincount(int32(w * 9000), y, length=9000), most=bincount(int64(w * 2e6), length=2**21)[::99])
"""

OVER_TIME = """
    for i in range(2, 40, 3):
        x = normal((3, 50), i, seed=1)
        total, average = running_sum(int32(x)), running_mean(x, where=x > 3)
        record(spread=mean(running_std(x)), low=running_min(x)[0], high=running_max(sum(x)))
        variance = running_var(x)
    save(total=total, average=average, variance=variance, last=x, index=i)
"""

CARRIED = """
    a, b, total = arange(20000.0), ones(20000), 0.0
    m = uniform((40, 30), seed=3)
    for i in range(37):
        a, b = b, (a + b) / 2
        total += mean(a)
        m = m - 0.5 * mean(m, axis=1, keepdims=True) + m[::-1] / 10
        record(total=total, spread=std(m, axis=0))
    for j in range(3):
        b = b - mean(b) + total
        record(top=max(b), j=j)
    save(a=a, b=b, m=m)
"""

CONTROL = """
    def damp(x, rate):
        y = x * rate
        return y, norm(y)

    every = param(4)
    x = uniform(300, seed=1)
    for i in range(1000):
        x, size = damp(x, 0.9)
        record(size=size)
        if i % every == 0:
            record(profile=x[:3], counts=histogram(x, 4, (0, 1)))
        elif i < 6:
            x = x + mean(x)
        else:
            record(top=max(x))
        if size < 0.5:
            break
        x = x * 0.99
        record(after=sum(x))
    save(x=x, i=i)
"""

PRODUCTS = """
    a, b = uniform((30, 20), seed=1), uniform((20, 7), seed=2)
    v = uniform(20, seed=3)
    for i in range(3):
        w = a @ v
        v = a.T @ w / norm(w)
        record(length=v @ v)
    save(v=v, ab=a @ b, row=w @ a, narrow=float32(a) @ float32(b))
"""

DECKS = {
    "random": (RANDOM, None),
    "shapes": (SHAPES, None),
    "assignment": (ASSIGNMENT, None),
    "bins": (BINS, None),
    "over_time": (OVER_TIME, 1e-11),
    "carried": (CARRIED, 1e-10),
    "control": (CONTROL, None),
    "products": (PRODUCTS, None),
    "float32": (TRANSCENDENTAL.format("float32"), None),
    "float64": (TRANSCENDENTAL.format("float64"), None),
}


def test_arithmetic_rounds_as_numpy_does(tally, engine):
    tally.compare(ARITHMETIC, engine, rtol=0)


@pytest.mark.parametrize("name", DECKS)
def test_deck(tally, engine, name):
    deck, rtol = DECKS[name]
    tally.compare(deck, engine, rtol=rtol)


@pytest.mark.parametrize("name", DECKS)
def test_deck_without_optimisations(tally, name):
    deck, rtol = DECKS[name]
    switches = "hoist,share-across-edge,pad-reductions,contract-products,fuse-passes"
    switches += ",fuse-iterations,update-in-place,reuse-buffers,replay-graphs"
    tally.compare(deck, "--engine=interpreted", f"--disable={switches}", rtol=rtol)


REDUCTIONS = """
    a = param(5)
    b = param(6)
    c = param(7)
    x = uniform((a, b, c), 0.5, 1.5, seed=1, dtype={dtype})
    holes = where(x > 1.4, nan, x)
    axis = {axis}
    save(total=sum(x, axis=axis), average=mean(x, axis=axis, keepdims=True), count=sum(x > 1, axis=axis))
    save(low=min(x, axis=axis), high=nanmax(holes, axis=axis), spread=var(x, axis=axis, where=x > 0.6))
    save(whole=sum(int64(x * 1e9), axis=axis), some=any(x > 1.49, axis=axis), growth=prod(1 + x / 1e6, axis=axis))
"""
SIZES = [(5, 6, 7), (2, 3, 20011), (20011, 2, 3), (3, 9001, 10), (130, 70, 100), (2, 300, 1000)]
AXES = ["None", "0", "1", "-1", "(0, 2)", "(0, 1)"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_reductions_along_axes(tally, sizes, axis):
    deck = REDUCTIONS.format(dtype="float64", axis=axis)
    if axis in ("None", "0", "1", "-1"):
        deck += "    save(first=argmin(int32(x * 20), axis=axis), peak=nanargmax(holes, axis=axis))"
    tally.compare(deck, "--engine=interpreted", *map("{}={}".format, "abc", sizes), rtol=1e-10)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("axis", ["1", "-1", "(0, 2)"])
def test_compiled_reductions_along_axes(tally, axis):
    deck = REDUCTIONS.format(dtype="float32", axis=axis)
    for sizes in SIZES:
        tally.compare(deck, "--engine=compiled", *map("{}={}".format, "abc", sizes), rtol=2e-6)


def test_an_index_out_of_range_fails_the_run(tally, engine):
    deck = "t = uniform(5)\nfor i in range(9):\n    record(x=t[i])"
    assert "deck.tally:3:" in tally.fail(deck, engine, status=1)


def test_a_long_history_is_drained_as_the_loop_runs(tally):
    deck = """
        for i in range(700):
            row = arange(20000) + i
            record(row=row)
            if i % 3 == 1:
                record(third=row * 2)
    """
    output = tally.compare(deck)
    np.testing.assert_array_equal(output["iteration_third"], np.arange(1, 700, 3))


def test_a_loop_of_no_iterations(tally):
    output = tally.run("x = ones(3)\nfor i in range(0):\n    x = x + 1\n    record(y=x)\nsave(x=x)")
    assert output["y"].shape == (0, 3) and list(output["x"]) == [1, 1, 1]


def test_an_early_break_costs_nothing_for_the_rest(tally, engine):
    deck = """
        x = ones(100000)
        for i in range(10**9):
            x = x / 2
            record(total=sum(x))
            if max(x) < 2.0**-49:
                break
        save(x=x)
    """
    output = tally.compare(deck, engine)
    assert len(output["total"]) == 50 and output.attrs["loop_seconds"] < 2

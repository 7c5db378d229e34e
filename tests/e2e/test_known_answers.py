"""Small inputs that array libraries have got wrong, on both engines.

Each deck holds many cases, since the compiled engine pays for each deck.
"""

import h5py
import numpy as np
import pytest

inf, nan = np.inf, np.nan


def check(tally, engine, cases, preamble=""):
    """`cases` maps an expression to its exact value."""
    lines = [f"save(case_{k}={expression})" for k, expression in enumerate(cases)]
    output = tally.run("\n".join([preamble, *lines]), engine)
    for k, (expression, expected) in enumerate(cases.items()):
        np.testing.assert_array_equal(output[f"case_{k}"], expected, err_msg=expression)
        zeros = np.asarray(expected) == 0
        assert np.all(np.signbit(output[f"case_{k}"])[zeros] == np.signbit(expected)[zeros]), (
            expression
        )


def test_reductions(tally, engine):
    preamble = """
k = arange(100000)
peaks = where((k == 17) | (k == 50000) | (k == 99999), 6.0, 0.0)
gaps = array([4, nan, 9, nan])
"""
    cases = {
        "var(4e9 + array([1, 3, 5, 7]))": 5,
        "var(4e9 + array([1, 3, 5, 7]), ddof=1)": 20 / 3,
        "std(float32(array([2.0**70, -2.0**70])))": 2.0**70,
        "sum(int32(array([2e9, 2e9])))": 4_000_000_000,
        "mean(array([2**62, 2**62, 2**62]))": 2.0**62,
        "sum(array([2**62, 2**62, -2**62]))": 2**62,
        "max(array([-8, -3, -5]))": -3,
        "max(array([-inf, -inf]))": -inf,
        "argmax(array([-inf, -inf]))": 0,
        "argmax(peaks)": 17,
        "max(gaps)": nan,
        "argmax(gaps)": 1,
        "argmin(gaps)": 1,
        "nanmax(gaps)": 9,
        "nanargmax(gaps)": 2,
        "nanargmax(array([nan, nan]))": -1,
        "min(array([0.0, -0.0]))": -0.0,
        "min(array([-0.0, 0.0]))": -0.0,
        "max(array([0.0, -0.0]))": 0.0,
        "max(array([-0.0, 0.0]))": 0.0,
        "argmin(array([0.0, -0.0]))": 0,
        "min(gaps, where=gaps > 100)": inf,
        "sum(array([[4, 5, 9]]), axis=0)": [4, 5, 9],
        "sum(zeros((0, 3)), axis=0)": [0, 0, 0],
        "mean(zeros(0))": nan,
    }
    check(tally, engine, cases, preamble)


def test_bins(tally, engine):
    edges = "array([0.5, 1.5, 2.5]), array([0, 1, 2, 3])"
    cases = {
        "histogram(array([0, 1, 49]), 49, (0, 49))": [1, 1] + [0] * 46 + [1],
        "histogram(array([2, 3, 6, 7, 9]), 3, (0, 10))": [2, 1, 2],
        f"histogram({edges}, weights=array([1e20, 1, 2]))": [1e20, 1, 2],
        f"histogram({edges}, weights=array([1, nan, 2]))": [1, nan, 2],
        "bincount(int32(array([nan, 1, -1, 3, inf])), length=3)": [0, 1, 0],
        "bincount(key, weight, length=2**20)[:8]": [1e20, 3, nan, inf, -inf, nan, 5e-324, 0],
    }
    preamble = """
key = array([0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6])
weight = array([1e20, 1, 2, nan, 1, inf, 1e300, -inf, inf, -inf, 5e-324])
"""
    check(tally, engine, cases, preamble)


@pytest.mark.parametrize("form", ["{}", "array([{0}, {0}])"], ids=["constants", "arrays"])
def test_expressions(tally, engine, form):
    cases = [
        ("-{}**2", 5, -25),
        ("{}**2**3", 3, 6561),
        ("{}**-1.0", 4, 0.25),
        ("-{} % 3", 7, 2),
        ("{} % -3", 7, -2),
        ("-{} // 2", 7, -4),
        ("-{} / 2", 7, -3.5),
        ("5 % {}", 0, 0),
        ("5 // {}", 0, 0),
        ("(-2**62 - 2**62) // {}", -1, -(2**63)),
        ("int32({})", 1e30, 2**31 - 1),
        ("int64({})", "nan", -(2**63)),
    ]
    shape = () if form == "{}" else (2,)
    check(tally, engine, {text.format(form.format(x)): np.full(shape, y) for text, x, y in cases})


def test_narrow_integers_widen(tally, engine):
    with h5py.File(tally.folder / "narrow.h5", "w") as file:
        file["x"], file["a"], file["b"] = np.int16([200, -300]), np.uint16([3]), np.uint16([5])
    preamble = "\n".join(f'{name} = load("narrow.h5", "{name}")' for name in "xab")
    check(tally, engine, {"x * x": [40000, 90000], "a - b": [-2]}, preamble)


def test_long_float32_sums_do_not_stall(tally, engine):
    deck = """
        x = float32(0.1) + 0 * uniform((2**25, 2), dtype=float32)
        save(columns=mean(x, axis=0), whole=mean(x))
    """
    output = tally.run(deck, engine)
    np.testing.assert_allclose([*output["columns"], output["whole"]], 0.1, rtol=2e-6)


def test_more_than_2_to_the_31_elements(tally):
    deck = """
        n = 2**31 + 5
        x = where(arange(n) == n - 1, int32(2), int32(1))
        save(total=sum(x), place=argmax(x))
    """
    output = tally.run(deck, "--engine=compiled")
    assert (output["total"], output["place"]) == (2147483654, 2147483652)


def test_an_integer_sum_that_overflows_fails(tally, engine):
    message = tally.fail("x = full(3, 2**62) + arange(3)\nsave(total=sum(x))", engine, status=1)
    assert "deck.tally:2:" in message and "int64" in message
    assert not list(tally.folder.glob("*.h5*"))


def test_long_running_statistics(tally, engine):
    deck = """
        warm, bright = full(3, 288.15, dtype=float32), full(3, 60000, dtype=int32)
        for i in range(87600):
            average = running_mean(warm)
            if i < 40000:
                total = running_sum(bright)
        save(average=average, total=total)
    """
    output = tally.run(deck, engine)
    np.testing.assert_allclose(output["average"], 288.15, rtol=1e-7)
    np.testing.assert_array_equal(output["total"], [2_400_000_000] * 3)


@pytest.mark.parametrize("n", [0, 1, 31, 33, 1025, 10007, 100003])
def test_awkward_lengths_and_starts(tally, engine, n):
    deck = """
        n = param(5)
        x = uniform(n + 3, seed=4, dtype=float32)
        for i in range(1):
            x = x + 1
        save(a=sum(x[3:]), b=x[1:-2] * x[2:-1], c=sum(float64(x[1:-2]) * x[3:]), d=x[:2:-1])
    """
    tally.compare(deck, engine, f"n={n}", rtol=2e-6)

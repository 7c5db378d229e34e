"""Small decks on which a deck and NumPy could part, on both engines."""

import math

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal


def saved(tally, engine, cases, preamble=""):
    """`cases` maps an expression to its exact value. All share a deck, which compiles once."""
    lines = [f"save(case_{k}={expression})" for k, expression in enumerate(cases)]
    output = tally.run("\n".join([preamble, *lines]), engine)
    assert output.stderr == ""
    for k, (expression, expected) in enumerate(cases.items()):
        assert_array_equal(output[f"case_{k}"], expected, err_msg=expression)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("cumsum(array([1.0, 2, 3]) * 2)", [2, 6, 12]),
        ('load("A.npy") @ (load("v.npy") + 1)', [8, 18]),
        ('load("A.mtx") @ array([[1.0, 2], [3, 4]])', [[7, 10], [15, 22]]),
    ],
)
def test_a_library_call_leaves_an_input_alone(tally, engine, expression, expected):
    matrix = np.array([[1.0, 2], [3, 4]])
    np.save(tally.folder / "A.npy", matrix)
    np.save(tally.folder / "v.npy", [1.0, 2])
    scipy.io.mmwrite(tally.folder / "A.mtx", scipy.sparse.coo_matrix(matrix))
    for options in ([], ["--check-memory"]):
        assert_array_equal(tally.run(f"save(r={expression})", engine, *options)["r"], expected)


def test_plain_integers_are_pythons(tally, engine):
    texts = """6 * 10**23 * 1.0; 10**20 / 10**19; 3 / 2**64; 2**63 - 1; -(2**63); float(7**30)
        2**64 > 2**63; 2**64 + 1 > 2**64; (2**70 + 5) % 2**32; (3**50 & 2**64 - 1) & 255; 1 << 62
        (1 << 80) * 0.5; 10**30 - 10**30 + 1; -(10**19) / 4; bool(2**64); ~(2**64) / 2
        -(3**50) >> 40; -(3**50) >> 70; (2**64 - 1) >> 64; 2**64 >> 64; (-5 & 2**64 - 1) / 2"""
    cases = {text: eval(text) for text in map(str.strip, texts.replace("\n", ";").split(";"))}
    saved(tally, engine, cases | {"array([1.0, 2]) / 2**64": [2.0**-64, 2.0**-63]})


def test_plain_integers_in_a_loop_are_pythons(tally, engine):
    deck = """
        factorial, k, state, word, a, b = 1, 0, 1, 1, 0, 1
        for i in range(100):
            factorial *= i + 1
            k += 1
            a, b = b, a + b
            state = state * 6364136223846793005 + 1
            record(half=2**-i, decade=10 ** (i % 9 - 2), small=1.0 / 2**i, term=1 / factorial)
            record(counted=3**-k, mixed=1.0 * 2 ** (5 - k), ratio=b / a, low=state % 2**31)
            record(whole=2 ** (i % 7 - i % 7 // 2), capped=2**i if i < 60 else 0)
            record(digit=3 ** (i % 40 - 1) % 10, one=10 ** (i % 20 - 1) + 1 - 10 ** (i % 20 - 1))
            word = (word * 6364136223846793005 + 1442695040888963407) % 2**64
            record(high=word >> 33, unit=word / 2**64, byte=((word % 2**30 * 3**39 + 1) >> 37) & 255)
            if 0 < i < 40:
                record(guarded=3 ** (i - 1), bits=255 & 2 ** (i - 1))
        save(last=factorial / 10**150)
    """
    output = tally.run(deck, engine)
    rows = {}
    names = {"record": lambda **row: [rows.setdefault(k, []).append(v) for k, v in row.items()]}
    exec(tally.deck(deck).read_text(), names | {"save": rows.update})
    for name, values in rows.items():
        assert output[name].dtype == np.array(values).dtype, name
        assert_allclose(output[name], values, rtol=1e-14, err_msg=name)
    assert_array_equal(output["small"], rows["small"])
    assert output["last"] == pytest.approx(math.factorial(100) / 10**150)


@pytest.mark.parametrize(
    ("deck", "status", "words"),
    [
        ("save(r=2**64)", 2, "does not fit int64"),
        ("save(r=10**20 // 10**19)", 2, "does not fit int64"),
        ("save(r=arange(3) * 2**64)", 2, "does not fit int64"),
        ("save(r=zeros(2**64 + 3))", 2, "does not fit int64"),
        ("save(r=arange(5)[2**64 + 3])", 2, "does not fit int64"),
        ("save(r=2**2000 / 2**1999)", 2, "too large"),
        ("save(r=1.0 * (2**200 + 2**64 - 2**200))", 2, "too large"),
        ("for i in range(50):\n    record(r=3**i)", 1, "does not fit int64"),
        ("k = 2\nfor i in range(5):\n    k -= 1\n    record(r=2**k)", 1, "negative power"),
        ("for i in range(5):\n    record(r=arange(3) ** (2 - i))", 1, "no negative powers"),
        ("save(r=histogram2d(ones(3), ones(3), array([0.0, 2])))", 2, "two counts"),
        ("save(r=histogram(arange(3), 2**60 + array([1, 0])))", 2, "must increase"),
        ("for i in range(2):\n    record(r=sum(3 if i else zeros(0)))", 2, "in each branch"),
        ("for i in range(2):\n    record(r=trace(3 if i else eye(2)))", 2, "in each branch"),
        ("counts, edges = histogram(ones(3), 4, (0, 1))", 2, "the table alone"),
    ],
)
def test_what_cannot_be_right_is_refused(tally, deck, status, words):
    assert words in tally.fail(deck, status=status)


def test_a_number_in_one_branch_counts_once(tally, engine):
    deck = """
        v = array([2.0, 3, 4])
        before = v
        for i in range(3):
            y = 1.0 if i != 1 else v
            if i == 1:
                z = v
            else:
                z = 2.0
            record(total=sum(y), scaled=sum(2 * y + 1), growth=prod(z), size=norm(y - z))
            record(full=sum(y * v), middle=mean(y), rows=sum(y + zeros((2, 1))), old=sum(before))
            record(square=dot(y, y))
            before = y
        save(last=sum(y))
    """
    output = tally.run(deck, engine)
    expected = {
        "total": [1, 9, 1],
        "scaled": [3, 21, 3],
        "growth": [2, 24, 2],
        "size": [1, 0, 1],
        "full": [9, 29, 9],
        "middle": [1, 3, 1],
        "rows": [2, 18, 2],
        "old": [9, 1, 9],
        "square": [1, 29, 1],
        "last": 1,
    }
    for name, values in expected.items():
        assert_array_equal(output[name], values, err_msg=name)


def test_terms_beside_edges_that_are_multiples_of_a_power_of_two(tally, engine):
    ranges = [(256, 1024), (3, 0.75), (1, 1), (5, 5 * 2.0**100), (4, 2.0**-98), (12, 36)]
    cases = {}
    for kind in ("float32", "float64"):
        edges = np.concatenate([np.linspace(0, high, n + 1) for n, high in ranges]).astype(kind)
        beside = [np.nextafter(edges, np.array(far, kind)) for far in (-np.inf, np.inf)]
        odd = np.array([-0.0, np.nan, np.inf, -np.inf, 3e38, -3e38], kind)
        x = np.concatenate([edges, *beside, odd])
        np.save(tally.folder / f"{kind}.npy", x)
        for n, high in ranges:
            expected = np.histogram(x.astype(float), np.linspace(0, high, n + 1))[0]
            cases[f"histogram(load('{kind}.npy'), {n}, (0, {high}))"] = expected
    saved(tally, engine, cases)


def test_weights_bins_and_bools(tally, engine):
    preamble = """
m, b = array([[1.0, 2], [3, 5]]), array([True, False, True])
tenths, same = float32(array([0.1, 0.2, 0.3])), full(5, 7.0) + 0 * uniform(5)
cube = arange(12.0).reshape(2, 3, 2)
"""
    cube, square = np.arange(12.0).reshape(2, 3, 2), np.array([[1, 2], [3, 2]])
    cases = {
        "average(m, axis=0, weights=array([1, 3]))": [2.5, 4.25],
        "average(m, axis=1, weights=array([1, 3]))": [1.75, 4.5],
        "average(cube, axis=1, weights=[1, 0, 3])": np.average(cube, 1, [1, 0, 3]),
        "average(cube, (2, 0), [[1, 2], [3, 2]])": np.sum(cube * square.T[:, None], (0, 2)) / 8,
        "histogram(tenths, 2, (0.1, 0.3))": [1, 2],
        "histogram(tenths, 2, (min(tenths), max(tenths)))": [2, 1],
        "histogram(float32(arange(11) / 10), 10, (0, 1))": [1] * 9 + [2],
        "histogram(float64(tenths), 2, (0.1, 0.3))": [1, 1],
        "histogram(same, 3, (min(same), max(same)))": [0, 5, 0],
        "histogram2d(same, same, 3, ((7, 7), (6, 9)))": [[0, 0, 0], [0, 5, 0], [0, 0, 0]],
        "histogram2d(m[0], m[1], array([1, 2]), ((0, 2), (2, 6)))": [[1, 1]],
        "histogram(2**60 + arange(-1, 9), 2**60 + array([0, 3, 4, 7]))": [3, 1, 4],
        "histogram2d(2**60 + arange(4), arange(4), (2**60 + arange(3), [0, 9]))": [[1], [2]],
        "nanvar(array([1, 2, nan]), ddof=2)": math.nan,
        "var(array([1, 2]), ddof=2)": math.inf,
        "[max(tenths) > 0.3, max(tenths) == 0.3, 0.3 < max(tenths) + 1e-3]": [False, True, True],
        "any(b) + any(b)": True,
        "(sum(m) > 0) + (sum(m) > 1)": True,
        "bool(any(b)) + bool(any(b))": 2,
        "1 + any(b)": 2,
        "b @ b": True,
        "b[None, :] @ b": [True],
        "int32(array([2**16, 2**16])) @ int32(array([2**16, 1 - 2**16]))": 2**16,
    }
    saved(tally, engine, cases, preamble)


def test_a_reproducible_variance_allows_for_its_rounded_mean(tally, engine):
    assert tally.run("save(r=var(array([1e16, 1e16 + 2])))", engine, "--reproducible")["r"] == 1

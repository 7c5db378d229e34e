"""--reproducible: the same bits however the work is divided, and nearly exact ones."""

import math

import numpy as np
import pytest
import reference
from conftest import assert_same_bits

REDUCTIONS = """
    x = (uniform((301, 70), seed=1) - 0.5) * float64(1 << int64(uniform((301, 70), seed=2) * 40))
    y = uniform((301, 70), seed=3, dtype=float32)
    for i in range(6):
        y = 3.9 * y * (1 - y)
        z = x * y
        record(total=sum(z), rows=sum(z, axis=1), columns=mean(y, axis=0), spread=var(z))
        record(some=std(y, axis=0, where=y > 0.5), product=dot(y[:, 0], y[:, 1]), size=norm(z))
        record(bins=histogram(y, 7, (0, 1), weights=x))
"""


def test_the_division_of_work_changes_no_bit(tally):
    expected = tally.compare(REDUCTIONS, "--reproducible", rtol=2e-6)
    assert expected.attrs["reproducible"] == 1
    for options in (
        ["--engine=compiled"],
        ["--no-fuse-iterations", "--disable=fuse-passes,hoist"],
        ["--kokkos-num-threads=1"],
    ):
        assert_same_bits(tally.run(REDUCTIONS, "--reproducible", *options), expected)


@pytest.mark.parametrize("ranks", [2, 3, 5])
def test_the_number_of_ranks_changes_no_bit(tally, ranks):
    expected = tally.run(REDUCTIONS, "--reproducible")
    assert_same_bits(tally.on_ranks(ranks).run(REDUCTIONS, "--reproducible"), expected)


def exact_feedback(tally, n, iterations):
    """The history of feedback.tally with exact sums, which every device must give."""
    start = tally.deck(f"save(x=uniform({n}, 0.01, 0.99, seed=1, dtype=float32))")
    x = reference.Run(start, {}).saved["x"]
    means = [math.fsum(x.tolist()) / n]
    for _ in range(iterations):
        x = 0.9 * (3.9 * x * (1 - x)) + np.float32(0.1 * means[-1])
        means.append(math.fsum(x.tolist()) / n)
    return np.array(means[1:])


def test_a_chaotic_history_repeats(tally, inputs):
    words = [inputs / "feedback.tally", "n=20001", "iterations=1000", "--reproducible"]
    expected = tally.run(*words, "--engine=interpreted", "--kokkos-num-threads=1")
    np.testing.assert_array_equal(expected["field"], exact_feedback(tally, 20001, 1000))
    assert_same_bits(tally.run(*words, "--engine=compiled", "--kokkos-num-threads=2"), expected)
    assert_same_bits(tally.on_ranks(3).run(*words), expected)


def test_sums_are_within_an_ulp_of_exact(tally):
    deck = """
        x = normal((40, 1000), seed=1) * exp(3 * normal((40, 1000), seed=2))
        keys = arange(1000) % 3
        save(x=x, total=sum(x), rows=sum(x, 1), columns=sum(x, 0), bins=bincount(keys, x, length=3))
    """
    output = tally.run(deck, "--reproducible")
    x = output["x"]
    exact = {
        "total": math.fsum(x.flat),
        "rows": [math.fsum(row) for row in x],
        "columns": [math.fsum(column) for column in x.T],
        "bins": [math.fsum(x[:, k::3].flat) for k in range(3)],
    }
    for name, values in exact.items():
        np.testing.assert_array_max_ulp(output[name], np.array(values), 1)


def test_known_answers(tally):
    deck = """
        x = array([1e16, 1, -1e16])
        close = 1e9 + array([4.0, 7, 13, 16])
        save(one=sum(x), narrow=sum(float32(x)), binned=bincount(zeros(3, int32), x, length=1))
        save(up=sum(array([1, inf])), both=sum(array([inf, -inf])), lost=mean(array([1, nan])))
        save(variance=var(close, ddof=1), wild=var(array([1, inf])), none=var(x, where=x > inf))
        save(single=var(array([3.0])), rows=var(close[:, None], axis=1))
    """
    output = tally.run(deck, "--reproducible")
    assert output["one"] == output["narrow"] == output["binned"] == 1
    assert (output["up"], output["variance"], output["single"]) == (np.inf, 30, 0)
    assert list(output["rows"]) == [0, 0, 0, 0]
    for name in ("both", "lost", "wild", "none"):
        assert output[name].tobytes() == np.float64(np.nan).tobytes(), name


def test_check_names_the_lines_that_are_not_covered(tally):
    deck = """
        x = uniform((9, 9))
        a = exp(x)
        b = sqrt(x) ** 2 @ x
        c = prod(x) + sum(cumsum(int32(x)))
        d = ones((17, 17)) @ uniform((17, 17))
        e = normal(3)
        f = cumsum(x)
        save(a=a, b=b, c=c, d=d, e=e, f=f)
    """
    process = tally.command("check", tally.deck(deck), "--reproducible")
    assert process.returncode == 0
    assert [line.split(":")[1] for line in process.stderr.splitlines()] == list("24567")

"""Loops and branches that a run does not enter: they assign nothing, and fail no check."""

import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("sweeps", [0, 2])
def test_a_name_that_an_empty_loop_assigns_can_be_assigned_later(tally, engine, sweeps):
    deck = """
        sweeps = param(0)
        x = full(4, 0.5)
        for i in range(3):
            for k in range(sweeps):
                r = 1 - x * x
                x, step = x + 0.1 * r, max(r)
            if sweeps * i > 0:
                record(step=step)
            while max(x) < i + 2:
                r = 20 - x * x
                x = x + 0.1 * r
            for j in range(3, i):
                x = x + j
            for j in range(i, 5):
                x = x - 0.01 * j
            record(r=r, j=j)
    """
    output = tally.compare(deck, engine, f"sweeps={sweeps}")
    assert len(output["step"]) == sweeps


def test_reading_what_only_an_empty_loop_assigns_fails_the_run(tally, engine):
    deck = "for k in range(0): r = 1.5\nfor i in range(3):\n if uniform(()) < 2: record(r=r)"
    said = tally.fail(deck, engine, status=1)
    assert "deck.tally:3" in said
    assert "the loop on line 1 runs no iteration" in said


def test_a_loop_that_is_not_entered_leaves_no_trace(tally, engine):
    deck = """
        x = uniform(5)
        limit = param(9.0)
        y, k = x, 99 + int64(x[0])
        while max(y) > limit:
            y = y * x[k] / 2
            last = sum(y)
            record(never=last)
        save(y=y, last=last if limit < 5 else 0.0)
    """
    output = tally.compare(deck, engine)
    assert output["never"].shape == (0,)
    assert "out of range" in tally.fail(deck, engine, "limit=0", status=1)
    assert "'last' is read before it is assigned" in tally.fail(deck, engine, "limit=2", status=1)


def test_skipped_work_leaves_no_trace_in_bools(tally, engine):
    deck = """
        x = uniform(5000)
        high, rare = x > 0.5, x < 0
        for i in range(4):
            while max(x) > 2:
                x = x / 2
                high = x > mean(x)
            if i == 2:
                rare = roll(x > mean(x), 1)[::-1]
            record(high=sum(~high), rare=sum(~rare))
    """
    tally.compare(deck, engine, "--check-memory")


@pytest.mark.parametrize(
    "middle, expected",
    [
        ("for k in range(v[0]):\n    c = b * 2\n    b = b * 3", 0),
        ("for k in range(70):\n    if k < 5:\n        c = 2**k", 16),
        ("for k in range(70):\n    c = 2**k if v[1] > 5 else v[2]", 2),
        ("for k in range(70):\n    if k > 4:\n        continue\n    c = 2**k", 16),
        ("c = int32(c)\nfor k in range(40):\n    if k < 5:\n        c = 2**k", 16),
        (
            "if v[0] == 0:\n    c = 7\nelif v[1] == 0:\n    c = v[3]\nelse:\n"
            "    for k in range(70):\n        b = b * 3\n    c = b",
            7,
        ),
    ],
)
def test_an_integer_that_is_not_chosen_need_not_fit(tally, middle, expected):
    deck = f"v = arange(5)\nb, c = 1, v[0]\n{middle}\nsave(c=c)"
    assert tally.run(deck, "--check-memory")["c"] == expected


def test_an_empty_array_is_indexed_only_if_the_run_gets_there(tally, engine):
    deck = """
        extra = param(0)
        a, total, k = ones((0, 3)), zeros(3), 0
        for i in range(len(a)):
            total += a[i]
            a[i, 1] = 2
        while k < int(uniform(()) + extra):
            total += a[k]
            k += 1
        save(total=total, a=a)
    """
    assert_array_equal(tally.run(deck, engine)["total"], [0, 0, 0])
    assert "length of 0" in tally.fail(deck, "extra=1", status=1)

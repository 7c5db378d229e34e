"""Loops in loops, `while`, `continue`, `if` on data, and all of them in a `def`."""

import signal
import subprocess

import h5py
import numpy as np
import pytest
from conftest import Output, assert_same_bits
from numpy.testing import assert_array_equal
from test_resume import stop_after_a_checkpoint

COUNTED = """
    x = uniform((40, 150), dtype=float32)
    for t in range(300):
        source = mean(x, axis=1, keepdims=True)
        for k in range(3):
            x = 0.5 * roll(x, 1, axis=1) + 0.5 * source + 0.01 * (k - 1)
            record(inner=max(x))
        for k in range(5):
            x = x * 0.99 + 0.01 * uniform(x.shape, dtype=float32)
        if t % 7 == 0:
            record(rows=mean(x, axis=1))
    save(x=x, k=k)
"""
SOLVERS = """
    def solve(b, tolerance=1e-9):
        x, r = zeros(b.shape), b
        p, squares, steps = r, sum(r * r), 0
        while squares > tolerance**2:
            q = 3 * p - roll(p, 1, axis=1) - roll(p, -1, axis=1)
            alpha = squares / sum(p * q)
            x, r = x + alpha * p, r - alpha * q
            squares, before = sum(r * r), squares
            p = r + squares / before * p
            steps += 1
        return x, steps

    def root(a):
        guess = a + 1
        for attempt in range(100):
            better = (guess + a / guess) / 2
            if max(abs(better - guess)) < 1e-6:
                break
            guess = better
        return guess

    u, first = solve(uniform((60, 90)))
    for t in range(12):
        u, steps = solve(u * (t % 5 != 3) + (t > 4))
        u = root(u + 1) if t % 2 == 0 else u
        record(steps=steps, middle=mean(u))
    save(u=u, first=first)
"""
JUMPS = """
    x, total, n = arange(6000), 0, 27
    while True:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        if n == 1:
            break
        if n % 3 == 1:
            total -= 1
            continue
        for j in range(n % 4, 0, -1):
            x = (x * 7 + j) % 1001
            if sum(x) % 3 == 0:
                continue
            record(odd=n * j, table=bincount(x % 5, length=5), most=running_max(sum(x)))
            if x[1] > 900:
                break
            total += j
        if total % 2 == 0:
            record(even=total)
        else:
            x = x + 1
    for i in range(6):
        for j in range(i):
            for k in range(j, i):
                total += i * j - k
                record(triangle=total)
    save(x=x, total=total)
"""
RETURNS = """
    def settle(x, limit):
        if x[0] % 5 == 0:
            return x + 1, -1
        for sweep in range(limit):
            for j in range(3):
                x = (x * 3 + j + sum(x)) % 101
                if x[1] % 11 == 0:
                    return x, 3 * sweep + j
                if x[2] % 4 == 0:
                    break
            else:
                record(whole=sum(x))
                continue
            record(cut=j)
        return x * 2, 99

    def halvings(n):
        count = 0
        while True:
            if n % 2 == 1:
                return count
            n, count = n // 2, count + 1

    x = arange(6000)
    for t in range(60):
        x, steps = settle(x + t, t % 4)
        record(steps=steps, twos=halvings(sum(x) + 1))
    n = 0
    while n < 5:
        n += 1
        if min(x) < -n:
            break
    else:
        n = -n
    save(x=x, n=n)
"""
DECKS = {"counted": COUNTED, "solvers": SOLVERS, "jumps": JUMPS, "returns": RETURNS}


@pytest.mark.parametrize("name", DECKS)
def test_agrees_with_numpy(tally, engine, name):
    tally.compare(DECKS[name], engine, "--check-memory", rtol=2e-5 if name == "counted" else 1e-8)


@pytest.mark.parametrize("name", DECKS)
def test_no_option_changes_a_bit(tally, name):
    expected = tally.run(DECKS[name], "--reproducible", "--engine=interpreted")
    for option in (
        "--history-memory=0",
        "--disable=hoist,fuse-passes,update-in-place",
        "--disable=fuse-iterations,replay-graphs,share-across-edge",
    ):
        assert_same_bits(
            tally.run(DECKS[name], "--reproducible", "--engine=interpreted", option), expected
        )


@pytest.mark.parametrize("name", DECKS)
def test_on_ranks(tally, engine, name):
    expected = tally.run(DECKS[name], "--reproducible", engine)
    assert_same_bits(tally.on_ranks(3).run(DECKS[name], "--reproducible", engine), expected)


def test_rows_are_numbered_through_all_runs_of_their_loop(tally):
    output = tally.run(
        """
        for i in range(10, 16, 2):
            record(outer=i)
            for j in range(3):
                record(every=j)
                if (i + j) % 4 != 0:
                    record(some=j)
            if uniform(()) < 2 and i > 10:
                record(late=i)
        """
    )
    assert_array_equal(output["iteration"], [10, 12, 14])
    assert_array_equal(output["iteration_late"], [12, 14])
    assert_array_equal(output["iteration_every"], range(9))
    assert_array_equal(output["iteration_some"], [0, 1, 4, 5, 6, 7])
    assert_array_equal(output["some"], [0, 1, 1, 2, 0, 1])


def test_only_a_break_of_an_outermost_loop_stops_a_run(tally):
    inner = "for i in range(3):\n    while True:\n        break\n    record(i=i)\n"
    assert tally.run(inner).attrs["status"] == "complete"
    assert tally.run("n = 0\nwhile n < 3:\n    n += 1\nsave(n=n)").attrs["status"] == "complete"
    assert tally.run(inner + "    break").attrs["status"] == "stopped"


@pytest.mark.parametrize("limit, status", [(9, "complete"), (3, "complete"), (2, "stopped")])
def test_a_condition_records_each_time_that_it_is_tested(tally, engine, limit, status):
    """With a limit of 3, the `break` would hold just when the condition fails."""
    deck = f"""
        def noted(x):
            record(tested=x)
            return x

        def top(x):
            return noted(max(x))

        def show(x):
            record(shown=x[1])
            return x

        x, n = arange(5.0) * 2, 0
        while top(x) > 1:
            if n == {limit}:
                break
            x, n = x / 2, n + 1
            show(x)
        else:
            n = -n
        save(n=n)
    """
    output = tally.run(deck, engine)
    stops = status == "stopped"
    assert_array_equal(output["tested"], [8, 4, 2] if stops else [8, 4, 2, 1])
    assert_array_equal(output["shown"], [1, 0.5] if stops else [1, 0.5, 0.25])
    assert (output["n"], output.attrs["status"]) == (2 if stops else -3, status)


def test_a_condition_draws_as_a_break_would(tally, engine):
    deck = """
        for trial in range(400):
            n = 0
            while {}
                n += 1
            record(n=n)
    """
    output = tally.run(deck.format("uniform(()) < 0.75:"), engine)
    spelled = "True:\n                if not uniform(()) < 0.75: break"
    assert_array_equal(output["n"], tally.run(deck.format(spelled))["n"])
    assert 2.5 < output["n"].mean() < 3.5


def test_export_keeps_the_rows_of_inner_loops_apart(tally):
    path = tally.run("for t in range(2):\n for j in range(2): record(a=j)\n record(b=t)").path
    assert "export 'b' and 'a' apart" in tally.command("export", path).stderr
    assert (
        tally.command("export", path, "a").stdout.split() == "iteration,a 0,0 1,1 2,0 3,1".split()
    )


def test_a_small_nest_of_whiles_is_not_compiled(tally):
    deck = (
        "x = ones(1000)\nwhile max(x) < 9:\n while sum(x) < 5000: x = exp(x)\n x = x + 1\nsave(x=x)"
    )
    assert "Engine: interpreted" in tally.explain(deck)


def test_frames_are_read_again_in_each_run(tally):
    np.save(tally.folder / "in.npy", np.random.default_rng(1).random((70, 300, 400)))
    tally.compare(
        """
        w = 0.0
        for scale in frames("in.npy", axis=1):
            if scale[0, 0] > 0.03:
                continue
            for k, frame in enumerate(frames("in.npy")):
                w = 0.5 * w + mean(frame * scale[k])
                record(w=w)
                if frame[0, 0] < scale[1, 1] / 9:
                    break
        """
    )


def test_many_rows_that_only_the_device_counts_go_through_a_ring(tally):
    output = tally.run(
        """
        x, n = arange(20000), 0
        while n < 400:
            n += 1
            for k in range(3):
                x = x + 1
                if x[0] % 7 != 0:
                    record(x=x)
        """,
        "--history-memory=2MB",
    )
    starts = np.array([k for k in range(1, 1201) if k % 7])
    assert_array_equal(output["x"], starts[:, None] + np.arange(20000))
    assert_array_equal(output["iteration_x"], starts - 1)


def test_a_signal_stops_an_inner_loop_which_other_ranks_can_resume(tally):
    deck = tally.deck(
        """
        x = uniform(50000)
        for epoch in range(3):
            gain, n = 0.1 + mean(x) / 9, 0
            while n < 2500:
                n += 1
                x = 3.9 * x * (1 - x)
                x = (1 - gain) * x + gain * mean(x)
                if x[7] > 0.5:
                    record(middle=mean(x))
            record(spread=std(x))
        save(x=x)
        """
    )
    options = ["--reproducible", "--engine=interpreted"]
    expected = tally.run(deck, *options, "-o", "whole.h5")
    assert stop_after_a_checkpoint(tally, signal.SIGINT, deck, *options, delay=0.005) == 130
    partial = Output(tally.folder / "deck.h5", subprocess.CompletedProcess([], 0))
    assert len(partial["middle"]) < len(expected["middle"])
    with h5py.File(partial.path) as file:
        assert file.attrs["format_version"] == 1
    assert_same_bits(tally.on_ranks(2).run(deck, *options, "--resume"), expected)


@pytest.mark.parametrize(
    "deck, message",
    [
        ("def f(x):\n if x[0]: return x\n return x[1:]\nsave(y=f(uniform(3)))", "'f()' is a"),
        ("def f(x):\n if x: return\n save(x=x)\nf(uniform(()))", "save() cannot depend on data"),
        ("x = ones(3)\nwhile x > 0:\n    x = x - 1", "any() or all()"),
        (
            "def f(x):\n if x: return x, 'a'\n return x, 'b'\ny, s = f(uniform(()))",
            "item 1 of 'f()' is a string",
        ),
        ("save(y=ones(0)[int(uniform(()))])", "out of range for a length of 0"),
        ("def f(x):\n return x\nf(1)", "not used"),
        ("if uniform(()) < 0.5:\n    save(x=1)", "save() cannot depend on data"),
        ("continue", "outside a loop"),
        ("while error > 1:\n    error = 0", "give it a value before the loop"),
        ("x = ones(8)\nwhile sum(x) > 1:\n    x = x[1:]\nsave(x=x)", "one shape throughout"),
        ("for i in range(3):\n    for j in range(i / 2):\n        x = 1", "must be an integer"),
        (
            "def f(x):\n    for i in range(3):\n        record(r=x)\n    return x\nsave(a=f(1), b=f(2))",
            "two calls of this function",
        ),
        ("".join(f"{' ' * k}while True:\n" for k in range(21)) + " " * 21 + "break", "20 levels"),
    ],
)
def test_what_cannot_run_is_refused_at_its_line(tally, deck, message):
    said = tally.fail(deck)
    assert message in said
    assert "deck.tally:" in said

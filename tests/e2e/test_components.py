"""Several fields in one array, and small parts of a variable."""

import shutil
import signal

import numpy as np
import pytest
from conftest import ROOT, Output, assert_same_bits
from test_resume import stop_after_a_checkpoint

COMPILED = "--engine=compiled"

ORBITS = """
    steps = param(21)
    x = 1 + uniform((700, 3), seed=1)
    v = uniform((700, 3), seed=2) - 0.5
    for i in range(steps):
        v = v - 0.01 * x / sum(x * x, axis=1, keepdims=True) ** 1.5
        x = x + 0.01 * v * array([1, 2, 0.5])
        record(centre=mean(x, axis=0), gap=x[5, 0] - x[-1, 2], near=max(abs(v[10:20, 1])))
    for j in range(steps):
        x = stack([x[:, 1], x[:, 2], x[:, 0]], axis=1) / 2 + v
        record(size=sum(x * x))
    save(x=x, v=v)
"""


def test_a_loop_over_components_and_probes_is_one_pass(tally):
    plan = tally.explain(ORBITS, COMPILED)
    assert plan.count("iterations, 1 pass each") == 2
    assert "split-components" in plan
    assert "absorb-slices" in plan
    tally.compare(ORBITS, COMPILED, "--check-memory")


def test_a_stack_that_the_loop_makes_is_split_too(tally):
    deck = """
        x = uniform((700, 3), seed=1)
        for i in range(5):
            b = stack([x[:, 1] * x[:, 2], x[:, 0] * x[:, 2], 1 + x[:, 2]], axis=1)
            s = b / (1 + sum(b * b, axis=1, keepdims=True))
            x = x + stack([s[:, 1] * x[:, 2], s[:, 2] * x[:, 0], s[:, 0] * x[:, 1]], axis=1) / 8
            record(m=mean(x))
    """
    assert "iterations, 1 pass each" in tally.explain(deck, COMPILED)
    tally.compare(deck, COMPILED)


@pytest.mark.parametrize(("states", "is_split"), [(4, True), (11, False)])
def test_a_variable_stays_whole_if_its_components_would_take_more_passes(tally, states, is_split):
    deck = f"""
        chances = uniform(({states}, {states}), seed=1)
        b = uniform((30_011, {states}), seed=2)
        for i in range(20):
            b = b @ chances
            b /= b.sum(axis=1)[:, None]
            record(m=mean(b[:, 0]))
    """
    plan = tally.explain(deck, COMPILED)
    assert "iterations, 1 pass each" in plan
    assert ("split-components" in plan) == is_split


@pytest.mark.parametrize("rows", [0, 1])
def test_a_checkpoint_holds_components_as_one_array(tally, rows):
    """It is made in the first loop, or with the first one's final values in the second."""
    loops = ["range(21)", "range(21)"]
    loops[rows] = "range(150_001)"
    deck = tally.deck(ORBITS.replace("range(steps)", "{}").format(*loops))
    whole = tally.run(deck, COMPILED, "-o", "whole.h5")
    assert stop_after_a_checkpoint(tally, signal.SIGTERM, deck, COMPILED, delay=0.01) != 0
    process = tally.command("run", deck, COMPILED, "--resume")
    assert process.returncode == 0, process.stderr
    assert_same_bits(Output(tally.folder / "deck.h5", process), whole)


def test_format_1_resumes_with_components_and_short_reductions(tally):
    shutil.copytree(ROOT / "tests/format_1/components", tally.folder, dirs_exist_ok=True)
    deck = tally.folder / "deck.tally"
    assert "split-components" in tally.explain(deck, COMPILED)
    resumed = tally.run(deck, COMPILED, "--resume", "-o", "checkpoint.h5")
    assert_same_bits(resumed, Output(tally.folder / "output.h5", resumed))


def test_a_probe_keeps_nan_and_the_sign_of_zero(tally):
    np.save(tally.folder / "x.npy", np.array([np.nan, -0.0, -np.inf, 2, *range(300)]))
    deck = """
        x = load("x.npy")
        for i in range(3):
            x = 2 * x
            record(probes=stack([x[0], x[1], x[2], x[3]]), total=sum(x[3:9]))
    """
    assert "absorb-slices" in tally.explain(deck, COMPILED)
    assert np.signbit(tally.compare(deck, COMPILED)["probes"][:, 1]).all()


def test_a_take_along_the_components_moves_nothing(tally):
    deck = """
        opposite = array([0, 3, 4, 1, -3])
        f = uniform((16, 18, 5), seed=1)
        wall = uniform((16, 18, 1), seed=2) < 0.2
        for i in range(9):
            f[:, :, 1] = roll(f[:, :, 1], 1, 0)
            f = where(wall, f[:, :, opposite], f)
            record(mass=sum(f))
        save(f=f)
    """
    assert "iterations, 1 pass each" in tally.explain(deck, COMPILED)
    tally.compare(deck, COMPILED)


def test_fusing_does_not_turn_a_sum_to_another_axis(tally):
    """The variance and the index are passes over one shape that walk it in different orders."""
    deck = """
        x = uniform((150, 3))
        for i in range(12):
            x[:, 0] = (x[:, 1] + x[:, 2] + x[:, 0]) % 1
            record(v=var(x), a=argmin(x[:, ::-1]), w=argmax(x[5:40]))
    """
    assert_same_bits(tally.run(deck, COMPILED), tally.run(deck, COMPILED, "--no-fuse-iterations"))

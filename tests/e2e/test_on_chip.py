"""What the compiled engine keeps on chip: stencils, rows and whole loops."""

import signal

import numpy as np
import pytest
from conftest import Output, assert_same_bits
from test_resume import stop_after_a_checkpoint

COMPILED = "--engine=compiled"

PLATE = """
    n = param(150)
    tolerance = param(0.0)
    u = uniform((n, n + 6), seed=1, dtype=float32)
    for i in range(203):
        inner = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        change = max(abs(inner - u[1:-1, 1:-1]))
        u[1:-1, 1:-1] = inner
        record(change=change, heat=sum(u), probe=u[7, 9], line=u[3])
        if i % 37 == 5:
            record(profile=mean(u, axis=1))
        if change < tolerance:
            break
    save(u=u, last=i)
"""

WEIGHTS = """
    n = param(3001)
    x = uniform(n, seed=1, dtype=float32)
    weight = full(n, 1 / n, dtype=float32)
    for i in range(300):
        x = x + 0.01 * (0.5 - x) * mean(x)
        weight = weight * (1.5 - x)
        weight = weight / sum(weight)
        spread = sum(weight * (x - sum(weight * x)) ** 2)
        record(spread=spread, best=argmax(weight))
        if i % 50 == 49:
            record(weights=weight[::7], counts=histogram(x, 8, (0, 1)))
        if spread < 1e-5:
            break
    save(x=x, weight=weight, last=spread)
"""


def test_a_stencil_stops_at_every_place_in_a_fused_pass(tally):
    assert "done again singly" in tally.explain(PLATE, COMPILED)
    changes = tally.compare(PLATE, COMPILED, rtol=2e-6)["change"]
    for last in range(44, 53):
        tolerance = f"tolerance={float(changes[last] + changes[last - 1]) / 2}"
        fused = tally.compare(PLATE, COMPILED, tolerance, "--check-memory", rtol=2e-6)
        assert fused["last"] == last
        assert_same_bits(tally.run(PLATE, COMPILED, tolerance, "--no-fuse-iterations"), fused)


def test_a_check_after_the_break_does_not_fail(tally):
    deck = """
        u = uniform(5000, seed=1)
        table = arange(10.0)
        for i in range(40):
            u = 0.5 * (roll(u, 1) + roll(u, -1)) + table[i]
            if max(u) > 45:
                break
        save(u=u)
    """
    assert "done again singly" in tally.explain(deck, COMPILED)
    tally.compare(deck, COMPILED)
    assert "out of range" in tally.fail(deck.replace("45", "99"), COMPILED, status=1)


@pytest.mark.parametrize("name", ["gray_scott n=1500", "heat3d n=70", "maxwell n=1501"])
def test_several_steps_in_a_pass_alter_no_bit(tally, inputs, name):
    name, size = name.split()
    words = [inputs / f"{name}.tally", size, "steps=23", COMPILED]
    assert "Fused" in tally.explain(*words)
    assert_same_bits(tally.run(*words), tally.run(*words, "--no-fuse-iterations"))


@pytest.mark.parametrize(
    "name, passes",
    [("burgers", 1), ("nbody", 2), ("sinkhorn", 3), ("regression", 1), ("replicator", 1)],
)
def test_an_iteration_takes_few_passes(tally, inputs, name, passes):
    plan = tally.explain(inputs / f"{name}.tally", COMPILED)
    assert f"iterations, {passes} pass" in plan


@pytest.mark.parametrize("size", [3001, 200_003])
def test_a_resident_loop_has_the_bits_of_its_passes(tally, size):
    words = [WEIGHTS, COMPILED, f"n={size}"]
    if size == 3001:  # Only a GPU has several teams reside.
        assert "Resident" in tally.explain(*words)
    resident = tally.run(*words, "--check-memory")
    assert 50 < len(resident["spread"]) < 300
    assert_same_bits(tally.run(*words, "--disable=reside-loops"), resident)
    expected = tally.run(WEIGHTS, "--engine=interpreted", f"n={size}")
    np.testing.assert_allclose(resident["spread"][:50], expected["spread"][:50], rtol=1e-4)


@pytest.mark.parametrize(
    "step", ["0.9 * (3.9 * x * (1 - x)) + 0.1 * mean(x)", "1.95 * (x + roll(x, 1)) * (1 - x) % 1"]
)
def test_a_checkpoint_alters_no_bit(tally, step):
    deck = tally.deck(f"""
        x = uniform(8000, seed=1, dtype=float32)
        for i in range(60_001):
            x = {step}
            record(total=sum(x))
        save(x=x)
    """)
    whole = tally.run(deck, COMPILED, "-o", "whole.h5")
    assert stop_after_a_checkpoint(tally, signal.SIGTERM, deck, COMPILED) != 0
    process = tally.command("run", deck, COMPILED, "--resume")
    assert process.returncode == 0, process.stderr
    assert_same_bits(Output(tally.folder / "deck.h5", process), whole)

"""How `auto` chooses an engine, and that the choice never shows in the results' bits."""

import re
import signal

import h5py
import pytest
from conftest import assert_same_bits
from test_resume import stop_after_a_checkpoint

# So much cheap arithmetic that compiled code is clearly the faster.
MAPS = "; ".join(["x = 3.9 * x * (1 - x)"] * 10)
CHAOS = f"""
    steps = param(10)
    x = uniform(100000, 0.1, 0.9, seed=1, dtype=float32)
    for i in range(steps):
        {MAPS}
        record(total=sum(x))
"""
# Its end depends on the data, so that no estimate can know it.
OPEN = f"""
    steps = param(10)
    x = uniform(100000, 0.1, 0.9, seed=1, dtype=float32)
    i = 0
    while i + int64(min(x)) < steps:
        {MAPS}
        record(total=sum(x))
        i += 1
    save(x=x)
"""
UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600}


def seconds(text, before):
    number, unit = re.search(rf"{before}([\d.]+) (\w+)", text).groups()
    return float(number) * UNITS[unit]


def trial_steps(tally):
    """Roughly how many iterations of OPEN the interpreter is given."""
    text = tally.explain(OPEN)
    plain = tally.explain(CHAOS, "steps=1000", "--disable=fuse-iterations")
    return seconds(text, "within an estimated ") / seconds(plain, "interpreted: ") * 1000


@pytest.mark.parametrize("steps", [10, 10**3, 10**5, 10**7])
def test_the_engine_is_the_one_with_the_lower_estimate(tally, steps):
    text = tally.explain(CHAOS, f"steps={steps}")
    interpreted = seconds(text, "interpreted: ")
    compiling, compiled = seconds(text, "compiled: "), seconds(text, "then ")
    if text.endswith("Engine: interpreted\n"):
        assert interpreted <= compiling + compiled and steps < 10**7
    else:
        assert text.endswith("Engine: compiled\n")
        assert interpreted > compiled and steps > 10


def test_the_estimate_follows_the_work(tally):
    def estimate(line):
        deck = f"x = uniform(10**8)\nfor i in range(1000):\n    {line}\nsave(x=x)"
        return seconds(tally.explain(deck, "--engine=interpreted"), "interpreted: ")

    assert estimate("x = x + 1") < estimate("x = sin(x) ** x") / 2
    often = estimate("if i % 2 == 0: record(s=sum(sin(x + i)))")
    assert estimate("if i % 100 == 0: record(s=sum(sin(x + i)))") < often / 5


def test_the_cache_does_not_alter_the_choice(tally):
    assert tally.command("compile", tally.deck(CHAOS)).returncode == 0
    assert tally.run(CHAOS).attrs["engine"] == "interpreted"


def test_a_loop_that_ends_soon_is_not_compiled(tally):
    output = tally.run(OPEN)
    assert output.attrs["engine"] == "interpreted" and "compiling" not in output.stdout
    assert_same_bits(output, tally.run(OPEN, "--engine=interpreted"))


@pytest.mark.cost
def test_a_loop_that_goes_on_starts_again_compiled(tally):
    steps = f"steps={int(1.5 * trial_steps(tally))}"
    output = tally.run(OPEN, steps)
    assert output.attrs["engine"] == "compiled" and "starting again" in output.stdout
    assert_same_bits(output, tally.run(OPEN, steps, "--engine=compiled"))


@pytest.mark.cost
@pytest.mark.parametrize(("share", "engine"), [(0.3, "interpreted"), (1.5, "compiled")])
def test_a_trial_that_is_interrupted_ends_as_it_would_have(tally, share, engine):
    steps = f"steps={int(share * trial_steps(tally))}"
    assert stop_after_a_checkpoint(tally, signal.SIGTERM, tally.deck(OPEN), steps) == 143
    with h5py.File(tally.folder / "deck.h5") as file:
        assert "trial" in file["checkpoint"].attrs
    output = tally.run(OPEN, steps, "--resume")
    assert output.attrs["engine"] == engine
    assert_same_bits(output, tally.run(OPEN, steps, f"--engine={engine}", "-o", "whole.h5"))


def test_a_loop_that_compiled_code_would_barely_speed_has_no_trial(tally):
    if "Cuda" in tally.command("info").stdout:
        pytest.skip("a GPU's interpreter is always much the slower")
    deck = "x = uniform(10**6)\nwhile x[0] < 2:\n    x = sin(x) + cos(x) * 0.5\nsave(x=x)"
    assert tally.explain(deck).endswith("Engine: interpreted\n")

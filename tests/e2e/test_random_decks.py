"""Random decks against NumPy.

TALLY_RANDOM_SEEDS=1000:3000 selects other seeds, and TALLY_RANDOM_ENGINE=compiled the other engine.
"""

import os
import random
import re

import numpy as np
import pytest
import reference
from conftest import assert_close
from random_decks import random_deck

SEEDS = range(*map(int, os.environ.get("TALLY_RANDOM_SEEDS", "80").split(":")))
ENGINE = os.environ.get("TALLY_RANDOM_ENGINE", "interpreted")
OPTIMISATIONS = """hoist share-across-edge pad-reductions contract-products fuse-passes
fuse-iterations update-in-place reuse-buffers replay-graphs""".split()


def some_disabled(seed):
    rng = random.Random(seed)
    return "--disable=" + ",".join(rng.sample(OPTIMISATIONS, rng.randint(1, 5)))


def assert_agrees(output, expected):
    assert output.attrs["status"] == expected.status
    results = expected.rows | expected.saved
    for name, value in results.items():
        assert_close(name, output[name], np.asarray(value), None)
    # The reference has no entry for a record that never happened.
    for name in output.keys() - results.keys():
        assert not re.fullmatch(r"out\d+", name) or len(output[name]) == 0, name


@pytest.mark.parametrize("seed", SEEDS[: max(len(SEEDS) // 4, 1)])
def test_random_deck_on_ranks(tally, seed):
    """Splits arrays from the least size at which the deck is not refused."""
    deck = tally.deck(random_deck(seed))
    print(deck.read_text())
    ranks = (2, 3, 5)[seed % 3]
    sizes = (f"--split-from={size}" for size in (2, 8, 32, 128, 1024, 10**9))
    split = next(
        s for s in sizes if not tally.command("check", deck, f"--ranks={ranks}", s).returncode
    )
    options = [
        split,
        *([some_disabled(seed)] if seed % 2 else []),
        *(["--reproducible"] * (seed % 5 == 0)),
    ]
    print("options:", ranks, *options)
    output = tally.on_ranks(ranks).run(deck, f"--engine={ENGINE}", *options)
    assert_agrees(output, reference.Run(deck, {}))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_deck(tally, seed):
    deck = tally.deck(random_deck(seed))
    print(deck.read_text())
    expected = reference.Run(deck, {})
    for options in ([], [some_disabled(seed)]):
        print("options:", *options)
        assert_agrees(tally.run(deck, f"--engine={ENGINE}", *options), expected)

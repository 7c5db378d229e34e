"""Random programs in both dialects, judged by NumPy. TALLY_RANDOM_SEEDS says how many."""

import os
import warnings

import numpy as np
import pytest
import random_containers
import tally
from against_numpy import check, define
from random_programs import NAMES, arguments, class_text, deck_text, function_text

SEEDS = range(int(os.environ.get("TALLY_RANDOM_SEEDS", 200)))
COMPILE_EVERY = int(os.environ.get("TALLY_COMPILE_EVERY", 200))
MOST_REFUSED = 0.15
NESTING_SEEDS = (316, 491, 514, 729, 1556, 2420, 2590, 2856)
"""Their loops change both an instance and a dict in it, which few do."""
RARE_SEEDS = (2299, 2929, 32500)
"""Of random_containers. In two, only a later trial of a loop reaches one of its assignments. The
last returns many objects that may be each other."""


def engine_for(seed):
    return "compiled" if (seed + 100) % COMPILE_EVERY == 0 else "interpreted"


def check_function(seed, shares):
    function = define(function_text(seed, shares))["f"]
    assert check(function, *map(np.array, arguments(seed)), engine=engine_for(seed)) is None


def deck_agrees(seed, shares, folder):
    """Returns that, and whether it warned."""
    deck = folder / "random.tally"
    deck.write_text(deck_text(seed, shares))
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = tally.run(deck, {}, engine_for(seed))
    with warnings.catch_warnings(action="ignore"):
        expected = define(function_text(seed, shares))["f"](*map(np.array, arguments(seed)))
    pairs = zip(NAMES, expected, strict=True)
    return all(np.array_equal(results[name], value) for name, value in pairs), bool(caught)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_function_without_aliases_is_right(seed):
    check_function(seed, False)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_deck_without_aliases_is_right(seed, tmp_path):
    assert deck_agrees(seed, False, tmp_path)[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_deck_with_aliases_is_right_or_warns(seed, tmp_path):
    assert any(deck_agrees(seed, True, tmp_path))


@pytest.mark.parametrize("part", range(4))
def test_a_function_with_aliases_is_right_or_seldom_refused(part):
    refused = []
    for seed in SEEDS[part::4]:
        try:
            check_function(seed, True)
        except tally.Unsupported as error:
            refused.append(str(error))
        except AssertionError as error:
            raise AssertionError(f"seed {seed}:\n{function_text(seed, True)}") from error
    assert len(refused) <= MOST_REFUSED * len(SEEDS[part::4]) + 2, refused


@pytest.mark.parametrize("shares", [False, True])
def test_a_class_that_prints_is_right_or_seldom_refused(shares, capsys):
    refused = []
    for seed in (*SEEDS[::2], *NESTING_SEEDS):
        function = define(class_text(seed, shares))["f"]
        try:
            assert check(function, *map(np.array, arguments(seed))) is None
            both = capsys.readouterr().out
            assert both == both[: len(both) // 2] * 2
        except tally.Unsupported as error:
            capsys.readouterr()
            refused.append(str(error))
        except AssertionError as error:
            raise AssertionError(f"seed {seed}:\n{class_text(seed, shares)}") from error
    assert len(refused) <= MOST_REFUSED * len(SEEDS[::2]) + 2, refused


@pytest.mark.parametrize("part", range(2))
def test_containers_that_share_are_right_or_seldom_refused(part):
    seeds, refused = (*SEEDS, *RARE_SEEDS)[part::2], []
    for seed in seeds:
        text = random_containers.function_text(seed)
        try:
            check(define(text)["f"], np.arange(3) + seed % 5)
        except tally.Unsupported as error:
            refused.append(str(error))
        except Exception as error:
            raise AssertionError(f"seed {seed}:\n{text}") from error
    assert len(refused) <= MOST_REFUSED * len(seeds) + 2, refused

"""A seeded sample of random decks against NumPy. hunt.py runs many more.

TALLY_RANDOM_SEEDS=N or A:B selects other seeds for the interpreted engine.
"""

import os

import pytest
from hunt import seed_range
from random_components import Components
from random_decks import SIZES, USUAL_SEEDS, Deck, random_case
from random_grids import Grids
from random_nests import Nests
from trial import drawn_options, memory_options, on_ranks, optimisations, tally, trial

SEEDS = seed_range(os.environ.get("TALLY_RANDOM_SEEDS", str(len(USUAL_SEEDS))))
COMPILED_SEEDS = range(4)
GRID_SEEDS = range(21)
COMPONENT_SEEDS = range(6)


def share(count, turn=0):
    """One in `count` of the seeds. Each turn takes different ones."""
    return SEEDS[turn % count :: count] or SEEDS[:1]


@pytest.fixture(autouse=True)
def kernel_cache(tmp_path_factory, monkeypatch):
    if "TALLY_CACHE_DIR" not in os.environ:
        monkeypatch.setenv("TALLY_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


def check(folder, seed, *options, engine="interpreted", prefix=(), kind=Deck):
    case = random_case(seed, SIZES[0] if engine == "compiled" else SIZES[-1], kind)
    folder.mkdir(exist_ok=True)
    outcome = trial(
        case,
        folder,
        [f"--engine={engine}", *dict.fromkeys([*options, *memory_options(seed)])],
        prefix,
    )
    where = f"seed {seed}: cd {folder} && {outcome.command}"
    assert not outcome.faults, "\n".join([*outcome.faults, where, case.text])


@pytest.mark.parametrize("seed", SEEDS)
def test_random_deck(tmp_path, seed):
    check(tmp_path, seed)


@pytest.mark.parametrize("seed", share(2))
def test_nests(tmp_path, seed):
    check(tmp_path, seed, *drawn_options(seed), kind=Nests)


@pytest.mark.parametrize("seed", COMPILED_SEEDS)
def test_compiled_nests(tmp_path, seed):
    check(tmp_path, seed, engine="compiled", kind=Nests)


@pytest.mark.parametrize("seed", GRID_SEEDS)
@pytest.mark.parametrize("engine", ["interpreted", "compiled"])
def test_grids(tmp_path, seed, engine):
    check(tmp_path, seed, *drawn_options(seed), engine=engine, kind=Grids)


@pytest.mark.parametrize("seed", COMPONENT_SEEDS)
def test_components(tmp_path, seed):
    check(tmp_path, seed, *drawn_options(seed), engine="compiled", kind=Components)


def test_the_grids_meet_every_optimisation_of_theirs(tmp_path):
    plans = ""
    for kind, seeds in [(Grids, GRID_SEEDS), (Components, COMPONENT_SEEDS)]:
        for seed in seeds:
            random_case(seed, SIZES[0], kind).write(tmp_path)
            options = [word for word in drawn_options(seed) if word.startswith("--disable")]
            plans += tally(
                "explain", "deck.tally", "--engine=compiled", *options, folder=tmp_path
            ).stdout
    own = "fuse-products unroll-short-axes fuse-softmax fuse-stencils hold-rows reside-loops"
    names = [*own.split(), "split-components", "absorb-slices", "done again singly"]
    assert [name for name in names if name not in plans] == []


@pytest.mark.parametrize("seed", share(8))
def test_reproducible(tmp_path, seed):
    check(tmp_path, seed, "--reproducible")


@pytest.mark.parametrize("name", optimisations())
def test_without_an_optimisation(tmp_path, name):
    for seed in share(12, turn=optimisations().index(name)):
        check(tmp_path / str(seed), seed, f"--disable={name}")


@pytest.mark.parametrize("seed", COMPILED_SEEDS)
def test_compiled(tmp_path, seed):
    check(tmp_path, seed, *["--reproducible"] * (seed % 4 == 3), engine="compiled")


@pytest.mark.parametrize("name", optimisations())
def test_compiled_without_an_optimisation(tmp_path, name):
    seed = len(COMPILED_SEEDS) + optimisations().index(name)
    check(tmp_path, seed, f"--disable={name}", engine="compiled")


@pytest.mark.skipif("TALLY_MPIEXEC" not in os.environ, reason="a build without MPI")
@pytest.mark.parametrize("seed", share(12))
@pytest.mark.parametrize("kind", [Deck, Nests, Grids, Components])
def test_on_ranks(tmp_path, seed, kind):
    launcher, split = on_ranks(seed, tmp_path)
    check(tmp_path, seed, *split, *drawn_options(seed), prefix=launcher, kind=kind)

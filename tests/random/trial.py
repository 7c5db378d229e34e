"""One run of tally on one random deck, judged. The tests and the hunt share it."""

import os
import random
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from judge import Judge
from random_decks import Case
from verdict import differences

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(Path(os.environ.get("TALLY", ROOT / "build/cpu/bin/tally")).absolute())
NOT_AS_NUMPY = re.compile(r"^\S*deck\.tally:\d+:\d+: warning: .*(?:NumPy|Python).*", re.MULTILINE)


def tally(
    *arguments: str, folder: Path | None = None, prefix: Sequence[str] = ()
) -> subprocess.CompletedProcess[str]:
    words = [*prefix, PROGRAM, *arguments]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=600)


@cache
def optimisations() -> list[str]:
    listed = re.search(r"--disable \w+:\{(.*?)\}", tally("run", "--help").stdout)
    assert listed, "'tally run --help' does not list the optimisations"
    return listed[1].split(",")


def memory_options(seed: int) -> list[str]:
    """Most runs check their memory. The rest show that checking hides nothing."""
    rng = random.Random(f"memory {seed}")
    options = ["--check-memory"] * (rng.random() < 0.75)
    return options + ["--history-memory=0"] * (rng.random() < 0.25)


def drawn_options(seed: int) -> list[str]:
    rng, options = random.Random(f"options {seed}"), memory_options(seed)
    if rng.random() < 0.35:
        options.append("--disable=" + ",".join(rng.sample(optimisations(), rng.randint(1, 5))))
    return options + ["--reproducible"] * (rng.random() < 0.15)


def on_ranks(seed: int, folder: Path) -> tuple[list[str], list[str]]:
    """A launcher for 1 to 5 ranks, and an option that splits even the decks' small arrays."""
    rng = random.Random(f"ranks {seed}")
    ranks, size = rng.choice([1, 2, 2, 3, 3, 4, 5, 5]), rng.choice([2, 2, 2, 8, 32, 128, 1024])
    # Launchers that start together race to make Open MPI's folder.
    launcher = ["env", f"OMPI_MCA_orte_tmpdir_base={folder}"]
    launcher += [os.environ.get("TALLY_MPIEXEC", "mpirun"), "-n", str(ranks)]
    return launcher, [f"--split-from={size}"]


def parameters(case: Case) -> list[str]:
    return [f"{name}={value}" for name, value in case.overrides.items()]


@dataclass
class Outcome:
    command: str
    faults: list[str]
    warned: bool = False  # That the deck means something else in NumPy.


def trial(case: Case, folder: Path, options: Sequence[str], prefix: Sequence[str] = ()) -> Outcome:
    case.write(folder)
    arguments = ["run", "deck.tally", *parameters(case), "--quiet", *options]
    command = shlex.join([*prefix, PROGRAM, *arguments])
    try:
        process = tally(*arguments, folder=folder, prefix=prefix)
    except subprocess.TimeoutExpired:
        return Outcome(command, ["the run did not end"])
    if process.returncode != 0:
        said = (process.stderr + process.stdout).strip()
        return Outcome(command, [f"status {process.returncode}: {said}"])
    if warnings := NOT_AS_NUMPY.findall(process.stderr):
        return Outcome(command, [] if case.aliases else warnings, warned=True)
    return Outcome(command, differences(folder / "deck.h5", Judge(folder, case.overrides)))

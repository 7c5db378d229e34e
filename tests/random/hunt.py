#!/usr/bin/env python3
"""Runs many random decks against NumPy, with the program that TALLY names.

Each deck runs once, in a folder under TMPDIR, with options drawn from its seed. The status is 1 if
any failed.
"""

import argparse
import multiprocessing
import shlex
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))  # For reference_random.

from random_components import Components  # noqa: E402
from random_decks import SIZES, Deck, random_case  # noqa: E402
from random_grids import Grids  # noqa: E402
from random_nests import Nests  # noqa: E402
from trial import Outcome, drawn_options, on_ranks, parameters, trial  # noqa: E402

REPORT_SECONDS = 30


def seed_range(text: str) -> range:
    return range(*map(int, text.split(":")))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("seeds", nargs="?", type=seed_range, metavar="A:B", help="from A to before B")
    what.add_argument("--show", type=int, metavar="SEED", help="print a deck, and run nothing")
    parser.add_argument("--engine", choices=("interpreted", "compiled"), default="interpreted")
    parser.add_argument(
        "--nests",
        dest="kind",
        action="store_const",
        const=Nests,
        default=Deck,
        help="with loops in loops, while and continue",
    )
    parser.add_argument(
        "--grids", dest="kind", action="store_const", const=Grids, help="stencils and rows instead"
    )
    parser.add_argument(
        "--components",
        dest="kind",
        action="store_const",
        const=Components,
        help="fields stacked in one array instead",
    )
    parser.add_argument("--ranks", action="store_true", help="under MPI, on 1 to 5 ranks")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="decks at a time")
    parser.add_argument("--size", type=int, choices=SIZES, help="by default 3, or 1 if compiled")
    parser.add_argument("--seconds", type=float, metavar="T", help="start no deck after this long")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to keep decks that fail")
    parser.add_argument("--prefix", type=shlex.split, default=[], help="a command to run tally in")
    arguments = parser.parse_args()
    arguments.size = arguments.size or (SIZES[0] if arguments.engine == "compiled" else SIZES[-1])
    return arguments


def attempt(arguments: argparse.Namespace, deadline: float, seed: int) -> Outcome | None:
    """Returns None once the time is up."""
    if time.time() > deadline:
        return None
    with tempfile.TemporaryDirectory(prefix="tally-hunt-") as name:
        folder, options = Path(name), [f"--engine={arguments.engine}", *drawn_options(seed)]
        launcher, split = on_ranks(seed, folder) if arguments.ranks else ([], [])
        try:
            case = random_case(seed, arguments.size, arguments.kind)
            outcome = trial(case, folder, options + split, launcher + arguments.prefix)
        except Exception:
            outcome = Outcome("", [f"the test itself failed: {traceback.format_exc()}"])
        if outcome.faults:
            print(f"seed {seed}: {outcome.faults[0].splitlines()[0][:200]}", flush=True)
        if outcome.faults and arguments.keep:
            (folder / "command").write_text(outcome.command + "\n")
            (folder / "faults").write_text("\n".join(outcome.faults) + "\n")
            kept = arguments.keep / f"{arguments.engine}-{arguments.size}-{seed}"
            shutil.copytree(folder, kept, dirs_exist_ok=True)
    return outcome


def outcomes(arguments: argparse.Namespace) -> Iterator[Outcome]:
    work = partial(attempt, arguments, time.time() + (arguments.seconds or float("inf")))
    if arguments.jobs == 1:
        yield from filter(None, map(work, arguments.seeds))
        return
    with multiprocessing.Pool(arguments.jobs) as pool:
        yield from filter(None, pool.imap_unordered(work, arguments.seeds))


def main() -> int:
    arguments = parse_arguments()
    if arguments.show is not None:
        case = random_case(arguments.show, arguments.size, arguments.kind)
        print(f"{case.text}# tally run deck.tally", *parameters(case))
        return 0
    run = warned = failed = 0
    start = reported = time.monotonic()

    def report() -> None:
        seconds = time.monotonic() - start
        print(f"{run} run, {warned} warned, {failed} failed, in {seconds:.0f} s", flush=True)

    for outcome in outcomes(arguments):
        run, warned, failed = run + 1, warned + outcome.warned, failed + bool(outcome.faults)
        if time.monotonic() - reported > REPORT_SECONDS:
            report()
            reported = time.monotonic()
    report()
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

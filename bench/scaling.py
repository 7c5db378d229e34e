#!/usr/bin/env python3
"""Counts what three decks give to MPI in an iteration, and from that models their weak scaling.

The counts are measured. The scaling is a model: its only measured time is that of one device.
"""

import argparse
import json
import math
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness.files import write_poisson

DECKS = Path(__file__).resolve().parents[1] / "inputs"
COUNTED_SIDE = 96  # Each rank has about its square in elements.
ITERATIONS = 100, 300  # Their difference leaves out what a run sends once.
MODELLED_RANKS = 2, 16, 128, 1024
# A loop with an exchange has none of these.
UNFUSED = "--disable=fuse-iterations,reside-loops,replay-graphs"


def laplacian(side: int, folder: Path) -> list[str]:
    path = folder / f"poisson_{side}.h5"
    if not path.exists():
        write_poisson(path, side)
    return [f"matrix={path}", "tolerance=0", f"stride={side * side}"]


@dataclass
class Deck:
    name: str
    side: int  # In the model, each device has its square in elements.
    parameters: Callable[[int, Path], list[str]]  # For a square of that side.
    overlap: float  # The part of an iteration's work that runs beside its messages.


CASES = (
    Deck("heat", 8192, lambda side, _: [f"n={side}", "tolerance=0", f"stride={side}"], 1),
    # Only the update of p does, which moves 24 of an iteration's 180 or so bytes for each row.
    Deck("conjugate_gradient", 2048, laplacian, 0.13),
    Deck("feedback", 8192, lambda side, _: [f"n={side * side}"], 0),
)


def run(words: list[Any], deck: Deck, side: int, iterations: int, folder: Path) -> None:
    words = [*words, DECKS / f"{deck.name}.tally", *deck.parameters(side, folder)]
    subprocess.run([*words, f"iterations={iterations}", "-qo", folder / "out.h5"], check=True)


def count(arguments: argparse.Namespace, deck: Deck, ranks: int, folder: Path) -> dict[str, float]:
    """The most that any rank gives in an iteration."""
    side, log, totals = round(COUNTED_SIDE * math.sqrt(ranks)), folder / "counts", []
    counter = arguments.tally.resolve().parent / "libcount_messages.so"
    words = [*arguments.mpirun, "-n", str(ranks), "env", f"LD_PRELOAD={counter}"]
    words += [f"TALLY_COUNTS={log}", arguments.tally, "run", "--engine=interpreted"]
    for iterations in ITERATIONS:
        log.unlink(missing_ok=True)
        run(words, deck, side, iterations, folder)
        totals.append(np.loadtxt(log).max(axis=0))
    each = (totals[1] - totals[0]) / (ITERATIONS[1] - ITERATIONS[0])
    names = "messages", "bytes", "collectives", "collective_bytes"
    return {"side": side} | dict(zip(names, each.tolist(), strict=True))


def time_one_device(arguments: argparse.Namespace, deck: Deck, folder: Path) -> float:
    iterations = ITERATIONS[1]
    run([arguments.tally, "run", "--engine=compiled", UNFUSED], deck, deck.side, iterations, folder)
    with h5py.File(folder / "out.h5") as file:
        return float(file.attrs["loop_seconds"]) / iterations


def modelled_seconds(
    arguments: argparse.Namespace, deck: Deck, found: dict[str, Any], ranks: int
) -> float:
    """The numbers of calls are those at the most ranks counted, and halos grow with the side."""
    counts = found["counts"][max(found["counts"], key=int)]
    latency, bandwidth = arguments.latency * 1e-6, arguments.bandwidth * 1e9
    halo_bytes = counts["bytes"] / counts["side"] * deck.side * math.sqrt(ranks)
    halos = counts["messages"] * latency + halo_bytes / bandwidth
    each_round = counts["collectives"] * latency + counts["collective_bytes"] / bandwidth
    waits = counts["collectives"] + (counts["messages"] > 0)
    return float(
        found["seconds"]
        + max(halos - deck.overlap * found["seconds"], 0)
        + math.ceil(math.log2(ranks)) * each_round
        + waits * arguments.wait * 1e-6
    )


def tables(arguments: argparse.Namespace, results: dict[str, Any]) -> Iterator[str]:
    yield "| Deck | Ranks | Side | Messages | Their bytes | Collectives | Their bytes |"
    yield "|---" * 7 + "|"
    for deck in CASES:
        for ranks, counts in results[deck.name].get("counts", {}).items():
            cells = " | ".join(f"{round(value, 1):g}" for value in counts.values())
            yield f"| {deck.name} | {ranks} | {cells} |"
    if any(results[deck.name].keys() != {"counts", "seconds"} for deck in CASES):
        return
    heads = "".join(f" Model, {ranks} |" for ranks in MODELLED_RANKS)
    yield f"\n| Deck | Each GPU has | One GPU, measured |{heads}"
    yield "|---" * (3 + len(MODELLED_RANKS)) + "|"
    for deck in CASES:
        alone = results[deck.name]["seconds"]
        times = [modelled_seconds(arguments, deck, results[deck.name], n) for n in MODELLED_RANKS]
        cells = "".join(f" {1e6 * time:.0f} µs ({alone / time:.0%}) |" for time in times)
        yield f"| {deck.name} | {deck.side}^2 | {1e6 * alone:.0f} µs |{cells}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tally", type=Path, help="the program; without it, the results are only printed")
    add("--json", type=Path, required=True, help="the results, which are added to")
    add("--time", action="store_true", help="time one device, and count nothing")
    add("--ranks", type=int, nargs="+", default=[2, 4, 8, 16])
    add("--mpirun", type=shlex.split, default=[os.environ.get("TALLY_MPIEXEC", "mpirun")])
    add("--latency", type=float, default=3, help="assumed: microseconds for a message")
    add("--bandwidth", type=float, default=25, help="assumed: GB/s for each GPU")
    add("--wait", type=float, default=20, help="assumed: microseconds to stop and start a GPU")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    results = json.loads(arguments.json.read_text()) if arguments.json.exists() else {}
    with tempfile.TemporaryDirectory(prefix="tally-scaling-") as name:
        for deck in CASES:
            found = results.setdefault(deck.name, {})
            if arguments.tally and arguments.time:
                found["seconds"] = time_one_device(arguments, deck, Path(name))
            elif arguments.tally:
                found["counts"] = {
                    n: count(arguments, deck, n, Path(name)) for n in arguments.ranks
                }
    arguments.json.write_text(json.dumps(results, indent=1))
    print("\n".join(tables(arguments, results)))


if __name__ == "__main__":
    main()

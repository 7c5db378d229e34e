#!/usr/bin/env python3
"""Times `tally.jit` on examples/programs beside JAX, or on a CPU beside NumPy; then a tiny call."""

import argparse
import importlib
import os
import re
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tally
from programs.inputs import makers

sys.path.append(str(Path(__file__).parents[1] / "examples/programs"))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
REPEATS = 5


def leaves(result: Any) -> Iterator[Any]:
    if isinstance(result, dict):
        result = [result[key] for key in sorted(result)]
    if isinstance(result, tuple | list):
        for item in result:
            yield from leaves(item)
    else:
        yield result


def measure(
    function: Callable[..., Any], arguments: tuple[Any, ...], place: Callable[[Any], Any]
) -> tuple[float, float, list[Any]]:
    """The seconds of the first call, the median of the later ones, and the results."""
    seconds = []
    for _ in range(1 + REPEATS):
        placed = [place(x) if isinstance(x, np.ndarray) else x for x in arguments]
        start = time.perf_counter()
        results = [
            getattr(x, "block_until_ready", lambda x=x: x)() for x in leaves(function(*placed))
        ]
        seconds.append(time.perf_counter() - start)
    on_host = [np.asarray(x.get() if hasattr(x, "get") else x) for x in results]
    return seconds[0], statistics.median(seconds[1:]), on_host


def require_agreement(name: str, ours: list[Any], theirs: list[Any]) -> None:
    """JAX's histories have room for every iteration."""
    for mine, other in zip(ours, theirs, strict=True):
        other = other[: len(mine)] if mine.ndim else other
        if not np.allclose(mine, other, rtol=1e-5, atol=1e-5 * np.abs(other).max()):
            sys.exit(f"{name}: tally gives {mine}, and its peer {other}")


def compare(name: str, arguments: tuple[Any, ...]) -> float:
    job = importlib.import_module(name).job
    if tally.backend == "Cuda":
        import cupy
        import jax
        from programs import with_jax

        def place(x: Any) -> Any:
            placed = cupy.asarray(x)
            cupy.cuda.Device().synchronize()
            return placed

        peer = measure(
            getattr(with_jax, name), arguments, lambda x: jax.device_put(x).block_until_ready()
        )
        ours = measure(tally.jit(job), arguments, place)
    else:
        peer, ours = (measure(f, arguments, np.copy) for f in (job, tally.jit(job)))
    require_agreement(name, ours[2], peer[2])
    print(
        f"| {name} | {1e3 * ours[1]:.3g} | {1e3 * peer[1]:.3g} | {peer[1] / ours[1]:.2f} | {ours[0]:.1f} | {peer[0]:.1f} |",
        flush=True,
    )
    return peer[1] / ours[1]


def scaled_sum(x: Any, a: float) -> Any:
    return (a * x + 1).sum()


def add_by_day(totals: Any, field: Any, days: int) -> None:
    for day in range(days):
        totals[day % 365] += field


def time_small_work(quick: bool) -> None:
    tiny, x = tally.jit(scaled_sum), np.arange(100.0)
    seconds = min(timeit.repeat(lambda: tiny(x, 0.5), number=200, repeat=REPEATS)) / 200
    print(f"A repeated call of a tiny function: {1e6 * seconds:.0f} us")
    totals, field = np.zeros((365, 100, 200)), np.ones((100, 200))
    few, many = (365, 730) if quick else (730, 36500)
    for name, f in ("tally", tally.jit(add_by_day)), ("NumPy", add_by_day):
        short, long = (measure(f, (totals, field, days), np.copy)[1] for days in (few, many))
        print(
            f"totals[day % 365] += field, {name}: {1e6 * (long - short) / (many - few):.1f} us a day"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="sought in the programs' names"
    )
    parser.add_argument(
        "--quick", action="store_true", help="tiny sizes, to test the benchmark itself"
    )
    arguments = parser.parse_args()
    peer = "JAX" if tally.backend == "Cuda" else "NumPy"
    print(f"| Program | tally, ms | {peer}, ms | Ratio | tally's first call, s | {peer}'s, s |")
    print("|---" * 6 + "|")
    chosen = {
        k: make for k, make in makers(arguments.quick).items() if re.search(arguments.only, k)
    }
    ratios = [compare(name, make()) for name, make in chosen.items()]
    if ratios:
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}")
    time_small_work(arguments.quick)


if __name__ == "__main__":
    main()

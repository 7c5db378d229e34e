#!/usr/bin/env python3
"""Times the way to the answer: whole runs of tally and of a plain script, with empty caches."""

import argparse
import math
import re
import sys
import tempfile
import time
from pathlib import Path

from answers import table
from answers.cases import LENGTHS, QUICK_LENGTHS, all_cases
from answers.contest import LENGTHS_ALLOWED, Contest, calibrate
from answers.processes import Processes
from answers.rows import ENGINES, DeckRow
from harness.job import Job
from harness.results import Store
from harness.tally import Tally
from harness.workers import Peers

WAYS = ("auto", *ENGINES)


def lengths(text: str) -> list[float]:
    values = sorted({float(word) for word in text.split(",")})
    if not all(0 < value < math.inf for value in values):
        raise argparse.ArgumentTypeError("takes positive numbers of seconds")
    return values


def engines(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(WAYS):
        raise argparse.ArgumentTypeError(f"takes {', '.join(WAYS)}; not '{min(unknown)}'")
    return text.split(",")


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    usual = "; ".join(f"{peer} {','.join(f'{s:g}' for s in LENGTHS[peer])}" for peer in LENGTHS)
    add("--tally", type=Path, help="the program; without it, --json is only rendered")
    add("--only", type=pattern, default="", metavar="PATTERN", help="sought in the decks' names")
    add("--peer", choices=list(LENGTHS), help="default: jax on a GPU, and numpy on a CPU")
    add("--lengths", type=lengths, help=f"seconds of the peer's loop; default: {usual}")
    add("--engines", type=engines, default=",".join(WAYS), help="default: %(default)s")
    add("--again", action="store_true", help="time the peer even where --json has its time")
    add("--quick", action="store_true", help="tiny sizes and lengths, to test the benchmark itself")
    add("--json", type=Path, help="the results; rows are merged into an existing file")
    add("--table", type=Path, help="write the Markdown here, instead of printing it")
    add("--budget", type=float, default=math.inf, help="seconds, after which no length starts")
    beyond = f"seconds for a process, beyond {LENGTHS_ALLOWED} times the length; default: 60"
    add("--timeout", type=float, default=60, help=beyond)
    arguments = parser.parse_args()
    if not (arguments.tally or (arguments.json and arguments.json.exists())):
        parser.error("give --tally to measure, or an existing --json to render")
    return arguments


def choose_cases(
    arguments: argparse.Namespace, results: Store[DeckRow], tally: Tally, peer: str
) -> list[tuple[Job, DeckRow]]:
    """Each deck goes on with its earlier row, unless that is of another size."""
    machine, cases = tally.machine(arguments.quick), []
    for job in all_cases(tally.is_gpu, arguments.quick):
        if arguments.only.search(job.name):
            new = DeckRow(f"{job.name}/{peer}", machine, job.name, peer, list(job.task.shape))
            earlier = results.rows.get((machine, new.key), new)
            cases.append((job, earlier if earlier.shape == new.shape else new))
    if not cases:
        raise RuntimeError(f"no deck matches '{arguments.only.pattern}'")
    print(f"{len(cases)} decks on {machine}, against {peer}", flush=True)
    return cases


def run_decks(arguments: argparse.Namespace, results: Store[DeckRow], folder: Path) -> bool:
    """Takes every deck at one length before the next. Returns whether all are free of errors."""
    start = time.perf_counter()
    tally = Tally(arguments.tally.resolve(), folder, arguments.timeout)
    peer = arguments.peer or ("jax" if tally.is_gpu else "numpy")
    peers = Peers(tally, [peer])
    if not peers.is_installed(peer):
        raise RuntimeError(f"{peer} is not installed")
    chosen = arguments.lengths or (QUICK_LENGTHS if arguments.quick else LENGTHS[peer])
    cases = choose_cases(arguments, results, tally, peer)
    if new := [(job, row) for job, row in cases if not row.pace]:
        calibrate(peers, peer, new)
        for _, row in new:
            results.add(row)
        print(f"[{time.perf_counter() - start:3.0f} s] calibrated {len(new)} decks", flush=True)

    contest = Contest(Processes(peers, peer), arguments.engines, arguments.again, arguments.timeout)
    turns = [(length, job, row) for length in chosen for job, row in cases if row.pace]
    for place, (length, job, row) in enumerate(turns):
        if time.perf_counter() - start > arguments.budget:
            print(f"out of time before {job.name} at {length:g} s, with {len(turns) - place} left")
            break
        if length == chosen[0]:
            contest.first_compile(job, row, chosen[-1])
        race = contest.race(job, row, length)
        results.add(row)
        print(f"[{time.perf_counter() - start:3.0f} s] {table.progress(row, race)}", flush=True)
    return not any(row.problems for _, row in cases)


def main() -> int:
    arguments = parse_arguments()
    results, sound = Store(arguments.json, DeckRow.from_json), True
    if arguments.tally:
        with tempfile.TemporaryDirectory(
            prefix="tally-answer-", ignore_cleanup_errors=True
        ) as folder:
            sound = run_decks(arguments, results, Path(folder))
    if arguments.table:
        arguments.table.write_text(table.render(results), encoding="utf-8")
    else:
        print("\n" + table.render(results))
    return 0 if sound else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, RuntimeError) as failure:
        print(f"answer.py: error: {failure}", file=sys.stderr)
        sys.exit(2)

#!/usr/bin/env python3
"""Times tally beside its peers, checks that they agree, and prints the table of results."""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

from harness import gpu, table
from harness.catalogue import all_jobs, copy_task
from harness.job import Job, Task
from harness.methods import Bench, measure
from harness.preparation import prepare
from harness.results import Results
from harness.tally import Tally
from harness.workers import MODULES, NATIVE_PEERS, Peers

PEERS = [*NATIVE_PEERS, *MODULES]
DTYPES = ["float32", "float64"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tally", type=Path, help="the program; without it, --json is only rendered")
    add("--only", default="", metavar="PATTERN", help="a regular expression, sought in NAME/TYPE")
    add("--peers", default=",".join(PEERS), help="default: %(default)s")
    add("--dtypes", default=",".join(DTYPES), help="for jobs that have both; default: %(default)s")
    add("--suite", choices=["gpu", "cpu"], help="default: that of tally's back end")
    add("--quick", action="store_true", help="tiny sizes, to test the benchmark itself")
    add("--list", action="store_true", help="name the jobs, and run none")
    add("--json", type=Path, help="the results; rows are merged into an existing file")
    add("--table", type=Path, help="write the Markdown here, instead of printing it")
    add("--chart", type=Path, help="an SVG, PNG or PDF file to draw")
    add("--budget", type=float, default=float("inf"), help="seconds, after which no job starts")
    add("--timeout", type=float, default=40, help="seconds for one run or one peer; default: 40")
    arguments = parser.parse_args()
    for option, known in (("peers", PEERS), ("dtypes", DTYPES)):
        given = [word for word in getattr(arguments, option).split(",") if word]
        if unknown := set(given) - set(known):
            parser.error(f"--{option} takes {', '.join(known)}; not {', '.join(sorted(unknown))}")
        setattr(arguments, option, given)
    try:  # The caret in a name like sum-2^28 is no anchor.
        arguments.only = re.compile(re.sub(r"(?<=2)\^", r"\\^", arguments.only))
    except re.error as error:
        parser.error(f"--only: {error}")
    if not (arguments.tally or arguments.list or (arguments.json and arguments.json.exists())):
        parser.error("give --tally to measure, or an existing --json to render")
    return arguments


def choose_jobs(arguments: argparse.Namespace, folder: Path, is_gpu: bool) -> list[Job]:
    is_gpu = arguments.suite == "gpu" if arguments.suite else is_gpu
    jobs = all_jobs(folder, is_gpu, arguments.dtypes, arguments.quick)
    only = arguments.only
    if not (jobs := [job for job in jobs if only.search(job.key)]):
        raise RuntimeError(f"no job matches '{only.pattern}': see --list")
    return sorted(jobs, key=lambda job: job.round)


def measure_memory_system(bench: Bench, copy: Task) -> None:
    """A copy's bytes are those read and those written. Any peer may set the pace, chosen or not."""
    copiers = ("kokkos", "cupy" if bench.tally.is_gpu else "numpy")
    replies = [bench.peers.time(peer, copy) for peer in copiers if bench.peers.is_installed(peer)]
    if times := [form["seconds"] for forms in replies for form in forms if "seconds" in form]:
        bench.copy_bandwidth = 8 * copy.count / min(times)
        print(f"a copy runs at {table.number(bench.copy_bandwidth / 1e9)} GB/s", flush=True)
    else:
        print(f"a copy could not be timed: {replies}", flush=True)


def run_jobs(arguments: argparse.Namespace, results: Results, folder: Path) -> bool:
    """Returns whether every row is free of errors."""
    start = time.perf_counter()
    tally = Tally(arguments.tally.resolve(), folder, arguments.timeout)
    bench = Bench(tally, Peers(tally, arguments.peers))
    if tally.is_gpu:
        bench.peak_bandwidth, bench.cache_bytes = gpu.peak_bandwidth(), gpu.cache_bytes()
    machine = tally.machine(arguments.quick)
    jobs, copy = (
        choose_jobs(arguments, folder, tally.is_gpu),
        copy_task(arguments.quick, tally.is_gpu),
    )
    print(f"{len(jobs)} jobs on {machine}", flush=True)
    sound = True
    try:
        for place, job in enumerate(jobs):
            if time.perf_counter() - start > arguments.budget:
                print("out of time before", *(later.key for later in jobs[place:]))
                break
            if place == 0 or job.round != jobs[place - 1].round:
                prepare(
                    tally, bench.peers, [each for each in jobs if each.round == job.round], copy
                )
            if place == 0:
                measure_memory_system(bench, copy)
            row = measure(bench, job, machine)
            results.add(row)
            sound = sound and not row.error
            print(f"[{time.perf_counter() - start:3.0f} s] {table.progress(row)}", flush=True)
    finally:
        bench.peers.stop()
    return sound


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        print(*(job.key for job in choose_jobs(arguments, Path(), True)), sep="\n")
        return 0
    results, sound = Results(arguments.json), True
    if arguments.tally:
        with tempfile.TemporaryDirectory(
            prefix="tally-bench-", ignore_cleanup_errors=True
        ) as folder:
            sound = run_jobs(arguments, results, Path(folder))
    if arguments.table:
        arguments.table.write_text(table.render(results), encoding="utf-8")
    else:
        print("\n" + table.render(results))
    if arguments.chart:
        from harness.chart import draw  # Only the chart needs Matplotlib.

        draw(results, arguments.chart)
    return 0 if sound else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, RuntimeError) as failure:
        print(f"run.py: error: {failure}", file=sys.stderr)
        sys.exit(2)

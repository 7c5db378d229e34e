"""The ways in which a job is measured. Each fills in the job's row."""

import math
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from harness import gpu
from harness.agreement import difference, expected_values
from harness.job import Command, Job
from harness.results import Figure, PeerResult, Row
from harness.tally import Outcome, Tally, resident_bytes
from harness.workers import Peers, Reply


@dataclass
class Bench:
    tally: Tally
    peers: Peers
    copy_bandwidth: float | None = None
    peak_bandwidth: float | None = None
    cache_bytes: int = 0
    outcomes: dict[Command, Outcome] = field(default_factory=dict)

    def run(self, command: Command) -> Outcome:
        """Several rows need the same run."""
        if command not in self.outcomes:
            self.outcomes[command] = self.tally.run(command)
        return self.outcomes[command]

    def is_above_peak(self, job: Job, seconds: float) -> bool:
        """Whether only skipping part of the work could explain the time."""
        is_large = job.traffic > 4 * self.cache_bytes
        return is_large and job.traffic / seconds > (self.peak_bandwidth or math.inf)


def brief(message: str) -> str:
    return " ".join(message.split())[:400]


def judge_form(bench: Bench, job: Job, expected: dict[str, np.ndarray], reply: Reply) -> PeerResult:
    if "error" in reply:
        return PeerResult("failed", None, reply["form"], brief(reply["error"]))
    message = difference(expected, reply, job.tolerance)
    above_peak = bench.is_above_peak(job, reply["seconds"])
    status = "disagrees" if message else "above peak" if above_peak else "ok"
    return PeerResult(status, reply["seconds"], reply["form"], message)


def time_peer(bench: Bench, job: Job, peer: str, outcome: Outcome) -> PeerResult:
    """A peer's result is that of its fastest sound form."""
    if not bench.peers.takes_part(peer):
        return PeerResult("not run" if bench.peers.is_installed(peer) else "absent")
    expected = {} if peer == "hdf5" else expected_values(job, outcome)  # It computes nothing.
    forms = [judge_form(bench, job, expected, reply) for reply in bench.peers.time(peer, job.task)]
    if not forms:
        return PeerResult("no form")
    best = min(forms, key=lambda form: (form.status != "ok", form.seconds or math.inf))
    for form in forms:
        taken = f" in {form.seconds:.4g} s" if form.seconds else ""
        best.forms[form.form] = f"{form.status}{taken} {form.message}".strip()
    return best


def compare_with_peers(bench: Bench, job: Job, row: Row, outcome: Outcome, seconds: float) -> None:
    row.seconds, row.bandwidth = seconds, job.traffic / seconds or None
    row.peers = {peer: time_peer(bench, job, peer, outcome) for peer in job.peers}
    statuses = {peer.status for name, peer in row.peers.items() if name != "hdf5"}
    if "disagrees" in statuses and "ok" not in statuses:
        row.error = "no peer agrees with tally"
    if bench.is_above_peak(job, seconds):
        row.error = "tally's time implies more than the card's peak bandwidth"


def race(bench: Bench, job: Job, row: Row) -> None:
    outcome = bench.run(job.command)
    compare_with_peers(bench, job, row, outcome, outcome.loop_seconds / job.command.iterations)


def stream(bench: Bench, job: Job, row: Row) -> None:
    """tally reads ahead before its clock starts, so a tenth of the stack is run and subtracted."""
    short, long = (bench.run(command) for command in reversed(job.commands))
    frames = job.task.shape[0]
    extra = (long.loop_seconds - short.loop_seconds) / (frames - frames // 10)
    compare_with_peers(bench, job, row, long, max(extra, long.loop_seconds / frames))
    row.bandwidth = row.seconds and 2 * job.task.count / frames / row.seconds


def cost(bench: Bench, job: Job, row: Row) -> None:
    """The time of one run of tally over that of another."""
    outcome, baseline = map(bench.run, job.commands)
    row.seconds = outcome.loop_seconds / job.command.iterations
    row.figures = [Figure("", outcome.loop_seconds / baseline.loop_seconds, "x")]
    expected, given = (expected_values(job, each) for each in (baseline, outcome))
    row.error = difference(expected, given, job.tolerance)


def length(bench: Bench, job: Job, row: Row) -> None:
    """The time of an iteration in a long run over that in a short one."""
    long, short = (bench.run(each).loop_seconds / each.iterations for each in job.commands)
    row.figures = [
        Figure("", long / short, "x"),
        Figure("an iteration", 1e6 * long, " µs"),
    ]


def drain(bench: Bench, job: Job, row: Row) -> None:
    """Counts only the bytes that must have left the device before the loop could end."""
    outcome = bench.tally.run(job.command, resident_bytes)
    rate = (outcome.history_bytes - (job.command.history_bytes or 0)) / outcome.loop_seconds
    pinned = gpu.pinned_bandwidth()
    row.figures = [
        Figure("of a pinned copy", 100 * rate / pinned, "%"),
        Figure("beside the loop", rate / 1e9, " GB/s"),
        Figure("on to the disk", outcome.history_bytes / outcome.wall_seconds / 1e9, " GB/s"),
        Figure("resident", outcome.peak_bytes / 1e6, " MB"),
    ]


def cached(bench: Bench, job: Job, row: Row) -> None:
    """`tally info` starts the device and does nothing else."""
    whole = min(bench.tally.run(job.command).wall_seconds for _ in range(3))
    device = min(bench.tally.wall_seconds(["info"]) for _ in range(3))
    row.figures = [Figure("", whole - device, " s")]


def first_compile(bench: Bench, job: Job, row: Row) -> None:
    cache = bench.tally.folder / "empty_cache"
    seconds = bench.tally.wall_seconds(["compile", *job.command.words()], cache)
    row.figures = [Figure("", seconds, " s")]


def resident(bench: Bench, job: Job, row: Row) -> None:
    long, short = (bench.tally.run(command, resident_bytes) for command in job.commands)
    peaks = [outcome.peak_bytes - outcome.history_bytes for outcome in (long, short)]
    row.figures = [
        Figure("history aside", peaks[0] / peaks[1], "x"),
        Figure("in all", long.peak_bytes / 1e6, " MB"),
    ]


def device(bench: Bench, job: Job, row: Row) -> None:
    gauge = gpu.MemoryGauge()
    large, empty = (bench.tally.run(each, lambda _: gauge.used()) for each in job.commands)
    arrays = job.task.count * np.dtype(job.task.dtype).itemsize + large.history_bytes
    used = large.peak_bytes - empty.peak_bytes
    row.figures = [
        Figure("more", (used - arrays) / 1e6, " MB"),
        Figure("of arrays and history", arrays / 1e6, " MB"),
    ]
    if used < arrays / 2:
        row.error = "the samples of device memory do not show the deck's arrays"


def cdo(bench: Bench, job: Job, row: Row) -> None:
    """Both are timed as whole processes, the better of two runs."""
    if not shutil.which("cdo"):
        row.peers["cdo"] = PeerResult("absent")
        return
    outcomes = [bench.tally.run(job.command) for _ in range(2)]
    row.seconds = min(outcome.wall_seconds for outcome in outcomes)
    row.bandwidth = 4 * job.task.count / row.seconds
    words = ["cdo", "-s", "outputf,%.9g,1", "-fldmean", job.task.file]
    reply: Reply = {"form": "fldmean", "seconds": math.inf}
    for _ in range(2):
        start = time.perf_counter()
        done = subprocess.run(
            words, capture_output=True, text=True, timeout=bench.tally.timeout, check=False
        )
        reply["seconds"] = min(reply["seconds"], time.perf_counter() - start)
        reply |= {"error": done.stderr} if done.returncode else {"history": done.stdout.split()}
    row.peers["cdo"] = judge_form(bench, job, expected_values(job, outcomes[0]), reply)


METHODS: dict[str, Callable[[Bench, Job, Row], None]] = {
    "race": race,
    "stream": stream,
    "cost": cost,
    "length": length,
    "drain": drain,
    "cached": cached,
    "compile": first_compile,
    "resident": resident,
    "device": device,
    "cdo": cdo,
}


def measure(bench: Bench, job: Job, machine: str) -> Row:
    bandwidths = (bench.copy_bandwidth, bench.peak_bandwidth)
    row = Row(job.key, job.title, job.task.dtype, machine, *bandwidths)
    try:
        METHODS[job.method](bench, job, row)
    except Exception as error:  # noqa: BLE001 - one row's failure must not cost the others.
        row.error = brief(f"{type(error).__name__}: {error}")
    return row

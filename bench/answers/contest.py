"""Decides which processes to run for a deck, and fills in its row."""

import math
from dataclasses import dataclass, replace

from harness.job import Job
from harness.methods import brief
from harness.workers import Peers

from answers.cases import lasting
from answers.processes import Processes
from answers.rows import DeckRow, Race, Run

PATIENCE = 2  # An engine is killed at this multiple of the best time so far.
LENGTHS_ALLOWED = 5  # Any process is killed at this multiple of the length, plus the timeout.


def calibrate(peers: Peers, peer: str, cases: list[tuple[Job, DeckRow]]) -> None:
    """One JAX process times every loop, and ends before anything else is timed.

    NumPy gets a process for each, since its pace depends on what the heap has held before.
    """
    name = f"plain_{peer}"
    try:
        peers.prepare(peers.worker(name), [job.task for job, _ in cases])
        for job, row in cases:
            reply = peers.time(name, job.task)[0]
            row.pace, row.error = reply.get("seconds"), brief(reply.get("error", ""))
            if peer == "numpy":
                peers.stop()
    finally:
        peers.stop()


def on_time(run: Run, limit: float) -> Run:
    """For a process that should have ended within the limit."""
    return replace(run, message=f"it took over {limit:g} s") if run.status == "over" else run


def compared(run: Run, peer: Run | None, tolerance: float) -> Run:
    if not (tolerance and peer) or run.level is None or peer.level is None:
        return run
    if math.isclose(run.level, peer.level, rel_tol=tolerance):
        return run
    message = f"its first row has a mean of {run.level:.4g}, and the peer's has {peer.level:.4g}"
    return replace(run, message=message)


@dataclass
class Contest:
    processes: Processes
    engines: list[str]
    again: bool
    timeout: float

    def first_compile(self, job: Job, row: DeckRow, length: float) -> None:
        known = row.first_compile and row.first_compile.status == "ok"
        if not known or "compiled" in self.engines:
            run = self.processes.compile(lasting(job, iterations(row, length)), self.timeout)
            row.first_compile = on_time(run, self.timeout)

    def race(self, job: Job, row: DeckRow, length: float) -> Race:
        if not (race := row.race(length)):
            race = Race(length, iterations(row, length))
            row.races.append(race)
        job, limit = lasting(job, race.iterations), self.timeout + LENGTHS_ALLOWED * length
        if self.again or not (race.peer and race.peer.status == "ok"):
            race.peer = on_time(self.processes.run_peer(job, limit), limit)
        self.time_engines(job, race, limit)
        return race

    def time_engines(self, job: Job, race: Race, limit: float) -> None:
        """`auto` goes first, and the engine that it picked last, when the limit is tightest."""

        def time(engine: str) -> None:
            best = min(filter(None, map(race.seconds, race.tally)), default=math.inf)
            run = self.processes.run_tally(job, engine, min(limit, PATIENCE * best))
            run = on_time(run, limit) if best == math.inf else run
            race.tally[engine] = compared(run, race.peer, job.tolerance)

        race.tally = {name: run for name, run in race.tally.items() if name not in self.engines}
        if "auto" in self.engines:
            race.tally.clear()  # The others may be of an earlier build.
            time("auto")
        picked = race.tally["auto"].engine if "auto" in race.tally else "interpreted"
        for engine in sorted({*self.engines} - {"auto"}, key=lambda engine: engine == picked):
            time(engine)


def iterations(row: DeckRow, length: float) -> int:
    assert row.pace
    return max(1, round(length / row.pace))

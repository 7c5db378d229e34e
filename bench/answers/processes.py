"""Times one whole process, with empty caches, and checks what it wrote."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from harness.job import Job
from harness.methods import brief
from harness.tally import text_of
from harness.workers import Peers

from answers.rows import Run

BENCH = Path(__file__).resolve().parent.parent
NO_CACHES = {"CUDA_CACHE_DISABLE": "1", "JAX_ENABLE_COMPILATION_CACHE": "false"}


def kill_session(leader: int) -> None:
    """tally gives each compiler a process group of its own."""
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(entry.name)) == leader:
                os.killpg(os.getpgid(int(entry.name)), signal.SIGKILL)


def time_process(words: list[str], environment: dict[str, str], limit: float) -> Run:
    """A late process is killed with its children, since a compiler would slow the next run."""
    start = time.perf_counter()
    with subprocess.Popen(
        words,
        env=environment,
        cwd=BENCH,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            errors = process.communicate(timeout=limit)[1]
        except subprocess.TimeoutExpired:
            return Run("over")
        finally:
            if process.returncode is None:
                kill_session(process.pid)
    if process.returncode:
        last_words = " ".join(errors.splitlines()[-3:])
        return Run("failed", message=brief(f"status {process.returncode}: {last_words}"))
    return Run("ok", time.perf_counter() - start)


def read_tally(job: Job, output: Path, run: Run) -> Run:
    with h5py.File(output) as file:
        records = [file[name] for name in job.records]
        is_complete = text_of(file.attrs["status"]) == "complete"
        if not is_complete or any(len(record) != job.task.block for record in records):
            return Run("failed", message="it did not do every iteration")
        return replace(
            run,
            loop_seconds=float(np.ravel(file.attrs["loop_seconds"])[0]),
            engine=text_of(file.attrs["engine"]),
            level=float(np.hstack([record[0] for record in records]).mean()),
        )


def read_peer(job: Job, output: Path, run: Run) -> Run:
    with np.load(output) as file:
        history, loop_seconds = file["history"], float(file["loop_seconds"])
    if len(history) != job.task.block:
        return Run("failed", message="it did not do every iteration")
    return replace(run, loop_seconds=loop_seconds, level=float(history[0].mean()))


class Processes:
    def __init__(self, peers: Peers, peer: str) -> None:
        self.tally, self.peer = peers.tally, peer
        self.peer_environment = peers.environment.copy()
        del self.peer_environment["XLA_PYTHON_CLIENT_PREALLOCATE"]  # A lone script has the card.

    def time(
        self,
        words: list[str],
        environment: dict[str, str],
        limit: float,
        output: str,
        read: Callable[[Path, Run], Run],
    ) -> Run:
        """The output's path is added to the words. A run has a folder to itself."""
        with tempfile.TemporaryDirectory(dir=self.tally.folder, ignore_cleanup_errors=True) as name:
            own = {"TALLY_CACHE_DIR": f"{name}/cache", "TMPDIR": name}
            path = Path(name, output)
            run = time_process([*words, str(path)], environment | NO_CACHES | own, limit)
            return read(path, run) if run.status == "ok" else run

    def run_peer(self, job: Job, limit: float) -> Run:
        task = json.dumps(asdict(job.task))
        words = [sys.executable, "-m", "peers.script", f"plain_{self.peer}", task]
        return self.time(words, self.peer_environment, limit, "out.npz", partial(read_peer, job))

    def tally_words(self, verb: str, job: Job, engine: str) -> list[str]:
        return [str(self.tally.program), verb, *replace(job.command, engine=engine).words(), "-o"]

    def run_tally(self, job: Job, engine: str, limit: float) -> Run:
        words = self.tally_words("run", job, engine)
        return self.time(words, dict(os.environ), limit, "out.h5", partial(read_tally, job))

    def compile(self, job: Job, limit: float) -> Run:
        words = self.tally_words("compile", job, "compiled")
        return self.time(words, dict(os.environ), limit, "out.h5", lambda _, run: run)

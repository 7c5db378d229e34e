"""The peers' processes.

A worker reads a request from a line. It replies with a line of JSON for each form that it
knows, `{"form", "seconds", "history", "out"}` or `{"form", "error"}`, and ends with `{}`.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness.job import Task
from harness.tally import Tally

Reply = dict[str, Any]
NATIVE_PEERS = ("cub", "kokkos")
MODULES = {name: name for name in ("jax", "torch", "cupy", "numpy", "numexpr")} | {"hdf5": "h5py"}


class Worker:
    """A process that is started when first asked, and again if it dies."""

    def __init__(self, words: list[str], environment: dict[str, str], folder: Path) -> None:
        self.words, self.environment = words, environment
        handle, name = tempfile.mkstemp(".log", dir=folder)
        os.close(handle)
        self.log = Path(name)
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        if self.process is None or self.process.poll() is not None:
            with self.log.open("w") as log:
                self.process = subprocess.Popen(
                    self.words,
                    env=self.environment,
                    cwd=Path(__file__).resolve().parent.parent,
                    text=True,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                )
        return self.process

    def ask(self, request: str, timeout: float) -> list[Reply]:
        process = self.start()
        replies: list[Reply] = []
        assert process.stdin and process.stdout
        alarm = threading.Timer(timeout, process.kill)
        alarm.start()
        try:
            print(request, file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith("{}"):
                    return replies
                if line.startswith("{"):
                    replies.append(json.loads(line))
        except BrokenPipeError:
            pass  # It died as it started, and its log says why.
        finally:
            late = not alarm.is_alive()
            alarm.cancel()
        self.stop()
        last_words = " ".join(self.log.read_text(errors="replace").splitlines()[-3:])
        cause = f"took over {timeout:g} s" if late else f"died: {last_words}"
        return [*replies, {"form": "worker", "error": cause}]

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


class Peers:
    def __init__(self, tally: Tally, chosen: list[str]) -> None:
        self.tally, self.chosen = tally, chosen
        self.native = tally.program.with_name("bench_native")
        self.workers: dict[str, Worker] = {}
        defaults = {
            "OMP_PROC_BIND": "false",
            "TORCHINDUCTOR_CACHE_DIR": str(tally.folder / "inductor"),
            # Several workers compile side by side, and none may leave a pool busy during a timing.
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "NUMEXPR_MAX_THREADS": str(tally.threads),
            "NUMEXPR_NUM_THREADS": str(tally.threads),
            "OPENBLAS_NUM_THREADS": str(tally.threads),
            # Named, so that JAX cannot fall back to the CPU unnoticed.
            "JAX_PLATFORMS": "cuda" if tally.is_gpu else "cpu",
        }
        self.environment = defaults | dict(os.environ) | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def is_installed(self, peer: str) -> bool:
        if peer in ("cub", "cupy", "torch") and not self.tally.is_gpu:
            return False
        if peer in NATIVE_PEERS:
            return self.native.exists()
        return importlib.util.find_spec(MODULES[peer]) is not None

    def takes_part(self, peer: str) -> bool:
        return peer in self.chosen and self.is_installed(peer)

    def new_worker(self, peer: str) -> Worker:
        python = [sys.executable, "-m", "peers.worker", peer, str(self.tally.folder)]
        words = [str(self.native)] if peer in NATIVE_PEERS else python
        return Worker(words, self.environment, self.tally.folder)

    def worker(self, peer: str) -> Worker:
        name = "cub" if peer in NATIVE_PEERS else peer
        if name not in self.workers:
            self.workers[name] = self.new_worker(peer)
        return self.workers[name]

    def prepare(self, worker: Worker, tasks: list[Task]) -> None:
        """Compiles ahead. Whatever fails here fails again, and is reported, when it is timed."""
        request = {"prepare": [asdict(task) for task in tasks]}
        worker.ask(json.dumps(request), 3 * self.tally.timeout)

    def time(self, peer: str, task: Task) -> list[Reply]:
        request = json.dumps({"time": asdict(task)})
        if peer in NATIVE_PEERS:
            rows, columns = (1, *task.shape)[-2:]
            file = task.inputs[0].path(self.tally.folder, task.dtype)
            words = (task.kind, task.dtype, rows, columns, task.axis, task.block, task.stride, file)
            request = " ".join(map(str, (peer, *words)))
        return self.worker(peer).ask(request, self.tally.timeout)

    def stop(self) -> None:
        for worker in self.workers.values():
            worker.stop()

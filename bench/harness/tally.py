"""Runs the tally program, and reads what it wrote."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from harness.job import CHECKED_ROWS, Command

Gauge = Callable[[int], int]  # Given a process id, returns bytes.


@dataclass
class Outcome:
    loop_seconds: float
    wall_seconds: float
    peak_bytes: int
    history_bytes: int
    arrays: dict[str, np.ndarray]  # Saves whole, and the first rows of records.


def resident_bytes(process: int) -> int:
    """From /proc, since a child's `ru_maxrss` starts at its parent's."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return 0
    return 1024 * max(map(int, re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status)), default=0)


class Tally:
    def __init__(self, program: Path, folder: Path, timeout: float) -> None:
        self.program, self.folder, self.timeout = program, folder, timeout
        self.cache = Path(os.environ.get("TALLY_CACHE_DIR", folder / "cache")).absolute()
        self.compiling: dict[Command, threading.Thread] = {}
        self.info = {line[:10].strip(): line[10:] for line in self.call(["info"]).splitlines()}
        self.device = self.info["device"].rpartition(",")[0]
        self.is_gpu = self.info["back end"].startswith("Cuda")
        threads = re.search(r"(\d+) threads?$", self.device)
        self.threads = int(threads[1]) if threads else len(os.sched_getaffinity(0))

    def machine(self, quick: bool) -> str:
        """The name under which results are kept."""
        return f"{self.device}, {self.info['back end']}" + (", tiny sizes" * quick)

    def call(
        self,
        words: list[str],
        *,
        cache: Path | None = None,
        started: Callable[[subprocess.Popen[str]], None] = lambda process: None,
    ) -> str:
        # A compile shares the cores with many others.
        timeout = self.timeout * (5 if words[0] == "compile" else 1)
        environment = os.environ | {"TALLY_CACHE_DIR": str(cache or self.cache)}
        with subprocess.Popen(
            [self.program, *words],
            env=environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            started(process)
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise RuntimeError(f"tally {words[0]} took over {timeout:g} s") from None
        if process.returncode:
            raise RuntimeError(f"tally {words[0]} gave status {process.returncode}: {errors}")
        return output

    def wall_seconds(self, words: list[str], cache: Path | None = None) -> float:
        start = time.perf_counter()
        self.call(words, cache=cache)
        return time.perf_counter() - start

    def source(self, command: Command) -> str:
        return self.call(["explain", *command.words(), "--source"])

    def compile(self, command: Command) -> None:
        """A deck that fails here fails again, and is reported, when it is run."""
        with suppress(RuntimeError):
            self.call(["compile", *command.words()])

    def compile_in_background(self, command: Command) -> None:
        self.compiling[command] = threading.Thread(target=self.compile, args=[command], daemon=True)
        self.compiling[command].start()

    def run(self, command: Command, gauge: Gauge | None = None) -> Outcome:
        if command in self.compiling:
            self.compiling.pop(command).join()
        output, samples = self.folder / "out.h5", [0]

        def sample(process: subprocess.Popen[str]) -> None:
            while gauge and process.returncode is None:
                samples.append(gauge(process.pid))
                time.sleep(0.002)

        start = time.perf_counter()
        self.call(
            ["run", *command.words(), "-o", str(output), "--quiet"],
            started=lambda process: threading.Thread(target=sample, args=[process]).start(),
        )
        wall_seconds = time.perf_counter() - start
        arrays, history_bytes = {}, 0
        with h5py.File(output) as file:
            if text_of(file.attrs["status"]) != "complete":
                raise RuntimeError("tally did not do every iteration")
            for name, dataset in file.items():
                kind = text_of(dataset.attrs.get("tally_kind", ""))
                if kind == "record":
                    arrays[name] = dataset[:CHECKED_ROWS]
                    history_bytes += dataset.nbytes
                elif kind == "save":
                    arrays[name] = dataset[()]
            loop_seconds = float(np.ravel(file.attrs["loop_seconds"])[0])
        output.unlink()
        return Outcome(loop_seconds, wall_seconds, max(samples), history_bytes, arrays)


def text_of(attribute: bytes | str) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else attribute

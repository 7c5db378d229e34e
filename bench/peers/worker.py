"""One peer's process: `python -m peers.worker PEER FOLDER`. See harness/workers.py."""

import importlib
import json
import math
import os
import sys
import time
from pathlib import Path
from typing import Any, TextIO

from harness.agreement import sample_history
from harness.job import Task

from peers.form import Form

WINDOW_SECONDS = 0.03


def seconds_a_call(form: Form) -> float:
    """The best of three timings. Calls are queued back to back, so that their latency is hidden."""

    def time_calls(repeats: int) -> float:
        form.wait()
        start = time.perf_counter()
        for _ in range(repeats):
            form.run()
        form.wait()
        return (time.perf_counter() - start) / repeats

    once = time_calls(1)
    if once > 3 * WINDOW_SECONDS:
        return once
    repeats = math.ceil(WINDOW_SECONDS / once)
    return min(once, time_calls(repeats), time_calls(repeats))


def measure(form: Form, task: Task) -> dict[str, Any]:
    """The first call is the warm-up, and gives the results."""
    results = form.run()
    form.wait()
    values = {name: form.to_host(array) for name, array in results.items()}
    if "history" in values:
        values["history"] = sample_history(values["history"])
    reply: dict[str, Any] = {name: array.tolist() for name, array in values.items()}
    return reply | {"seconds": seconds_a_call(form) / (form.iterations or task.block)}


def answer(peer: Any, task: Task, folder: Path, replies: TextIO) -> None:
    for name, build in peer.forms(task, folder).items():
        try:
            reply = measure(build(), task)
        except Exception as error:  # noqa: BLE001 - the next form may still work.
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps({"form": name} | reply), file=replies, flush=True)


def main() -> None:
    # Whatever a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    peer, folder = importlib.import_module(f"peers.with_{sys.argv[1]}"), Path(sys.argv[2])
    for request in map(json.loads, sys.stdin):
        if "prepare" in request:
            peer.prepare([Task.from_json(task) for task in request["prepare"]])
        else:
            answer(peer, Task.from_json(request["time"]), folder, replies)
        print("{}", file=replies, flush=True)


if __name__ == "__main__":
    main()

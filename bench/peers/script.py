"""A peer's whole run of one deck: `python -m peers.script PEER TASK OUTPUT`. The task is JSON."""

import importlib
import json
import sys
import time

import numpy as np
from harness.job import Task


def main() -> None:
    peer, task, output = sys.argv[1:]
    form = importlib.import_module(f"peers.with_{peer}").build(Task.from_json(json.loads(task)))
    form.wait()
    start = time.perf_counter()
    history = form.to_host(form.run()["history"])
    np.savez(output, history=history, loop_seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main()

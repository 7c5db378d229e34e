"""numexpr, on as many threads as tally. NumPy sums, as numexpr would do that on one thread."""

from functools import partial
from pathlib import Path

import numexpr
import numpy as np
from harness.job import Task

from peers.form import Array, Forms
from peers.with_numpy import in_place


def logistic(x: np.ndarray, spare: np.ndarray, i: int) -> Array:
    # A literal 3.9 would make the whole expression float64.
    return numexpr.evaluate("r * x * (1 - x)", {"x": x, "r": x.dtype.type(3.9)}, out=x).sum()


def twenty(x: np.ndarray, spare: np.ndarray, i: int) -> Array:
    centres = (x.dtype.type(0.001 * i + 0.05 * d) for d in range(20))
    return [numexpr.evaluate("(x - c) ** 2", {"x": x, "c": c}, out=spare).sum() for c in centres]


def forms(task: Task, folder: Path) -> Forms:
    step = logistic if task.kind == "logistic" else twenty
    return {"evaluate": partial(in_place, task, folder, step)}

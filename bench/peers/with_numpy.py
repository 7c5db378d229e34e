"""NumPy, with every temporary allocated before the loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from harness.inputs import read_input
from harness.job import Task

from peers import detector
from peers.form import Array, Form, Forms

# Given x, a spare array like it and the iteration, returns a row of the history.
InPlaceStep = Callable[[np.ndarray, np.ndarray, int], Array]


def logistic(x: np.ndarray, spare: np.ndarray, i: int) -> Array:
    np.subtract(1, x, out=spare)
    x *= 3.9
    x *= spare
    return x.sum()


def twenty(
    reduce: Callable[[np.ndarray], Array], x: np.ndarray, spare: np.ndarray, i: int
) -> Array:
    return [reduce(np.subtract(x, 0.001 * i + 0.05 * d, out=spare)) for d in range(20)]


def copy(x: np.ndarray, spare: np.ndarray, i: int) -> Array:
    np.copyto(spare, x)
    return 0


def in_place(task: Task, folder: Path, step: InPlaceStep) -> Form:
    x = np.array(read_input(folder, task.inputs[0], task.dtype)[: task.count])
    spare = np.empty_like(x)
    return Form(lambda: {"history": [step(x, spare, i) for i in range(task.block)]})


def detector_loop(task: Task) -> Form:
    buffer = np.empty(task.shape[1:], np.uint16)
    return Form(detector.loop(np, task, buffer, lambda: buffer), iterations=detector.FRAMES)


def forms(task: Task, folder: Path) -> Forms:
    if task.kind == "detector":
        return {"h5py loop": partial(detector_loop, task)}
    by_kind: dict[str, dict[str, InPlaceStep]] = {
        "copy": {"copyto": copy},
        "logistic": {"in place": logistic},
        "twenty": {
            "square, sum": partial(twenty, lambda d: np.square(d, out=d).sum()),
            "dot": partial(twenty, lambda d: d @ d),
        },
    }
    return {
        name: partial(in_place, task, folder, step) for name, step in by_kind[task.kind].items()
    }

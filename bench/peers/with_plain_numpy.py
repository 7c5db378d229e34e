"""NumPy as a user's script has it: its own inputs, and the deck's expressions in a Python loop."""

from functools import partial
from pathlib import Path

import numpy as np
from harness.job import Input, Task

from peers import decks
from peers.form import Array, Form, Forms

RANDOM = np.random.default_rng(1)
NUMPY = decks.Library(
    np,
    normal=lambda like, i: RANDOM.standard_normal(like.shape, like.dtype),
    bincount=lambda keys, weights, length: np.bincount(keys, weights, length),
)


def draw(task: Task, given: Input) -> Array:
    if given.integer:
        return RANDOM.integers(int(given.low), int(given.high), task.shape)
    unit = RANDOM.random(task.shape, np.dtype(task.dtype))
    return (
        unit if (given.low, given.high) == (0, 1) else given.low + (given.high - given.low) * unit
    )


def build(task: Task) -> Form:
    state, data = decks.start(np, task, tuple(draw(task, given) for given in task.inputs))
    step, may_stop = decks.step(NUMPY, task), task.kind == "heat"

    def run() -> dict[str, Array]:
        nonlocal state
        rows = []
        for i in range(task.block):
            state, row = step(state, data, i)
            rows.append(row)
            if may_stop and decks.has_converged(row):
                break
        return {"history": np.array(rows)}

    return Form(run)


def prepare(tasks: list[Task]) -> None:
    """There is nothing to compile."""


def forms(task: Task, folder: Path) -> Forms:
    return {"loop": partial(build, task)}

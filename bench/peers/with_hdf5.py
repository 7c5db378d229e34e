"""A bare read: every frame into one buffer, with nothing computed."""

from functools import partial
from pathlib import Path

import numpy as np
from harness.job import Task

from peers.detector import frame_reader
from peers.form import Array, Form, Forms

MOST_FRAMES = 96


def bare_read(task: Task) -> Form:
    read = frame_reader(task, np.empty(task.shape[1:], np.uint16))
    frames = min(MOST_FRAMES, task.shape[0])

    def run() -> dict[str, Array]:
        for frame in range(frames):
            read(frame)
        return {}

    return Form(run, iterations=frames)


def forms(task: Task, folder: Path) -> Forms:
    return {"H5Dread": partial(bare_read, task)}

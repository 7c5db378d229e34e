"""Keeps the latest inputs on the device, since jobs that follow one another often share them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from harness.inputs import read_input
from harness.job import Input, Task

from peers.form import Array, Arrays

Upload = Callable[[np.ndarray], Array]


@lru_cache(maxsize=3)
def uploaded(folder: Path, given: Input, dtype: str, upload: Upload, size: int) -> Array:
    """`size` tells a file that has grown from the one in the cache."""
    return upload(read_input(folder, given, dtype))


def flat_inputs(task: Task, folder: Path, upload: Upload) -> Arrays:
    """Each is a whole file, of which the task takes the first `count` elements."""
    return tuple(
        uploaded(folder, given, task.dtype, upload, given.path(folder, task.dtype).stat().st_size)
        for given in task.inputs
    )

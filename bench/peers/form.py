"""What a peer offers for a task: its ways of doing it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # Of whichever framework.
Arrays = tuple[Array, ...]


@dataclass
class Form:
    """`run` queues a block of iterations, and returns their "history" and their sampled "out"."""

    run: Callable[[], dict[str, Array]]
    wait: Callable[[], object] = lambda: None
    to_host: Callable[[Array], np.ndarray] = np.asarray
    iterations: int | None = None  # Where a block is not the task's.


# Each is built only when its turn comes, so that one that fails spoils no other.
Forms = dict[str, Callable[[], Form]]

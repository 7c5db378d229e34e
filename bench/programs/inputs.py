"""Arguments for the programs, at sizes that fill a GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np


def makers(quick: bool) -> dict[str, Callable[[], tuple[Any, ...]]]:
    rng = np.random.default_rng(1)
    side, many = (64, 2**10) if quick else (4096, 2**22)
    grid = side, side

    def clusters() -> Any:
        return rng.normal(0, 0.7, (5, 4))[rng.integers(0, 5, many)] + rng.normal(size=(many, 4))

    def beams() -> Any:
        return 0.4 * rng.standard_normal(4 * many) + np.resize([2.0, -2.0], 4 * many)

    return {
        "heat_plate": lambda: (20 + 60 * rng.random(grid), 1.1e-4, 1 / side, 300),
        "shallow_water": lambda: (rng.random(grid), 2.0e4, 150.0, 200),
        "poisson_cg": lambda: (rng.standard_normal(grid), 0.01, 1e-8, 200),
        "kmeans": lambda: (clusters(), 5, 20),
        "game_of_life": lambda: ((rng.random((2 * side, 2 * side)) < 0.3).astype(np.uint8), 120),
        "heston_barrier_option": lambda: (
            *rng.standard_normal((2, 32, many)),
            100.0,
            102.0,
            130.0,
            0.03,
            1.0,
        ),
        "two_stream_pic": lambda: (rng.uniform(0, 30, 4 * many), beams(), 30.0, 1024, 0.1, 40),
    }

"""The detector deck as an h5py loop, for NumPy or CuPy."""

from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from harness.files import DISTINCT_FRAMES
from harness.job import Task

from peers.form import Array

FRAMES = 2 * DISTINCT_FRAMES


def frame_reader(task: Task, buffer: np.ndarray) -> Callable[[int], None]:
    """Reads with one call of H5Dread, and with no chunk cache, which would only add a copy."""
    dataset = h5py.File(task.file, rdcc_nbytes=0)["frames"]
    whole, part = h5py.h5s.create_simple((1, *buffer.shape)), dataset.id.get_space()

    def read(frame: int) -> None:
        part.select_hyperslab((frame % task.shape[0], 0, 0), (1, *buffer.shape))
        dataset.id.read(whole, part, buffer)

    return read


def loop(
    xp: Any, task: Task, buffer: np.ndarray, send: Callable[[], Array]
) -> Callable[[], dict[str, Array]]:
    """`send` returns the frame that is in `buffer`, as an array of `xp`."""
    with h5py.File(task.file) as file:
        dark, gain, ring = (xp.asarray(file[name][()]) for name in ("dark", "gain", "ring"))
    ring = ring.ravel().astype(np.intp)
    pixels, read = xp.bincount(ring), frame_reader(task, buffer)
    kept = slice(None, None, task.stride)

    def run() -> dict[str, Array]:
        sums, squares, rows = xp.zeros(dark.shape), xp.zeros(dark.shape), []
        for frame in range(FRAMES):
            read(frame)
            image = (send() - dark) * gain
            wide = image.astype(np.float64)
            # For equal bins this is quicker than `histogram`. The end bins take what is outside.
            places = xp.clip(xp.floor(image * 0.25) + 1, 0, 257).astype(np.intp)
            spectrum = xp.bincount(places.ravel(), minlength=258)[1:-1].astype(np.float64)
            profile = xp.bincount(ring, wide.ravel()) / pixels
            rows.append(xp.concatenate([xp.stack([wide.sum(), wide.max()]), spectrum, profile]))
            sums += wide
            wide *= wide
            squares += wide
        level, power = (each[kept, kept].ravel() / FRAMES for each in (sums, squares))
        return {"history": xp.stack(rows), "out": xp.concatenate([level, power - level * level])}

    return run

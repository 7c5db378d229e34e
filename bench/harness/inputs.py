"""The peers' random inputs: raw files that hold, bit for bit, what a deck's `uniform` makes."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from harness.job import Input, Task

CHUNK = 1 << 18  # Elements: few enough to stay in cache.
HALF, LOW = np.uint64(32), np.uint64(0xFFFFFFFF)


def philox(blocks: np.ndarray, call: int) -> np.ndarray:
    """Philox4x32-10 outside a loop, with the seed `call + 1`: four words a block."""
    a, b, c, d = blocks, *(np.full_like(blocks, word) for word in (call << 16, 0, 0))
    for turn in range(10):
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a = (q >> HALF) ^ b ^ (np.uint64(call + 1 + turn * 0x9E3779B9) & LOW)
        c = (p >> HALF) ^ d ^ (np.uint64(turn * 0xBB67AE85) & LOW)
        b, d = q & LOW, p & LOW
    return np.stack([a, b, c, d], axis=-1).ravel()


def unit_chunk(call: int, dtype: str, start: int) -> np.ndarray:
    each = 4 if dtype == "float32" else 2
    words = philox(np.arange(start // each, (start + CHUNK) // each, dtype=np.uint64), call)
    if dtype == "float32":
        return (words >> np.uint64(8)).astype(np.float32) * np.float32(2.0**-24)
    return ((words[1::2] << HALF | words[::2]) >> np.uint64(11)) * 2.0**-53


def write_chunk(folder: Path, dtype: str, counts: dict[Input, int], start: int) -> None:
    """Inputs of one call number share their random numbers."""
    units: dict[int, np.ndarray] = {}
    for given, count in counts.items():
        if start >= count:
            continue
        if given.call not in units:
            units[given.call] = unit_chunk(given.call, dtype, start)
        values = given.low + (given.high - given.low) * units[given.call]
        values = values.astype(np.int32) if given.integer else values
        with given.path(folder, dtype).open("r+b") as file:
            file.seek(start * values.itemsize)
            file.write(values.data)


def write_inputs(folder: Path, tasks: Iterable[Task]) -> None:
    """A shorter array is the start of a longer one, so each file is as long as any task needs."""
    wanted: dict[str, dict[Input, int]] = {}
    for task in tasks:
        for given in task.inputs:
            counts = wanted.setdefault(task.dtype, {})
            counts[given] = max(counts.get(given, 0), task.count)
            given.path(folder, task.dtype).touch()
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for dtype, counts in wanted.items():
            starts = range(0, max(counts.values()), CHUNK)
            list(pool.map(partial(write_chunk, folder, dtype, counts), starts))


def read_input(folder: Path, given: Input, dtype: str) -> np.ndarray:
    """Mapped copy-on-write, since PyTorch wants a writable array."""
    return np.memmap(given.path(folder, dtype), np.int32 if given.integer else dtype, "c")

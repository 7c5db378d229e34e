"""The files that some jobs read: matrices, detector stacks, a climate run and long decks."""

import os
import shutil
import zlib
from pathlib import Path

import h5py
import numpy as np

from harness.job import Job

DISTINCT_FRAMES = 8  # They repeat, so each pixel has the same statistics over any multiple of this.


def write_poisson(path: Path, side: int) -> None:
    """The five-point Laplacian, in compressed rows."""
    cell = np.arange(side * side, dtype=np.int32)
    row, column = np.divmod(cell, side)
    present = np.stack([row > 0, column > 0, cell >= 0, column < side - 1, row < side - 1], axis=1)
    neighbours = cell[:, None] + np.array([-side, -1, 0, 1, side], np.int32)
    with h5py.File(path, "w") as file:
        file["A/data"] = np.broadcast_to([-1.0, -1.0, 4.0, -1.0, -1.0], present.shape)[present]
        file["A/indices"] = neighbours[present]
        file["A/indptr"] = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32)


def write_stack(path: Path, frames: int, side: int, deflate: bool) -> None:
    """Powder rings with counting noise, a chunk to a frame. Deflate comes after shuffle."""
    random = np.random.default_rng(1)
    offsets = np.arange(side) - (side - 1) / 2
    radius = np.hypot(offsets[:, None], offsets)
    dark = random.uniform(90, 110, radius.shape).astype(np.float32)
    signal = 350 + 250 * np.cos(radius / 20)
    chunks = []
    for _ in range(DISTINCT_FRAMES):
        frame = (dark + random.normal(signal, np.sqrt(signal))).astype("<u2")
        shuffled = frame.view(np.uint8).reshape(-1, 2).T.tobytes()
        chunks.append(zlib.compress(shuffled, 4) if deflate else frame.tobytes())
    with h5py.File(path, "w") as file:
        file["dark"], file["ring"] = dark, radius.astype(np.int32)
        file["gain"] = random.uniform(0.9, 1.1, radius.shape).astype(np.float32)
        filters = {"compression": "gzip", "shuffle": True} if deflate else {}
        shape = (frames, side, side)
        stack = file.create_dataset("frames", shape, "<u2", chunks=(1, side, side), **filters)
        for k in range(frames):
            stack.id.write_direct_chunk((k, 0, 0), chunks[k % DISTINCT_FRAMES])


def write_climate(path: Path, steps: int, rows: int, columns: int) -> None:
    """HDF5 with dimension scales, which is netCDF-4."""
    latitude = (np.arange(rows) + 0.5) * 180 / rows - 90
    axes = {
        "time": (np.arange(steps, dtype=float), "days since 2000-01-01"),
        "lat": (latitude, "degrees_north"),
        "lon": (np.arange(columns) * 360 / columns, "degrees_east"),
    }
    noise = np.random.default_rng(1).normal(size=(rows, columns))
    field = (250 + 50 * np.cos(np.radians(latitude))[:, None] + noise).astype(np.float32)
    with h5py.File(path, "w") as file:
        tas = file.create_dataset("tas", (steps, rows, columns), "f4", chunks=(1, rows, columns))
        for axis, (name, (values, units)) in enumerate(axes.items()):
            file[name] = values
            file[name].attrs["units"] = np.bytes_(units)
            file[name].make_scale(name)
            tas.dims[axis].attach_scale(file[name])
        for step in range(steps):
            tas[step] = field + step % 10


def write_records(path: Path, twenty: Path, records: int) -> None:
    """The deck `twenty` with another number of records."""
    head = twenty.read_text().partition("    record(")[0].partition("\n")[2]
    line = "    record(d{:03}=sum((x - (c + {})) ** 2))\n"
    path.write_text(head + "".join(line.format(d, d / records) for d in range(records)))


def write_files(job: Job, decks: Path) -> None:
    task, path = job.task, Path(job.task.file)
    if task.kind == "records":
        for command in job.commands:
            records = int(command.deck.stem.rpartition("_")[2])
            write_records(command.deck, decks / "twenty.tally", records)
    elif job.method == "device" and job.baseline:
        job.baseline.deck.write_text("save(nothing=0)\n")  # It only starts the device.
    elif not task.file or path.exists():
        return
    elif task.kind == "cg":
        write_poisson(path, task.shape[0])
    elif task.kind == "detector":
        for command, frames in zip(job.commands, (task.shape[0], task.shape[0] // 10), strict=True):
            path = Path(str(dict(command.parameters)["file"]))
            write_stack(path, frames, task.shape[1], path.name.startswith("deflate"))
    elif shutil.which("cdo"):
        write_climate(path, *task.shape)
    os.sync()  # Or the kernel writes them out on the cores of whichever program runs first.

"""Reads results and their axes from outputs, and pairs rows for --against."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tally_plot import LINE_LETTERS, Axis, InputError, Result, literal
from tally_plot.dates import as_dates

FORMAT_VERSION = 1


class UnpairedError(Exception):
    """Why a result cannot be drawn against what was asked for."""


@dataclass(frozen=True)
class Run:
    path: str
    file: h5py.Group
    parameters: dict[str, Any]
    names: list[str]


def text_attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def read_run(path: str) -> Run:
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file")
    if not h5py.is_hdf5(path):
        raise InputError(f"{path}: it is not a tally output")
    try:
        file = h5py.File(path, "r")["/"]  # The root keeps the deck's order, and the file may not.
        if "tally_version" not in file.attrs:
            raise InputError(f"{path}: it is not a tally output")
        if (version := file.attrs.get("format_version")) != FORMAT_VERSION:
            raise InputError(
                f"{path}: it has format version {version}, "
                f"and this tally reads version {FORMAT_VERSION}"
            )
        names = [name for name, item in file.items() if "tally_kind" in item.attrs]
        return Run(path, file, json.loads(text_attribute(file, "parameters")), names)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def is_in_order(values: np.ndarray) -> bool:
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    return bool(np.all(np.isfinite(values)) and (np.all(rises) or np.all(falls)))


def is_record(dataset: h5py.Dataset) -> bool:
    return text_attribute(dataset, "tally_kind") == "record"


def is_called(coordinate: h5py.Dataset, name: str) -> bool:
    """Whether it has the name, or that and the suffix that an axis gets when its name is taken."""
    return f"{coordinate.name}_".startswith(f"/{name}_")


def scale_of(dataset: h5py.Dataset, position: int = 0) -> h5py.Dataset:
    """What stands for a dimension. A scale is attached to none, and stands for its own."""
    return next(iter(dataset.dims[position].values()), dataset)


def coordinates_of(dataset: h5py.Dataset, position: int) -> list[h5py.Dataset]:
    """Those that the dataset names along this axis, such as the frames' time, then the scale."""
    scale = scale_of(dataset, position)
    named = [dataset.file[name] for name in text_attribute(dataset, "coordinates").split()]
    return [
        item
        for item in [*named, scale]
        if item != dataset and item.ndim == 1 and scale_of(item) == scale
        if not text_attribute(item, "NAME").startswith("This is a netCDF dimension")
    ]


def times_of(dataset: h5py.Dataset) -> list[h5py.Dataset]:
    """The coordinates of a record's rows other than the loop index, with the frames' first."""
    found = coordinates_of(dataset, 0) if is_record(dataset) else []
    return sorted((item for item in found if item != scale_of(dataset)), key=is_record)


def make_axis(source: h5py.Dataset, centres: np.ndarray, bounds: np.ndarray | None = None) -> Axis:
    name, units = source.name.lstrip("/"), text_attribute(source, "units")
    if name.partition("_")[0] == "iteration" and "tally_kind" not in source.attrs:
        name = "iteration"
    long_name = text_attribute(source, "long_name")
    axis = Axis(name, centres, bounds, units)
    axis = as_dates(axis, text_attribute(source, "calendar").lower() or "standard")
    if axis.calendar:
        units = "" if axis.calendar == "standard" else f"{axis.calendar} calendar"
    suffix = f" ({units})" if units else ""
    fits = long_name and len(long_name + suffix) <= LINE_LETTERS
    return replace(axis, label=literal((long_name if fits else name) + suffix))


def usual_axis(dataset: h5py.Dataset, position: int) -> Axis:
    """The first coordinate that is in order, or the index."""
    for item in coordinates_of(dataset, position):
        if is_in_order(centres := item[()]):
            bounds = text_attribute(item, "bounds")
            return make_axis(item, centres, dataset.file[bounds][()] if bounds else None)
    label = f"index along axis {position}" if dataset.ndim > 1 else "index"
    return Axis(label, np.arange(dataset.shape[position]), is_index=True)


def pair_rows(dataset: h5py.Dataset, run: Run, name: str) -> tuple[h5py.Dataset, Any, Any]:
    """What `name` means for this dataset, and the indices of its rows and the dataset's that pair."""
    if not 1 <= dataset.ndim <= (2 if is_record(dataset) else 1):
        raise UnpairedError("only scalar and vector records, and saved vectors, can be")
    if name not in run.names:
        if name == "iteration" and is_record(dataset):
            return scale_of(dataset), ..., ...
        for time in times_of(dataset):
            if name == "time" or is_called(time, name):
                return time, ..., ...
        raise UnpairedError(f"it has no {name}")
    source = run.file[name]
    if is_record(source) != is_record(dataset):
        raise UnpairedError("one is a record and the other is saved")
    if source.ndim != 1 or not (is_record(source) or source.shape == dataset.shape):
        raise UnpairedError(f"their shapes are {dataset.shape} and {source.shape}")
    own, other = scale_of(dataset), scale_of(source)
    if own == other or not is_record(source):
        return source, ..., ...
    # An inner loop's axis says which loop it is, and those of outermost loops say nothing.
    if text_attribute(own, "long_name") != text_attribute(other, "long_name"):
        raise UnpairedError("an inner loop's records pair only with those of the same loop")
    _, rows, others = np.intersect1d(own[()], other[()], return_indices=True)
    if len(rows) == 0:
        raise UnpairedError("they have no iteration in common")
    return source, others[rows.argsort()], np.sort(rows)


def read_result(run: Run, number: int, name: str, against: str | None, is_named: bool) -> Result:
    """Of more than two axes, reads a record's last row and the middle of any others."""
    dataset, title = run.file[name], name
    units = literal(text_attribute(dataset, "units"))
    if dataset.size == 0:
        return Result(title, units, np.empty(0), [], False, number)
    fixed = [extent // 2 for extent in dataset.shape[:-2]]
    if fixed and is_record(dataset):
        fixed[0] = len(dataset) - 1
    if fixed:
        title += f"[{', '.join(map(str, fixed))}]" + (", the last row" * is_record(dataset))
    if dataset.ndim and (long_name := text_attribute(dataset, "long_name")):
        title += ": " + textwrap.shorten(long_name, 2 * LINE_LETTERS, placeholder="...")
    values, axes = np.asarray(dataset[tuple(fixed)]), []
    if against is not None:
        try:
            source, source_rows, rows = pair_rows(dataset, run, against)
            centres = source[()][source_rows]
            if values.ndim == 2 and not is_in_order(centres):
                raise UnpairedError(f"a heat map needs '{against}' to rise or fall throughout")
            values, axes = values[rows], [replace(make_axis(source, centres), is_chosen=True)]
        except UnpairedError as why:
            if is_named:
                raise InputError(
                    f"{run.path}: cannot draw '{name}' against '{against}': {why}"
                ) from why
    axes += [usual_axis(dataset, k) for k in range(len(fixed) + len(axes), dataset.ndim)]
    return Result(title, units, values, axes, is_record(dataset) and not fixed, number)


def check_against(runs: Sequence[Run], name: str) -> None:
    results = [run.file[own] for run in runs for own in run.names]
    times = [time for result in results for time in times_of(result)]
    choices = ["iteration"] * any(map(is_record, results)) + ["time"] * bool(times)
    choices += [item.name.lstrip("/") for item in times + results if item.ndim == 1]
    if name not in choices:
        problem = f"the output has no {name if name in ('time', 'iteration') else repr(name)}"
        if any(name in run.names for run in runs):
            problem = f"'{name}' is not a scalar record or a saved vector"
        listed = ", ".join(dict.fromkeys(choices)) or "nothing"
        raise InputError(f"{problem} to draw against (it has {listed})")


def read_results(runs: Sequence[Run], names: list[str], against: str | None) -> list[list[Result]]:
    """For each name, its result in each run that has it."""
    known = list(dict.fromkeys(name for run in runs for name in run.names))
    if against is not None:
        check_against(runs, against)
    if not (wanted := dict.fromkeys(names or [name for name in known if name != against])):
        other = f" against '{against}'" if known else ""
        raise InputError(f"{runs[0].path}: it has no results to plot{other}")
    for name in names:
        if name not in known:
            raise InputError(f"the output has no result '{name}' (it has {', '.join(known)})")
    read = partial(read_result, against=against, is_named=bool(names))
    return [
        [read(run, number, name) for number, run in enumerate(runs) if name in run.names]
        for name in wanted
    ]

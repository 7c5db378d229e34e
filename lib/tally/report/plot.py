#!/usr/bin/env python3
"""Draws tally outputs. `tally plot` starts this script, which is installed as tally-plot."""

from __future__ import annotations

import argparse
import json
import math
import re
import signal
import sys
import textwrap
import warnings
from calendar import month_abbr
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

try:
    import cftime
except ImportError:
    cftime = None

FORMAT_VERSION = 1
SUFFIXES = (".png", ".svg", ".pdf")
PANEL_INCHES = (5.2, 3.4)
DOTS_PER_INCH = 150
MOST_PANELS = 60
MOST_STRETCHES = 2000  # Of a line: several for each pixel.
MOST_CELLS = 300  # Along a side of a map: fewer than its pixels, so that every cell shows.
MOST_MARKERS = 50
MOST_CURVE_POINTS = 20_000  # Of a line that turns back.
CURVE_CELLS = 500  # Along a side of the grid that thins such a line: about a pixel each.
LINE_LETTERS = 42  # What fits along a side of a panel.
LINE_STYLES = ("-", "--", ":", "-.")

EPOCH = "milliseconds since 2000-01-01"  # All dates are drawn in these units, so that runs line up.
DAY = 86_400_000
MONTH, YEAR = 30 * DAY, 360 * DAY  # Nominal: they only choose a step.
DATE, CLOCK = "{0.year:04}-{0.month:02}-{0.day:02}", "{0.hour:02}:{0.minute:02}"
# A unit, its round multiples, a tick's label, and what is written under that where it changes.
TICK_STEPS = (
    (1, (1, 2, 5, 10, 20, 50, 100, 200, 500), "{0.second:02}.{milli:03}", f"{DATE} {CLOCK}"),
    (1000, (1, 2, 5, 10, 15, 30), CLOCK + ":{0.second:02}", DATE),
    (60_000, (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720), CLOCK, DATE),
    (DAY, (1, 2, 5, 10, 15), "{month} {0.day}", "{0.year:04}"),
    (MONTH, (1, 2, 3, 6), "{month}", "{0.year:04}"),
    (YEAR, tuple(n * 10**power for power in range(6) for n in (1, 2, 5)), "{0.year:04}", ""),
)


class InputError(Exception):
    """Bad usage or input: exit status 2."""


class UnpairedError(Exception):
    """Why a result cannot be drawn against what was asked for."""


@dataclass(frozen=True)
class Axis:
    label: str
    centres: np.ndarray
    bounds: np.ndarray | None = None
    units: str = ""
    calendar: str = ""  # Only of dates, whose units are EPOCH.
    is_index: bool = False
    is_chosen: bool = False  # By --against.

    def edges(self) -> np.ndarray:
        if self.bounds is not None:
            return np.append(self.bounds[:, 0], self.bounds[-1, 1])
        centres = self.centres.astype(float)
        halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
        inner = centres[:-1] + halves
        return np.concatenate([centres[:1] - halves[0], inner, centres[-1:] + halves[-1]])


@dataclass(frozen=True)
class Result:
    """A record or saved value of one run, cut down to at most two axes."""

    title: str
    units: str
    values: np.ndarray
    axes: list[Axis]
    is_record: bool
    run: int


@dataclass(frozen=True)
class Run:
    path: str
    file: h5py.Group
    parameters: dict[str, Any]
    names: list[str]


Panel = Callable[[Axes], None]


def text_attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def printable(text: str) -> str:
    """Text that a terminal will not act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def literal(text: str) -> str:
    """matplotlib takes what lies between dollar signs for a formula."""
    return printable(text).replace("$", r"\$")


@cache
def warn_once(message: str) -> None:
    print(f"tally: warning: {printable(message)}", file=sys.stderr)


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


def stem(name: str) -> str:
    """Without the suffix that an axis gets when its name is taken."""
    return re.sub(r"^/|_\d+$", "", name)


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


def as_dates(axis: Axis, calendar: str) -> Axis:
    """Converts CF time to EPOCH. Any other axis, or one that cannot be read, stays as it is."""
    if not re.match(r"\s*\w+\s+since\s", axis.units, re.IGNORECASE):
        return axis
    if cftime is None:
        warn_once(f"times are drawn as numbers: dates need cftime, which {sys.executable} lacks")
        return axis
    try:
        origin, later = cftime.num2date([0, 1], axis.units, calendar)
        start, unit = cftime.date2num(origin, EPOCH), (later - origin).total_seconds() * 1000
        centres = start + unit * axis.centres.astype(float)
        reach = 1.2 * np.abs(centres[np.isfinite(centres)]).max(initial=0)
        cftime.num2date([-reach, reach], EPOCH, calendar)  # It must also reach the margins.
    except (ValueError, OverflowError, TypeError) as error:
        what = f"'{axis.units}' in the calendar '{calendar}'"
        warn_once(f"times are drawn as numbers: cftime cannot read {what}: {error}")
        return axis
    bounds = None if axis.bounds is None else start + unit * axis.bounds.astype(float)
    return Axis(axis.label, centres, bounds, EPOCH, origin.calendar)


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
            if name == "time" or stem(name) == stem(time.name):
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


def run_labels(runs: Sequence[Run]) -> list[str]:
    """The parameters that differ, with the file's name where they do not tell runs apart."""
    settings = [[f"{name}={value}" for name, value in run.parameters.items()] for run in runs]
    shared = set(settings[0]).intersection(*settings)
    labels = [", ".join(text for text in own if text not in shared) for own in settings]
    return [
        label if label and labels.count(label) == 1 else f"{runs[i].path} {label}".strip()
        for i, label in enumerate(labels)
    ]


def finite_values(results: Sequence[Result]) -> np.ndarray:
    return np.concatenate([result.values[np.isfinite(result.values)] for result in results])


def spans_decades(values: np.ndarray) -> bool:
    """Judged by quantiles, since noise and ramps also have a few values close to zero."""
    positive = values[values > 0]
    if np.any(values < 0) or len(positive) <= len(values) / 2:
        return False
    low, high = np.quantile(positive, [0.05, 0.95], method="nearest")
    return bool(high / 100 > low)


def line_points(values: np.ndarray) -> np.ndarray:
    """The positions worth drawing: the ends, and each stretch's least and greatest."""
    count = len(values)
    if count <= 2 * MOST_STRETCHES:
        return np.arange(count)
    length = math.ceil(count / MOST_STRETCHES)
    stretches = np.pad(values, (0, -count % length), mode="edge").reshape(-1, length)
    known = np.isfinite(stretches)
    starts = np.arange(0, count, length)
    least = starts + np.where(known, stretches, np.inf).argmin(axis=1)
    greatest = starts + np.where(known, stretches, -np.inf).argmax(axis=1)
    return np.unique(np.concatenate([[0, count - 1], least, greatest]))


def curve_points(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, bool]:
    """The positions worth drawing of a line that turns back, and whether they may be joined.

    Points that stay in one cell of a fine grid are dropped. If too many are left, one is kept for
    each cell visited, and lines between those would cut across the curve.
    """
    known = np.isfinite(x) & np.isfinite(y)
    if len(x) <= MOST_CURVE_POINTS or not known.any():
        return np.arange(min(len(x), MOST_CURVE_POINTS)), True
    column, row = (
        np.interp(v, (v.min(), v.max()), (0, CURVE_CELLS - 1)).round() for v in (x[known], y[known])
    )
    cells = np.full(len(x), -1)
    cells[known] = row * CURVE_CELLS + column
    moves = np.flatnonzero(np.diff(cells, prepend=-2))
    if len(moves) <= MOST_CURVE_POINTS:
        return moves, True
    return np.unique(cells, return_index=True)[1], False


def map_cells(result: Result) -> tuple[np.ndarray, list[np.ndarray]]:
    """Values and edges. Merged cells keep the value furthest from the median, to keep spikes."""
    values = np.where(np.isfinite(result.values), result.values, np.nan)
    least, greatest, edges = values, values, []
    for position, axis in enumerate(result.axes):
        count = values.shape[position]
        starts = np.arange(0, count, math.ceil(count / MOST_CELLS))
        least = np.fmin.reduceat(least, starts, axis=position)
        greatest = np.fmax.reduceat(greatest, starts, axis=position)
        edges.append(axis.edges()[np.append(starts, count)])
    centre = 0 if np.all(np.isnan(values)) else np.nanmedian(values)
    return np.where(greatest - centre >= centre - least, greatest, least), edges


def style_of(run: int) -> dict[str, Any]:
    return {"color": f"C{run % 10}", "linestyle": LINE_STYLES[run // 10 % len(LINE_STYLES)]}


def month_starts(years: Iterable[int], calendar: str, every: int = 1) -> np.ndarray:
    first = partial(cftime.datetime, day=1, calendar=calendar)
    dates = [first(int(year), month) for year in years for month in range(1, 13, every)]
    # Asked for a year 0 that its calendar lacks, cftime changes the numbering of years.
    has_zero = first(1, 1).has_year_zero
    return np.array([cftime.date2num(d, EPOCH) for d in dates if d.year or has_zero], float)


def in_calendar(axis: Axis, calendar: str, times: np.ndarray) -> np.ndarray:
    """Moves times of this axis to the same part of the same month in another calendar."""
    if axis.calendar == calendar or not (known := times[np.isfinite(times)]).size:
        return times
    first, last = cftime.num2date([known.min(), known.max()], EPOCH, axis.calendar)
    years = np.setdiff1d(np.linspace(first.year - 1, last.year + 2, 100).round(), [0])
    return np.interp(times, month_starts(years, axis.calendar), month_starts(years, calendar))


def round_times(low: float, high: float, calendar: str, unit: int, count: int) -> np.ndarray:
    if unit >= MONTH:
        first, last = (date.year for date in cftime.num2date([low, high], EPOCH, calendar))
        years, months = (count, 12) if unit == YEAR else (1, count)
        times = month_starts(range(first - first % years, last + 1, years), calendar, months)
    else:
        step = DAY if unit == DAY else unit * count
        times = np.arange(low // step, high // step + 1) * step
    if unit == DAY:  # Days count from the first of each month, and keep clear of the next.
        dates = cftime.num2date(times, EPOCH, calendar)
        times = times[[d.day - 1 in range(0, d.daysinmonth - count // 2, count) for d in dates]]
    return times[(low <= times) & (times <= high)]


def date_ticks(low: float, high: float, calendar: str) -> tuple[np.ndarray, list[str]]:
    """The finest round step that leaves room between its labels."""
    for unit, counts, label, context in TICK_STEPS:
        for count in (count for count in counts if high - low < 6 * unit * count):
            times = round_times(low, high, calendar, unit, count)
            upper, lower = [], []
            for date in cftime.num2date(times, EPOCH, calendar):
                parts = {"month": month_abbr[date.month], "milli": date.microsecond // 1000}
                upper.append(label.format(date, **parts))
                lower.append(context.format(date))
            lower = [text * (k == 0 or text != lower[k - 1]) for k, text in enumerate(lower)]
            if unit < DAY and any(lower[1 : 3 if unit == 1 else 2]):  # Too wide to be so near.
                lower[0] = ""
            room = LINE_LETTERS * np.diff(times).min(initial=high - low) / (high - low)
            if all(len(text) + 1 <= room for text in upper):
                return times, [f"{a}\n{b}".strip() for a, b in zip(upper, lower, strict=True)]
    return np.empty(0), []


def label_axis(side: Any, axis: Axis) -> None:
    """Called after drawing, since ticks for dates are fixed to the limits."""
    side.set_label_text(axis.label)
    if axis.calendar:
        low, high = sorted(side.get_view_interval())
        side.set_ticks(*date_ticks(low, high, axis.calendar))
    else:
        is_whole = axis.centres.dtype.kind != "f"
        side.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole))


def set_title(panel: Axes, title: str) -> None:
    panel.set_title("\n".join(map(literal, textwrap.wrap(title, LINE_LETTERS))))


def draw_lines(results: Sequence[Result], panel: Axes) -> None:
    first, is_log = results[0].axes[0], spans_decades(finite_values(results))
    for result in results:
        axis, y, style = result.axes[0], result.values, style_of(result.run)
        if axis.bounds is not None and len(y) <= 2 * MOST_STRETCHES:
            panel.stairs(y, in_calendar(axis, first.calendar, axis.edges()), **style)
            continue
        x = in_calendar(axis, first.calendar, axis.centres)
        if np.all(x[1:] >= x[:-1]) or np.all(x[1:] <= x[:-1]):
            points, is_joined = line_points(y), True
        else:
            points, is_joined = curve_points(x, np.log(np.where(y > 0, y, np.nan)) if is_log else y)
        if not is_joined:
            style |= {"linestyle": "", "marker": ".", "ms": 2, "mew": 0, "rasterized": True}
        elif len(points) <= MOST_MARKERS:
            style["marker"] = "."
        panel.plot(x[points], y[points], lw=1.2, **style)
    if is_log:
        panel.set_yscale("log")
    label_axis(panel.xaxis, first)
    panel.set_ylabel(", ".join(dict.fromkeys(result.units for result in results if result.units)))
    set_title(panel, results[0].title)
    panel.grid(alpha=0.3)


def colour_scale(results: Sequence[Result]) -> Normalize:
    """One for all runs, so that a colour means the same in each."""
    values = finite_values(results)
    if len(values) == 0:
        return Normalize(0, 1)
    if results[0].axes[1].bounds is not None and spans_decades(values):
        return LogNorm(values[values > 0].min(), values.max())
    return Normalize(values.min(), values.max())


def draw_map(result: Result, scale: Normalize, panel: Axes) -> None:
    cells, (row_edges, column_edges) = map_cells(result)
    rows, columns = result.axes
    # Iterations run across, as does the x of histogram2d(x, y). Other arrays lie as they print.
    if result.is_record or (rows.bounds is not None and columns.bounds is not None):
        cells, row_edges, column_edges = cells.T, column_edges, row_edges
        rows, columns = columns, rows
    mesh = panel.pcolormesh(column_edges, row_edges, cells, norm=scale, rasterized=True)
    if rows.is_index and columns.is_index:
        panel.invert_yaxis()
        if 1 / 4 <= len(rows.centres) / len(columns.centres) <= 4:
            panel.set_aspect("equal")
    panel.figure.colorbar(mesh, ax=panel, label=result.units)
    label_axis(panel.xaxis, columns)
    label_axis(panel.yaxis, rows)
    set_title(panel, result.title)


def draw_notes(notes: Sequence[str], panel: Axes) -> None:
    size = min(11, 150 / len(notes))
    panel.text(0.05, 0.5, "\n".join(notes), va="center", size=size, transform=panel.transAxes)
    panel.set_axis_off()


def plan_panels(named: list[list[Result]], labels: Sequence[str]) -> Iterator[Panel]:
    """Lines of one name and like axes share a panel, each map has its own, and the rest is text."""
    notes = []
    for results in named:
        lines: dict[tuple[str, bool], list[Result]] = {}
        for line in (result for result in results if len(result.axes) == 1):
            lines.setdefault((line.axes[0].units, line.axes[0].is_chosen), []).append(line)
        yield from (partial(draw_lines, alike) for alike in lines.values())
        maps = [result for result in results if result.values.ndim == 2]
        scale = colour_scale(maps) if maps else Normalize()
        for result in results:
            title = f"{result.title} ({labels[result.run]})" if len(labels) > 1 else result.title
            if result.values.ndim == 2:
                yield partial(draw_map, replace(result, title=title), scale)
            elif result.values.ndim == 0:
                notes.append(f"{literal(title)} = {result.values!s} {result.units}".strip())
            elif result.values.size == 0:
                notes.append(f"{literal(title)} is empty")
    if notes:
        yield partial(draw_notes, notes)


def make_figure(runs: Sequence[Run], names: list[str], against: str | None) -> Figure:
    labels = run_labels(runs)
    panels = list(plan_panels(read_results(runs, names, against), labels))
    if len(panels) > MOST_PANELS:
        raise InputError(
            f"a picture holds {MOST_PANELS} panels, not {len(panels)}: name the results to plot"
        )
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    size = (PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows)
    figure = Figure(figsize=size, dpi=DOTS_PER_INCH, constrained_layout={"h_pad": 0.1})
    for number, draw in enumerate(panels, 1):
        draw(figure.add_subplot(rows, columns, number))
    labels = list(map(literal, labels))
    if len(labels) == 1:
        figure.suptitle(labels[0], weight="bold")
    else:
        keys = [Line2D([], [], **style_of(run)) for run in range(len(labels))]
        # Above the panels, where it hides no data. Saving widens the picture to take it in.
        figure.legend(keys, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncol=2 * columns)
    return figure


def split_words(words: Sequence[str]) -> tuple[list[Run], list[str]]:
    """After the first output, a word is a result's name unless it can only be a file's."""
    runs, names = [read_run(words[0])], []
    for word in words[1:]:
        if word in runs[0].names or (word.isidentifier() and not Path(word).is_file()):
            names.append(word)
        else:
            runs.append(read_run(word))
    return runs, names


def plot(words: Sequence[str], against: str | None, picture: Path) -> None:
    if picture.suffix.lower() not in SUFFIXES:
        raise InputError(f"a picture's name ends in .png, .svg or .pdf, unlike '{picture}'")
    if not picture.parent.is_dir():
        raise InputError(f"cannot write {picture}: there is no folder {picture.parent}")
    runs, names = split_words(words)
    if picture.exists() and any(picture.samefile(run.path) for run in runs):
        raise InputError(f"cannot write {picture}: it is one of the outputs to plot")
    make_figure(runs, names, against).savefig(picture, bbox_inches="tight")


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if cftime is not None:  # It warns of years before 1, which a margin may reach.
        warnings.simplefilter("ignore", cftime.CFWarning)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", metavar="FILE|NAME")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PICTURE")
    parser.add_argument("-x", "--against", metavar="NAME")
    arguments = parser.parse_args()
    try:
        plot(arguments.words, arguments.against, arguments.output)
    except (InputError, OSError) as error:
        print(f"tally: error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

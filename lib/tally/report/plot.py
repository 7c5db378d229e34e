#!/usr/bin/env python3
"""Draws tally outputs. `tally plot` starts this script, which is installed as tally-plot."""

from __future__ import annotations

import argparse
import json
import math
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

FORMAT_VERSION = 1
SUFFIXES = (".png", ".svg", ".pdf")
PANEL_INCHES = (5.2, 3.4)
DOTS_PER_INCH = 150
MOST_PANELS = 60
MOST_STRETCHES = 2000  # Of a line: several for each pixel.
MOST_CELLS = 300  # Along a side of a map: fewer than its pixels, so that every cell shows.
MOST_MARKERS = 50
LINE_STYLES = ("-", "--", ":", "-.")


class InputError(Exception):
    """Bad usage or input: exit status 2."""


@dataclass(frozen=True)
class Axis:
    label: str
    centres: np.ndarray
    bounds: np.ndarray | None = None
    is_index: bool = False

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
    values: np.ndarray
    axes: list[Axis]
    is_record: bool
    run: int


@dataclass(frozen=True)
class Run:
    path: str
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


def read_run(path: str) -> Run:
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file")
    if not h5py.is_hdf5(path):
        raise InputError(f"{path}: it is not a tally output")
    try:
        with h5py.File(path, "r") as file:
            if "tally_version" not in file.attrs:
                raise InputError(f"{path}: it is not a tally output")
            if (version := file.attrs.get("format_version")) != FORMAT_VERSION:
                raise InputError(
                    f"{path}: it has format version {version}, "
                    f"and this tally reads version {FORMAT_VERSION}"
                )
            # The root group keeps the deck's order, and the file object may not.
            names = [name for name, item in file["/"].items() if "tally_kind" in item.attrs]
            return Run(path, json.loads(text_attribute(file, "parameters")), names)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def is_in_order(values: np.ndarray) -> bool:
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    return bool(np.all(np.isfinite(values)) and (np.all(rises) or np.all(falls)))


def read_axis(dataset: h5py.Dataset, position: int) -> Axis:
    """The first coordinate that is in order (the frames' time, then the scale), or the index."""
    file = dataset.file
    names = text_attribute(dataset, "coordinates").split() if position == 0 else []
    for scale in [file[name] for name in names] + dataset.dims[position].values():
        if text_attribute(scale, "NAME").startswith("This is a netCDF dimension"):
            continue
        if is_in_order(centres := scale[()]):
            name = scale.name.lstrip("/")
            if name.partition("_")[0] == "iteration":
                name = text_attribute(scale, "long_name") or "iteration"
            units, bounds = text_attribute(scale, "units"), text_attribute(scale, "bounds")
            label = literal(f"{name} ({units})" if units else name)
            return Axis(label, centres, file[bounds][()] if bounds else None)
    label = f"index along axis {position}" if dataset.ndim > 1 else "index"
    return Axis(label, np.arange(dataset.shape[position]), is_index=True)


def read_result(dataset: h5py.Dataset, run: int) -> Result:
    """Of more than two axes, reads a record's last row and the middle of any others."""
    is_record = text_attribute(dataset, "tally_kind") == "record"
    title = literal(dataset.name.lstrip("/"))
    if dataset.size == 0:
        return Result(title, np.empty(0), [Axis("", np.empty(0))], is_record, run)
    fixed = [extent // 2 for extent in dataset.shape[:-2]]
    if fixed and is_record:
        fixed[0] = len(dataset) - 1
    if fixed:
        title += f"[{', '.join(map(str, fixed))}]" + (", the last row" if is_record else "")
    axes = [read_axis(dataset, position) for position in range(len(fixed), dataset.ndim)]
    return Result(title, np.asarray(dataset[tuple(fixed)]), axes, is_record and not fixed, run)


def read_results(runs: Sequence[Run], names: Sequence[str]) -> dict[str, list[Result]]:
    known = list(dict.fromkeys(name for run in runs for name in run.names))
    if not known:
        raise InputError(f"{runs[0].path}: it has no results to plot")
    for name in names:
        if name not in known:
            raise InputError(f"the output has no result '{name}' (it has {', '.join(known)})")
    results: dict[str, list[Result]] = {name: [] for name in names or known}
    for number, run in enumerate(runs):
        with h5py.File(run.path, "r") as file:
            for name in results.keys() & run.names:
                results[name].append(read_result(file[name], number))
    return results


def run_labels(runs: Sequence[Run]) -> list[str]:
    """The parameters that differ, with the file's name where they do not tell runs apart."""
    settings = [[f"{name}={value}" for name, value in run.parameters.items()] for run in runs]
    shared = set(settings[0]).intersection(*settings)
    labels = [", ".join(text for text in own if text not in shared) for own in settings]
    return [
        literal(label if label and labels.count(label) == 1 else f"{runs[i].path} {label}".strip())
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


def label_axis(side: Any, axis: Axis) -> None:
    side.set_label_text(axis.label)
    side.set_major_locator(
        MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.centres.dtype.kind != "f")
    )


def draw_lines(results: Sequence[Result], panel: Axes) -> None:
    for result in results:
        axis, style = result.axes[0], style_of(result.run)
        if axis.bounds is not None and len(result.values) <= 2 * MOST_STRETCHES:
            panel.stairs(result.values, axis.edges(), **style)
            continue
        points = line_points(result.values)
        marker = "." if len(points) <= MOST_MARKERS else ""
        panel.plot(axis.centres[points], result.values[points], marker=marker, lw=1.2, **style)
    if spans_decades(finite_values(results)):
        panel.set_yscale("log")
    label_axis(panel.xaxis, results[0].axes[0])
    panel.set_title(results[0].title)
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
    panel.figure.colorbar(mesh, ax=panel)
    label_axis(panel.xaxis, columns)
    label_axis(panel.yaxis, rows)
    panel.set_title(result.title)


def draw_notes(notes: Sequence[str], panel: Axes) -> None:
    size = min(11, 150 / len(notes))
    panel.text(0.05, 0.5, "\n".join(notes), va="center", size=size, transform=panel.transAxes)
    panel.set_axis_off()


def plan_panels(named: dict[str, list[Result]], labels: Sequence[str]) -> Iterator[Panel]:
    """Lines of one name share a panel, each map has its own, and the rest is written out."""
    notes = []
    for results in named.values():
        lines = [result for result in results if result.values.ndim == 1 and result.values.size]
        maps = [result for result in results if result.values.ndim == 2]
        if lines:
            yield partial(draw_lines, lines)
        scale = colour_scale(maps) if maps else Normalize()
        for result in results:
            title = f"{result.title} ({labels[result.run]})" if len(labels) > 1 else result.title
            if result.values.ndim == 2:
                yield partial(draw_map, replace(result, title=title), scale)
            elif result.values.ndim == 0:
                notes.append(f"{title} = {result.values!s}")
            elif result.values.size == 0:
                notes.append(f"{title} is empty")
    if notes:
        yield partial(draw_notes, notes)


def make_figure(panels: Sequence[Panel], labels: Sequence[str]) -> Figure:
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


def plot(words: Sequence[str], picture: Path) -> None:
    if picture.suffix.lower() not in SUFFIXES:
        raise InputError(f"a picture's name ends in .png, .svg or .pdf, unlike '{picture}'")
    if not picture.parent.is_dir():
        raise InputError(f"cannot write {picture}: there is no folder {picture.parent}")
    runs, names = split_words(words)
    if picture.exists() and any(picture.samefile(run.path) for run in runs):
        raise InputError(f"cannot write {picture}: it is one of the outputs to plot")
    labels = run_labels(runs)
    panels = list(plan_panels(read_results(runs, names), labels))
    make_figure(panels, labels).savefig(picture, bbox_inches="tight")


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", metavar="FILE|NAME")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PICTURE")
    arguments = parser.parse_args()
    try:
        plot(arguments.words, arguments.output)
    except (InputError, OSError) as error:
        print(f"tally: error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

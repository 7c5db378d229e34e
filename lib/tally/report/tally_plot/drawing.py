"""Lays results out as the panels of a figure: lines, heat maps and notes."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tally_plot import LINE_LETTERS, Axis, InputError, Result, literal
from tally_plot.dates import date_ticks, in_calendar
from tally_plot.reading import Run, read_results
from tally_plot.thinning import MOST_STRETCHES, curve_points, line_points, map_cells

PANEL_INCHES = (5.2, 3.4)
DOTS_PER_INCH = 150
MOST_PANELS = 60
MOST_MARKERS = 50
LINE_STYLES = ("-", "--", ":", "-.")


Panel = Callable[[Axes], None]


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


def style_of(run: int) -> dict[str, Any]:
    return {"color": f"C{run % 10}", "linestyle": LINE_STYLES[run // 10 % len(LINE_STYLES)]}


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

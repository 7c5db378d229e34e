"""Cuts long lines and large maps down to what a picture can show, keeping their spikes."""

from __future__ import annotations

import math

import numpy as np

from tally_plot import Result

MOST_STRETCHES = 2000  # Of a line: several for each pixel.
MOST_CELLS = 300  # Along a side of a map: fewer than its pixels, so that every cell shows.
MOST_CURVE_POINTS = 20_000  # Of a line that turns back.
CURVE_CELLS = 500  # Along a side of the grid that thins such a line: about a pixel each.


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

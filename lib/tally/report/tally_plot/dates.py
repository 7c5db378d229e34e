"""Turns CF times into dates of any calendar, and chooses their ticks."""

from __future__ import annotations

import re
import sys
import warnings
from calendar import month_abbr
from collections.abc import Iterable
from functools import partial

import numpy as np

from tally_plot import LINE_LETTERS, Axis, warn_once

try:
    import cftime
except ImportError:
    cftime = None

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


def ignore_early_years() -> None:
    if cftime is not None:  # It warns of years before 1, which a margin may reach.
        warnings.simplefilter("ignore", cftime.CFWarning)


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

"""Draws tally outputs. Here are the types and the handling of text that the modules share."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np

LINE_LETTERS = 42  # What fits along a side of a panel.


class InputError(Exception):
    """Bad usage or input: exit status 2."""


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


def printable(text: str) -> str:
    """Text that a terminal will not act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def literal(text: str) -> str:
    """matplotlib takes what lies between dollar signs for a formula."""
    return printable(text).replace("$", r"\$")


@cache
def warn_once(message: str) -> None:
    print(f"tally: warning: {printable(message)}", file=sys.stderr)

"""Checks a peer's results against tally's."""

from typing import Any

import numpy as np

from harness.job import CHECKED_ROWS, Job
from harness.tally import Outcome

MOST_COLUMNS = 4096


def sample_history(history: np.ndarray) -> np.ndarray:
    """The part of a history that is compared, as one vector."""
    rows = history[:CHECKED_ROWS]
    rows = rows.reshape(len(rows), -1)
    return rows[:, :: -(-rows.shape[1] // MOST_COLUMNS)].ravel()


def expected_values(job: Job, outcome: Outcome) -> dict[str, np.ndarray]:
    values = {}
    if job.records:
        history = np.column_stack([outcome.arrays[name] for name in job.records])
        values["history"] = sample_history(history[: job.task.block])
    if job.saves:
        values["out"] = np.concatenate([outcome.arrays[name].ravel() for name in job.saves])
    return values


def difference(expected: dict[str, np.ndarray], given: dict[str, Any], tolerance: float) -> str:
    """Describes the first value that differs, if one does. A peer may give more than is needed."""
    for name, ours in expected.items():
        theirs = np.asarray(given.get(name, []), float)[: len(ours)]
        if len(theirs) < len(ours):
            return f"{name} has {len(theirs)} values, not {len(ours)}"
        wrong = np.flatnonzero(~(np.abs(theirs - ours) <= tolerance * np.abs(ours)))
        if wrong.size:
            k = wrong[0]
            return f"{name}[{k}] is {theirs[k]:.9g}, and tally's is {ours[k]:.9g}"
    return ""

"""Each deck's first state and its step, as the deck has them, for NumPy or JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from harness.job import Task

from peers import steps
from peers.form import Array, Arrays
from peers.loops import LOOPS, Stepped
from peers.updates import set_at


class Library(NamedTuple):
    """A framework, with the functions that NumPy and JAX spell differently."""

    xp: Any
    normal: Callable[[Array, Array], Array]  # Given an array to resemble, and the iteration.
    bincount: Callable[[Array, Array, int], Array]  # Given keys, weights and a length.


def heat(xp: Any, state: Arrays, data: Arrays, i: Array) -> Stepped:
    (u,), inside = state, (slice(1, -1),) * 2
    inner = steps.relaxed(u)
    change = xp.abs(inner - u[inside]).max()
    u = set_at(u, inside, inner)
    return (u,), xp.asarray([change, u.sum()])


def has_converged(row: Array) -> Array:
    """The test that would end `heat`. With a tolerance of 0, it never holds."""
    return row[0] < 0.0


def twenty(xp: Any, state: Arrays, data: Arrays, i: Array) -> Stepped:
    """Sums each square before it makes the next, so that NumPy holds one at a time."""
    return (), xp.asarray([steps.squared_distance(data[0], i, d).sum() for d in range(20)])


def means(axis: int, state: Arrays, data: Arrays, i: Array) -> Stepped:
    return steps.means(axis, state, data, i)[0], state[0][0]


def bins(library: Library, length: int, state: Arrays, data: Arrays, i: Array) -> Stepped:
    return (), library.bincount(data[0], data[1] + i, length)


def monte_carlo(library: Library, state: Arrays, data: Arrays, i: Array) -> Stepped:
    return steps.option_price(library.xp, state[0], library.normal(state[0], i))


def step(library: Library, task: Task) -> steps.Step:
    xp = library.xp
    if loop := LOOPS.get(task.kind):
        return lambda state, data, i: loop.step(xp, state, data)
    by_kind: dict[str, steps.Step] = {
        "heat": partial(heat, xp),
        "twenty": partial(twenty, xp),
        "means": partial(means, task.axis),
        "bins": partial(bins, library, task.bins),
        "monte_carlo": partial(monte_carlo, library),
    }
    return by_kind.get(task.kind) or steps.plain_step(xp, task)


def start(xp: Any, task: Task, inputs: Arrays) -> tuple[Arrays, Arrays]:
    """The first state, and the arrays that are only read."""
    if task.kind in LOOPS:
        return LOOPS[task.kind].start(xp, inputs)
    if task.kind == "heat":
        return (set_at(xp.zeros(task.shape, task.dtype), (slice(1),), 1),), ()
    if task.kind == "monte_carlo":
        return (xp.full(task.shape, 100, task.dtype),), ()
    if task.kind in steps.MEANS:
        return (xp.zeros(task.shape[1 - task.axis], task.dtype),), inputs
    return steps.start(task, inputs)

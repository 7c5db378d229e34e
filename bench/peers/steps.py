"""One iteration of each deck, for any framework `xp` that has NumPy's names.

A step takes the carried state, the arrays that it only reads, and the iteration. It returns the
new state and its row of the history.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from harness.job import Task

from peers.form import Array, Arrays

Step = Callable[[Arrays, Arrays, Array], tuple[Arrays, Array]]
MEANS = ("means", "row_means")
CARRIED = ("logistic", "feedback", "lorenz")
SPREAD_TABLE = 1 << 20


def total(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    return (), (data[0] + i).sum()


def shifted_total(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    """Without a compiler, adding after the reduction saves a pass."""
    return (), data[0].sum() + i * (data[0].shape[0] * data[0].shape[1])


def squared_distance(x: Array, i: Array, d: int) -> Array:
    return (x - (0.001 * i + 0.05 * d)) ** 2


def squares(x: Array, i: Array) -> list[Array]:
    return [squared_distance(x, i, d) for d in range(20)]


def twenty(xp: Any, state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    return (), xp.stack([square.sum() for square in squares(data[0], i)])


def means(axis: int, state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    out = (data[0] + i % 4).mean(axis)
    return (out + (data[1] + i % 4).mean(axis) if len(data) == 2 else out,), None


def shifted_means(
    mean: Callable[[Array], Array], state: Arrays, data: Arrays, i: Array
) -> tuple[Arrays, Array]:
    out = mean(data[0]) + mean(data[1]) if len(data) == 2 else mean(data[0])
    out += len(data) * (i % 4)
    return (out,), None


def logistic(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    x = 3.9 * state[0] * (1 - state[0])
    return (x,), x.sum()


def feedback(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    x, field = state
    x = 0.9 * (3.9 * x * (1 - x)) + 0.1 * field
    field = x.mean()
    return (x, field), field


def lorenz(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    def slope(x: Array, y: Array, z: Array) -> Arrays:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    def moved(by: float, along: Arrays) -> Arrays:
        return tuple(value + by * rate for value, rate in zip(state, along, strict=True))

    h = 0.005
    first = slope(*state)
    second = slope(*moved(h / 2, first))
    third = slope(*moved(h / 2, second))
    slopes = zip(first, second, third, slope(*moved(h, third)), strict=True)
    new = moved(h / 6, tuple(a + 2 * (b + c) + d for a, b, c, d in slopes))
    return new, new[2].mean()


def option_price(xp: Any, price: Array, noise: Array) -> tuple[Arrays, Array]:
    price *= xp.exp(0.0001 + 0.01 * noise)
    return (price,), xp.maximum(price - 100, 0).mean()


def relaxed(u: Array) -> Array:
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def table_layout(task: Task) -> tuple[int, str]:
    """Copies of each bin, which keep a scatter's atomics apart, and the table's type.

    One float32 bin cannot add up all the weights: it stops growing at 2^24.
    """
    copies = 1 << ((SPREAD_TABLE // task.bins).bit_length() - 1)
    return copies, "float64" if copies == 1 and task.has_equal_keys else task.dtype


def plain_step(xp: Any, task: Task) -> Step:
    by_kind: dict[str, Step] = {
        "sum": total,
        "twenty": partial(twenty, xp),
        "means": partial(means, task.axis),
        "row_means": partial(means, task.axis),
        "logistic": logistic,
        "feedback": feedback,
        "lorenz": lorenz,
    }
    return by_kind[task.kind]


def start(task: Task, inputs: Arrays) -> tuple[Arrays, Arrays]:
    """Sorts a task's inputs into its first state and the arrays that it only reads."""
    if task.kind == "feedback":
        return (inputs[0], inputs[0].mean()), ()
    return (inputs, ()) if task.kind in CARRIED else ((), inputs)


def run_block(
    xp: Any, step: Step, task: Task, state: Arrays, data: Arrays, counters: Any
) -> dict[str, Array]:
    """Takes a step for each counter. Rows are gathered at the end, which costs no launch each."""
    rows = []
    for i in counters:
        state, row = step(state, data, i)
        rows.append(row)
    return {"out": state[0][:: task.stride]} if task.kind in MEANS else {"history": xp.stack(rows)}

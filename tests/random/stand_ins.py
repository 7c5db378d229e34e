"""The names that a deck uses without `np.`.

Each is NumPy's own, except where a deck can say what NumPy cannot. A stand-in then only translates
the arguments, and leaves the work to NumPy's function.
"""

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

Function = Callable[..., Any]
PYTHONS = ("abs", "bool", "int", "float")


def worst(x: Any, name: str) -> Any:
    """The value that is no candidate for the minimum or maximum that `name` asks for."""
    kind = np.asarray(x).dtype
    limits = {"f": (-np.inf, np.inf), "b": (False, True)}.get(kind.kind)
    least, greatest = limits or (np.iinfo(kind).min, np.iinfo(kind).max)
    return greatest if name.endswith("min") else least


def extreme(name: str) -> Function:
    def call(x: Any, *axis: Any, **options: Any) -> Any:
        initial = {"initial": worst(x, name)} if "where" in options else {}
        return getattr(np, name)(x, *axis, **options, **initial)

    return call


def extreme_position(name: str) -> Function:
    """Adds `where`, and several axes, which count in row-major order."""
    function = getattr(np, name)

    def call(x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None) -> Any:
        if where is not None:
            x = np.where(where, x.astype(np.float64), worst(0.0, name))
        if not isinstance(axis, tuple):
            return function(x, axis, keepdims=keepdims)
        axes = sorted(k % x.ndim for k in axis)
        moved = np.moveaxis(x, axes, range(-len(axes), 0))
        places = function(moved.reshape(*moved.shape[: -len(axes)], -1), -1)
        return np.expand_dims(places, axes) if keepdims else places

    return call


def zero_outside(function: Function) -> Function:
    """Adds `where` to a reduction that zeros do not change."""

    def call(x: Any, *arguments: Any, where: Any = None, **options: Any) -> Any:
        x = x if where is None else np.where(where, x, np.zeros_like(x))
        return function(x, *arguments, **options)

    return call


def average(
    x: Any, axis: Any = None, weights: Any = None, *, where: Any = None, **rest: Any
) -> Any:
    if where is not None:
        weights = np.ones_like(x) if weights is None else weights
        if weights.shape != x.shape:
            weights = np.expand_dims(weights, [k for k in range(x.ndim) if k != axis % x.ndim])
        where = np.broadcast_to(where, x.shape)
        x, weights = np.where(where, x, 0), np.where(where, weights, 0)
    return np.average(x, axis, weights, **rest)


def samples(*arrays: Any, weights: Any) -> list[Any]:
    """The arrays and then the weights, broadcast and flat. A weighted table is float64."""
    amounts = np.asarray(0 if weights is None else weights, np.float64)
    flat = [array.ravel() for array in np.broadcast_arrays(*arrays, amounts)]
    return [*flat[:-1], None if weights is None else flat[-1]]


def as_table(table: Any, weights: Any) -> Any:
    return table.astype(np.int64 if weights is None else np.float64)


def bincount(index: Any, weights: Any = None, *, length: int) -> Any:
    index, weights = samples(index, weights=weights)
    beyond = np.where((index < 0) | (index >= length), length, index)
    return as_table(np.bincount(beyond, weights, length)[:length], weights)


def histogram(x: Any, bins: Any, range: Any = None, weights: Any = None) -> Any:
    x, weights = samples(x, weights=weights)
    return as_table(np.histogram(x, bins, range, weights=weights)[0], weights)


def histogram2d(x: Any, y: Any, bins: Any, range: Any = None, weights: Any = None) -> Any:
    x, y, weights = samples(x, y, weights=weights)
    return as_table(np.histogram2d(x, y, bins, range, weights=weights)[0], weights)


NAMES: dict[str, Any] = {
    name: getattr(np, name) for name in np.__all__ if name in vars(np) and not name.startswith("_")
}
NAMES |= {name: getattr(builtins, name) for name in PYTHONS}
NAMES |= {name: extreme(name) for name in ("min", "max", "nanmin", "nanmax")}
NAMES |= {name: extreme_position(name) for name in ("argmin", "argmax", "nanargmin", "nanargmax")}
NAMES |= {f.__name__: f for f in (average, bincount, histogram, histogram2d)}
NAMES |= {
    "np": np,
    "norm": zero_outside(np.linalg.norm),
    "count_nonzero": zero_outside(np.count_nonzero),
    "flatten": lambda x: x.flatten(),
}

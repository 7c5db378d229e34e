"""The functions whose rules in a deck differ from NumPy's own."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np


def widen(x: Any) -> Any:
    """The deck's type for stored data: bool, int32, int64, float32 or float64."""
    x = np.asarray(x)
    kind, size = x.dtype.kind, x.dtype.itemsize
    if kind == "f":
        return x.astype(np.float32 if size <= 4 else np.float64)
    if kind in "iu":
        return x.astype(np.int32 if size < 4 or (kind, size) == ("i", 4) else np.int64)
    return x


def plain(x: Any) -> Any:
    return x.item() if np.ndim(x) == 0 and hasattr(x, "item") else x


def is_plain(*values: Any) -> bool:
    return all(type(value) in (bool, int, float) for value in values)


def elementwise(f: Callable) -> Callable:
    return lambda *args: plain(f(*args)) if is_plain(*args) else f(*args)


def where(condition: Any, a: Any, b: Any) -> Any:
    """NumPy 1 does not let plain numbers be weak here."""
    common = np.result_type(a, b)
    return np.where(condition, np.asarray(a, common), np.asarray(b, common))


def binary(name: str, a: Any, b: Any) -> Any:
    f = getattr(operator, name)
    if is_plain(a, b):
        as_float = name == "pow" and b < 0
        return (
            plain(f(np.float64(a) if as_float else np.asarray(a + 0), np.asarray(b + 0)))
            if name[-1] != "_" and name != "xor"
            else f(a, b)
        )
    return dot(a, b) if name == "matmul" else f(a, b)


def dot(a: Any, b: Any) -> Any:
    return reduction(np.sum)(a * b) if a.ndim == b.ndim == 1 else a @ b


class Cast:
    """A type's name: callable as a cast, and accepted by NumPy as a dtype."""

    def __init__(self, name: str) -> None:
        self.dtype = np.dtype(name)

    def __call__(self, x: Any) -> Any:
        x = np.asarray(x)
        if x.dtype.kind != "f" or self.dtype.kind != "i":
            return x.astype(self.dtype)[()]
        limits = np.iinfo(self.dtype)
        low, high = ~(wide(x) > float(limits.min)), wide(x) >= float(limits.max)
        return np.where(high, limits.max, np.where(low, limits.min, x.astype(self.dtype))).astype(
            self.dtype
        )[()]


def reduction(f: Callable) -> Callable:
    def call(x: Any, *args: Any, **options: Any) -> Any:
        x, name = np.asarray(x), f.__name__
        data = wide(x) if x.dtype == np.float32 else x
        if "where" in options and name.endswith(("min", "max")):
            least, greatest = (
                (-np.inf, np.inf)
                if x.dtype.kind == "f"
                else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
            )
            options["initial"] = greatest if name.endswith("min") else least
        if name.startswith("nanarg"):
            empty = np.isnan(data).all(*args, **options)
            result = np.where(
                empty,
                -1,
                f(
                    np.where(np.isnan(data).all(*args, **options | {"keepdims": True}), 0, data),
                    *args,
                    **options,
                ),
            )
        else:
            result = f(data, *args, **options)
        if np.ndim(result) == 0:
            return plain(result)
        return (
            result.astype(np.float32)
            if x.dtype == np.float32 and result.dtype.kind == "f"
            else result
        )

    return call


def average(
    x: Any, axis: Any = None, weights: Any = 1, *, where: Any = True, keepdims: bool = False
) -> Any:
    narrow = (x * weights).dtype == np.float32
    x, weights, where = np.broadcast_arrays(wide(x), wide(weights), where)
    result = np.sum(x * weights, axis, where=where, keepdims=keepdims) / np.sum(
        weights, axis, where=where, keepdims=keepdims
    )
    return result.astype(np.float32) if narrow and result.ndim else plain(result)


def wide(x: Any) -> Any:
    return np.asarray(x, np.float64)


def bincount(index: Any, weights: Any = None, *, length: int) -> Any:
    index, amounts = np.broadcast_arrays(index, wide(1 if weights is None else weights))
    inside = (index >= 0) & (index < length)
    table = np.bincount(index[inside], None if weights is None else amounts[inside], length)
    return table if weights is None else wide(table)


def bin_of(x: Any, bins: Any, span: Any) -> tuple[Any, int]:
    """Each element's bin, or -1; and the number of bins."""
    edges, x = wide(bins) if np.ndim(bins) else np.linspace(*map(float, span), bins + 1), wide(x)
    index = np.minimum(np.searchsorted(edges, x, "right"), len(edges) - 1) - 1
    return np.where(x <= edges[-1], index, -1), len(edges) - 1


def histogram(x: Any, bins: Any, range: Any = None, weights: Any = None) -> Any:
    index, count = bin_of(x, bins, range)
    return bincount(index, weights, length=count)


def histogram2d(x: Any, y: Any, bins: Any, range: Any = (None, None), weights: Any = None) -> Any:
    bins = bins if isinstance(bins, (tuple, list)) else (bins, bins)
    (row, rows), (column, columns) = bin_of(x, bins[0], range[0]), bin_of(y, bins[1], range[1])
    index = np.where((row < 0) | (column < 0), -1, row * columns + column)
    return bincount(index, weights, length=rows * columns).reshape(rows, columns)

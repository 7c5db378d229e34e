"""What Python does with a run's saves: the functions that graph::Function's `result` calls."""

import collections
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _arrays


class Kept(dict[int, Any]):
    """The objects that are reached twice. Each is made once, if it is needed."""

    def __init__(self) -> None:
        self._makers: dict[int, Callable[[], Any]] = {}

    def define(self, number: int, make: Callable[[], Any]) -> None:
        self._makers[number] = make

    def __missing__(self, number: int) -> Any:
        return self.setdefault(number, self._makers[number]())


def _put(target: Any, value: Any) -> None:
    if isinstance(target, dict):
        target.clear()
        target.update(value)
    elif isinstance(target, list):
        target[:] = value
    elif isinstance(target, np.ndarray):
        target[...] = (
            value
            if isinstance(value, np.ndarray | np.generic)
            else np.from_dlpack(value, device="cpu")
        )
    else:
        target[...] = (
            _arrays.library_of(target).from_dlpack(value)
            if type(value) is not type(target)
            else value
        )


def _listed(array: Any, dtype: str) -> Any:
    """What NumPy makes of a list, whose items say nothing if there are none."""
    return array if len(array) or not isinstance(array, np.ndarray) else np.empty(0, dtype)


def _set_fields(target: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        object.__setattr__(target, name, value)
    return target


def _instance(kind: Any, /, **fields: Any) -> Any:
    """Its `__init__` has run on the device already."""
    return _set_fields(kind.__new__(kind), fields)


def _play(*logs: list[tuple[int, Callable[..., Any], tuple[Any, ...], dict[str, Any]]]) -> None:
    calls = sorted((call for log in logs for call in log), key=operator.itemgetter(0))
    for _, function, arguments, keywords in calls:
        function(*arguments, **keywords)


_NAMES: dict[str, Any] = {
    "put": _put,
    "listed": _listed,
    "set_fields": _set_fields,
    "play": _play,
    "dtype": np.dtype,
    "poly1d": lambda coeffs: np.poly1d(coeffs),
    "Polynomial": np.polynomial.Polynomial,
    "deque": collections.deque,
    "defaultdict": lambda default_factory, entries: collections.defaultdict(
        default_factory, entries
    ),
    "pick": lambda index, *choices: choices[index],
    "join": lambda *parts: "".join(parts),
    "repeat": operator.mul,
    "interpolate": operator.mod,
    "fill": lambda text, arguments, keywords: text.format(*arguments, **keywords),
}


def make(result: str, classes: Sequence[type]) -> Any:
    """The text is the front end's, and has nothing of the user's but strings, numbers and names."""
    makers = [functools.partial(_instance, kind) for kind in classes]
    names = _NAMES | {"tuples": classes, "records": makers, "objects": makers}
    return eval(f"lambda s, a, c, e, k: {result}", names)

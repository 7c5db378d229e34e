"""Arrays on their way in and out: NumPy's own, and other libraries' through DLPack."""

import sys
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import _core


class Unfit(Exception):
    """Why an array cannot be taken."""


class Layout(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""
    is_writable: bool
    is_scalar: bool = False

    def given(self, overlaps: list[int]) -> _core.GivenArray:
        strides = [stride // self.dtype.itemsize for stride in self.strides]
        return _core.GivenArray(
            self.dtype.name, self.shape, strides, self.is_writable, self.is_scalar, overlaps
        )


def take_own(array: Any) -> tuple[Any, Layout]:
    """What the device reads of a NumPy array or scalar. It is a copy if no kernel could read that."""
    dtype = array.dtype
    if dtype.char not in "?bBhHiIlLqQefdFD":
        raise Unfit(
            f"its type is {dtype}: convert it to bools, integers, floats or complex numbers of up to 64 bits a part"
        )
    if isinstance(array, np.generic):
        return np.array(array), Layout(dtype, (), (), False, True)
    is_writable = array.flags.writeable
    if (
        not dtype.isnative
        or any(s < 0 or s % dtype.itemsize for s in array.strides)
        or not array.flags.aligned
    ):
        array = array.astype(dtype.newbyteorder("="))
    return array, Layout(array.dtype, array.shape, array.strides, is_writable)


def take_foreign(array: Any) -> tuple[_core.Borrowed, Layout]:
    try:
        taken = _core.Borrowed(array)
    except (BufferError, RuntimeError, TypeError) as error:
        raise Unfit(str(error)) from error
    if not taken.dtype:
        raise Unfit(f"NumPy has no type like {array.dtype}: convert it to float32")
    if any(stride < 0 for stride in taken.strides):
        return take_foreign(array.copy())
    dtype = np.dtype(taken.dtype)
    strides = tuple(stride * dtype.itemsize for stride in taken.strides)
    is_writable = hasattr(array, "__setitem__") and library_of(array).__name__ != "jax.numpy"
    return taken, Layout(dtype, tuple(taken.shape), strides, is_writable)


def library_of(array: Any) -> ModuleType:
    """The module that has `from_dlpack` and `asarray` for this kind of array."""
    if hasattr(array, "__array_namespace__"):
        namespace: ModuleType = array.__array_namespace__()
        return namespace
    homes = (sys.modules[kind.__module__.partition(".")[0]] for kind in type(array).__mro__)
    return next((home for home in homes if hasattr(home, "from_dlpack")), np)


def _bounds(array: Any) -> tuple[int, int]:
    if isinstance(array, np.ndarray):
        first, shape, strides, size = array.ctypes.data, array.shape, array.strides, array.itemsize
    else:
        taken = _core.Borrowed(array)
        size = np.dtype(taken.dtype).itemsize
        first, shape, strides = (
            taken.address,
            tuple(taken.shape),
            tuple(s * size for s in taken.strides),
        )
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return first + sum(min(r, 0) for r in reaches), first + sum(max(r, 0) for r in reaches) + size


def find_overlaps(arrays: list[Any]) -> tuple[tuple[int, int], ...]:
    """The pairs that share memory, the later one first."""
    if len(arrays) < 2 or all(
        getattr(array, "base", array) is None and isinstance(array, np.ndarray | np.generic)
        for array in arrays
    ):
        return ()
    spans = sorted((*_bounds(a), k) for k, a in enumerate(arrays) if not isinstance(a, np.generic))
    pairs = []
    for place, (_, end, k) in enumerate(spans):
        for start, _, j in spans[place + 1 :]:
            if start >= end:
                break
            are_own = isinstance(arrays[k], np.ndarray) and isinstance(arrays[j], np.ndarray)
            if not are_own or np.shares_memory(arrays[k], arrays[j]):
                pairs.append((max(k, j), min(k, j)))
    return tuple(sorted(pairs))

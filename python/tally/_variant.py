"""A function as planned for one kind of call, and the memory that such plans keep."""

import threading
import warnings
import weakref
from typing import Any

import numpy as np

from . import _core, _finish
from ._call import Call, Room

device_lock = threading.RLock()
"""One thread at a time has the device."""

_holders: "weakref.WeakKeyDictionary[Variant, int]" = weakref.WeakKeyDictionary()
"""The bytes that each keeps, the one that ran last at the end."""


def make_room(needed: int = 0) -> None:
    """Idle plans keep no more than is left free."""
    while _holders and sum(_holders.values()) + needed > _core.free_bytes():
        oldest = next(iter(_holders))
        del _holders[oldest]
        oldest.core.release()


def leave() -> None:
    for variant in list(Variant.all):
        del variant.core
    _core.leave()


class Variant:
    all: "weakref.WeakSet[Variant]" = weakref.WeakSet()

    def __init__(self, call: Call, room: Room, engine: _core.Engine) -> None:
        self.room = room
        self.core = _core.Variant(call.for_core(room), engine)
        self._saves = []
        for shape, stored, name, is_array in self.core.saves:
            dtype = np.dtype(name)
            own = (shape[:-1], dtype) if dtype.kind == "c" else (shape, np.dtype(stored))
            self._saves.append((*own, dtype, is_array))
        self._finish = _finish.make(self.core.result, call.classes.kinds)
        Variant.all.add(self)

    def run(self, call: Call) -> Any:
        held = _holders.pop(self, None)
        if held is None:
            make_room(self.core.bytes)
        self.core.run(call.taken, call.reals)
        _holders[self] = held or self.core.bytes
        if held is None:
            for warning in self.core.warnings:
                warnings.warn(warning, RuntimeWarning, stacklevel=4)
        saves = [self._fetch(k, call) for k in range(len(self._saves))]
        return self._finish(saves, call.arrays, call.containers, call.effects, _finish.Kept())

    def _fetch(self, save: int, call: Call) -> Any:
        shape, stored, dtype, is_array = self._saves[save]
        library = call.library if is_array else np
        if library is not np and call.is_on_gpu == _core.is_gpu:
            lent = library.from_dlpack(self.core.lend(save, shape, stored.kind, stored.itemsize))
            return (
                lent
                if dtype == stored
                else library.asarray(lent, dtype=getattr(library, dtype.name))
            )
        array = np.empty(shape, stored)
        self.core.download(save, array)
        array = array.astype(dtype, copy=False)
        return array if library is np else library.from_dlpack(array)

"""`tally.jit`."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable
from types import FunctionType, MethodType
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

from . import _core
from ._call import Call, Room, Wrapper
from ._errors import InputError, OutOfRoom, OutOfShortRoom, Unsupported
from ._source import NoSource
from ._variant import Variant, device_lock

P = ParamSpec("P")
R = TypeVar("R")
EngineName = Literal["auto", "interpreted", "compiled"]

_MOST_KINDS = 64
"""Of call, for which one function keeps its plans."""
_GROWTH = 16


def engine_named(name: str) -> _core.Engine:
    if name not in _core.Engine.__members__:
        raise InputError(f"the engine must be 'auto', 'interpreted' or 'compiled', not {name!r}")
    return _core.Engine.__members__[name]


class Jitted(Wrapper, Generic[P, R]):
    """A function that runs on the device."""

    def __init__(self, function: Callable[P, R], engine: EngineName = "auto") -> None:
        self._target: Any = function
        self._bound: tuple[Any, ...] = ()
        self._keywords: dict[str, Any] = {}
        while not isinstance(self._target, FunctionType):
            self._unwrap()
        functools.update_wrapper(self, function, updated=())
        self.plans = 0
        """How many times it has been planned."""
        self._engine = engine_named(engine)
        self._attributes: frozenset[str] = frozenset()
        self._variants: OrderedDict[Hashable, list[Variant]] = OrderedDict()

    def _unwrap(self) -> None:
        target = self._target
        if isinstance(target, Wrapper):
            self._target = target.__wrapped__
        elif isinstance(target, MethodType):
            self._target, self._bound = target.__func__, (target.__self__, *self._bound)
        elif isinstance(target, functools.partial):
            self._target, self._bound = target.func, (*target.args, *self._bound)
            self._keywords = target.keywords | self._keywords
        else:
            raise TypeError(f"tally.jit takes a function that is written in Python, not {target!r}")

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        with device_lock:
            call = self._describe(self._bound + arguments, self._keywords | keywords)
            result: R = self._run(call)
            return result

    def explain(self, *arguments: P.args, **keywords: P.kwargs) -> str:
        """The passes and the engine that such a call would have. It runs nothing."""
        with device_lock:
            call = self._describe(self._bound + arguments, self._keywords | keywords)
            return Variant(call, Room(), self._engine).core.explain()

    def _describe(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        while True:
            try:
                call = Call(self._target, arguments, keywords, self._attributes)
            except NoSource as reason:
                code = self._target.__code__
                raise Unsupported(
                    f"{code.co_filename}:{code.co_firstlineno}: error: {reason}"
                ) from None
            if not call.classes.is_used or call.attributes == self._attributes:
                return call
            self._attributes = frozenset(call.attributes)

    def _run(self, call: Call) -> Any:
        key = call.key()
        variants = self._variants.setdefault(key, [])
        self._variants.move_to_end(key)
        if len(self._variants) > _MOST_KINDS:
            self._variants.popitem(last=False)
        variant = next((each for each in variants if each.core.holds_for(call.reals)), None)
        room = Room()
        while True:
            if variant is None:
                variant = Variant(call, room, self._engine)
                self.plans += 1
                variants[:] = variant, *variants[: _MOST_KINDS - 1]
            try:
                return variant.run(call)
            except OutOfRoom as error:  # Nothing of the caller's has changed yet.
                variants.remove(variant)
                usual, short = variant.room
                is_short = isinstance(error, OutOfShortRoom)
                room = Room(usual, short * _GROWTH) if is_short else Room(usual * _GROWTH, short)
                variant = None


@overload
def jit(function: Callable[P, R], *, engine: EngineName = "auto") -> Jitted[P, R]: ...
@overload
def jit(*, engine: EngineName = "auto") -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(function: Any = None, *, engine: EngineName = "auto") -> Any:
    """Makes a NumPy function run on the device, with NumPy 2's meaning.

    Its source, and that of the helpers that it names, is planned at the first call, and again only
    for other shapes, types, integers or strings. Python never executes it. What cannot be done
    exactly raises `Unsupported`.
    """
    return (
        functools.partial(Jitted, engine=engine) if function is None else Jitted(function, engine)
    )

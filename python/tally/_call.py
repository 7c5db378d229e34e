"""Describes a call, with all that its function names, for graph::FunctionCall.

The description has no array's elements and no float, so it is the same for every call that one
plan can serve.
"""

import builtins
import cmath
import collections
import copy
import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Iterable
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _classes, _core, _effects, _source
from ._text import lacking, quote

_SERIES = ("polynomial", "chebyshev", "legendre", "laguerre", "hermite", "hermite_e")
_MODULES = {
    module.__name__: module
    for module in (np, np.linalg, np.fft, np.lib.stride_tricks, math, cmath)
    + (np.polynomial, *(getattr(np.polynomial, name) for name in _SERIES))
    + (itertools, functools, operator, collections, copy, dataclasses)
} | {"python": builtins}
_LIBRARIES = {
    "numpy",
    "math",
    "itertools",
    "cmath",
    "functools",
    "operator",
    "collections",
    "copy",
    "dataclasses",
    "scipy",
    "numba",
    "time",
    "random",
    "os",
}
_LONG_LIST = 32
"""A longer list of numbers is an array on the device."""
_MOST_STRING_BYTES = 4096


class Wrapper:
    """Stands for its function in the functions that name it."""

    __wrapped__: Any


class Room(NamedTuple):
    """How many times the usual, for what has no bound: see graph::detail::Context."""

    usual: int = 1
    short: int = 1


class Call:
    def __init__(
        self,
        function: Any,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        attributes: frozenset[str],
    ) -> None:
        """Of an object, only the `attributes` are described. The units add theirs."""
        self.attributes = set(attributes)
        self.arrays: list[Any] = []
        self.taken: list[Any] = []
        self.layouts: list[_arrays.Layout] = []
        self.reals: list[float] = []
        self.containers: list[Any] = []
        self.effects: list[Any] = []
        self.library: ModuleType = np
        """Whose arrays the results are."""
        self.is_on_gpu = False
        """Whether that library's argument is."""
        self._known: dict[int, tuple[str, Any]] = {}
        self._functions: list[tuple[FunctionType, _source.Source]] = []
        self._names: dict[int, str] = {}
        self._statements: list[str] = []
        self.classes = _classes.Classes(self._describe, self._statements, self.attributes)

        self._add_function(function)
        lines = [
            f"_arguments = {self._tuple(arguments)}",
            f"_keywords = {self._dict(keywords.items())}",
        ]
        # The list grows as it is read.
        self._bindings = tuple(self._bind(*each) for each in self._functions)
        lines.append(f"_containers = ({''.join(f'_c{k}, ' for k in range(len(self.containers)))})")
        self._text = "\n".join(self._statements + lines)
        self._overlaps = _arrays.find_overlaps(self.arrays)

    def key(self) -> tuple[object, ...]:
        sources = tuple(source for _, source in self._functions)
        return (
            sources,
            self._bindings,
            self._text,
            tuple(self.layouts),
            self._overlaps,
            self.library,
            tuple(self.classes.kinds),
        )

    def for_core(self, room: Room) -> _core.Call:
        units = [
            _core.Unit(source.file, source.first_line, source.text, bindings)
            for (_, source), bindings in zip(self._functions, self._bindings, strict=True)
        ]
        arrays = [
            layout.given([earlier for later, earlier in self._overlaps if later == k])
            for k, layout in enumerate(self.layouts)
        ]
        return _core.Call(units, arrays, self.reals, self._text, *room, self.library is np)

    def _bind(self, function: FunctionType, source: _source.Source) -> str:
        code, scope = function.__code__, function.__globals__
        values = {
            name: getattr(builtins, name) for name in source.globals if name in _effects.BUILT_IN
        }
        values |= {name: scope[name] for name in source.globals if name in scope}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                values[name] = cell.cell_contents
            except ValueError:  # It is not assigned yet.
                pass
        defaults = zip(
            code.co_varnames[: code.co_argcount][::-1],
            (function.__defaults__ or ())[::-1],
            strict=False,
        )
        for name, value in (*defaults, *(function.__kwdefaults__ or {}).items()):
            values[f"_default_{name}"] = value
        texts = {name: self._describe(value) for name, value in values.items()}
        if "__class__" in values:
            texts["super"] = self.classes.describe_super(values["__class__"])
        # All at once, so that no name of the user's hides one of ours.
        return f"{', '.join(texts)}, = {', '.join(texts.values())}," if texts else ""

    def _tuple(self, values: Iterable[Any]) -> str:
        return f"({''.join(self._describe(value) + ', ' for value in values)})"

    def _dict(self, items: Iterable[tuple[Any, Any]]) -> str:
        return f"{{{', '.join(f'{self._describe(k)}: {self._describe(v)}' for k, v in items)}}}"

    def _real(self, value: float) -> str:
        self.reals.append(value)
        return f"core.plain(_floats[{len(self.reals) - 1}])"

    def _describe(self, value: Any) -> str:
        kind = type(value)
        if kind is float:
            return self._real(value)
        if value is None or kind is bool or value is ...:
            return "..." if value is ... else repr(value)
        if kind is int:
            return (
                f"core.given({value})"
                if abs(value) < 2**63
                else lacking(f"{value} does not fit in 64 bits: pass a float")
            )
        if kind is str:
            is_text = "\0" not in value and value.encode(errors="replace").decode() == value
            if is_text and len(value.encode()) <= _MOST_STRING_BYTES:
                return quote(value)
            return lacking(
                f"a string must be text of at most {_MOST_STRING_BYTES} bytes: pass its characters in as an array of integers"
            )
        if kind is tuple:
            return self._tuple(value)
        if id(value) not in self._known:
            self._known[id(value)] = (
                lacking("this value holds itself, which is not supported"),
                value,
            )
            self._known[id(value)] = self._describe_object(value), value
        return self._known[id(value)][0]

    def _describe_object(self, value: Any) -> str:
        kind = type(value)
        try:
            if kind is np.ndarray or kind is np.memmap:
                return self._add_array(value, *_arrays.take_own(value))
            if isinstance(value, np.generic):
                if value.dtype.kind in "biu" and abs(value.item()) < 2**63:
                    return f"np.dtype('{value.dtype}').type({self._describe(value.item())})"
                return self._add_array(value, *_arrays.take_own(value))
            if hasattr(kind, "__dlpack__") and not isinstance(value, np.ndarray):
                taken, layout = _arrays.take_foreign(value)
                library = _arrays.library_of(value)
                if library is not np and (self.library is np or taken.is_on_gpu > self.is_on_gpu):
                    self.library, self.is_on_gpu = library, taken.is_on_gpu
                return self._add_array(value, taken, layout)
            if kind is list or kind is dict:
                return self._add_container(value)
            if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in _LIBRARIES:
                return f"core.module('{value.__name__}')"
            if kind is complex:
                return f"complex({self._real(value.real)}, {self._real(value.imag)})"
            if kind is slice or kind is range:
                return kind.__name__ + self._tuple((value.start, value.stop, value.step))
            if isinstance(value, np.dtype):
                return f"np.dtype('{value}')"
            if _effects.is_argument(value):
                return self._add_effect(value)
            if callable(value):
                return self._describe_callable(value)
            if _classes.is_mutable(kind):
                return self._add_container(value)
            return self.classes.describe_instance(value)
        except _arrays.Unfit as reason:
            return lacking(f"this array cannot be used, since {reason}")
        except _source.NoSource as reason:
            return lacking(str(reason))

    def _describe_callable(self, value: Any) -> str:
        if _effects.is_effect(value):
            return f"_deferred({self._add_effect(value)})"
        name = getattr(value, "__name__", type(value).__name__)
        if value is dataclasses.replace:
            self.attributes.add(name)
        for prefix, module in _MODULES.items():
            if vars(module).get(name) is value:
                return f"core.module('{prefix}.{name}')"
        if isinstance(value, Wrapper | functools._lru_cache_wrapper):
            return self._describe(value.__wrapped__)
        if isinstance(value, MethodType):
            # An instance may hold one of its own methods.
            owner = self._names.get(id(value.__self__)) or self._describe(value.__self__)
            function = self._describe(value.__func__)
            return f"(lambda *rest, **named: {function}({owner}, *rest, **named))"
        if type(value) is functools.partial:
            function, bound = self._describe(value.func), self._tuple(value.args)
            given = self._dict(value.keywords.items())
            return f"core.module('functools.partial')({function}, *{bound}, **{given})"
        if (
            type(value) is FunctionType
            and str(value.__module__).partition(".")[0] not in _LIBRARIES
        ):
            return self._add_function(value)
        if isinstance(value, type):
            return self.classes.describe_class(value)
        if _classes.is_mutable(type(value)):
            return self._add_container(value)
        return lacking(f"{name}() is not supported: write it in NumPy, or call it outside")

    def _add_effect(self, value: Any) -> str:
        if not self.effects:
            self._statements.append("core.open_logs()")
        self.effects.append(value)
        return f"core.later('(lambda: e[{len(self.effects) - 1}])')"

    def _add_function(self, function: FunctionType) -> str:
        source = _source.read(function.__code__, function.__code__.co_filename)
        self.attributes |= source.attributes
        self._known[id(function)] = f"_f{len(self._functions)}", function
        self._functions.append((function, source))
        return self._known[id(function)][0]

    def _add_array(self, array: Any, taken: Any, layout: _arrays.Layout) -> str:
        self.arrays.append(array)
        self.taken.append(taken)
        self.layouts.append(layout)
        return f"_a{len(self.arrays) - 1}"

    def _add_container(self, value: Any) -> str:
        """A list, a dict or an instance: what the function may change."""
        name = self._names[id(value)] = f"_c{len(self.containers)}"
        self.containers.append(value)
        if type(value) is dict:
            text = self._dict(value.items())
        elif type(value) is not list:
            text = self.classes.describe_instance(value)
        elif len(value) > _LONG_LIST and set(map(type, value)) in ({float}, {int}):
            text = f"core.rows({self._describe(np.array(value))})"
        else:
            text = f"[{self._tuple(value)[1:-1]}]"
        self._statements.append(f"{name} = {text}")
        return name

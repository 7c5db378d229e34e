"""Describes a call, with all that its function names, for graph::FunctionCall.

The description has no array's elements and no float, so it is the same for every call that one
plan can serve.
"""

import builtins
import cmath
import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Iterable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from . import _arrays, _core, _source

_MODULES = {
    module.__name__: module
    for module in (np, np.linalg, np.fft, np.lib.stride_tricks, math, cmath, itertools)
} | {"python": builtins}
_LIBRARIES = {
    "numpy",
    "math",
    "itertools",
    "cmath",
    "scipy",
    "numba",
    "time",
    "random",
    "sys",
    "os",
}
_LONG_LIST = 32
"""A longer list of numbers is an array on the device."""


class Wrapper:
    """Stands for its function in the functions that name it."""

    __wrapped__: Any


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _lacking(reason: str) -> str:
    return f"core.lacking({_quote(reason)})"


def _fields_of(kind: type) -> dict[str, Any] | None:
    """The defaults of a class that does no more than hold its fields."""
    if issubclass(kind, tuple) and hasattr(kind, "_fields") and "_fields" in vars(kind):
        defaults = vars(kind)["_field_defaults"]
        return {name: defaults.get(name, dataclasses.MISSING) for name in kind._fields}
    if (
        not dataclasses.is_dataclass(kind)
        or hasattr(kind, "__post_init__")
        or "__init__" not in vars(kind)
    ):
        return None
    fields = dataclasses.fields(kind)
    is_generated = vars(kind)["__init__"].__code__.co_filename == "<string>"
    if is_generated and all(
        f.init and not f.kw_only and f.default_factory is dataclasses.MISSING for f in fields
    ):
        return {field.name: field.default for field in fields}
    return None


class Call:
    def __init__(
        self,
        function: Any,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        attributes: frozenset[str],
    ) -> None:
        """Of an object, only the `attributes` are described. The units add theirs."""
        self.attributes = attributes
        self.has_objects = False
        self.arrays: list[Any] = []
        self.taken: list[Any] = []
        self.layouts: list[_arrays.Layout] = []
        self.reals: list[float] = []
        self.containers: list[Any] = []
        self.classes: list[type] = []
        self.library: ModuleType = np
        """Whose arrays the results are."""
        self.is_on_gpu = False
        """Whether that library's argument is."""
        self._known: dict[int, tuple[str, Any]] = {}
        self._functions: list[tuple[FunctionType, _source.Source]] = []
        self._statements: list[str] = []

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
            tuple(self.classes),
        )

    def for_core(self, room: int) -> _core.Call:
        units = [
            _core.Unit(source.file, source.first_line, source.text, bindings)
            for (_, source), bindings in zip(self._functions, self._bindings, strict=True)
        ]
        arrays = [
            layout.given([earlier for later, earlier in self._overlaps if later == k])
            for k, layout in enumerate(self.layouts)
        ]
        return _core.Call(units, arrays, self.reals, self._text, room, self.library is np)

    def _bind(self, function: FunctionType, source: _source.Source) -> str:
        code, scope = function.__code__, function.__globals__
        values = {name: scope[name] for name in source.globals if name in scope}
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
        # All at once, so that no name of the user's hides one of ours.
        names = "".join(f"{name}, " for name in values)
        return f"{names} = {self._tuple(values.values())}" if values else ""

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
                else _lacking(f"{value} does not fit in 64 bits: pass a float")
            )
        if kind is str:
            return _quote(value)
        if kind is tuple:
            return self._tuple(value)
        if id(value) not in self._known:
            self._known[id(value)] = (
                _lacking("this value holds itself, which is not supported"),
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
            if callable(value):
                return self._describe_callable(value)
            return self._describe_fields(value)
        except _arrays.Unfit as reason:
            return _lacking(f"this array cannot be used, since {reason}")
        except _source.NoSource as reason:
            return _lacking(str(reason))

    def _describe_callable(self, value: Any) -> str:
        name = getattr(value, "__name__", type(value).__name__)
        for prefix, module in _MODULES.items():
            if vars(module).get(name) is value:
                return f"core.module('{prefix}.{name}')"
        if isinstance(value, Wrapper | functools._lru_cache_wrapper):
            return self._describe(value.__wrapped__)
        if isinstance(value, MethodType):
            function, owner = self._describe(value.__func__), self._describe(value.__self__)
            return f"(lambda *rest, **named: {function}({owner}, *rest, **named))"
        if type(value) is functools.partial:
            parts = (
                self._describe(value.func),
                self._tuple(value.args),
                self._dict(value.keywords.items()),
            )
            return f"_partial({', '.join(parts)})"
        if (
            type(value) is FunctionType
            and str(value.__module__).partition(".")[0] not in _LIBRARIES
        ):
            return self._add_function(value)
        if isinstance(value, type) and (defaults := _fields_of(value)) is not None:
            parameters = [
                name if default is dataclasses.MISSING else f"{name}={self._describe(default)}"
                for name, default in defaults.items()
            ]
            return (
                f"(lambda {', '.join(parameters)}: {self._record(value, {k: k for k in defaults})})"
            )
        if isinstance(value, type):
            return _lacking(
                f"making a {name} is not supported: use a named tuple, a dataclass with no __post_init__, or a dict"
            )
        return _lacking(
            f"{name}() is not supported: compute it outside and pass it in, or write it in NumPy"
        )

    def _record(self, kind: type, fields: dict[str, str]) -> str:
        if kind not in self.classes:
            self.classes.append(kind)
        maker = f"{'tuples' if issubclass(kind, tuple) else 'records'}[{self.classes.index(kind)}]"
        items = "".join(f"'{name}': {text}, " for name, text in fields.items())
        return f"core.fields({{{items}'': '{maker}'}})"

    def _describe_fields(self, value: Any) -> str:
        """A user's module or object, as the attributes that the functions read."""
        self.has_objects = True
        kind = type(value)
        names = _fields_of(kind)
        if names is not None and not any(
            isinstance(getattr(kind, name, None), FunctionType)
            or name not in names
            and name in getattr(value, "__dict__", ())
            for name in self.attributes
        ):
            return self._record(
                kind, {name: self._describe(getattr(value, name)) for name in names}
            )
        is_built_in = kind.__module__ == "builtins" and kind is not ModuleType
        if names is None and (hasattr(kind, "__getitem__") or is_built_in):
            return _lacking(
                f"a {kind.__name__} is not supported: pass arrays and numbers, in tuples, lists or dicts"
            )
        own = f"_o{len(self._known)}"
        self._known[id(value)] = own, value  # For its methods.
        fields = [
            (name, getattr(value, name))
            for name in sorted(self.attributes)
            if not isinstance(getattr(kind, name, None), property) and hasattr(value, name)
        ]
        self._statements.append(f"{own} = core.fields({self._dict(fields)})")
        return own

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

    def _add_container(self, value: list[Any] | dict[Any, Any]) -> str:
        if isinstance(value, dict):
            text = self._dict(value.items())
        elif len(value) > _LONG_LIST and set(map(type, value)) in ({float}, {int}):
            text = f"core.rows({self._describe(np.array(value))})"
        else:
            text = f"[{self._tuple(value)[1:-1]}]"
        self._statements.append(f"_c{len(self.containers)} = {text}")
        self.containers.append(value)
        return f"_c{len(self.containers) - 1}"

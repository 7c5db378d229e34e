"""Describes the user's classes, their instances and modules: see graph/detail/objects/instances.hpp.

Of each, only the attributes that some function names are described.
"""

import abc
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ._text import lacking, quote

_ARITHMETIC = ("add", "sub", "mul", "truediv", "matmul", "pow")
_SPECIAL = frozenset(
    f"__{name}__"
    for name in (
        *("call", "len", "bool", "iter", "contains", "getitem", "setitem", "neg"),
        *(side + name for name in _ARITHMETIC for side in ("", "r", "i")),
    )
)
"""The methods that Python calls for its syntax, and that tally calls too."""

_HOOKS = (
    "__new__",
    "__getattr__",
    "__getattribute__",
    "__setattr__",
    "__del__",
    "__copy__",
    "__deepcopy__",
)
_MEMBERS = FunctionType | property | classmethod | staticmethod | functools.cached_property


def _is_written(member: Any) -> bool:
    """Whether it is a function with a source, and not one that `dataclass` has made."""
    return isinstance(member, FunctionType) and (
        inspect.unwrap(member).__code__.co_filename != "<string>"
    )


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and "_fields" in vars(kind)


def _is_frozen(kind: Any) -> bool:
    return hasattr(kind, "__dataclass_params__") and bool(kind.__dataclass_params__.frozen)


@functools.lru_cache(maxsize=256)
def _is_plain(kind: type) -> bool:
    """Whether its instances do nothing that its methods do not show."""
    if kind is SimpleNamespace or _is_named_tuple(kind):
        return True
    own = [base for base in kind.__mro__ if base not in (object, abc.ABC)]
    return (
        bool(own)
        and type(kind) in (type, abc.ABCMeta)
        and all(
            len(base.__bases__) == 1
            and (
                base.__module__ == "__main__"
                or base.__module__.partition(".")[0] not in {*sys.stdlib_module_names, "numpy"}
            )
            and not any(
                hook in vars(base) and (hook != "__setattr__" or not _is_frozen(base))
                for hook in _HOOKS
            )
            for base in own
        )
    )


def is_mutable(kind: type) -> bool:
    return _is_plain(kind) and not _is_named_tuple(kind) and not _is_frozen(kind)


def _members_of(bases: Iterable[type]) -> dict[str, Any]:
    return {name: member for base in [*bases][::-1] for name, member in vars(base).items()}


def _dict_of(items: dict[str, str]) -> str:
    return f"{{{', '.join(f'{quote(name)}: {text}' for name, text in items.items())}}}"


class Classes:
    def __init__(
        self, describe: Callable[[Any], str], statements: list[str], attributes: set[str]
    ) -> None:
        self._describe = describe
        self._statements = statements
        self._attributes = attributes
        self.kinds: list[type] = []
        self.is_used = False
        self._defined: set[str] = set()

    def describe_class(self, kind: type) -> str:
        """As a module of its attributes, which can be called."""
        if not _is_plain(kind):
            return lacking(
                f"making a {kind.__name__} is not supported: use arrays, lists, dicts or a plain class"
            )
        self.is_used = True
        members, name = _members_of(kind.__mro__[:-1]), self._name(kind)
        fields = {
            own: self._for_class(members[own], name)
            for own in sorted(self._attributes & members.keys())
            if not inspect.isdatadescriptor(members[own])
        }
        fields["__call__"] = self._constructor(kind, members)
        self._statements.append(f"{name} = core.fields({_dict_of(fields)})")
        return name

    def describe_super(self, kind: type) -> str:
        """`super` in one of the methods of a class. It is given the instance."""
        if not _is_plain(kind):
            return lacking("super() is supported only in a plain class with one base")
        self.is_used = True
        members = _members_of(kind.__mro__[1:-1])
        methods = {"__init__": "(lambda: None)"} if "__init__" not in members else {}
        for name in sorted(self._attributes & members.keys()):
            if _is_written(members[name]):
                methods[name] = f"core.bound({self._describe(members[name])}, self)"
        return f"(lambda self: core.fields({_dict_of(methods)}))"

    def describe_instance(self, value: Any) -> str:
        self.is_used = True
        kind: type = type(value)
        members = _members_of(kind.__mro__[:-1])
        if not _is_plain(kind):
            if hasattr(kind, "__getitem__") or (
                kind.__module__ == "builtins" and kind is not ModuleType
            ):
                return lacking(
                    f"a {kind.__name__} is not supported: pass arrays and numbers, in tuples, lists or dicts"
                )
            names = [
                name
                for name in sorted(self._attributes)
                if not isinstance(members.get(name), property | functools.cached_property)
                and hasattr(value, name)
            ]
            return f"core.fields({_dict_of(self._fields(value, names))})"
        if _is_named_tuple(kind):
            return f"core.fields({self._record(kind, self._fields(value, value._fields))})"
        slots = [name for name, member in members.items() if inspect.ismemberdescriptor(member)]
        held = [
            name
            for name in (*getattr(value, "__dict__", ()), *slots)
            if hasattr(value, name) and name != "__dict__"
        ]
        is_whole = dataclasses.is_dataclass(kind) or self._attributes.issuperset(held)
        names = [name for name in held if is_whole or name in self._attributes]
        return f"core.fields({self._record(kind, self._fields(value, names), is_whole)})"

    def _fields(self, value: Any, names: Iterable[str]) -> dict[str, str]:
        return {name: self._describe(getattr(value, name)) for name in names}

    def _number(self, kind: type) -> int:
        if kind not in self.kinds:
            self.kinds.append(kind)
        return self.kinds.index(kind)

    def _name(self, kind: type) -> str:
        return f"_k{self._number(kind)}"

    def _record(self, kind: type, fields: dict[str, str], is_whole: bool = True) -> str:
        """The fields of an instance, with its class first."""
        if _is_named_tuple(kind):
            family = "tuples"
        else:
            family = "records" if _is_frozen(kind) else "objects" if is_whole else "parts"
        name = f"{family}[{self._number(kind)}]"
        if name not in self._defined:
            self._defined.add(name)
            self._statements.append(f"core.define_class('{name}', {_dict_of(self._getters(kind))})")
        return _dict_of({"": quote(name)} | fields)

    def _getters(self, kind: type) -> dict[str, str]:
        getters = {}
        for name, member in _members_of(kind.__mro__[:-1]).items():
            is_wanted = name in self._attributes or (name in _SPECIAL and _is_written(member))
            if not is_wanted or (_is_named_tuple(kind) and name in ("_replace", "_asdict")):
                continue
            if isinstance(member, property):
                getters[name] = self._describe(member.fget)
                getters[name + "="] = self._describe(member.fset)
            elif isinstance(member, FunctionType):
                getters[name] = f"(lambda self: core.bound({self._describe(member)}, self))"
            elif isinstance(member, _MEMBERS) or not hasattr(type(member), "__get__"):
                if isinstance(member, classmethod):
                    self._describe(kind)
                getters[name] = f"(lambda self: {self._for_class(member, self._name(kind))})"
        if _is_named_tuple(kind):
            getters["_replace"] = (
                "(lambda self: lambda **named: _made({**core.vars(self), **named}))"
            )
            getters["_asdict"] = "(lambda self: lambda: dict(list(core.vars(self).items())[1:]))"
        elif dataclasses.is_dataclass(kind) and "replace" in self._attributes:
            self._describe(kind)
            old = _dict_of({f.name: f"self.{f.name}" for f in dataclasses.fields(kind) if f.init})
            getters["__replace__"] = (
                f"(lambda self: lambda **named: {self._name(kind)}(**{{**{old}, **named}}))"
            )
        return getters

    def _for_class(self, member: Any, owner: str) -> str:
        if isinstance(member, classmethod):
            function = self._describe(member.__func__)
            return f"(lambda *rest, **named: {function}({owner}, *rest, **named))"
        if isinstance(member, functools.cached_property):
            return lacking("a cached property is not supported: make it a property or an attribute")
        return self._describe(member.__func__ if isinstance(member, staticmethod) else member)

    def _constructor(self, kind: Any, members: dict[str, Any]) -> str:
        if kind is SimpleNamespace:
            return f"(lambda **named: _made({{**{self._record(kind, {})}, **named}}))"
        if _is_named_tuple(kind):
            defaults = kind._field_defaults
            parameters = [
                f"{name}={self._describe(defaults[name])}" if name in defaults else name
                for name in kind._fields
            ]
            fields = {name: name for name in kind._fields}
            return f"(lambda {', '.join(parameters)}: _made({self._record(kind, fields)}))"
        start = members.get("__init__")
        if start is None or _is_written(start):
            made = f"{self._record(kind, {})}, {self._describe(start)}"
            return f"(lambda *rest, **named: _made({made}, rest, named))"
        return self._dataclass_constructor(kind, members.get("__post_init__"))

    def _dataclass_constructor(self, kind: Any, finish: Any) -> str:
        """`...` stands for an argument that a factory is to make."""
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        taken = sorted((field for field in fields if field.init), key=lambda own: bool(own.kw_only))
        if [field.name for field in taken] != list(inspect.signature(kind).parameters):
            return lacking(f"making a {kind.__name__} is not supported: write its __init__")
        parameters, values = {field.name: field.name for field in taken}, {}
        for field in fields:
            name, factory = field.name, field.default_factory
            if factory is not dataclasses.MISSING:
                default, made = "...", f"{self._describe(factory)}()"
                values[name] = f"({made} if {name} is ... else {name})" if field.init else made
            elif field.default is not dataclasses.MISSING:
                default = self._describe(field.default)
                values[name] = name if field.init else default
            elif field.init:
                values[name] = name
                continue
            if field.init:
                parameters[name] = f"{name}={default}"
        made = f"{self._record(kind, values)}, {self._describe(finish)}"
        return f"(lambda {', '.join(parameters.values())}: _made({made}))"

"""What only Python can do or hold. A function passes it on, for after the run."""

import builtins
import io
import logging
import warnings
from typing import Any

_LEVELS = ("debug", "info", "warning", "error", "critical", "log")
_FUNCTIONS = (warnings.warn, *(getattr(logging, level) for level in _LEVELS))

BUILT_IN = frozenset(name for name in vars(builtins) if name == "print" or name.endswith("Warning"))
"""The names of those that are built into Python."""


def is_effect(value: Any) -> bool:
    """Whether a call of it gives nothing, and changes nothing that a function can read."""
    owner = getattr(value, "__self__", None)
    if isinstance(owner, logging.Logger):
        return value.__name__ in _LEVELS
    return value is print or any(value is function for function in _FUNCTIONS)


def is_argument(value: Any) -> bool:
    """Whether it is of use only to such a call."""
    return isinstance(value, io.TextIOBase) or (
        isinstance(value, type) and issubclass(value, Warning)
    )

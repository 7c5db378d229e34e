"""The exceptions that the C++ library's become."""

import builtins

import numpy as np


class Unsupported(Exception):
    """What tally cannot do exactly. The message has each place, with its file, line and mend."""

    __module__ = "tally"


class InputError(ValueError):
    """A bad parameter, setting or file, or arrays that do not fit the device."""

    __module__ = "tally"


class CheckError(Unsupported):
    """What only the run could find, such as a power whose type depends on its value."""


class OutOfRoom(CheckError):
    """A list or array has outgrown what was set aside for it."""


class OutOfShortRoom(OutOfRoom):
    """Likewise for one that starts with little, since all its room costs time."""


_OWN: dict[str, type[Exception]] = {
    "Unsupported": Unsupported,
    "InputError": InputError,
    "CheckError": CheckError,
    "room": OutOfRoom,
    "short room": OutOfShortRoom,
    "LinAlgError": np.linalg.LinAlgError,
}


def make(kind: str, message: bytes) -> Exception:
    """`kind` is one of tally's, or the name of what Python would have raised."""
    error: type[Exception] = _OWN.get(kind) or getattr(builtins, kind, RuntimeError)
    return error(message.decode(errors="replace"))

"""Runs NumPy loops wholly on the device: `jit` a function, or `run` a deck."""

import atexit
import ctypes
import os

from . import _core, _variant
from ._decks import Results, run
from ._errors import InputError, Unsupported
from ._jit import Jitted, jit

__all__ = ["InputError", "Jitted", "Results", "Unsupported", "backend", "jit", "run"]
__version__: str = _core.version

backend: str = _core.backend
"""Kokkos's name for the execution space that this build runs on."""

if "TALLY_ROUTE" in os.environ or "TALLY_CXX" in os.environ:
    # Kernels that are compiled through Kokkos call the Kokkos in this module.
    ctypes.CDLL(_core.__file__, os.RTLD_GLOBAL)
atexit.register(_variant.leave)

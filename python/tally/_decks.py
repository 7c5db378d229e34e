"""`tally.run`."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import CheckError
from ._jit import EngineName, engine_named
from ._variant import device_lock, make_room

if TYPE_CHECKING:
    import xarray

Parameter = bool | int | float | str | os.PathLike[str] | np.generic


_BARE_DIMENSION = b"This is a netCDF dimension but not a netCDF variable"


def _dimensions(data: Any) -> list[str]:
    scales = [data] if "NAME" in data.attrs else [axis[0] for axis in data.dims]
    return [scale.name.removeprefix("/") for scale in scales]


def _attributes(item: Any) -> dict[str, Any]:
    """HDF5's own are in capitals, and netCDF's start with an underscore."""
    own = (name for name in item.attrs if not name.isupper() and not name.startswith("_"))
    values = {name: item.attrs[name] for name in own}
    return {name: x.decode() if isinstance(x, bytes) else x for name, x in values.items()}


class Results(Mapping[str, NDArray[Any]]):
    """A deck's records and saved values, by name. The arrays are read-only."""

    def __init__(self, outcome: _core.Outcome) -> None:
        self._outcome = outcome
        self._arrays = {
            each.name: np.frombuffer(memoryview(each), each.dtype).reshape(each.shape)
            for each in outcome.results
        }
        self.status = outcome.status
        """'complete', or 'stopped' if a `break` ended a loop."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        items = ", ".join(f"{name}: {x.dtype}{list(x.shape)}" for name, x in self.items())
        return f"<tally.Results {items}>"

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes what `tally run` would. Only `force` replaces a file that is not tally's."""
        self._outcome.write(os.fsencode(path), force)

    def to_xarray(self) -> "xarray.Dataset":
        """The output file, as a Dataset in memory. It needs xarray and h5py."""
        import h5py
        import xarray

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "results.h5")
            self.write(path)
            with h5py.File(path) as file:
                variables = {
                    name: (_dimensions(data), data[()], _attributes(data))
                    for name, data in file.items()
                    if not data.attrs.get("NAME", b"").startswith(_BARE_DIMENSION)
                }
                return xarray.decode_cf(xarray.Dataset(variables, attrs=_attributes(file)))


def run(
    deck: str | os.PathLike[str],
    parameters: Mapping[str, Parameter] | None = None,
    engine: EngineName = "auto",
    reproducible: bool = False,
    /,
    **named: Parameter,
) -> Results:
    """Runs a deck. Every keyword is one of its parameters, so the options go by position."""
    given = {**(parameters or {}), **named}
    texts = [
        (
            name,
            os.fsencode(
                value
                if isinstance(value, os.PathLike)
                else str(value.item() if isinstance(value, np.generic) else value)
            ),
        )
        for name, value in given.items()
    ]
    with device_lock:
        make_room(_core.free_bytes())
        try:
            outcome = _core.Outcome(os.fsencode(deck), texts, engine_named(engine), reproducible)
        except CheckError as error:
            raise RuntimeError(str(error)) from None
    for warning in outcome.warnings:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return Results(outcome)

from collections.abc import Sequence
from typing import Any, ClassVar

version: str
backend: str
is_gpu: bool

def free_bytes() -> int: ...
def leave() -> None: ...

class Engine:
    __members__: ClassVar[dict[str, Engine]]

class Borrowed:
    address: int
    dtype: str
    shape: list[int]
    strides: list[int]
    is_on_gpu: bool
    def __init__(self, array: object, /) -> None: ...

class Lent:
    def __dlpack__(self, **options: object) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

class Unit:
    def __init__(self, file: str, first_line: int, text: str, bindings: str, /) -> None: ...

class GivenArray:
    def __init__(
        self,
        dtype: str,
        shape: Sequence[int],
        strides: Sequence[int],
        is_writable: bool,
        is_scalar: bool,
        overlaps: Sequence[int],
        /,
    ) -> None: ...

class Call:
    def __init__(
        self,
        units: Sequence[Unit],
        arrays: Sequence[GivenArray],
        reals: Sequence[float],
        arguments: str,
        room: int,
        short_room: int,
        returns_views: bool,
        /,
    ) -> None: ...

class Variant:
    result: str
    saves: list[tuple[list[int], str, str, bool]]
    bytes: int
    warnings: list[str]
    def __init__(self, call: Call, engine: Engine, /) -> None: ...
    def holds_for(self, reals: Sequence[float], /) -> bool: ...
    def run(self, arrays: Sequence[object], reals: Sequence[float], /) -> None: ...
    def explain(self) -> str: ...
    def release(self) -> None: ...
    def download(self, save: int, to: object, /) -> None: ...
    def lend(self, save: int, shape: Sequence[int], kind: str, item_bytes: int, /) -> Lent: ...

class Result:
    name: str
    dtype: str
    shape: list[int]
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Outcome:
    warnings: list[str]
    status: str
    results: list[Result]
    def __init__(
        self,
        deck: bytes,
        parameters: Sequence[tuple[str, bytes]],
        engine: Engine,
        reproducible: bool,
        /,
    ) -> None: ...
    def write(self, path: bytes, force: bool, /) -> None: ...

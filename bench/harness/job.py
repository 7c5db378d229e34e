"""What a job is: the work, tally's way of doing it, and how it is measured."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

CHECKED_ROWS = 8  # Rounding differences grow in the chaotic jobs, so later rows are not compared.
LAUNCH_BOUND_ELEMENTS = 1 << 22


@dataclass(frozen=True)
class Input:
    """The values of a deck's `uniform(..., low, high, seed=call + 1)`, its call number `call`."""

    call: int
    low: float = 0
    high: float = 1
    integer: bool = False

    def path(self, folder: Path, dtype: str) -> Path:
        kind = "keys" if self.integer else "values"
        return folder / f"{kind}_{self.call}_{self.low}_{self.high}.{dtype}"


@dataclass(frozen=True)
class Task:
    """The work, as a peer sees it. A peer's call does `block` iterations."""

    kind: str
    dtype: str
    shape: tuple[int, ...]
    block: int
    inputs: tuple[Input, ...] = ()
    axis: int = 1
    bins: int = 0
    stride: int = 1  # Between the elements of a final array that are compared.
    file: str = ""

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_launch_bound(self) -> bool:
        return self.count <= LAUNCH_BOUND_ELEMENTS

    @property
    def has_equal_keys(self) -> bool:
        return self.inputs[0].high == 1

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Task":
        inputs = tuple(Input(**each) for each in fields["inputs"])
        fields = fields | {"inputs": inputs, "shape": tuple(fields["shape"])}
        return Task(**fields)


@dataclass(frozen=True)
class Command:
    """One run of tally."""

    deck: Path
    parameters: tuple[tuple[str, object], ...] = ()
    fused: bool = True
    engine: str = "compiled"
    reproducible: bool = False
    history_bytes: int | None = None  # Of the device, in place of what is free.

    def words(self) -> list[str]:
        values = [f"{name}={value}" for name, value in self.parameters]
        options = [] if self.fused else ["--disable=fuse-iterations"]
        options += ["--reproducible"] if self.reproducible else []
        options += [f"--history-memory={self.history_bytes}"] if self.history_bytes else []
        return [str(self.deck), *values, "--engine", self.engine, *options]

    def but(self, **parameters: object) -> "Command":
        changed = tuple((dict(self.parameters) | parameters).items())
        return replace(self, parameters=changed)

    @property
    def iterations(self) -> int:
        values = dict(self.parameters)
        return int(str(values.get("steps") or values["iterations"]))


@dataclass(frozen=True)
class Job:
    """One row of the table."""

    name: str
    title: str
    task: Task
    command: Command
    method: str = "race"  # A key of `methods.METHODS`.
    peers: tuple[str, ...] = ()
    records: tuple[str, ...] = ()  # What is compared with the peers' "history".
    saves: tuple[str, ...] = ()  # What is compared with their "out".
    tolerance: float = 0
    traffic: int = 0  # Bytes that an iteration must move, where it must move any.
    baseline: Command | None = None
    round: int = 0  # Rounds are compiled and timed in turn, the most important first.

    @property
    def key(self) -> str:
        return f"{self.name}/{self.task.dtype}"

    @property
    def needs_files(self) -> bool:
        return bool(self.task.file) or self.task.kind == "records"

    @property
    def commands(self) -> list[Command]:
        return [self.command, *([self.baseline] if self.baseline else [])]

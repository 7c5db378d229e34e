"""What was measured, and the JSON file that keeps it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar


@dataclass
class PeerResult:
    status: str  # "ok", "absent", "not run", "no form", "failed", "disagrees" or "above peak"
    seconds: float | None = None
    form: str = ""
    message: str = ""
    forms: dict[str, str] = field(default_factory=dict)  # How each one fared.


@dataclass
class Figure:
    """A number that a job's method gives, other than a time beside the peers'."""

    label: str
    value: float
    unit: str


@dataclass
class Row:
    key: str
    title: str
    dtype: str
    machine: str
    copy_bandwidth: float | None = None
    peak_bandwidth: float | None = None
    seconds: float | None = None
    bandwidth: float | None = None
    peers: dict[str, PeerResult] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    error: str = ""

    @property
    def speed(self) -> float | None:
        """Over the fastest peer. One that is in doubt still counts, so doubt never helps tally."""
        times = [peer.seconds for peer in self.peers.values() if peer.seconds]
        return min(times) / self.seconds if times and self.seconds else None

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Row":
        peers = {name: PeerResult(**peer) for name, peer in fields["peers"].items()}
        figures = [Figure(each["label"], each["value"], each["unit"]) for each in fields["figures"]]
        fields = fields | {"peers": peers, "figures": figures}
        return Row(**fields)


AnyRow = TypeVar("AnyRow", bound=Any)  # A dataclass with a `machine` and a `key`.


class Store(Generic[AnyRow]):
    """A new row replaces that of the same job on the same machine, and no other."""

    def __init__(self, path: Path | None, parse: Callable[[dict[str, Any]], AnyRow]) -> None:
        self.path = path
        try:
            earlier = json.loads(path.read_text()) if path and path.exists() else []
            self.rows = {(row.machine, row.key): row for row in map(parse, earlier)}
        except (KeyError, TypeError, ValueError) as error:
            raise RuntimeError(f"{path} does not hold this command's results") from error

    def add(self, row: AnyRow) -> None:
        self.rows[row.machine, row.key] = row
        if self.path:
            temporary = self.path.with_name(self.path.name + ".tmp")
            rows = [asdict(each) for each in self.rows.values()]
            temporary.write_text(json.dumps(rows, indent=1) + "\n")
            temporary.replace(self.path)

    def by_machine(self) -> dict[str, list[AnyRow]]:
        machines: dict[str, list[AnyRow]] = {}
        for row in self.rows.values():
            machines.setdefault(row.machine, []).append(row)
        return machines


class Results(Store[Row]):
    def __init__(self, path: Path | None) -> None:
        super().__init__(path, Row.from_json)

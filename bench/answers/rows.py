"""What was measured of a deck."""

from dataclasses import dataclass, field
from typing import Any

ENGINES = ("interpreted", "compiled")


@dataclass
class Run:
    """One whole process."""

    status: str  # "ok", "over" or "failed"
    seconds: float | None = None
    loop_seconds: float | None = None
    engine: str = ""
    level: float | None = None  # The mean of its first row of records.
    message: str = ""


@dataclass
class Race:
    """The runs of a deck at one length."""

    length: float
    iterations: int
    peer: Run | None = None
    tally: dict[str, Run] = field(default_factory=dict)  # By the value of `--engine`.

    def seconds(self, engine: str) -> float | None:
        return self.tally[engine].seconds if engine in self.tally else None

    @property
    def speed(self) -> float | None:
        auto = self.seconds("auto")
        return self.peer.seconds / auto if auto and self.peer and self.peer.seconds else None

    @property
    def regret(self) -> float | None:
        """The time of `auto` over that of the better engine, once both have been tried."""
        auto, times = self.seconds("auto"), list(filter(None, map(self.seconds, ENGINES)))
        return auto / min(times) if auto and times and self.tally.keys() >= {*ENGINES} else None

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Race":
        peer = fields["peer"] and Run(**fields["peer"])
        tally = {engine: Run(**run) for engine, run in fields["tally"].items()}
        return Race(fields["length"], fields["iterations"], peer, tally)


@dataclass
class DeckRow:
    key: str
    machine: str
    deck: str
    peer: str
    shape: list[int]
    pace: float | None = None  # The seconds of an iteration in the peer's loop.
    error: str = ""  # Why there is no pace.
    first_compile: Run | None = None
    races: list[Race] = field(default_factory=list)

    def race(self, length: float) -> Race | None:
        return next((race for race in self.races if race.length == length), None)

    @property
    def problems(self) -> list[str]:
        runs = {"first compile": self.first_compile}
        for race in self.races:
            for name, run in {self.peer: race.peer, **race.tally}.items():
                runs[f"{name} at {race.length:g} s"] = run
        lines = [f"{name}: {run.message}" for name, run in runs.items() if run and run.message]
        return [f"calibration: {self.error}"] if self.error else lines

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "DeckRow":
        first_compile = fields["first_compile"] and Run(**fields["first_compile"])
        races = [Race.from_json(race) for race in fields["races"]]
        fields = fields | {"first_compile": first_compile, "races": races}
        return DeckRow(**fields)

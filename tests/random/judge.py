"""What a deck means: NumPy 2 executes its very text.

Nothing is rewritten, and no operator is wrapped. What the text alone does not tell a function, such
as the iteration or whether a loop broke, comes from watching which lines Python executes.
"""

import ast
import sys
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

import h5py
import numpy as np
import scipy.io
import stand_ins
from reference_random import unit_randoms

if int(np.__version__.split(".")[0]) < 2:
    raise ImportError(f"random decks are judged by NumPy 2, and this is {np.__version__}")

RUNNING = ("sum", "mean", "var", "std", "min", "max")


def call_site() -> tuple[Any, Any]:
    """The line and column of the deck's call to the function that asks."""
    frame = sys._getframe(2)
    line, _, column, _ = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    return line, column


def first_line(loop: ast.For | ast.While) -> int:
    """Of an iteration. It includes a test that draws, or that records through `noted`."""
    test = ast.unparse(loop.test) if isinstance(loop, ast.While) else ""
    has_effects = any(name in test for name in ("uniform", "normal", "running_", "noted"))
    return loop.lineno if has_effects else loop.body[0].lineno


class Judge:
    """Runs the deck.tally of a folder, and holds its `status`, `rows` and `saved` values."""

    def __init__(self, folder: Path, overrides: dict[str, Any]) -> None:
        self.folder, self.overrides, self.status = folder, overrides, "complete"
        self.rows: dict[str, list[Any]] = {}
        self.saved: dict[str, Any] = {}
        self.seen: dict[Any, list[Any]] = {}
        self.loaded: dict[Any, Any] = {}
        text = (folder / "deck.tally").read_text()
        self.lines, tree = text.splitlines(), ast.parse(text)
        loops = [n for n in ast.walk(tree) if isinstance(n, ast.For | ast.While)]
        self.loops = {n.lineno: n.body[-1].end_lineno or 0 for n in loops}
        self.starts = {n.lineno: first_line(n) for n in loops}
        self.iterations = dict.fromkeys(self.loops, 0)
        self.random_calls = sorted(
            (n.lineno, n.col_offset)
            for n in ast.walk(tree)
            if isinstance(n, ast.Call) and getattr(n.func, "id", "") in ("uniform", "normal")
        )
        self.line = self.loop = self.tick = 0

        own = (
            self.param,
            self.load,
            self.frames,
            self.record,
            self.save,
            self.uniform,
            self.normal,
        )
        names = stand_ins.NAMES | {f.__name__: f for f in own}
        names |= {f"running_{name}": partial(self.running, name) for name in RUNNING}
        code, tracer = compile(text, "deck.tally", "exec"), sys.gettrace()
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            sys.settrace(lambda frame, *_: self.follow if frame.f_code is code else None)
            try:
                exec(code, names)
            finally:
                sys.settrace(tracer)

    def follow(self, frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
        """Python comes to a loop's line before each iteration, and once more unless it breaks."""
        line = 0 if event == "return" else frame.f_lineno
        if self.loop and not self.loop <= line <= self.loops[self.loop]:
            if self.line != self.loop:
                self.status = "stopped"
            self.loop = 0
        if line in self.loops:
            self.loop = self.loop or line
        for head in {self.line, line}:
            if self.starts.get(head) == line:
                self.iterations[head] += 1
        around = [head for head, last in self.loops.items() if self.starts[head] <= line <= last]
        self.tick = self.iterations[max(around)] if around else 0
        self.line = line
        return self.follow

    def param(self, default: Any) -> Any:
        return self.overrides.get(self.lines[self.line - 1].split("=")[0].strip(), default)

    def record(self, **values: Any) -> None:
        for name, value in values.items():
            self.rows.setdefault(name, []).append(np.array(value))

    def save(self, **values: Any) -> None:
        self.saved |= {name: np.array(value) for name, value in values.items()}

    def load(self, path: str, dataset: str | None = None, *, raw: bool = False) -> Any:
        if (path, dataset) not in self.loaded:
            self.loaded[path, dataset] = read(self.folder / path, dataset)
        values = self.loaded[path, dataset]
        return np.copy(values) if isinstance(values, np.ndarray) else values

    def frames(self, path: str, dataset: Any = None, *, axis: Any = 0, raw: bool = False) -> Any:
        wholes = [self.load(file.name, dataset) for file in sorted(self.folder.glob(path))]
        if axis is None:
            return np.stack(wholes)
        return np.concatenate([np.moveaxis(whole, axis, 0) for whole in wholes])

    def running(self, name: str, x: Any, *, where: Any = True, **options: Any) -> Any:
        wide = np.array(x, np.float64 if np.asarray(x).dtype.kind == "f" else np.int64)
        seen = self.seen.setdefault(call_site(), [])
        seen.append(np.broadcast_arrays(wide, np.array(where)))
        values, masks = map(np.array, zip(*seen, strict=True))
        return stand_ins.NAMES[name](values, axis=0, where=masks, **options)

    def units(self, site: Any, shape: Any, seed: int = 0, dtype: Any = np.float64) -> Any:
        call = self.random_calls.index(site)
        return unit_randoms(int(np.prod(shape)), seed, call, self.tick, dtype)

    def uniform(self, shape: Any, low: Any = 0, high: Any = 1, **options: Any) -> Any:
        return low + (high - low) * np.resize(self.units(call_site(), shape, **options), shape)

    def normal(self, shape: Any, mean: Any = 0, std: Any = 1, **options: Any) -> Any:
        u = self.units(call_site(), shape, **options)
        radius, angle = np.sqrt(-2 * np.log(1 - u[::2])), 2 * np.pi * u[1::2]
        pairs = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
        return mean + std * np.resize(pairs, shape)


def read(path: Path, dataset: str | None) -> Any:
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".mtx":
        return scipy.io.mmread(path, spmatrix=False).tocsr().astype(np.float64)
    if path.suffix == ".csv":
        header = path.read_text().splitlines()[0].split(",")
        table = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
        if dataset is None and len(header) > 1:
            return table
        return table[:, header.index(dataset) if dataset else 0]
    with h5py.File(path) as file:
        return file[dataset][...]

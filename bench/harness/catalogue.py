"""Every job.

tally gets one run, with no warm-up, so its iteration counts are chosen to last about 0.1 s.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from harness.job import Command, Input, Job, Task

DECKS = Path(__file__).resolve().parents[2] / "inputs"
FRAMEWORKS = ("jax", "torch", "cupy")
ALL_GPU_PEERS = ("cub", "kokkos", *FRAMEWORKS)
WIDTHS = (1, 3, 10, 100, 1000, 8192, 2**20, 2**27)
UNIT = (Input(0),)
ENSEMBLE = (Input(0, 0.01, 0.99),)
# A kind's deck, and its names for the extents and the count, where they are not the usual ones.
DECK_OF = {
    "sum": ("sum", ("rows", "columns"), "iterations"),
    "history": ("history", ("rows", "columns"), "iterations"),
    "means": ("means", ("rows", "columns"), "iterations"),
    "row_means": ("means", ("rows", "columns"), "iterations"),
    "monte_carlo": ("option_price", ("paths",), "steps"),
}


class Program(NamedTuple):
    """A whole simulation or analysis. Its deck takes the first extent as `n`."""

    title: str
    shape: tuple[int, ...]  # Of its random inputs; 0 repeats the first extent.
    records: tuple[str, ...]
    steps: int
    inputs: int = 1


PROGRAMS = {
    "gray_scott": Program("Gray-Scott, 4096 x 4096", (4096, 0), ("mass",), 2000, 2),
    "heat3d": Program("heat, 384^3", (384, 0, 0), ("square",), 800),
    "kmeans": Program("k-means, 2 million points", (2_000_000, 8), ("inertia",), 400),
    "lorenz96": Program("Lorenz-96, 500,000 rings", (500_000, 40), ("level", "profile"), 800),
    "nbody": Program("n-body, 8192", (8192, 3), ("kinetic",), 400),
    "sinkhorn": Program("Sinkhorn, 8192 x 8192", (8192, 0), ("value",), 400),
    "maxwell": Program("Maxwell, 4096 x 4096", (4096, 0), ("energy",), 1200),
    "burgers": Program("Burgers, RK3, 2^24", (2**24,), ("energy",), 1600),
    "regression": Program("logistic regression, 10^6 x 64", (1_000_000, 64), ("error",), 800),
    "replicator": Program("replicators, 100,000 x 500", (100_000, 500), ("payoff",), 400, 2),
    "mixture": Program("Gaussian mixture, 8 million", (8_000_000,), ("likelihood",), 800),
    "particle_filter": Program("particle filter, 100,000", (100_000,), ("spread",), 8000),
}


def spell(number: int) -> str:
    return f"2^{number.bit_length() - 1}" if number > 2**14 else str(number)


@dataclass
class Catalogue:
    folder: Path
    dtype: str
    quick: bool

    @property
    def width(self) -> int:
        return 8 if self.dtype == "float64" else 4

    def size(self, full: int, quick: int = 2**14) -> int:
        return min(full, quick) if self.quick else full

    def job(
        self,
        name: str,
        title: str,
        task: Task,
        iterations: int,
        *,
        fused: bool = True,
        parameters: dict[str, object] | None = None,
        **fields: Any,
    ) -> Job:
        """A job whose deck takes its shape, its number of iterations and its type."""
        if self.quick:
            task = replace(task, block=min(task.block, 64))
            iterations = task.block
        deck, extents, count = DECK_OF.get(task.kind, (task.kind, ("n",), "iterations"))
        values = (
            *zip(extents, task.shape, strict=False),
            (count, iterations),
            ("wide", str(self.width == 8).lower()),
            *(parameters or {}).items(),
        )
        fields.setdefault("tolerance", 1e-9 if self.width == 8 else 1e-4)
        return Job(name, title, task, Command(DECKS / f"{deck}.tally", values, fused), **fields)

    def sum(self, name: str, title: str, shape: tuple[int, int], iterations: int) -> Job:
        task = Task("sum", self.dtype, shape, 1024 if iterations > 1024 else 16, UNIT)
        job = self.job(name, title, task, iterations, fused=False, records=("total",))
        return replace(job, peers=ALL_GPU_PEERS, traffic=task.count * self.width)

    def large_sum(self) -> Job:
        return self.sum("sum-2^28", "sum, 2^28", (1, self.size(2**28)), 512)

    def twenty(self, power: int, iterations: int, block: int = 8) -> Job:
        task = Task("twenty", self.dtype, (self.size(2**power),), block, UNIT)
        job = self.job(f"twenty-2^{power}", f"twenty, 2^{power}", task, iterations, fused=False)
        records = tuple(f"d{d:02}" for d in range(20))
        return replace(job, records=records, peers=ALL_GPU_PEERS, traffic=task.count * self.width)

    def ensemble(self, kind: str, power: int, iterations: int, block: int = 0) -> Job:
        block = block or (128 if power > 22 else 1024)
        task = Task(kind, self.dtype, (self.size(2**power),), block, ENSEMBLE)
        job = self.job(f"{kind}-2^{power}", f"{kind}, 2^{power}", task, iterations)
        records = ("total" if kind == "logistic" else "field",)
        return replace(job, records=records, peers=ALL_GPU_PEERS)

    def means(self, name: str, title: str, shape: tuple[int, int], axis: int, matrices: int) -> Job:
        results = shape[1 - axis]
        kind, inputs = ("means", UNIT) if matrices == 1 else ("row_means", (Input(0), Input(1)))
        task = Task(kind, self.dtype, shape, 16, inputs, axis, stride=max(1, results // 7))
        parameters: dict[str, object] = {"stride": task.stride, "axis": axis, "both": matrices > 1}
        job = self.job(name, title, task, 512, fused=False, parameters=parameters, saves=("out",))
        peers = ("cub", *FRAMEWORKS) if matrices == 1 else FRAMEWORKS
        return replace(job, peers=peers, traffic=(matrices * task.count + results) * self.width)

    def bins(self, bins: int, equal: bool) -> Job:
        keys, length = "equal" if equal else "uniform", self.size(bins)
        spread = 1 if equal else length
        inputs = (Input(0, 0, spread, integer=True), Input(1))
        # A peer can take a third of a second to add every weight to one address.
        block = 1 if equal and bins > 4096 else 2
        task = Task("bins", self.dtype, (self.size(2**27),), block, inputs, bins=length)
        return self.job(
            f"bins-{spell(bins)}-{keys}",
            f"{spell(bins)} weighted bins, 2^27, {keys} keys",
            task,
            {100: 256, 4096: 32}.get(bins, 16),
            fused=False,
            parameters={"bins": length, "spread": spread},
            peers=FRAMEWORKS,
            records=("load",),
            tolerance=1e-9 if self.width == 8 else 1e-3,  # The peers' tables may be float32.
            traffic=task.count * (4 + self.width),
            round=0 if bins == 100 else 1,
        )

    def reductions(self) -> Iterator[Job]:
        yield self.large_sum()
        shape = (self.size(781, 31), self.size(2363, 61))
        yield self.sum("sum-2363x781", "sum, 2363 x 781", shape, 2**15)
        yield self.twenty(28, 256)
        for rows, columns in ((2**24, 10), (16384, 8192)):
            extents = f"{spell(rows)} x {columns}"
            shape = (self.size(rows, 64), self.size(columns, 256))
            name = f"two-means-{extents.replace(' ', '')}"
            job = self.means(name, f"row means of two {extents}", shape, 1, 2)
            yield replace(job, round=1)
        for axis, word in ((1, "row"), (0, "column")):
            for width in WIDTHS:
                shape = (self.size(2**27) // self.size(width), self.size(width))
                title = f"{word} means, 2^27, width {spell(width)}"
                job = self.means(f"{word}-means-{spell(width)}", title, shape, axis, 1)
                later = width not in (10, 8192)
                yield replace(job, round=int(later))
        for bins in (100, 4096, 2**20):
            yield from (self.bins(bins, equal) for equal in (False, True))

    def ensembles(self) -> Iterator[Job]:
        yield self.ensemble("logistic", 26, 2**13)
        yield self.ensemble("logistic", 20, 2**17)
        for power in (16, 20):
            yield self.ensemble("feedback", power, 2**15)
        large = self.ensemble("feedback", 26, 1024)
        yield large
        yield replace(
            large,
            name=f"{large.name}-one-pass",
            title=f"{large.title}, one pass an iteration",
            command=replace(large.command, fused=False),
            peers=("cub", "kokkos"),
            traffic=2 * large.task.count * self.width,
        )
        shape = (self.size(2**22),)
        inputs = (Input(3, -10, 10), Input(4, -10, 10), Input(5, 10, 30))
        task = Task("lorenz", self.dtype, shape, 128, inputs)
        given: dict[str, object] = {"dt": 0.005, "scattered": True, "detailed": False}
        job = self.job("lorenz", "Lorenz, RK4, 2^22", task, 2**13, parameters=given)
        yield replace(job, records=("height",), peers=("jax",))
        task = Task("monte_carlo", self.dtype, shape, 128)
        job = self.job("monte-carlo", "Monte Carlo, 2^22", task, 2**13)
        # A step is a year, so its drift is 0.0001 and its shock 0.01.
        years = job.command.iterations
        command = job.command.but(years=years, rate=0.00015, volatility=0.01, payoffs=True)
        job = replace(job, command=command, records=("expected_payoff",))
        # JAX draws other numbers. This is five standard errors of the difference.
        yield replace(job, peers=("jax",), tolerance=10 / math.sqrt(task.count))

    def heat(self) -> Job:
        task = Task("heat", self.dtype, (self.size(8192, 64),) * 2, 40)
        job = self.job("heat", "heat, 8192 x 8192", task, 400, records=("change", "heat"))
        # The test for the end is made every iteration, and never holds.
        job = replace(job, command=job.command.but(tolerance=0, stride=task.shape[0]))
        return replace(job, peers=("jax", "torch"))

    def programs(self, gpu: bool) -> Iterator[Job]:
        for kind, program in PROGRAMS.items():
            n = self.size(program.shape[0], 32)
            shape = (n, *(extent or n for extent in program.shape[1:]))
            block = 4 if not gpu or self.quick else 32 if program.steps < 4000 else 512
            steps = program.steps if gpu and not self.quick else 8
            task = Task(kind, self.dtype, shape, block, tuple(map(Input, range(program.inputs))))
            command = Command(DECKS / f"{kind}.tally").but(n=n, steps=steps)
            job = Job(kind, program.title, task, command, peers=("jax",), records=program.records)
            # JAX multiplies matrices with ten bits of each factor.
            yield replace(job, tolerance=1e-3)

    def solvers(self) -> Iterator[Job]:
        for side, iterations in ((2048, 500), (128, 1500)):
            name, title = f"cg-{side}", f"conjugate gradients, {side} x {side}"
            side, iterations = self.size(side, 32), self.size(iterations, 20)
            file, stride = str(self.folder / f"poisson_{side}.h5"), side * side // 7
            task = Task("cg", "float64", (side, side), iterations, stride=stride, file=file)
            command = Command(DECKS / "conjugate_gradient.tally").but(
                matrix=file, iterations=iterations, tolerance=0, stride=stride
            )
            yield Job(name, title, task, command, peers=("cupy",), saves=("x",), tolerance=1e-5)

    def cpu_ensembles(self) -> Iterator[Job]:
        for job in (self.ensemble("logistic", 24, 256, 8), self.twenty(24, 16, 1)):
            yield replace(job, peers=("numpy", "numexpr"))

    def stacks(self, gpu: bool) -> Iterator[Job]:
        side, frames = self.size(1024, 64), self.size(960, 80)
        rings = int(math.hypot(side - 1, side - 1) / 2) + 1
        for packing in ("plain", "deflate"):
            file, short = (str(self.folder / f"{packing}_{n}.h5") for n in (frames, frames // 10))
            task = Task("detector", "uint16", (frames, side, side), 8, stride=side // 8, file=file)
            command = Command(DECKS / "detector.tally").but(
                file=file, bins=256, ten_bits=True, rings=rings, stride=task.stride
            )
            command = command.but(beam_row=(side - 1) / 2, beam_column=(side - 1) / 2)
            job = Job(
                f"detector-{packing}",
                f"detector stack, {packing}, a frame",
                task,
                command,
                "stream",
                peers=("hdf5", "numpy", "cupy") if gpu else ("hdf5", "numpy"),
                records=("total", "peak", "spectrum", "radial_profile"),
                saves=("pixel_mean", "pixel_variance"),
                tolerance=1e-4,
                baseline=command.but(file=short),
            )
            yield job
        title = "peak resident memory at ten times the frames"
        yield replace(job, name="memory-host", title=title, method="resident", peers=())
        file, shape = str(self.folder / "climate.nc"), (self.size(500, 8), side // 2, side)
        task = Task("field_mean", "float32", shape, shape[0], file=file)
        command = Command(DECKS / "field_mean.tally", engine="auto").but(file=file, gaps=False)
        title = "field means of a 1 GB netCDF file, whole run"
        yield Job("fldmean", title, task, command, "cdo", records=("field_mean",), tolerance=1e-4)

    def histories(self) -> Iterator[Job]:
        task = Task("history", self.dtype, (self.size(2**24), 10), 160)
        title = "row means of 2^24 x 10, recorded"
        job = self.job("history-fits", f"{title}: 160 iterations over 5", task, 160)
        yield replace(job, method="length", baseline=job.command.but(iterations=5))
        command = replace(job.command, history_bytes=8 * task.shape[0] * self.width)
        title += ": 160 iterations with room for 8"
        yield replace(job, name="history-drains", title=title, command=command, method="drain")

    def overheads(self, gpu: bool) -> Iterator[Job]:
        def against(name: str, title: str, job: Job, command: Command) -> Job:
            return Job(name, title, job.task, command, "cost", baseline=job.command)

        scale = 16 if gpu else 1
        logistic = self.ensemble("logistic", 26 if gpu else 24, 32 * scale, 8)
        logistic = replace(logistic, command=replace(logistic.command, fused=False))
        twenty = self.twenty(28, 256) if gpu else self.twenty(24, 16)
        for job in (logistic, twenty):
            name, title = f"interpreted-{job.task.kind}", f"{job.title}: interpreted over compiled"
            command = replace(job.command, engine="interpreted")
            yield replace(against(name, title, job, command), records=job.records, tolerance=1e-4)

        job = self.large_sum()
        job = job if gpu else replace(job, command=job.command.but(iterations=16))
        title = f"{job.title}: reproducible over default"
        command = replace(job.command, reproducible=True)
        yield replace(
            against("reproducible", title, job, command), records=job.records, tolerance=1e-4
        )

        job = self.ensemble("logistic", 24 if gpu else 21, 256 * scale, 8)
        for what, command in (
            ("elements", job.command.but(n=10 * job.task.count)),
            ("iterations", job.command.but(iterations=10 * job.command.iterations)),
        ):
            yield against(f"linear-{what}", f"{job.title}: ten times the {what}", job, command)

        command = job.command.but(n=1024, iterations=64)
        task = Task("startup", self.dtype, (), 0)
        title = "start-up of a cached deck, beyond the device's"
        yield Job("startup-cached", title, task, command, "cached")
        if gpu:
            job = self.large_sum()
            title, empty = "device memory beyond the arrays, sum, 2^28", self.folder / "empty.tally"
            baseline = Command(empty, engine="interpreted")
            job = Job("memory-device", title, job.task, job.command, "device")
            yield replace(job, baseline=baseline)

        job = self.twenty(26 if gpu else 22, 8 * scale)
        few, many = (
            replace(job.command, deck=self.folder / f"records_{n}.tally") for n in (20, 200)
        )
        job = replace(job, command=few, task=replace(job.task, kind="records", inputs=()))
        yield against("linear-records", "200 records over 20", job, many)
        yield Job("startup-compile", "a first compile", task, command, "compile")


def all_jobs(folder: Path, gpu: bool, dtypes: list[str], quick: bool) -> list[Job]:
    """`dtypes` does not affect jobs that have one type only."""
    narrow, wide = (Catalogue(folder, dtype, quick) for dtype in ("float32", "float64"))

    def typed(catalogue: Catalogue) -> list[Job]:
        if catalogue.dtype not in dtypes:
            return []
        return (
            [*catalogue.ensembles(), *catalogue.reductions()]
            if gpu
            else [*catalogue.cpu_ensembles()]
        )

    jobs = [*narrow.programs(gpu), *(replace(job, round=0) for job in typed(narrow))]
    if gpu:
        jobs += [each.heat() for each in (narrow, wide) if each.dtype in dtypes]
        jobs += [*narrow.solvers(), *narrow.histories()]
    jobs += [*narrow.stacks(gpu), *narrow.overheads(gpu)]
    return jobs + [replace(job, round=job.round + 1) for job in typed(wide)]


def copy_task(quick: bool, gpu: bool) -> Task:
    return Task("copy", "float32", (2**14 if quick else 2**28 if gpu else 2**26,), 4, UNIT)

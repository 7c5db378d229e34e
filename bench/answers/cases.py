"""The decks that are timed, each in one configuration, and the lengths of their runs."""

from dataclasses import replace
from pathlib import Path

from harness.catalogue import DECK_OF, all_jobs
from harness.job import Job

# The seconds that each peer's loop should take.
LENGTHS = {"jax": [0.01, 1.0, 10.0], "numpy": [0.3, 3.0, 30.0]}
QUICK_LENGTHS = [0.002, 0.02]

# The catalogue's jobs, which keep their shapes on a GPU, and their shapes on a CPU. These are the
# decks' defaults, unless an iteration in NumPy would take over about 0.1 s.
CPU_SHAPES = {
    "gray_scott": (2048, 2048),
    "heat3d": (192, 192, 192),
    "kmeans": (100_000, 8),
    "lorenz96": (50_000, 40),
    "nbody": (1024, 3),
    "sinkhorn": (2048, 2048),
    "maxwell": (2048, 2048),
    "burgers": (2**21,),
    "regression": (1_000_000, 64),
    "replicator": (20_000, 500),
    "mixture": (500_000,),
    "particle_filter": (100_000,),
    "logistic-2^26": (2**20,),
    "feedback-2^20": (2**20,),
    "lorenz": (10_000,),
    "monte-carlo": (200_000,),
    "heat": (64, 64),
    "sum-2^28": (781, 2363),
    "twenty-2^28": (1_000_000,),
    "row-means-10": (1024, 10),
    "bins-100-uniform": (1_000_000,),
}
CPU_BLOCK = 2  # Iterations in a call of the calibration.
TOLERANCE = 0.1
INCOMPARABLE = ("kmeans",)  # Its inertia depends on the few points that start as centres.


def resized(job: Job, shape: tuple[int, ...]) -> Job:
    extents = DECK_OF[job.task.kind][1] if job.task.kind in DECK_OF else ("n",)
    command = job.command.but(**dict(zip(extents, shape, strict=False)))
    return replace(job, task=replace(job.task, shape=shape, block=CPU_BLOCK), command=command)


def lasting(job: Job, iterations: int) -> Job:
    """In `option_price`, a step stays a year long."""
    names = {"iterations", "steps", "years"} & dict(job.command.parameters).keys()
    command = job.command.but(**dict.fromkeys(names, iterations))
    return replace(job, task=replace(job.task, block=iterations), command=command)


def all_cases(gpu: bool, quick: bool) -> list[Job]:
    """Each is named after its deck. One with no tolerance is not compared with the peer."""
    catalogue = {job.name: job for job in all_jobs(Path(), True, ["float32"], quick)}

    def case(job: Job) -> Job:
        job = job if gpu or quick else resized(job, CPU_SHAPES[job.name])
        deck = job.command.deck.stem
        return replace(
            job,
            name=deck,
            command=replace(job.command, fused=True, engine="auto"),
            records=job.records or ("probe",),  # The catalogue compares only what `means` saves.
            tolerance=0 if quick or deck in INCOMPARABLE else TOLERANCE,
        )

    return [case(catalogue[name]) for name in CPU_SHAPES]

"""Makes a round's inputs and compiles its jobs, for tally and the peers, on all cores at once."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from harness.catalogue import DECKS
from harness.files import write_files
from harness.inputs import write_inputs
from harness.job import Command, Job, Task
from harness.tally import Tally
from harness.workers import Peers

CORES = len(os.sched_getaffinity(0))


def compile_decks(tally: Tally, jobs: list[Job]) -> None:
    """A deck that fails here fails again, and is reported, when it is run."""

    def compile_deck(command: Command) -> None:
        with suppress(RuntimeError):
            tally.call(["compile", *command.words()])

    # The 200 records take longest, so they start first. Files come last, as they must be written.
    jobs = sorted(jobs, key=lambda job: (job.task.kind != "records", bool(job.task.file)))
    sources = set()
    with ThreadPoolExecutor(CORES) as pool:
        for job in jobs:
            write_files(job, DECKS)
            for command in (each for each in job.commands if each.engine != "interpreted"):
                with suppress(RuntimeError):
                    if (source := tally.source(command)) not in sources:
                        sources.add(source)
                        pool.submit(compile_deck, command)


def compile_frameworks(peers: Peers, tasks: dict[str, list[Task]]) -> None:
    """Both frameworks tune kernels by timing them, which is fair only on a quiet GPU.

    So PyTorch's helpers fill its disk cache but keep no tuning, and JAX starts when they have gone.
    """

    def help_torch(share: list[Task]) -> None:
        helper = peers.new_worker("torch")
        peers.prepare(helper, share)
        helper.stop()

    for peer in tasks:
        peers.worker(peer).start()
    if torch_tasks := tasks.get("torch"):
        helpers = min(len(torch_tasks), max(1, CORES // 2))
        with ThreadPoolExecutor(helpers + 1) as pool:
            pool.submit(peers.prepare, peers.worker("torch"), [])
            list(pool.map(help_torch, [torch_tasks[k::helpers] for k in range(helpers)]))
    if "jax" in tasks:
        peers.prepare(peers.worker("jax"), tasks["jax"])


def prepare(tally: Tally, peers: Peers, jobs: list[Job], copy: Task) -> None:
    tasks: dict[str, list[Task]] = {}
    for job in jobs:
        for peer in filter(peers.takes_part, job.peers):
            tasks.setdefault(peer, []).append(job.task)
    needed = [copy, *(task for each in tasks.values() for task in each)]
    start = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        parts = {
            "inputs": pool.submit(write_inputs, tally.folder, needed),
            "tally's kernels": pool.submit(compile_decks, tally, jobs),
            "the peers' kernels": pool.submit(compile_frameworks, peers, tasks),
        }
        for name, part in parts.items():
            part.result()
            print(f"{name} ready within {time.perf_counter() - start:.0f} s", flush=True)

"""Makes a round's inputs and compiles its jobs, for tally and the peers, on all cores at once."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace

from harness.catalogue import DECKS
from harness.files import write_files
from harness.inputs import write_inputs
from harness.job import Job, Task
from harness.tally import Tally
from harness.workers import Peers

CORES = len(os.sched_getaffinity(0))


def write_all_files(jobs: list[Job]) -> None:
    for job in jobs:
        write_files(job, DECKS)


def compile_decks(tally: Tally, jobs: list[Job], files: Future[None]) -> None:
    sources = set()
    with ThreadPoolExecutor(CORES) as pool:
        for job in sorted(jobs, key=lambda job: job.needs_files):
            if job.needs_files:
                files.result()
            for command in (each for each in job.commands if each.engine != "interpreted"):
                # This is by far the longest compile, and one busy core does not disturb a GPU.
                if job.task.kind == "records" and tally.is_gpu:
                    tally.compile_in_background(command)
                    continue
                with suppress(RuntimeError):
                    if (source := tally.source(command)) not in sources:
                        sources.add(source)
                        pool.submit(tally.compile, command)


def rehearse_cupy(peers: Peers, tasks: list[Task], data: list[Future[None]]) -> None:
    """CuPy compiles a kernel when it is first used, whatever the size."""
    wait(data)
    for task in {(task.kind, task.axis): task for task in tasks}.values():
        shape = task.shape if task.file else tuple(min(extent, 128) for extent in task.shape)
        peers.time("cupy", replace(task, shape=shape, block=4))


def compile_frameworks(
    peers: Peers, tasks: dict[str, list[Task]], data: list[Future[None]]
) -> None:
    """Both frameworks tune kernels by timing them, which is fair only on a quiet GPU.

    So PyTorch's helpers fill its disk cache but keep no tuning, and JAX starts when they have gone.
    """

    def help_torch(share: list[Task]) -> None:
        helper = peers.new_worker("torch")
        peers.prepare(helper, share)
        helper.stop()

    for peer in tasks:
        peers.worker(peer).start()
    torch_tasks = tasks.get("torch", [])
    helpers = min(len(torch_tasks), max(1, CORES // 2))
    with ThreadPoolExecutor(helpers + 2) as pool:
        pool.submit(rehearse_cupy, peers, tasks.get("cupy", []), data)
        if torch_tasks:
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
        inputs = pool.submit(write_inputs, tally.folder, needed)
        files = pool.submit(write_all_files, jobs)
        parts = {
            "inputs": inputs,
            "files": files,
            "tally's kernels": pool.submit(compile_decks, tally, jobs, files),
            "the peers' kernels": pool.submit(compile_frameworks, peers, tasks, [inputs, files]),
        }
        for name, part in parts.items():
            part.result()
            print(f"{name} ready within {time.perf_counter() - start:.0f} s", flush=True)

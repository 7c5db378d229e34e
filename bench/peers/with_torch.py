"""PyTorch: `torch.compile` or eager kernels, with a whole block replayed as one CUDA graph."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch._inductor.config
from harness.job import Input, Task

from peers import steps
from peers.form import Array, Arrays, Form, Forms
from peers.uploads import flat_inputs

# Kernels are compiled ahead while the GPU is busy, and tunings made then must not be kept.
torch._inductor.config.autotune_local_cache = False
torch.set_grad_enabled(False)

# Inductor can fuse the iterations that one compiled function holds.
UNROLLS = {"logistic": (4, 16), "feedback": (1, 4)}


def assign_inner(old: Array) -> Array:
    u = old.clone()
    u[1:-1, 1:-1] = steps.relaxed(old)
    return u


def select_inner(old: Array) -> Array:
    row = torch.arange(old.shape[0], device=old.device)[:, None]
    column = torch.arange(old.shape[1], device=old.device)
    inside = (row > 0) & (row < old.shape[0] - 1) & (column > 0) & (column < old.shape[1] - 1)
    return torch.where(inside, torch.nn.functional.pad(steps.relaxed(old), (1, 1, 1, 1)), old)


def heat(
    update: Callable[[Array], Array], state: Arrays, data: Arrays, i: Array
) -> tuple[Arrays, Array]:
    """It is spared the stopping test, which would need a wait."""
    u = update(state[0])
    return (u,), torch.stack([(u - state[0]).abs().max(), u.sum()])


def scatter_step(task: Task) -> steps.Step:
    (copies, name), bins, count = steps.table_layout(task), task.bins, task.count
    dtype = getattr(torch, name)

    def scatter(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
        key, weight = data
        copy = torch.arange(count, dtype=torch.int32, device=key.device) % copies
        table = torch.zeros(bins * copies, dtype=dtype, device=key.device)
        table = table.index_add(0, key * copies + copy, (weight + i).to(dtype))
        return (), table.view(bins, copies).sum(1)

    return scatter


def bincount(bins: int, state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    return (), torch.bincount(data[0], data[1] + i, minlength=bins)


def variants(task: Task) -> dict[str, tuple[steps.Step, int]]:
    """The steps that are worth compiling, each with its unroll."""
    if task.kind == "heat":
        updates = {"assign": assign_inner, "select": select_inner}
        return {name: (partial(heat, update), 1) for name, update in updates.items()}
    if task.kind == "bins":
        return {"scatter": (scatter_step(task), 1)}
    step = steps.plain_step(torch, task)
    return {f"unroll {unroll}": (step, unroll) for unroll in UNROLLS.get(task.kind, (1,))}


def compile_step(step: steps.Step, unroll: int) -> steps.Step:
    def once(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
        return step(state, data, i)

    def several(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
        rows = []
        for _ in range(unroll):  # The steps that are unrolled do not read `i`.
            state, row = step(state, data, i)
            rows.append(row)
        return state, torch.stack(rows)

    torch.compiler.reset()  # Every task shares these functions, and recompiles are rationed.
    return torch.compile(once if unroll == 1 else several, fullgraph=True, dynamic=False)


def start(task: Task, inputs: Arrays) -> tuple[Arrays, Arrays]:
    if task.kind != "heat":
        return steps.start(task, inputs)
    u = torch.zeros(task.shape, dtype=getattr(torch, task.dtype), device="cuda")
    u[0] = 1
    return (u,), ()


def counter(task: Task, i: int) -> Array:
    """On the device, so that one compiled function serves every iteration."""
    return torch.full((), i, dtype=getattr(torch, task.dtype), device="cuda")


def prepare(tasks: list[Task]) -> None:
    """Fills Inductor's disk cache. With no tasks, it only gets the compiler loaded."""
    for task in tasks or [Task("sum", "float32", (1, 64), 1, (Input(0),))]:
        dtypes = [
            torch.int32 if each.integer else getattr(torch, task.dtype) for each in task.inputs
        ]
        inputs = tuple(torch.zeros(task.shape, dtype=dtype, device="cuda") for dtype in dtypes)
        for step, unroll in variants(task).values():
            with suppress(Exception):
                compile_step(step, unroll)(*start(task, inputs), counter(task, 0))
        torch.cuda.synchronize()
        torch.cuda.empty_cache()


def upload(host: np.ndarray) -> Array:
    return torch.from_numpy(host).cuda()


def as_form(run: Callable[[], dict[str, Array]]) -> Form:
    return Form(run, torch.cuda.synchronize, lambda array: array.cpu().numpy())


def in_graph(task: Task, inputs: Arrays, step: steps.Step, counters: list[Array]) -> Form:
    """Steps leave their arguments alone, so each replay starts afresh without a copy."""
    state, data = start(task, inputs)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # Compiling and tuning cannot be captured.
        steps.run_block(torch, step, task, state, data, counters[:2])
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        results = steps.run_block(torch, step, task, state, data, counters)
    if "history" in results:
        results["history"] = results["history"].reshape(task.block, -1)

    # A graph holds only addresses, so the default argument keeps its arrays alive.
    def run(_: object = (state, data, counters, step)) -> dict[str, Array]:
        graph.replay()
        return results

    return as_form(run)


def compiled(task: Task, inputs: Arrays, step: steps.Step, unroll: int) -> Form:
    counters = [counter(task, i) for i in range(0, task.block, unroll)]
    return in_graph(task, inputs, compile_step(step, unroll), counters)


def eager_bins(task: Task, inputs: Arrays) -> Form:
    """`bincount` waits for the greatest key, so it cannot be captured."""
    step = partial(bincount, task.bins)
    return as_form(partial(steps.run_block, torch, step, task, (), inputs, range(task.block)))


def forms(task: Task, folder: Path) -> Forms:
    torch.cuda.empty_cache()
    flat = flat_inputs(task, folder, upload)
    inputs = tuple(each[: task.count].view(task.shape).clone() for each in flat)
    offered: Forms = {}
    for name, variant in variants(task).items():
        offered[f"compile, graph, {name}"] = partial(compiled, task, inputs, *variant)
    if task.kind == "bins":
        offered["bincount"] = partial(eager_bins, task, inputs)
    elif task.kind in ("sum", *steps.MEANS):
        means = partial(steps.shifted_means, lambda x: x.mean(task.axis))
        step: steps.Step = steps.shifted_total if task.kind == "sum" else means
        offered["eager, graph"] = partial(in_graph, task, inputs, step, list(range(task.block)))
    return offered

"""JAX: the whole block is one compiled `scan` or `while_loop`, at the best of several unrolls."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from harness.job import Task
from jax import lax

from peers import decks, steps
from peers.form import Array, Arrays, Form, Forms
from peers.loops import LOOPS
from peers.uploads import flat_inputs

jax.config.update("jax_enable_x64", True)

Block = Callable[[Arrays, Arrays], tuple[Arrays, Array]]
UNROLLS = {
    "twenty": (1, 4),
    "bins": (1,),
    "logistic": (8, 32, 64),
    "feedback": (1, 8, 16),
    "lorenz": (1, 4, 8),
    **dict.fromkeys(LOOPS, (1, 2, 8)),
}
PATIENCE_SECONDS = 45
compiled: dict[tuple[Task, str], Future[Any]] = {}


def scan(task: Task, step: steps.Step, unroll: int, state: Arrays, data: Arrays) -> Any:
    def body(state: Arrays, i: Array) -> tuple[Arrays, Array]:
        # Like tally in these jobs, each iteration must read its data and store its means. The
        # barriers cost nothing, but keep XLA from merging the iterations that it has unrolled.
        seen, i = lax.optimization_barrier((data, i)) if data and unroll > 1 else (data, i)
        state, row = step(state, seen, i.astype(task.dtype))
        if task.kind in steps.MEANS:
            state = lax.optimization_barrier(state) if unroll > 1 else state
            row = state[0][0]
        return state, row

    return lax.scan(body, state, jnp.arange(task.block, dtype=jnp.int32), unroll=unroll)


def variadic_twenty(state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    def add(left: Arrays, right: Arrays) -> Arrays:
        return tuple(a + b for a, b in zip(left, right, strict=True))

    zeros = (np.zeros((), data[0].dtype),) * 20
    return (), jnp.stack(lax.reduce(tuple(steps.squares(data[0], i)), zeros, add, (0,)))


def bins(task: Task, state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    (key, weight), (copies, dtype) = data, steps.table_layout(task)
    place = key * copies + (jnp.arange(task.count, dtype=jnp.int32) & (copies - 1))
    table = jnp.zeros(task.bins * copies, dtype)
    table = table.at[place].add((weight + i).astype(dtype), mode="promise_in_bounds")
    return (), table.reshape(task.bins, copies).sum(1)


def monte_carlo(generator: str, state: Arrays, data: Arrays, i: Array) -> tuple[Arrays, Array]:
    key = jax.random.fold_in(jax.random.key(1, impl=generator), i.astype(jnp.uint32))
    noise = jax.random.normal(key, state[0].shape, state[0].dtype)
    return steps.option_price(jnp, state[0], noise)


def assign_inner(u: Array) -> Array:
    return u.at[1:-1, 1:-1].set(steps.relaxed(u))


def select_inner(u: Array) -> Array:
    inside = jnp.pad(jnp.ones((u.shape[0] - 2, u.shape[1] - 2), bool), 1)
    return jnp.where(inside, jnp.pad(steps.relaxed(u), 1), u)


def heat(
    task: Task, update: Callable[[Array], Array], unroll: int, state: Arrays, _: Arrays
) -> Any:
    """Unrolled, the loop swaps its two grids without a copy, and tests the change less often."""

    def body(carry: Arrays) -> Arrays:
        i, change, u, history = carry
        rows = []
        for _ in range(unroll):
            u, old = update(u), u
            change = jnp.abs(u - old).max()
            rows.append(jnp.stack([change, u.sum()]))
        history = lax.dynamic_update_slice_in_dim(history, jnp.stack(rows), i, 0)
        return i + unroll, change, u, history

    def goes_on(carry: Arrays) -> Array:
        return (carry[0] < task.block) & ~(carry[1] < 0.0)

    history = jnp.zeros((task.block, 2), task.dtype)
    first: Arrays = (jnp.int32(0), jnp.ones((), task.dtype), state[0], history)
    *_, u, history = lax.while_loop(goes_on, body, first)
    return (u,), history


def blocks(task: Task) -> dict[str, Block]:
    if task.kind == "heat":
        updates = {"assign": assign_inner, "select": select_inner}
        return {
            f"while_loop, {name}, unroll {unroll}": partial(heat, task, update, unroll)
            for name, update in updates.items()
            for unroll in (2, 8)
        }
    bodies: dict[str, steps.Step]
    if task.kind == "bins":
        bodies = {"scatter": partial(bins, task)}
    elif task.kind in LOOPS:
        bodies = {"scan": lambda state, data, i: LOOPS[task.kind].step(jnp, state, data)}
    elif task.kind == "monte_carlo":
        bodies = {name: partial(monte_carlo, name) for name in ("threefry2x32", "rbg")}
    else:
        bodies = {"scan": steps.plain_step(jnp, task)}
        bodies |= {"variadic": variadic_twenty} if task.kind == "twenty" else {}
    is_small_sum = task.kind == "sum" and task.is_launch_bound
    return {
        f"{name}, unroll {unroll}": partial(scan, task, step, unroll)
        for name, step in bodies.items()
        for unroll in UNROLLS.get(task.kind, (8, 64) if is_small_sum else (1, 8))
    }


def start(task: Task, inputs: Arrays) -> tuple[Arrays, Arrays]:
    """Makes fresh arrays of the right shape from flat inputs, since a block uses its state up."""
    inputs = tuple(jnp.copy(flat[: task.count]).reshape(task.shape) for flat in inputs)
    return decks.start(jnp, task, inputs)


def compile_block(task: Task, block: Block) -> Any:
    dtypes = ("int32" if given.integer else task.dtype for given in task.inputs)
    inputs = tuple(jax.ShapeDtypeStruct((task.count,), np.dtype(dtype)) for dtype in dtypes)
    shapes = jax.eval_shape(partial(start, task), inputs)
    return jax.jit(block, donate_argnums=0).lower(*shapes).compile()


def prepare(tasks: list[Task]) -> None:
    """A form that takes very long to compile is left to it, so that it holds up no other."""
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    for task in tasks:
        for name, block in blocks(task).items():
            compiled[task, name] = pool.submit(compile_block, task, block)
    wait(compiled.values(), PATIENCE_SECONDS)
    pool.shutdown(wait=False)


def upload(host: np.ndarray) -> Array:
    return jax.device_put(np.asarray(host))


def build(task: Task, name: str, block: Block, first: Callable[[], Any]) -> Form:
    early = compiled.pop((task, name), None)
    function = early.result(PATIENCE_SECONDS / 4) if early else compile_block(task, block)
    state, data = first()
    history = None

    def run() -> dict[str, Array]:
        nonlocal state, history
        state, history = function(state, data)
        return {"out": state[0]} if task.kind in steps.MEANS else {"history": history}

    def to_host(array: Array) -> np.ndarray:
        return np.asarray(array[:: task.stride])

    return Form(run, lambda: jax.block_until_ready((state, history)), to_host)


def forms(task: Task, folder: Path) -> Forms:
    inputs = flat_inputs(task, folder, upload)
    first = partial(jax.jit(partial(start, task)), inputs)
    return {name: partial(build, task, name, block, first) for name, block in blocks(task).items()}

"""JAX as a user's script has it: default settings, its own inputs, and one jitted loop."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from harness.job import Input, Task
from jax import lax

from peers import decks
from peers.form import Array, Arrays, Form, Forms
from peers.loops import Stepped

compiled: dict[Task, Future[tuple[Any, Any]]] = {}


def normal(like: Array, i: Array) -> Array:
    key = jax.random.fold_in(jax.random.key(0), i.astype(jnp.uint32))
    return jax.random.normal(key, like.shape, like.dtype)


JAX = decks.Library(
    jnp, normal, bincount=lambda keys, weights, length: jnp.bincount(keys, weights, length=length)
)


def draw(task: Task, given: Input, key: Array) -> Array:
    key = jax.random.fold_in(key, given.call)
    values = jax.random.uniform(key, task.shape, task.dtype, given.low, given.high)
    return values.astype(jnp.int32) if given.integer else values


def start(task: Task, seed: Array) -> tuple[Arrays, Arrays]:
    """The seed is an argument, or XLA might work out the inputs as it compiles."""
    key = jax.random.key(seed)
    return decks.start(jnp, task, tuple(draw(task, given, key) for given in task.inputs))


def scan(task: Task, state: Arrays, data: Arrays) -> Stepped:
    step, counters = decks.step(JAX, task), jnp.arange(task.block, dtype=task.dtype)
    return lax.scan(lambda state, i: step(state, data, i), state, counters)


def until_converged(task: Task, state: Arrays, data: Arrays) -> Stepped:
    step = decks.step(JAX, task)

    def body(carry: Arrays) -> Arrays:
        i, _, state, history = carry
        state, row = step(state, data, i)
        return i + 1, decks.has_converged(row), state, history.at[i].set(row)

    first: Arrays = (0, False, state, jnp.zeros((task.block, 2), task.dtype))
    *_, state, history = lax.while_loop(lambda at: (at[0] < task.block) & ~at[1], body, first)
    return state, history


def compile_task(task: Task) -> tuple[Any, Any]:
    """The function that makes the inputs, and the loop, which returns its state to keep it live."""
    first = jax.jit(partial(start, task)).lower(1)
    loop = jax.jit(partial(until_converged if task.kind == "heat" else scan, task))
    return first.compile(), loop.lower(*jax.eval_shape(partial(start, task), 1)).compile()


def build(task: Task) -> Form:
    first, loop = compiled.pop(task).result() if task in compiled else compile_task(task)
    state, data = first(1)
    history = None

    def run() -> dict[str, Array]:
        nonlocal state, history
        state, history = loop(state, data)
        return {"history": history}

    return Form(run, lambda: jax.block_until_ready((state, data, history)))


def prepare(tasks: list[Task]) -> None:
    """Only calibration compiles ahead."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        compiled.update({task: pool.submit(compile_task, task) for task in tasks})


def forms(task: Task, folder: Path) -> Forms:
    return {"loop": partial(build, task)}

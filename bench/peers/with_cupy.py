"""CuPy: fused elementwise kernels and its own reductions, in a CUDA graph where launches matter."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cupy
import cupyx
import h5py
import numpy as np
from harness.job import Task

from peers import detector, steps
from peers.form import Array, Arrays, Form, Forms
from peers.uploads import flat_inputs

LOGISTIC = cupy.ElementwiseKernel("T x", "T y", "y = T(3.9) * x * (1 - x)", "logistic")
FEEDBACK = cupy.ElementwiseKernel(
    "T x, T field", "T y", "y = T(0.9) * (T(3.9) * x * (1 - x)) + T(0.1) * field", "feedback"
)
SQUARE = cupy.ElementwiseKernel("T x, T c", "T y", "y = (x - c) * (x - c)", "square_distance")
MEANS_BLOCK = 4  # Some shapes are very slow, and any multiple of four leaves the same means.


def logistic(state: Arrays, data: Arrays, i: int) -> tuple[Arrays, Array]:
    x = LOGISTIC(state[0])
    return (x,), x.sum()


def feedback(state: Arrays, data: Arrays, i: int) -> tuple[Arrays, Array]:
    x = FEEDBACK(*state)
    field = x.mean()
    return (x, field), field


def twenty(state: Arrays, data: Arrays, i: int) -> tuple[Arrays, Array]:
    sums = cupy.empty(20, data[0].dtype)
    for d in range(20):
        SQUARE(data[0], data[0].dtype.type(0.001 * i + 0.05 * d)).sum(out=sums[d])
    return (), sums


def bincount(bins: int, state: Arrays, data: Arrays, i: int) -> tuple[Arrays, Array]:
    return (), cupy.bincount(data[0], data[1] + i, minlength=bins)


def as_form(run: Callable[[], dict[str, Array]], iterations: int | None = None) -> Form:
    return Form(run, cupy.cuda.Device().synchronize, cupy.asnumpy, iterations)


def plain(task: Task, inputs: Arrays, step: steps.Step) -> Form:
    block = MEANS_BLOCK if task.kind in steps.MEANS else task.block
    state, data = steps.start(task, inputs)
    return as_form(partial(steps.run_block, cupy, step, task, state, data, range(block)), block)


def in_graph(task: Task, inputs: Arrays, step: steps.Step) -> Form:
    """The pool keeps a stream's freed blocks for that stream, so the graph's stay its own."""
    first, data = steps.start(task, inputs)

    def queue() -> list[Array]:
        state, rows = first, []
        for i in range(task.block):
            state, row = step(state, data, i)
            rows.append(row)
        return rows

    cupy.cuda.Device().synchronize()
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        queue()  # Compiles, and fills the pool.
        stream.synchronize()
        stream.begin_capture()
        try:
            rows = queue()
        finally:
            graph = stream.end_capture()

    # A graph holds only addresses, so the default argument keeps its arrays alive.
    def run(_: object = (first, data)) -> dict[str, Array]:
        graph.launch(stream)
        return {"history": rows}

    return Form(run, stream.synchronize, lambda rows: cupy.stack(rows).get())


def product_means(task: Task, inputs: Arrays) -> Form:
    length = task.shape[task.axis]
    weights = cupy.full(length, 1 / length, task.dtype)
    step = partial(steps.shifted_means, lambda x: x @ weights if task.axis else weights @ x)
    return plain(task, inputs, step)


def means_forms(task: Task, inputs: Arrays) -> Forms:
    """`mean` gives each result a block of threads, so short rows and few columns go to cuBLAS."""
    results, length = task.shape[1 - task.axis], task.shape[task.axis]
    offered: Forms = {"matrix product": partial(product_means, task, inputs)}
    if results == 1:
        whole = partial(steps.shifted_means, lambda x: x.mean().reshape(1))
        return {"mean": partial(plain, task, inputs, whole)}
    if length >= 100 and results >= 100:
        step = partial(steps.shifted_means, lambda x: x.mean(task.axis))
        offered["mean"] = partial(plain, task, inputs, step)
    return offered


def conjugate_gradient(task: Task) -> Form:
    from cupyx.scipy.sparse import csr_matrix, linalg  # Only this job needs cuSPARSE.

    with h5py.File(task.file) as file:
        parts = tuple(cupy.asarray(file["A"][name][()]) for name in ("data", "indices", "indptr"))
    matrix, b = csr_matrix(parts, shape=(task.count, task.count)), cupy.ones(task.count)

    def run() -> dict[str, Array]:
        x, unconverged = linalg.cg(matrix, b, rtol=0.0, maxiter=task.block)
        if unconverged != task.block:
            raise RuntimeError("cg stopped early")
        return {"out": x[:: task.stride]}

    return as_form(run)


def detector_loop(task: Task) -> Form:
    buffer = cupyx.empty_pinned(task.shape[1:], "uint16")
    frame = cupy.empty(buffer.shape, buffer.dtype)

    def send() -> Array:
        frame.set(buffer)
        cupy.cuda.get_current_stream().synchronize()  # The next read overwrites the buffer.
        return frame

    return as_form(detector.loop(cupy, task, buffer, send), detector.FRAMES)


def copy(task: Task, inputs: Arrays) -> Form:
    target = cupy.empty_like(inputs[0])

    def run() -> dict[str, Array]:
        cupy.copyto(target, inputs[0])
        return {}

    return as_form(run, 1)


def upload(host: np.ndarray) -> Array:
    array = cupy.empty(host.shape, host.dtype)
    array.set(host)  # `asarray` would first pin as much host memory again.
    return array


def forms(task: Task, folder: Path) -> Forms:
    cupy.get_default_memory_pool().free_all_blocks()
    flat = flat_inputs(task, folder, upload)
    inputs = tuple(each[: task.count].reshape(task.shape) for each in flat)
    if task.kind == "copy":
        return {"copyto": partial(copy, task, inputs)}
    if task.kind == "cg":
        return {"cg": partial(conjugate_gradient, task)}
    if task.kind == "detector":
        return {"h5py loop": partial(detector_loop, task)}
    if task.kind in steps.MEANS:
        return means_forms(task, inputs)
    by_kind: dict[str, steps.Step] = {
        "sum": steps.shifted_total,
        "twenty": twenty,
        "bins": partial(bincount, task.bins),
        "logistic": logistic,
        "feedback": feedback,
    }
    offered: Forms = {"plain": partial(plain, task, inputs, by_kind[task.kind])}
    if task.is_launch_bound and task.kind != "bins":  # `bincount` waits for the greatest key.
        offered["graph"] = partial(in_graph, task, inputs, by_kind[task.kind])
    return offered

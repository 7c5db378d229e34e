"""What `tally.jit` reads, takes, keeps and says."""

import collections
import functools
import importlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tally
from against_numpy import assert_same, check, define

RATE = 0.5
TABLE = np.arange(3.0)


def decay(x, dt, steps=20):
    for _ in range(steps):
        x = x - dt * RATE * x + TABLE
    return x


def test_other_values_and_floats_need_no_other_plan(monkeypatch):
    fast = tally.jit(decay)
    for k in range(4):
        monkeypatch.setitem(globals(), "RATE", 0.5 + k)
        monkeypatch.setitem(globals(), "TABLE", np.arange(3.0) * k)
        assert_same(fast(np.full(3, k + 1.0), dt=0.1 * k), decay(np.full(3, k + 1.0), 0.1 * k))
    assert fast.plans == 1
    assert_same(fast(np.ones((2, 3)), 0.1, 7), decay(np.ones((2, 3)), 0.1, 7))
    assert fast.plans == 2


def test_a_second_call_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TALLY_CACHE_DIR", str(tmp_path))
    fast = tally.jit(engine="compiled")(decay)
    fast(np.ones(3), 0.1)
    files = sorted(tmp_path.rglob("*"))
    assert_same(fast(np.zeros(3), 0.2), decay(np.zeros(3), 0.2))
    assert files and sorted(tmp_path.rglob("*")) == files
    assert fast.explain(np.ones(3), 0.1).endswith("Engine: compiled")


def test_a_float_that_sets_a_shape_is_planned_for_each_shape():
    fast = tally.jit(lambda t, dt: np.eye(int(t / dt)))
    assert [len(fast(t, 0.5)) for t in (1.0, 1.2, 2.0, 1.1)] == [2, 2, 4, 2]


def test_a_list_outgrows_its_room():
    def count(x):
        steps = []
        while x[0] < 100_000:
            x = x + 1
            steps.append(x[0])
        return len(steps), steps[-1]

    assert check(count, np.zeros(1)) is None


def test_the_body_is_never_executed():
    seen = []
    sys.setprofile(lambda frame, event, _: seen.append(frame.f_code))
    try:
        tally.jit(decay)(np.ones(3), 0.1)
    finally:
        sys.setprofile(None)
    assert seen and decay.__code__ not in seen


@dataclass
class Model:
    gain: float
    bias: np.ndarray

    def apply(self, x):
        return self.gain * x + self.bias

    @tally.jit
    def twice(self, x):
        return self.apply(self.apply(x))


def test_closures_methods_and_other_jitted_functions_are_read():
    model, shift = Model(2.0, np.ones(3)), 3
    inner = tally.jit(lambda v: v + shift)
    late = functools.partial(decay, steps=2)
    assert check(lambda x, m: late(inner(m.apply(x)), 0.1), np.ones(3), Model(2.0, 1.0)) is None
    assert model.twice(np.ones(3)).tolist() == [7, 7, 7]
    pair = (lambda v: v + 1), (lambda v: v * 5)
    assert [tally.jit(f)(2) for f in pair] == [3, 10]


State = collections.namedtuple("State", "x count", defaults=[0])


@dataclass
class Summary:
    last: State
    scale: float = 2.0


def test_named_tuples_and_dataclasses_are_made_and_returned():
    def job(state):
        for _ in range(30):
            x, count = state
            state = State(x * 0.5 + state.x[0], count=state[1] + 1)
        return Summary(state), State(1)

    (ours, ours_too), (theirs, theirs_too) = (f(State(np.ones(2))) for f in (tally.jit(job), job))
    assert type(ours) is Summary
    assert_same((ours.last, ours.scale, ours_too), (theirs.last, theirs.scale, theirs_too))


def test_names_are_spelled_as_python_spells_them():
    text = "\u00b5 = 3.0\ndef f(\u03d5):\n    return {'\u00b5s': \u03c6 * \u00b5}\n"
    assert check(define(text)["f"], np.ones(2)) is None


def test_containers_of_the_caller_are_updated():
    def step(state, log, weights):
        state["x"] += sum(weights)
        state["count"] += 1
        log.append(state["x"].sum())

    assert check(step, {"x": np.ones(2), "count": 0}, [], [0.5] * 100) is None


@pytest.mark.parametrize(
    "make",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::2],
        lambda a: a.astype(">f4"),
        lambda a: a[:0],
        lambda a: a + 1j,
    ],
)
def test_any_layout_is_read_and_written(make):
    def update(a):
        a *= 2
        return a.sum(axis=0) + 0

    ours, theirs = (make(np.arange(12.0).reshape(3, 4)) for _ in range(2))
    assert_same(tally.jit(update)(ours), update(theirs))
    assert_same(ours, theirs)


def test_arguments_that_overlap_are_right_or_refused():
    def add(a, b):
        a += 1
        return a + b

    x, fast = np.zeros(4), tally.jit(add)
    assert fast(x, x).tolist() == [2] * 4
    assert fast(x[::2], x[1::2]).tolist() == [3, 3]
    with pytest.raises(tally.Unsupported, match="may also change"):
        fast(x[1:], x[:-1])


def test_every_refusal_is_reported_at_once():
    def helper(x):
        open(x)

    def job(x):
        helper(x)
        y = np.random.rand(3)
        z = np.ma.masked_array(x)
        return y + z

    with pytest.raises(tally.Unsupported) as raised:
        tally.jit(job)(np.ones(3))
    places = re.findall(r"test_jit.py:(\d+):\d+: error: .*\n(.*)\n *\^", str(raised.value))
    lines = Path(__file__).read_text().splitlines()
    assert [text.strip()[:5] for _, text in places] == ["y = n", "z = n", "open("]
    assert all(lines[int(line) - 1].strip() == text.strip() for line, text in places)


def test_source_that_is_missing_or_stale_is_refused(tmp_path, monkeypatch):
    with pytest.raises(tally.Unsupported, match="cannot be read"):
        tally.jit(eval("lambda x: x"))(1)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("def f(x):\n    return x + 1\n")
    function = importlib.import_module("edited").f
    (tmp_path / "edited.py").write_text("def f(x):\n    return x - 1  # since\n")
    with pytest.raises(tally.Unsupported, match="has changed"):
        tally.jit(function)(1)


def spin(x, limit):
    while x[0] < limit:
        x += 1


def test_ctrl_c_stops_a_run_and_leaves_the_arguments():
    x, fast = np.zeros(100), tally.jit(spin, engine="interpreted")
    fast(np.zeros(100), 1.0)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        fast(x, 1e15)
    fast(x, 3.0)
    assert x[0] == 3


def test_threads_take_turns():
    fast = tally.jit(decay)
    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda k: fast(np.full(3, float(k)), 0.1), range(40)))
    assert_same(got, [decay(np.full(3, float(k)), 0.1) for k in range(40)])


@pytest.mark.cost
def test_time_to_plan_is_linear_in_what_is_written_out():
    text = "import numpy as np\ndef f(x, *steps):\n    for k in steps:\n        x = x[::-1] * k[0] + x.sum() * len(k)\n    return np.stack([x * k[0] for k in steps])\n"

    def seconds(count):
        steps = [(0.5,) * (1 + k % 2) for k in range(count)]
        start = time.process_time()
        tally.jit(define(text)["f"], engine="interpreted").explain(np.ones(50), *steps)
        return time.process_time() - start

    assert min(seconds(1000), seconds(1000)) < 12 * max(seconds(200), 0.02)


def test_the_benchmark_runs():
    script = Path(__file__).parents[2] / "bench/functions.py"
    output = subprocess.check_output(
        [sys.executable, script, "--quick", "--only", "kmeans"], text=True
    )
    assert "| kmeans |" in output and "tiny function" in output

"""The user's classes, and Python's own containers."""

import abc
import collections
import copy
import functools
import itertools
import operator
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
import tally
from against_numpy import check

X = np.array([-3.0, 9, -1, 0, 7, 2])


class Optimiser(abc.ABC):
    decay = 0.9

    def __init__(self, weights, rate=0.1):
        self.weights, self.rate = weights, rate
        self.steps = 0
        self.losses = []
        self.best = None

    @abc.abstractmethod
    def direction(self, slope): ...

    @property
    def size(self):
        return np.linalg.norm(self.weights)

    @size.setter
    def size(self, wanted):
        self.weights *= wanted / self.size

    @staticmethod
    def slope(weights):
        return np.tanh(weights - 1)

    @classmethod
    def like(cls, x):
        return cls(np.zeros_like(x), rate=cls.decay)

    def step(self):
        self.weights -= self.rate * self.direction(self.slope(self.weights))
        self.steps += 1
        self.losses.append(self.size)
        if self.best is None or self.size < self.best:
            self.best = self.size


class Momentum(Optimiser):
    def __init__(self, weights, **options):
        super().__init__(weights, **options)
        self.speed = np.zeros_like(weights)

    def direction(self, slope):
        self.speed = self.decay * self.speed + slope
        return self.speed

    def __call__(self, steps):
        for _ in range(steps):
            self.step()
        return self

    def __len__(self):
        return len(self.losses)


@dataclass
class Grid:
    cells: int
    length: float = 2.0
    marks: list = field(default_factory=list)
    dx: float = field(init=False)

    def __post_init__(self):
        self.dx = self.length / self.cells


@dataclass(frozen=True)
class Dual:
    value: np.ndarray
    slope: float = 0.0

    def __add__(self, other):
        return Dual(self.value + other.value, self.slope + other.slope)

    def __rmul__(self, factor):
        return Dual(factor * self.value, factor * self.slope)

    def __neg__(self):
        return -1.0 * self


class Point(NamedTuple):
    x: float
    y: float

    def norm(self):
        return np.hypot(self.x, self.y)


class Ring:
    __slots__ = ("items",)

    def __init__(self, items):
        self.items = items

    def __getitem__(self, k):
        return self.items[k % len(self.items)]

    def __setitem__(self, k, item):
        self.items[k % len(self.items)] = item


def made_and_returned(x):
    return Momentum(x, rate=0.05)(40)


def made_by_a_class_method(x):
    own = Momentum.like(x)
    before = bool(own)
    while len(own) < 30 and own.size < 9:
        own.step()
    own.size *= 2
    return before, own.weights, own.losses, Momentum.slope(x), Momentum.decay


def changed_under_a_branch(x):
    first, second = Momentum(x.copy())(1), Momentum(x + 1)(1)
    for k in range(20):
        (first if x[k % 6] > 0 else second).step()
    return first.weights, second.weights, first.steps, second.losses


def made_in_a_loop(x):
    total, grids = Dual(x), []
    for k in range(70):
        total = 0.5 * total + -Dual(x, 1.0)
        grids.append(SimpleNamespace(k=k, top=total.value.max()))
    return total, grids


def finished_by_post_init(x):
    a, b = Grid(4), Grid(length=x[1], cells=3)
    a.marks.append(b.dx)
    return a, b, Point(x[0], 4.0).norm()


def indexed(x):
    ring = Ring(x)
    for k in range(50):
        ring[k] += 0.25 * ring[k + 1]
    return ring.items


def in_a_window(x):
    recent, means = collections.deque(maxlen=25), []
    while len(means) < 200:
        x = 0.99 * np.sin(x) + 0.001
        recent.append(x[0])
        means.append(np.mean(recent) + recent[0] + sum(recent) - max(recent))
    return recent, recent.maxlen, np.array(means)[:12], len(means)


def in_a_queue(x):
    queue, total = collections.deque([0]), 0.0
    while queue:
        node = queue.popleft()
        total += x[node % 6]
        if node < 400:
            queue.extend([2 * node + 1, 2 * node + 2])
    queue.appendleft(7)
    return total, list(queue), 7 in queue


def in_a_defaultdict(x):
    history, counts = collections.defaultdict(list), collections.defaultdict(int)
    for _ in range(90):
        x = x * 0.9
        history["top"].append(x.max())
        history["sum"].append(x.sum())
        counts["steps"] += 1
    return history, dict(counts), "other" in counts, {k: len(v) for k, v in history.items()}


def copied(x):
    state = {"x": x, "more": [x + 1, (2, x * 2)]}
    deep, shallow = copy.deepcopy(state), copy.copy(state)
    x += 1
    state["more"][0][0] = 5
    return deep, shallow


def copied_with_changes(x):
    first, grid = Momentum(x)(2), Grid(4)
    second, third = copy.deepcopy(first), copy.copy(first)
    first(3)
    point = Point(1.0, 2.0)._replace(y=x[0])
    return second, third.weights, third.steps, replace(grid, length=x[1]), point, point._asdict()


class Count:
    def __init__(self, value):
        self.value = value

    def __add__(self, more):
        return Count(self.value + more)


class OtherCount(Count):
    def __radd__(self, other):
        return self


def updated_by_its_add(x):
    first = count = Count(0.0)
    for v in np.tile(x, 9):
        count += v
    return first, count


def changed_after_it_is_listed(x):
    counts, records, pairs = [], [], []
    for v in np.tile(x, 9):
        count, record, pair = Count(0.0), {"v": 0.0}, [0.0, 0.0]
        counts.append(count), records.append(record), pairs.append(pair)
        count.value = record["v"] = pair[1] = v
    return counts, records, pairs


def with_functions_of_functions(x):
    scaled = functools.partial(np.clip, a_max=3)
    return (
        functools.reduce(operator.mul, [x, x, 2]),
        functools.reduce(operator.matmul, (np.outer(x, x),) * 2, np.eye(6)),
        functools.reduce(operator.add, np.tile(x, 30)),
        [operator.sub(x, 1), operator.truediv(x, 2), operator.itemgetter(1, 0)(x), scaled(x, 0)],
        list(itertools.accumulate(np.tile(x, 30))),
        list(itertools.permutations("abc", 2)),
    )


@pytest.mark.parametrize(
    "job",
    [
        made_and_returned,
        made_by_a_class_method,
        changed_under_a_branch,
        made_in_a_loop,
        finished_by_post_init,
        indexed,
        in_a_window,
        in_a_queue,
        in_a_defaultdict,
        copied,
        copied_with_changes,
        updated_by_its_add,
        changed_after_it_is_listed,
        with_functions_of_functions,
    ],
)
def test_it_is_as_in_python(job):
    assert check(job, X) is None


@pytest.mark.parametrize("engine", ["interpreted", "compiled"])
def test_the_callers_instance_is_updated(engine):
    own = Momentum(X.copy())(1)
    own.note = {"of": "no use"}
    assert check(lambda given: given(30).best, own, engine=engine) is None


def test_an_instance_keeps_its_arrays_and_is_returned_as_itself():
    own = Momentum(X.copy())
    own.callback, weights = own.step, own.weights

    def job(given):
        given.callback()
        return given

    assert tally.jit(job)(own) is own
    assert own.weights is weights and own.steps == 1


def test_what_an_instance_is_given_is_what_is_returned():
    def job(given):
        given.value = given.value + 1
        return given.value

    own = Count(X)
    assert tally.jit(job)(own) is own.value


class Watched:
    def __setattr__(self, name, value):
        raise AssertionError


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda x: Watched(), "making a Watched"),
        (lambda x: collections.Counter(x), "Counter is not supported"),
        (lambda x: (Count(1.0) if x[0] > 0 else OtherCount(2.0)).value, "one shape and type"),
        (lambda x: Count(1.0) + OtherCount(2.0), "both operands"),
        (lambda x: Grid(2) == 2, "compare its attributes"),
        (lambda x: collections.deque(x) + collections.deque(x), "not defined"),
        (lambda x: copy.deepcopy([x, x]), "no object twice"),
    ],
)
def test_it_is_refused(job, words):
    with pytest.raises(tally.Unsupported, match=words):
        tally.jit(job)(X)


def test_a_frozen_instance_is_not_assigned_to():
    def job(given):
        given.slope = 1.0

    with pytest.raises(tally.Unsupported, match="cannot be assigned"):
        tally.jit(job)(Dual(X))

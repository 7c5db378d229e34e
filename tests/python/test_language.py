"""Small functions of one vector, each of which must do just what Python makes it do."""

import re

import numpy as np
import pytest
import tally
from against_numpy import check, define

X = [-3.0, 9, -1, 0, 7, 2]

# A blank line ends a body, and its first line names it.
SAME = """
# a view is written through
v = x[1:5][::2]; v += 1; x.reshape(2, 3).T[0] = 5; return v

# an overlapping update reads the old values
x[1:] += x[:-1]; x[:] = x[::-1]

# a 0-d index copies
x.reshape(2, 3)[np.array(1)][:] = 0

# some calls return their argument
for z in (x.conj(), np.float64(x), np.diff(x, 0), np.asarray(x), x.real, x.ravel()):
    z += 1

# swapped buffers write to the caller's array in turn
a, b = x, x.copy()
for i in range(21):
    a, b = b, a
    a += i
return a, b

# a helper updates its argument
def bump(v, k):
    for j in range(k):
        v[j] += v[j - 1]
for i in range(30):
    bump(x, i % 6)

# an item is replaced under a condition that comes again
state = {"u": x + 1}
for _ in range(3):
    if x[0] > 0:
        state["u"] += x
        state["u"] = x.copy()
a, b = x + 1, x + 2
for _ in range(3):
    if x[0] < 0:
        continue
    a, b = b, a
    a[0] += 1
return state, a, b

# nested dicts change in a loop that never runs, and in one that breaks
outer = {"a": x + 1, "b": x + 2}
outer["inner"] = {"u": x * 2, "n": 0}
for k in range(int(x[3])):
    outer["inner"]["u"] = outer["a"].copy()
    outer["a"], outer["b"] = outer["b"], outer["a"]
first = outer["inner"]["u"] + 0
for k in range(50):
    if k > x[5]:
        break
    outer["inner"]["u"] = outer["inner"]["u"] + outer["a"]
    outer["a"] = outer["a"] + 1
return first, outer

# a branch chooses one of two lists that share their items
y = x + 1
first, second = [], []
for k in range(70):
    first.append(y), second.append(y)
same = first if x[0] < 0 else second
for k in range(int(x[5])):
    same.append(y * 2)
    same = same
return len(first), len(second), first[-1]

# functions share names through nonlocal
calls, best = 0, None
def counted(v):
    nonlocal calls, best, x
    def deeper():
        nonlocal calls
        calls += 1
    deeper()
    if best is None or v < best:
        best = v
    x = x + 1
    return [calls for calls in range(2)][1] + (lambda: calls)()
total = 0
for v in np.tile(x, 9):
    total += counted(v)
return calls, best, x, total

# a try that does not fail
for k in range(30):
    try:
        x = np.linalg.solve(np.eye(6) * 2 + 0.1, x)
    except (np.linalg.LinAlgError, ValueError) as error:
        raise RuntimeError("singular") from error
    except:
        raise
    else:
        x += 1
    finally:
        x[0] = k
return x

# a failure after a try is Python's
try:
    y = x[1]
except IndexError:
    y = 0
return x[int(y)]

# data chooses a string
def settle(v):
    for k in range(50):
        v = v / 2
        if abs(v) < 1e-3:
            return k, "converged"
    return 50, "gave up"
k, status = settle(float(x[1]))
verdict = "up" if x[0] > 0 else "flat" if x[0] == 0 else "down"
return k, status == "converged", verdict != "flat", f"{status} and {verdict}", settle(1e30 * x[1])

# a long loop carries and lists strings
status, labels, pairs = "", [], []
for k in range(1100):
    if x[k % 6] > 8:
        status = "high"
        labels.append("top")
    elif x[k % 6] < 0 and k < 1090:
        status = "low"
        labels.append(("z", "b", "c")[k % 3])
        pairs.append((k, "one" if k % 4 else status))
        pairs.append((k, "next"))
labels.append("end")
return status, status == "high", bool(status), labels, labels[5] == "top", pairs[-9:]

# the best so far has more keys than the first
best, none = {"score": -np.inf}, {"score": np.inf}
for k in range(1100):
    score = x[k % 6] - k / 900
    if score > best["score"]:
        best = {"score": score, "k": k, "x": x * k}
    if score > none["score"]:
        none = {"score": score, "k": k}
return best, best["k"], none

# strings are indexed in a loop
a, b, same = "GATTACA" * 3, "CATTAG" * 4, 0
for i in range(len(a)):
    for j in range(len(b)):
        same += (a[i] == b[-j]) + (a[i] != "T")
return same, "".join("ACGT"[int(v) % 4] for v in x)

# an array starts as a list or as a row
values, rows, times = [], x, np.array([0])
while x[1] > 1e-3:
    x = x * 0.9
    values = np.append(values, x[1])
    rows, times = np.vstack((rows, x)), np.append(times, times[-1] + 0.5)
return values, rows, times, rows.mean(axis=0)

# an array stays a list if nothing is added
values = []
while x[1] > 99:
    x = x * 0.9
    values = np.append(values, x[1])
return values

# arrays grow for as long as data says
times = np.array([])
while x[1] > 1e-3:
    x = x * 0.99
    times = np.append(times, x[1])
return times, times[-1], np.diff(times).min()

# an array gains rows for many iterations
rows = np.empty((0, 6))
for k in range(1500):
    if k % 7 == 0:
        rows = np.vstack([rows, x * k])
return rows

# a long loop lists arrays of many lengths
above, heads, blocks, turned = [], [], [], []
table = np.outer(x, x[:3]).astype(np.int16)
for k in range(1100):
    above.append(x[x > k / 99 - 4])
    heads.append((k, table[: k % 7]))
    blocks.append(table[x > k % 5][:, : k % 3])
    turned.append(np.exp(1j * x)[x < k % 9])
return above, heads, blocks, turned, above[70], [len(a) for a in above]

# arrays of many lengths are joined
above, heads = [], []
for k in range(1100):
    if k % 3:
        above.append(np.flatnonzero(x > k / 99 - 4))
    heads.append(np.outer(x, x[:2])[: k % 7])
return np.concatenate(above), np.concatenate(heads), np.concatenate(above[5:]).mean(), np.hstack(above), np.vstack(heads)

# at() pairs elements that different masks chose
total = np.zeros(6)
np.add.at(total, np.where(x > 1)[0], x[x < 1])
keys, group = np.unique(x[x > -2] // 4, return_inverse=True)
most = np.zeros(len(keys))
np.maximum.at(most, group, x[x > -2])
return total, most

# a path is built backwards
path = [0]
for i in range(2000):
    path.insert(0, int(x[i % 6]) + path[0] % 3)
path.insert(-2, 7)
short = [1, 2, 3]
short.insert(1, 5)
short.remove(2)
return path, short

# the nearest that is left is visited next
left, tour = list(range(1, 6)), [0]
while left:
    j = min(left, key=lambda k: abs(x[k] - x[tour[-1]]))
    tour.append(j)
    left.remove(j)
return tour

# slices of unlike lengths are listed
parts = [x[: k % 6] for k in np.arange(100)]
return np.concatenate(parts), np.array([np.concatenate((part, x[len(part) :])) for part in parts])

# a queue is emptied from the front
queue, seen = [0], []
while queue and len(seen) < 30:
    k = queue.pop(0)
    seen.append(k)
    queue += [k + 1, k + 2] if x[k % 6] != 0 else []
return seen, queue

# choices of a number make a chain
s, t = x.argmax(), x.argmin()
for _ in range(500):
    s = (s * 3 if s > t + 9 else t + s + 1) % 41
return s

# windows about events are stacked
y = np.tile(x, 30)
return np.array([y[p - 3 : p + 3] for p in np.flatnonzero(y > 8) if p > 3]).mean(axis=0)

# itertools gives pairs
import itertools
sums = [x[i] + x[j] for i, j in itertools.combinations(range(4), 2)]
return sums, list(itertools.product((1, 2), "ab")), list(itertools.pairwise(x)), list(itertools.chain(x, [1]))

# an accumulator starts as a number
m, state = 0, {"v": 0.0}
for t in range(40):
    m = 0.9 * m + x
    state["v"] = 0.5 * state["v"] + x * x
return m, state

# a history has a length that depends on data
history = []
while abs(x).max() > 0.01:
    x = x / 2
    history.append((len(history), x.sum()))
return history, np.array(history), history[-1][1]

# a list that stays empty is a float vector
pairs, places = [], []
for i, v in enumerate(np.tile(x, 9)):
    if v > 100:
        pairs.append([v, v]); places.append(i)
return np.array(pairs), np.array(places), pairs

# None marks that no event is open
start, events = None, []
for i, v in enumerate(np.tile(x, 9)):
    if v > 0 and start is None:
        start = i
    elif v <= 0 and start is not None:
        events.append((start, i))
        start = None
return np.array(events), start

# a list is repeated by a count of the run's
return [1] * len(x[x > 0]), [2.5] * len(x[x > 99])

# tuples sort by each item
items = [(abs(v) // 4, i) for i, v in enumerate(x)]
items.sort(reverse=True)
return items

# equations are solved on slices that the run chooses
k = np.argmax(x) % 3 + 1
A = np.eye(6) + x + np.tri(6)
return np.linalg.solve(A[:k, :k], x[:k]), np.linalg.lstsq(A[: k + 1, :k], x[: k + 1], rcond=None)[0]

# slices move with the loop
out = np.zeros(40)
y = np.tile(x, 7)
for i in range(40):
    out[i] = y[max(0, i - 3) : i + 1].mean() + y[i:].max() + y[:i] @ y[:i][::-1]
return out

# rows are updated by index
t = np.zeros((50, 200))
for i in range(170):
    t[i % 50] += np.resize(x, 200) * i
    t[(7 * i) % 50, 3:90] -= t[i % 50, :87]
return t

# a loop returns early
for i in range(100):
    x *= 1.5
    if x.max() > 99:
        return i, x
return -1, x

# comparisons keep NumPy's bool
return ~(x[0] > 0 or x[1] > 0), ~(x[0] < x[1] < x[2]), not x[0] > 0

# a mask assigns
x[x < 0] = -x[x < 0] * 2
x[[0, 0, 5]] += 1
x[x > 8] = [1]

# Python's exceptions are Python's
return x[int(x[1])]

# so is that of a power
return float(x[3]) ** -1

# and those that the function raises
if x.min() < 0:
    raise ValueError("negative")

# and a singular matrix's
return np.linalg.inv(np.outer(x, x * 0))
"""

SHARING = """
# of an argument
return x, x[::2], x.reshape(2, 3).T

# that a branch decides
return x if x[0] < 0 else x.copy(), x if x[0] > 0 else x.copy()

# that a loop decides
a, b = x, x.copy()
for i in range(21):
    a, b = b, a
    a += 1
return a, b

# among the results
z = x + 1j
return z, z.real, z[1:], z + 0
"""

# The last line is what the message must have.
REFUSED = """
# a bool of either kind
f = False
for v in np.tile(x, 9):
    if v > 100:
        f = v > 0
return ~f
Python's or NumPy's

# a narrow integer that may be Python's
return max(x.astype(np.uint8)[1], 250) + 10
convert it with int()

# a power that is complex
return float(x[0]) ** 0.5
complex

# a write that may reach another array
row = x[:3] if x[0] < 0 else x[3:].copy()
x[0] = 1
return row
copy()

# an exception that would be caught
try:
    return np.linalg.inv(np.outer(x, x) * 0)
except np.linalg.LinAlgError:
    return x
cannot go on in an 'except'

# an overflow that would be caught
import math
try:
    return math.exp(x[1] * 100)
except OverflowError:
    return 0.0
cannot go on in an 'except'

# a key that data decides
return {f"{x[0]}": 1}
needed before the run

# a slice that a list may hold
return [slice(int(x[1]), 3) for k in range(1) if x[k] < 0]
cannot be returned

# a dict that changes after a list may have taken it
record, records = {"v": 0.0}, []
if x[0] < 0:
    records.append(record)
record["v"] = 5.0
return records
copy()

# a generator with an effect, where Python stops early
seen = []
return any(seen.append(v) or v > 0 for v in x), seen
write a plain loop

# an iterator of what its loop changes
for (k,), v in np.ndenumerate(x):
    x[(k + 1) % 6] += v
write a plain loop

# the length of a string that is not ASCII
return len("\u00e9")
not ASCII

# eigenvectors of a complex matrix that are not unique
return np.linalg.eigh(np.eye(6) + 1j * np.outer(x, x[::-1]) - 1j * np.outer(x[::-1], x))
eigenvalues that differ

# a set
return set(x)
np.unique

# a function that is lacking
return np.random.rand(3)
pass them in

# shapes that change for too long
for i in range(5000):
    x = x.reshape(2, 3) if i == 0 else x.T
return x
limit of 1024
"""


def cases(text):
    return [pytest.param(body, id=body.split("\n")[0][2:]) for body in text.strip().split("\n\n")]


def function_of(body):
    return define("import numpy as np\ndef f(x):\n" + re.sub("(?m)^", "    ", body) + "\n")["f"]


@pytest.mark.parametrize("body", cases(SAME))
def test_it_is_as_in_python(body):
    function = function_of(body)
    if error := check(function, np.array(X)):
        with pytest.raises(type(error)):
            tally.jit(function)(np.array(X))


@pytest.mark.parametrize("name", ["rows are updated by index", "choices of a number make a chain"])
def test_it_is_as_in_python_when_compiled(name):
    body = next(case.values[0] for case in cases(SAME) if case.id == name)
    assert check(function_of(body), np.array(X), engine="compiled") is None


@pytest.mark.parametrize("body", cases(SHARING))
def test_results_share_memory_as_in_python(body):
    def sharing(function):
        x = np.array(X)
        arrays = x, *function(x)
        return [(a is b, np.shares_memory(a, b)) for a in arrays for b in arrays]

    assert sharing(tally.jit(function_of(body))) == sharing(function_of(body))


@pytest.mark.parametrize("case", cases(REFUSED))
def test_it_is_refused_with_its_place(case):
    body, _, words = case.rpartition("\n")
    x = np.array(X)
    with pytest.raises(tally.Unsupported, match=re.escape(words)) as raised:
        tally.jit(function_of(body))(x)
    assert re.match(r"<cell-\w+>:\d+:\d+: error: ", str(raised.value))
    assert x.tolist() == X

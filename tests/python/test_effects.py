"""What a function prints, logs and warns of."""

import logging
import sys
import warnings

import numpy as np
import pytest
import tally
from against_numpy import assert_same

log = logging.getLogger(__name__)
X = np.array([-3.0, 9, -1, 0, 7, 2])


def show(name, value):
    print(name, "is", value, sep=" ", end=".\n")


def progress(x, rate=0.5):
    print("=" * 9, f"{{{x.size}}} items at {rate}, {rate=:.2f}, {'a'!r:>5}, {x[1]:{x.size}.1f}")
    for step in range(300):
        x = x * rate + 1
        if step % 100 == 0:
            print(f"step {step:4d}: {x.sum():.3e}", x.astype(np.float32)[:2], np.uint8(step % 7))
        while x[1] > 3:
            x[1] -= 1
            show("top", x[1])
        if abs(x[0] - 2) < 1e-40:
            print("ended at %d of %s" % (step, "all"), file=sys.stderr)  # noqa: UP031
            break
    else:
        print("never")
    show("all", {"x": x, "on": [True, None]})
    pattern = "{} and {k:.1f}"
    print(pattern.format(str(x[0]), k=x[2]), ", ".join(f"{v:g}" for v in x))


def ragged(x):
    for limit in range(-4, 70):
        if x.max() > limit:
            print(limit, x[x > limit], "many" if (x > limit).sum() > 2 else "few")


def early(x):
    if x[0] < 0:
        print("negative")
        return
    print("not reached")


@pytest.mark.parametrize("engine", ["interpreted", "compiled"])
@pytest.mark.parametrize("job", [progress, ragged, early])
def test_it_prints_as_python_does(job, engine, capsys):
    fast = tally.jit(job, engine=engine)
    for x in (X, X + 4):
        job(x.copy())
        expected = capsys.readouterr()
        fast(x.copy())
        assert expected.out and capsys.readouterr() == expected
    assert fast.plans == 1


def test_it_logs_and_warns(caplog):
    def job(x):
        for k in range(12):
            if x[k % 6] > 8:
                log.warning("item %d is %.1f", k, x[k % 6])
        if x[0] < 0:
            warnings.warn(f"{x[0]} is negative", RuntimeWarning, stacklevel=1)

    with pytest.warns(RuntimeWarning, match="-3.0 is negative"):
        tally.jit(job)(X)
    assert caplog.messages == ["item 1 is 9.0", "item 7 is 9.0"]


def test_a_key_is_formatted_for_each_float():
    def job(x, rates):
        return {f"{a}|{a:.2f}|{a:+.1e}|{a:g}|{len(x):03d}": x * a for a in rates}

    fast = tally.jit(job)
    for rates in ([0.5, 1e-5, 100.0], [1e16, -0.0, 1 / 3], [1e15, 1e-4, 2.675]):
        assert_same(fast(X, rates), job(X, rates))


def test_a_string_that_cannot_be_read_counts_only_if_it_is_used():
    assert tally.jit(lambda x, unused: x + 1)(1, "a\0b") == 2
    with pytest.raises(tally.Unsupported, match=r"test_effects.py.*a string must be text"):
        tally.jit(lambda text: len(text))("a\0b")

"""Holds `tally.jit` to what Python and NumPy 2 make of the same function."""

import collections
import copy
import hashlib
import linecache
import warnings

import numpy as np
import tally

TOLERANCE = {"e": 4e-3, "f": 2e-4, "F": 2e-4, "d": 1e-9, "D": 1e-9}


def define(text):
    """Runs text as a notebook runs a cell, and returns its names."""
    name = f"<cell-{hashlib.sha1(text.encode()).hexdigest()[:8]}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    names = {"__name__": "__main__"}
    exec(compile(text, name, "exec"), names)
    return names


def assert_same(got, expected, where="result"):
    """In type, structure, dtype, shape and value."""
    assert type(got) is type(expected), f"{where}: {type(got)} is not {type(expected)}"
    if isinstance(expected, dict):
        assert list(got) == list(expected), where
        for key in expected:
            assert_same(got[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, list | tuple | collections.deque):
        assert len(got) == len(expected), f"{where}: {len(got)} items are not {len(expected)}"
        for k, item in enumerate(expected):
            assert_same(got[k], item, f"{where}[{k}]")
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        got, expected = np.asarray(got), np.asarray(expected)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape), (
            f"{where}: {got.dtype}{got.shape} is not {expected.dtype}{expected.shape}"
        )
        close = TOLERANCE.get(expected.dtype.char, 0)
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3) if close else 0
        is_same = (
            np.allclose(got, expected, close, close * scale, True)
            if close
            else (got == expected).all()
        )
        assert is_same, f"{where}: {got} is not {expected}"
    elif isinstance(expected, np.poly1d):
        assert_same(got.coeffs, expected.coeffs, where)
    elif isinstance(expected, np.polynomial.Polynomial):
        assert_same((got.coef, got.domain), (expected.coef, expected.domain), where)
    elif hasattr(expected, "__dict__") and not isinstance(expected, type):
        assert_same(vars(got), vars(expected), f"vars({where})")
    else:
        assert got == expected, f"{where}: {got!r} is not {expected!r}"


def plain_tuples(value):
    return tuple(value) if isinstance(value, tuple) else value


def check(function, *arguments, engine="interpreted"):
    """The result and the arguments afterwards, or else the exception, are Python's."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    fast = tally.jit(function, engine=engine)
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = plain_tuples(function(*theirs))
    except Exception as error:
        try:
            got = fast(*ours)
        except (type(error), tally.Unsupported):
            return error
        raise AssertionError(f"{got!r} came in the place of {error!r}") from error
    assert_same(fast(*ours), expected)
    assert_same(ours, theirs, "arguments")
    return None

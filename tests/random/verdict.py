"""Compares tally's output with the judge's. The start of a result's name says how:

same   Shape, type and values are equal.
wide   Likewise, but one number may be held as int64 or float64, as a reduction's is.
near   Like `wide`, with floats equal to within rounding.
plain  A Python number, whose type may change from one iteration to the next. Only the value counts.
"""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from judge import Judge

RESULT = re.compile(r"(same|wide|near|plain)\d+")
# Narrow stored types widen as they are read, and a bool is written as int8.
WRITTEN_AS = {"bool": "int8", "float16": "float32", "uint32": "int64", "uint64": "int64"}
WRITTEN_AS |= dict.fromkeys(("int8", "uint8", "int16", "uint16"), "int32")
WIDENED = {"int32": "int64", "float32": "float64"}


def difference(rule: str, actual: Any, expected: Any, is_scalar: bool) -> str | None:
    if actual.shape != expected.shape:
        return f"has shape {actual.shape}, not {expected.shape}"
    dtype = WRITTEN_AS.get(expected.dtype.name, expected.dtype.name)
    allowed = (dtype, WIDENED.get(dtype) if is_scalar and rule != "same" else None)
    if rule != "plain" and actual.dtype.name not in allowed:
        return f"has type {actual.dtype}, not {dtype}"
    if rule == "plain":
        agrees = np.isclose(actual, expected.astype(np.float64), rtol=1e-13, atol=0)
    elif rule == "near" and expected.dtype.kind == "f":
        tolerance = 3e-5 if dtype == "float32" else 1e-10
        agrees = np.isclose(actual, expected, tolerance, tolerance, equal_nan=True)
    else:
        agrees = (actual == expected) | ((actual != actual) & (expected != expected))
    if np.all(agrees):
        return None
    place = tuple(map(int, np.argwhere(~np.asarray(agrees))[0]))
    count = f"{np.sum(~agrees)} of {actual.size} differ"
    return f"at {place} is {actual[place]}, not {expected[place]} ({count})"


def differences(output: Path, judge: Judge) -> list[str]:
    with h5py.File(output) as file:
        status = file.attrs["status"]
        results = {name: file[name][...] for name in file if RESULT.fullmatch(name)}
    status = status.decode() if isinstance(status, bytes) else status
    found = [f"the status is {status}, not {judge.status}"] * (status != judge.status)
    for name, value in (judge.rows | judge.saved).items():
        if name not in results:
            found.append(f"{name} is missing")
            continue
        expected = np.asarray(value)
        is_scalar = expected.ndim == (name in judge.rows)
        if text := difference(name.rstrip("0123456789"), results.pop(name), expected, is_scalar):
            found.append(f"{name} {text}")
    # The judge has no entry for a record that never happened.
    return found + [f"{name} should be empty" for name, v in results.items() if v.shape[:1] != (0,)]

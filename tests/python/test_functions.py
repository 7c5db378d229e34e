"""Every function, on the lines of calls.txt."""

import ast
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tally
from against_numpy import check, define

TEXT = Path(__file__).with_name("calls.txt").read_text()
LINES = [line for line in TEXT.splitlines() if line and not line.startswith("#")]


def operands():
    rng = np.random.default_rng(3)
    x, y, u, n = rng.normal(size=(4, 12))
    A = rng.normal(size=(4, 4))
    n[[2, 7]] = np.nan
    return {
        "x": x, "y": y, "p": rng.random(12) + 0.1, "u": u.astype(np.float32), "n": n,
        "i": rng.integers(0, 5, 12), "j": rng.integers(-6, 7, 12, np.int32),
        "b": rng.integers(0, 255, 12, np.uint8), "m": np.arange(12) % 3 != 1, "z": x + 1j * y,
        "A": A, "S": A @ A.T + np.eye(4), "B": rng.normal(size=(4, 3)),
        "T": rng.normal(size=(2, 3, 4)), "h": 0.3,
    }  # fmt: skip


def check_call(expression, engine):
    given = operands()
    text = f"import math, numpy as np\ndef f({', '.join(given)}):\n    return {expression}\n"
    error = check(define(text)["f"], *given.values(), engine=engine)
    assert error is None


def calls_in(line):
    whole = ast.parse(line, mode="eval").body
    parts = whole.elts if isinstance(whole, ast.Tuple) else [whole]
    return [ast.get_source_segment(line, part) for part in parts]


@pytest.mark.parametrize("call", [call for line in LINES for call in calls_in(line)])
def test_a_call_gives_numpys_result(call):
    check_call(call, "interpreted")


@pytest.mark.parametrize("line", LINES[:: int(os.environ.get("TALLY_COMPILE_EVERY", 25))])
def test_a_line_gives_numpys_result_when_compiled(line):
    check_call(line, "compiled")


@pytest.mark.parametrize("line", LINES)
def test_arrays_that_masks_chose_give_numpys_result_or_a_refusal(line):
    """Each operand's elements lie in other places of a longer array."""
    given, rng, start = operands(), np.random.default_rng(5), ""
    for name in "xypunijbmzB":
        mask = rng.permutation(len(given[name]) + 5) >= 5
        longer = np.ones((len(mask), *given[name].shape[1:]), given[name].dtype)
        longer[mask] = given[name]
        given |= {name: longer, f"{name}_mask": mask}
        start += f"    {name} = {name}[{name}_mask]\n"
    for call in calls_in(line):
        text = f"import math, numpy as np\ndef f({', '.join(given)}):\n{start}    return {call}, x, y, p, u, j, z, B\n"
        try:
            assert check(define(text)["f"], *given.values()) is None
        except tally.Unsupported:
            pass
        except Exception as error:
            raise AssertionError(call) from error


def test_every_function_of_numpy_and_math_is_called():
    listed = subprocess.check_output([os.environ["TALLY"], "functions"], text=True).splitlines()
    names = {line.partition("(")[0] for line in listed}
    wanted = {
        name if name.startswith("math.") else f"np.{name}"
        for name in names
        if "." in name or hasattr(np, name)
    }
    types = {f"np.{name}" for name in np.sctypeDict if isinstance(name, str)}
    assert len(wanted) > 300
    assert (
        sorted(name for name in wanted - types - {"np.load"} if not re.search(rf"\b{name}\b", TEXT))
        == []
    )

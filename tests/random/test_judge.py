"""The judge and the verdict notice what they are there to notice."""

import numpy as np
import pytest
from judge import Judge
from verdict import difference


def judge(folder, text):
    (folder / "deck.tally").write_text(text)
    return Judge(folder, {})


def test_names_alias_as_in_numpy(tmp_path):
    run = judge(tmp_path, "x = zeros(2)\nsave(a=x)\ny = x\ny += 1\nsave(b=x)\n")
    assert (run.saved["a"].tolist(), run.saved["b"].tolist()) == ([0, 0], [1, 1])


@pytest.mark.parametrize("after", ["", "save(b=1)\n", "for j in range(2):\n    pass\n"])
@pytest.mark.parametrize("last, status", [(0, "stopped"), (2, "stopped"), (3, "complete")])
def test_a_break_stops_the_run(tmp_path, after, last, status):
    text = f"for i in range(3):\n    record(a=i)\n    if i == {last}: break\n{after}"
    assert judge(tmp_path, text).status == status


@pytest.mark.parametrize(
    "rule, actual, expected",
    [
        ("same", [1.0], [[1.0]]),
        ("same", [1.0], [1]),
        ("same", [1.0], [1 + 2**-52]),
        ("same", [2**62], [2**62 + 1]),
        ("same", 1.0, np.float32(1)),
        ("wide", [1.0], np.float32([1])),
        ("near", [1.0], [1 + 1e-8]),
        ("near", [np.nan], [1.0]),
        ("plain", 0, 1e-30),
    ],
)
def test_a_difference_is_found(rule, actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert difference(rule, actual, expected, is_scalar=expected.ndim == 0)
    assert not difference(rule, expected, expected, is_scalar=expected.ndim == 0)

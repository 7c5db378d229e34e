"""`tally.run`, and the package under the system's Python."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import tally

DECK = """
n = param(3)
rate = param(0.5)
x = ones(n)
for i in range(4):
    x = x * rate
    record(total=sum(x))
save(x=x)
"""


@pytest.fixture
def deck(tmp_path):
    (tmp_path / "decay.tally").write_text(DECK)
    return tmp_path / "decay.tally"


def test_the_results_and_the_file_are_the_programs(deck, tmp_path):
    results = tally.run(deck, n=np.int64(2), rate=2)
    assert {name: x.tolist() for name, x in results.items()} == {
        "total": [4, 8, 16, 32],
        "x": [16, 16],
    }
    results.write(tmp_path / "ours.h5")
    subprocess.run(
        [os.environ["TALLY"], "run", deck, "n=2", "rate=2", "-o", tmp_path / "its.h5"], check=True
    )
    with h5py.File(tmp_path / "ours.h5") as ours, h5py.File(tmp_path / "its.h5") as its:
        assert list(ours) == list(its) and list(ours.attrs) == list(its.attrs)
        assert all(np.array_equal(ours[name], its[name]) for name in its)


def test_mistakes_are_named_and_nothing_is_lost(deck):
    with pytest.raises(tally.InputError, match="'m'"):
        tally.run(deck, m=1)
    with pytest.raises(tally.InputError):
        tally.run(deck).write(deck, force=True)
    assert deck.read_text() == DECK
    deck.write_text("x = nothing(1)\ny = neither(2)\nsave(z=1)\n")
    with pytest.raises(tally.Unsupported, match=r"(?s):1:5: error.*:2:5: error"):
        tally.run(deck)


def test_the_systems_python_gets_a_dataset(deck):
    script = f"import tally; d = tally.run({str(deck)!r}).to_xarray(); print(d.total.dims, d.total.values[-1])"
    output = subprocess.check_output([os.environ["TALLY_PYTHON"], "-c", script], text=True)
    assert output == "('iteration',) 0.1875\n"


def test_the_manuals_python_runs(tmp_path):
    root = Path(__file__).parents[2]
    blocks = [
        block.partition("```")[0]
        for page in ("README.md", "docs/python.md")
        for block in (root / page).read_text().split("```py\n")[1:]
    ]
    assert len(blocks) > 2
    (tmp_path / "inputs").symlink_to(root / "inputs")
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    subprocess.run([os.environ["TALLY_PYTHON"], "manual.py"], cwd=tmp_path, check=True)

"""The programs in examples/programs, unchanged."""

import os
import runpy
from pathlib import Path

import pytest
from against_numpy import check

PROGRAMS = sorted(Path(__file__).parents[2].glob("examples/programs/*.py"))
COMPILE_EVERY = int(os.environ.get("TALLY_COMPILE_EVERY", 4))


@pytest.mark.parametrize(
    "path, engine",
    [(path, "interpreted") for path in PROGRAMS]
    + [(path, "compiled") for path in PROGRAMS[::COMPILE_EVERY]],
    ids=lambda value: getattr(value, "stem", value),
)
def test_a_program_gives_numpys_results(path, engine):
    program = runpy.run_path(str(path))
    assert check(program["job"], *program["inputs"](), engine=engine) is None

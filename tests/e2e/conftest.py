"""Runs the program that the environment variable TALLY names, as its users do."""

import copy
import os
import subprocess
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest
import reference

ROOT = Path(__file__).resolve().parents[2]


class Output(dict):
    """The datasets of an output file."""

    def __init__(self, path, process):
        with h5py.File(path) as file:
            super().__init__({k: v[()] for k, v in file.items() if isinstance(v, h5py.Dataset)})
            self.attrs = {
                k: v.decode() if isinstance(v, bytes) else v for k, v in file.attrs.items()
            }
        self.path, self.stdout, self.stderr = path, process.stdout, process.stderr


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert (actual[name].shape, actual[name].dtype) == (values.shape, values.dtype), name
        assert actual[name].tobytes() == values.tobytes(), name


class Tally:
    def __init__(self, folder):
        self.folder = folder
        self.program = Path(os.environ.get("TALLY", ROOT / "build/cpu/bin/tally")).absolute()
        self.environment = dict(os.environ)
        self.launcher = []

    def on_ranks(self, count):
        """The same program, started by mpirun."""
        if "TALLY_MPIEXEC" not in os.environ:
            pytest.skip("TALLY_MPIEXEC is not set, as in a build without MPI")
        other = copy.copy(self)
        other.launcher = [os.environ["TALLY_MPIEXEC"], "-n", str(count)]
        # Launchers that start together race to make Open MPI's folder.
        other.environment = self.environment | {"OMPI_MCA_orte_tmpdir_base": str(self.folder)}
        return other

    def deck(self, deck):
        """A deck's path, given that or its text."""
        if isinstance(deck, Path):
            return deck
        path = self.folder / "deck.tally"
        path.write_text(textwrap.dedent(deck).lstrip("\n"), encoding="utf-8")
        return path

    def command(self, *arguments):
        words = [*self.launcher, self.program, *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.environment, "timeout": 600}
        return subprocess.run(words, capture_output=True, text=True, check=False, **options)

    def run(self, deck, *arguments):
        path = self.deck(deck)
        process = self.command("run", path, *arguments)
        assert process.returncode == 0, process.stderr
        named = arguments[arguments.index("-o") + 1] if "-o" in arguments else path.stem + ".h5"
        return Output(self.folder / named, process)

    def fail(self, deck, *arguments, status=2):
        process = self.command("run", self.deck(deck), *arguments)
        assert process.returncode == status, process.stderr
        return process.stderr

    def explain(self, deck, *arguments):
        process = self.command("explain", self.deck(deck), *arguments)
        assert process.returncode == 0, process.stderr
        return process.stdout

    def compare(self, deck, *arguments, rtol=None):
        """Runs a deck, and asserts that every result has NumPy's shape, type and values."""
        output = self.run(deck, *arguments)
        overrides = dict(
            word.split("=", 1) for word in map(str, arguments) if "=" in word and word[0] != "-"
        )
        expected = reference.Run(self.deck(deck), overrides)
        assert output.attrs["status"] == expected.status
        assert expected.rows or expected.saved
        for name, value in (expected.rows | expected.saved).items():
            assert_close(name, output[name], np.asarray(value), rtol)
        return output


def assert_close(name, actual, expected, rtol):
    expected = expected.astype(np.int8) if expected.dtype == bool else expected
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=name)
        return
    rtol = (4e-6 if expected.dtype == np.float32 else 1e-12) if rtol is None else rtol
    scale = np.max(np.abs(expected[np.isfinite(expected)]), initial=0)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=rtol * scale / 10, err_msg=name)


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory):
    return os.environ.get("TALLY_CACHE_DIR") or str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def tally(tmp_path, kernel_cache):
    program = Tally(tmp_path)
    program.environment["TALLY_CACHE_DIR"] = kernel_cache
    return program


@pytest.fixture(params=["interpreted", "compiled"])
def engine(request):
    """The option that selects each engine in turn."""
    return f"--engine={request.param}"


@pytest.fixture
def inputs():
    return ROOT / "inputs"


@pytest.fixture
def shared_data():
    folder = Path(os.environ.get("TALLY_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the folder of public data files is absent")
    return folder

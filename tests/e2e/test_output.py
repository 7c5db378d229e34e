"""The output file, as other programs see it."""

import json
import subprocess

import h5py
import numpy as np
import pytest
import xarray
from numpy.testing import assert_array_equal

DECK = """\
n = param(4)
label = param("é")
x = linspace(0, 1, n)
for i in range(2, 8, 2):
    record(total=sum(x) * i, row=x * i, counts=histogram(x, 2, (0, 1)))
    if i > 4:
        record(late=sum(x))
    if i > 100:
        record(never=x)
save(peak=max(x), large=x > 0.5, nothing=zeros((0, 3)), square=x[:, None] * x)
"""
RESULTS = ["total", "row", "counts", "late", "never", "peak", "large", "nothing", "square"]
ENGINES = ["netcdf4", "h5netcdf"]


@pytest.fixture(name="output")
def fixture_output(tally):
    return tally.run(DECK, "n=5").path


def test_h5py_finds_the_attributes_and_a_scale_on_every_axis(output):
    with h5py.File(output) as file:
        assert file.attrs["format_version"] == 1
        assert file.attrs["status"] == "complete"
        assert file.attrs["deck"] == DECK
        assert json.loads(file.attrs["parameters"]) == {"n": 5, "label": "é"}
        assert {"tally_version", "backend", "device", "engine", "loop_seconds"} <= set(file.attrs)
        assert file["large"].dtype == np.int8
        for name in RESULTS:
            assert tuple(len(axis[0]) for axis in file[name].dims) == file[name].shape


@pytest.mark.filterwarnings("error::UserWarning", "error::xarray.SerializationWarning")
@pytest.mark.parametrize("engine", ENGINES)
def test_xarray_finds_dimensions_and_coordinates(output, engine):
    with xarray.open_dataset(output, engine=engine) as data:
        assert set(RESULTS) <= set(data.data_vars)
        assert_array_equal(data["total"]["iteration"], [2, 4, 6])
        assert_array_equal(data["total"], [5, 10, 15])
        assert_array_equal(data[data["late"].dims[0]], [6])
        assert data["never"].shape == (0, 5)
        assert data["large"].dtype == bool
        bins = data[data["counts"].dims[1]]
        assert_array_equal(bins, [0.25, 0.75])
        assert_array_equal(data[bins.attrs["bounds"]], [[0, 0.5], [0.5, 1]])


def test_ncdump_reads_all_of_it(output):
    dump = subprocess.run(["ncdump", output], capture_output=True, text=True, check=True)
    assert "double total(iteration)" in dump.stdout
    assert "total = 5, 10, 15" in dump.stdout
    assert "phony_dim" not in dump.stdout
    assert not dump.stderr


@pytest.mark.parametrize("engine", ENGINES)
def test_an_inputs_axes_reach_xarray(tally, tmp_path, engine):
    times = np.array(["2001-01-01", "2001-02-01"], "datetime64[ns]")
    given = xarray.DataArray(np.ones((2, 3)), [("time", times), ("lat", [-30.0, 0.0, 30.0])])
    given.rename("x").to_netcdf(tmp_path / "in.nc")
    output = tally.run('for f in frames("in.nc", "x"):\n    record(twice=2 * f)\n')
    with xarray.open_dataset(output.path, engine=engine) as data:
        assert data["twice"].dims == ("iteration", "lat")
        assert_array_equal(data["twice"]["time"], times)
        assert_array_equal(data["lat"], given["lat"])


def test_only_an_earlier_output_is_replaced_unasked(tally, tmp_path):
    tally.run("save(x=1)")
    output = tally.run("save(x=2)")
    assert output["x"] == 2
    output.path.write_text("notes")
    assert "--force" in tally.fail("save(x=3)", "-o", str(output.path))
    assert output.path.read_text() == "notes"
    assert tally.run("save(x=3)", "--force")["x"] == 3
    assert not list(tmp_path.glob(".*.tmp"))


def test_a_bad_output_is_refused(tally, tmp_path):
    (tmp_path / "in.csv").write_text("1\n")
    deck = 'save(x=load("in.csv"))'
    assert "is an input" in tally.fail(deck, "-o", "in.csv", "--force")
    assert "does not exist" in tally.fail(deck, "-o", "absent/out.h5")
    assert "loop's index" in tally.fail("save(iteration=1)")

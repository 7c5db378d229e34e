"""Files that mean more than their bare arrays say. Each test loads many, since a run costs most."""

import gzip
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

NAN = np.nan


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_all(tally, path, names, *options):
    lines = [f'save(x{k}=load("{path}", "{name}"))' for k, name in enumerate(names)]
    output = tally.run("\n".join(lines), *options)
    return {name: output[f"x{k}"] for k, name in enumerate(names)}, output.stderr


def test_attributes_of_another_type_than_their_array(tally, engine):
    packed = {"add_offset": np.float32(512.81), "scale_factor": np.float32(0.01)}
    ends = np.float32([185.16, 331.16])
    cases = {
        "unpacked": (
            np.int16([-32766, -32765, -22281, -18165, -18164]),
            packed | {"valid_range": ends},
            [NAN, 185.16, 290, 331.16, NAN],
        ),
        "falling": (
            np.int16([-9, -3, 1]),
            {"scale_factor": -0.5, "valid_max": 2.5},
            [NAN, 1.5, -0.5],
        ),
        "packed": (
            np.int16([5, 9999]),
            {"scale_factor": 1e-4, "valid_range": [0.0, 5e3]},
            [5e-4, NAN],
        ),
        "narrow": (np.float32([0, 1.1, 0.4, 2]), {"valid_range": [0, 1.1]}, [0, 1.1, 0.4, NAN]),
        "byte": (np.uint8([241]), {"missing_value": -9999}, [241]),
        "fraction": (np.int16([1]), {"missing_value": 1.5}, [1]),
        "huge": (np.float32([np.inf]), {"missing_value": 1e300}, [np.inf]),
        "top": (np.uint64([2**64 - 2, 5]), {"_FillValue": np.uint64(2**64 - 2)}, [NAN, 5]),
        "words": (np.float32([1, 7]), {"valid_range": "any", "missing_value": "N/A"}, [1, 7]),
        "listed": (
            np.float32([1, 7, 3]),
            {"valid_range": "0, 5", "_FillValue": "3.f"},
            [1, NAN, NAN],
        ),
    }
    with h5py.File("in.h5", "w") as file:
        for name, (data, attributes, _) in cases.items():
            file.create_dataset(name, data=data).attrs.update(attributes)
    arrays, warnings = load_all(tally, "in.h5", cases, engine)
    for name, (*_, expected) in cases.items():
        assert_allclose(arrays[name], expected, rtol=1e-6, err_msg=name)
    assert warnings.count("warning") == 2
    assert "'words': its attribute valid_range is 'any' and not a number" in warnings


@pytest.mark.parametrize("kind", ["NETCDF4", "old", "NETCDF3_64BIT_DATA"])
def test_netcdf_means_what_its_library_says(tally, kind):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset("in.nc", "w", format=kind.replace("old", "NETCDF4")) as file:
        file.createDimension("time", None)
        file.createDimension("n", 2)
        for code in "i1 u1 i2 u2 i4 u4 i8 u8 f4 f8".split():
            file.createVariable(f"whole_{code}", code, ("time", "n"))[:3] = 7
            file.createVariable(f"short_{code}", code, ("time", "n"))[:2] = 7
            file.createVariable(f"gap_{code}", code, "n")[1] = 7
        file.createVariable("own", "i2", "time", fill_value=-1)[:1] = 7
        file.createVariable("time", "i4", "time")[:2] = [5, 6]
        scaled = file.createVariable("scaled", "i2", "n")
        scaled[1] = 4
        scaled.scale_factor = 0.5
    if kind == "old":
        with h5py.File("in.nc", "r+") as file:
            del file.attrs["_NCProperties"]
    with netcdf.Dataset("in.nc") as file:
        expected = {name: variable[:] for name, variable in file.variables.items()}
    arrays, warnings = load_all(tally, "in.nc", expected)
    for name, values in expected.items():
        assert_array_equal(arrays[name], values.astype(float).filled(NAN), err_msg=name)
    assert arrays["whole_i2"].dtype == np.int32
    assert warnings.count("raw=True") == 4
    output = tally.run('for f in frames("in.nc", "short_i4"):\n    record(f=f)')
    assert_array_equal(output["f"][:, 0], [7, 7, NAN])
    assert_array_equal(output["time"], [5, 6, NAN])


@pytest.mark.cost
def test_a_fill_value_far_into_a_stream_is_named(tally):
    with h5py.File("in.nc", "w") as file:
        shape = (40, 1 << 22)
        stack = file.create_dataset("x", shape, "i2", chunks=(1, 1 << 22), fillvalue=-32767)
        stack[0] = 1
        for k in range(1, 39):
            stack.id.write_direct_chunk((k, 0), stack.id.read_direct_chunk((0, 0))[1])
    deck = 'for f in frames("in.nc"{}):\n    record(first=f[0])'
    assert "give frames() dtype=float64" in tally.fail(deck.format(""), status=1)
    assert_array_equal(tally.run(deck.format(", dtype=float32"))["first"], [1] * 39 + [NAN])


@pytest.mark.parametrize("axis", [0, 1])
def test_more_virtual_sources_than_descriptors(tally, axis):
    layout = h5py.VirtualLayout((150, 3) if axis == 0 else (3, 150), "i8")
    for k in range(150):
        with h5py.File(f"{k}.h5", "w") as file:
            file["x"] = np.arange(3) + k
        layout[k if axis == 0 else np.s_[:, k]] = h5py.VirtualSource(f"{k}.h5", "x", (3,))
    with h5py.File("in.h5", "w") as file:
        expected = file.create_virtual_dataset("x", layout)[()]
    tally.launcher = ["prlimit", "--nofile=100"]
    output = tally.run('save(x=load("in.h5"))\nfor f in frames("in.h5"):\n    record(f=f)')
    assert_array_equal(output["x"], expected)
    assert_array_equal(output["f"], expected)


@pytest.mark.parametrize("part", [np.s_[...], np.s_[1:4]])
def test_a_short_virtual_source_is_named(tally, part):
    with h5py.File("source.h5", "w") as file:
        file["x"] = [1, 2, 3]
    source = h5py.VirtualSource("source.h5", "x", (4,))[part]
    layout = h5py.VirtualLayout(source.shape, "i8")
    layout[:] = source
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert "in source.h5: it has the shape (3,), but" in tally.fail('save(x=load("in.h5"))')


def test_fields_array_types_and_constant_records(tally):
    inner = [("x", ">f4"), ("y", "i2", (2,))]
    events = np.array([(1, 2.5, b"a", (3, [4, 5])), (2, 3.5, b"b", (6, [7, 8]))],
                      [("id", "i4"), ("e", "f8"), ("tag", "S3"), ("at", inner)])  # fmt: skip
    rows = np.arange(6.0).reshape(2, 3)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("events", data=events, compression="gzip")
        file.create_dataset("rows", (2,), np.dtype(("f8", (3,))))[...] = rows
        file.create_group("mass").attrs.update(value=2.5, shape=np.uint64([4]))
        empty = file.create_dataset("none", data=np.uint64([0, 3]))
        empty.attrs.update(MATLAB_empty=np.uint8(1), MATLAB_class=np.bytes_("double"))
        file.create_dataset("scaled", data=[1, 2]).attrs["scale_factor"] = [0.5, 2]
        file.create_dataset("when", data=[1, 2]).attrs["MATLAB_object_decode"] = 3
    assert "several values" in tally.fail('save(x=load("in.h5", "scaled"))')
    assert "MATLAB object" in tally.fail('save(x=load("in.h5", "when"))')
    expected = {"events/e": [2.5, 3.5], "events/at/x": [3, 6], "events/at/y": [[4, 5], [7, 8]]}
    expected |= {"rows": rows, "mass": [2.5] * 4, "none": np.zeros((3, 0))}
    arrays, _ = load_all(tally, "in.h5", expected)
    for name, values in expected.items():
        assert arrays[name].shape == np.shape(values)
        assert_array_equal(arrays[name], values)
    streamed = tally.run('for f in frames("in.h5", "ev*/at/y", axis=1):\n    record(f=f)')
    assert_array_equal(streamed["f"], [[4, 7], [5, 8]])
    assert "one of id, e, tag, at" in tally.fail('save(x=load("in.h5", "events"))')
    listing = tally.command("show", "in.h5").stdout
    assert all(f"/{name} " in listing for name in expected)


def test_sparse_matrices_of_matlab_and_scipy(tally):
    dense = np.array([[0, 2.0, 0], [1, 0, 3], [0, 0, 0], [0, 0, 0]])
    matrix = sparse.csc_matrix(dense)
    with h5py.File("in.mat", "w", userblock_size=512) as file:
        file.update({"A/data": matrix.data, "A/ir": np.uint64(matrix.indices)})
        file["A/jc"], file["Z/jc"] = np.uint64(matrix.indptr), np.zeros(4, "u8")
        file["A"].attrs["MATLAB_sparse"] = file["Z"].attrs["MATLAB_sparse"] = np.uint64(4)
    for form in ("csr", "csc", "coo"):
        sparse.save_npz(form, matrix.asformat(form))
    with gzip.open("in.mtx.gz", "wt") as file:
        file.write("%MatrixMarket matrix coordinate real general\n4 3 3\n1 2 2\n2 1 1\n2 3 3\n")
    loads = ['"in.mat", "A"', '"csr.npz"', '"csc.npz"', '"coo.npz"', '"in.mtx.gz"', '"in.mat", "Z"']
    output = tally.run("\n".join(f"save(y{k}=load({a}) @ eye(3))" for k, a in enumerate(loads)))
    for k in range(5):
        assert_array_equal(output[f"y{k}"], dense)
    assert_array_equal(output["y5"], np.zeros((4, 3)))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tally, save):
    stack = np.random.default_rng(1).integers(0, 99, (9, 300, 200))
    table = np.array([(1, [2.5, 3], "é"), (2, [4, 5], "")], "i2, (2,)>f8, U2")
    arrays = {"a": np.array([1.0, 2]), "stack": stack, "turned": stack[0].T}
    save("in.npz", table=table, words=np.array("text"), **arrays)
    loaded, _ = load_all(tally, "in.npz", [*arrays, "table/f1"])
    for name, values in (arrays | {"table/f1": table["f1"]}).items():
        assert_array_equal(loaded[name], values)
    output = tally.run(
        """
        for f in frames("in.npz", "stack")[::-2, 5:7]:
            record(f=f)
        for g in frames("in.npz", "stack", axis=2):
            record(g=sum(g))
        """
    )
    assert_array_equal(output["f"], stack[::-2, 5:7])
    assert_array_equal(output["g"], stack.sum(axis=(0, 1)))
    assert "name one of a, stack, table/f0" in tally.fail('save(x=load("in.npz"))')
    os.truncate("in.npz", 1000)
    assert "in.npz: the file is truncated" in tally.fail('save(x=load("in.npz", "a"))')


WRITER = """
import h5py, sys
with h5py.File("live.h5", "w", libver="latest") as file:
    x = file.create_dataset("x", (0, 2), "i4", maxshape=(None, 2))
    file.swmr_mode = True
    for k in range(10**6):
        x.resize(k + 1, 0)
        x[k] = k + 1
        x.flush()
        if k == 2:
            print(flush=True)
            sys.stdin.readline()
"""


def test_a_file_that_is_being_written_in_swmr_mode(tally):
    deck = 'for f in frames("live.h5"):\n    record(f=f[1])'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as writer:
        try:
            writer.stdout.readline()
            assert_array_equal(tally.run(deck)["f"], [1, 2, 3])
            with h5py.File("in.h5", "w") as file:
                layout = h5py.VirtualLayout((3, 2), "i4")
                layout[:] = h5py.VirtualSource("live.h5", "x", (3, 2))[:3]
                file.create_virtual_dataset("virtual", layout)
                file["linked"] = h5py.ExternalLink("live.h5", "x")
            for values in load_all(tally, "in.h5", ["virtual", "linked"])[0].values():
                assert_array_equal(values[:, 1], [1, 2, 3])
            writer.stdin.close()
            later = tally.run(deck)["f"]
            assert_array_equal(later, np.arange(len(later)) + 1)
        finally:
            writer.kill()


def test_the_arguments_for_a_table(tally):
    with gzip.open("in.csv.gz", "wt") as file:
        file.write(
            "Oslo,59\n,0,1\n#1,1700000000000000001,2\n,,\n#3,1700000000000000003,4\nSum,,6\n"
        )
    output = tally.run(
        """
        def column(which, dtype, skips):
            return load("in.csv.gz", usecols=which, dtype=dtype, skip_blank_lines=skips,
                        skiprows=1, header=0, skipfooter=1, comments=None, delimiter=",")
        save(a=diff(column("0", int64, True)), b=column(-1, None, False))
        save(c=column((2, "1"), float32, True), d=column(1, None, None))
        """
    )
    assert_array_equal(output["a"], [2])
    assert_array_equal(output["b"], [2, NAN, 4])
    assert output["c"].dtype == np.float32
    assert_array_equal(output["c"], [[2, 2], [4, 4]])
    assert output.stderr.count("warning") == 2
    assert "deck.tally:2:12: warning: " in output.stderr
    with gzip.open("in.csv.gz", "wt") as file:
        file.write("Oslo\nt,salt\ns,1\n0,35\n1,36\n")
    deck = 'save(x=load("in.csv.gz", "salt", skiprows={}))'
    assert "skiprows=list(range(1)) + [2]" in tally.run(deck.format(1)).stderr
    assert_array_equal(tally.run(deck.format("list(range(1)) + [2]"))["x"], [35, 36])
    np.save("in.npy", [1])
    assert "not a text table" in tally.fail('save(x=load("in.npy", skiprows=1))')


@pytest.mark.cost
def test_many_columns_parse_a_table_once(tally):
    names = [f"c{k}" for k in range(100)]
    np.savetxt("in.csv", np.ones((2000, 100)), "%g", ",", header=",".join(names), comments="")
    # A shell adds what its children have read to its own count.
    tally.launcher = ["sh", "-c", '"$@" && grep rchar /proc/$$/io', "sh"]

    def bytes_read(count):
        deck = "\n".join(f'save({name}=sum(load("in.csv", "{name}")))' for name in names[:count])
        return int(tally.command("check", tally.deck(deck)).stdout.split()[-1])

    assert bytes_read(100) - bytes_read(1) < os.path.getsize("in.csv")

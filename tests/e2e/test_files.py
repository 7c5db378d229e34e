"""Input files as other programs write them."""

import subprocess

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

STACK = np.arange(7 * 6 * 5, dtype="u2").reshape(7, 6, 5)


@pytest.fixture(name="file")
def fixture_file(tmp_path):
    return tmp_path / "in.h5"


def write(path, data, attributes=None, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=data, **options).attrs.update(attributes or {})


def write_netcdf(path, kind, times, scale=None):
    with pytest.importorskip("netCDF4").Dataset(path, "w", format=kind) as file:
        file.createDimension("time", None)
        file.createDimension("lat", 2)
        time = file.createVariable("time", "f8", "time")
        time.units, time.calendar = "days since 2000-01-01", "noleap"
        time[:] = times
        x = file.createVariable("x", "i2", ("time", "lat"))
        x[:] = np.outer(times, [1, 2])
        if scale:
            x.scale_factor = scale


def load(tally, arguments='"in.h5"'):
    return tally.run(f"save(x=load({arguments}))")["x"]


def refusal(tally, arguments='"in.h5"'):
    message = tally.fail(f"save(x=load({arguments}))")
    assert "HDF5-DIAG" not in message
    return message


def streaming(arguments='"in.h5"'):
    return f"for f in frames({arguments}):\n    record(x=f)\n"


@pytest.mark.parametrize("order", "<>")
def test_every_type_and_byte_order(tally, file, order):
    codes = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "b1"]
    arrays = {code: np.array([1, 0, 127]).astype(order + code) for code in codes}
    with h5py.File(file, "w", userblock_size=512) as opened:
        opened.update(arrays)
    output = tally.run("\n".join(f'save({code}=load("in.h5", "{code}"))' for code in codes))
    for code, array in arrays.items():
        assert_array_equal(output[code], array)


@pytest.mark.parametrize(
    ("data", "total"),
    [
        (np.array([60000, 60000, 1], "f2"), 120001),
        (np.array([True, False, True, True]), 3),
        (np.array([1.5, 2], np.longdouble), 3.5),
        (np.float32(2.5), 2.5),
        (np.zeros((0, 3)), 0),
    ],
)
def test_sums(tally, file, data, total):
    write(file, data)
    assert tally.run('save(total=sum(load("in.h5")))')["total"] == total


@pytest.mark.parametrize(
    ("data", "attributes", "expected"),
    [
        (
            np.int16([100, -999, 300]),
            {"_FillValue": np.int16(-999), "scale_factor": 0.01, "add_offset": 273.15},
            [274.15, np.nan, 276.15],
        ),
        (np.int8([-56]), {"_Unsigned": "true"}, [200]),
        (np.int8([-56]), {"_Unsigned": "false"}, [-56]),
        (np.int8([-56, -1]), {"_Unsigned": "true", "valid_range": np.int8([0, -2])}, [200, np.nan]),
        (np.float32([1, 1e20, -1]), {"missing_value": [1e20, -1]}, [1, np.nan, np.nan]),
        (np.int32([1, 2, 3]), {"valid_min": 2, "valid_max": 2}, [np.nan, 2, np.nan]),
    ],
)
def test_cf_conventions(tally, file, data, attributes, expected):
    write(file, data, attributes)
    assert_allclose(load(tally), expected, rtol=1e-15)
    assert_array_equal(load(tally, '"in.h5", raw=True'), data)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"])
def test_netcdf_default_fill_and_truncation(tally, file, kind):
    with pytest.importorskip("netCDF4").Dataset(file, "w", format=kind) as opened:
        opened.createDimension("n", 3)
        opened.createVariable("x", "f4", "n")[:2] = [2, 4]
    assert_array_equal(load(tally), [2, 4, np.nan])
    file.write_bytes(file.read_bytes()[:-4])
    assert "in.h5: the file is truncated" in refusal(tally)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_files_with_their_own_packing_and_times(tally, tmp_path, kind):
    write_netcdf(tmp_path / "run_2.nc", kind, [1, 2], scale=0.5)
    write_netcdf(tmp_path / "run_10.nc", kind, [3], scale=10.0)
    output = tally.run(streaming('"run_*.nc", "x"'))
    assert_array_equal(output["x"], [[0.5, 1], [1, 2], [30, 60]])
    with pytest.importorskip("netCDF4").Dataset(output.path) as written:
        assert_array_equal(written["time"][:], [1, 2, 3])
        assert written["time"].calendar == "noleap"


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (3, 4, 2)},
        {"chunks": (2, 6, 5), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"chunks": (3, 6, 5), "compression": "lzf", "shuffle": True},
    ],
)
def test_frames_along_any_axis(tally, file, options, axis):
    write(file, STACK, **options)
    output = tally.run(streaming(f'"in.h5", axis={axis}'))
    assert_array_equal(output["x"], np.moveaxis(STACK, axis, 0))


def test_each_dataset_as_a_frame(tally, file):
    with h5py.File(file, "w") as opened:
        opened.update({f"data/{step}/E": [step, -step] for step in (100, 20, 3)})
    output = tally.run(streaming('"in.h5", "/data/*/E", axis=None'))
    assert_array_equal(output["x"], [[3, -3], [20, -20], [100, -100]])


def test_unwritten_chunks_hold_the_fill_value(tally, file):
    with h5py.File(file, "w") as opened:
        opened.create_dataset("x", (5,), "i4", chunks=(2,), compression="gzip", fillvalue=7)[2] = 1
    assert_array_equal(load(tally), [7, 7, 1, 7, 7])


def test_bitshuffle_with_lz4(tally, file):
    data = np.arange(4096, dtype="u2").reshape(4, 1024)
    write(file, data, chunks=(2, 1024), compression=32008, compression_opts=(0, 2))
    assert_array_equal(tally.run(streaming())["x"], data)


def test_zstandard(tally, file):
    packed = subprocess.run(["zstd"], input=STACK.tobytes(), capture_output=True, check=True).stdout
    with h5py.File(file, "w") as opened:
        options = {"chunks": STACK.shape, "compression": 32015, "allow_unknown_filter": True}
        x = opened.create_dataset("x", STACK.shape, STACK.dtype, **options)
        x.id.write_direct_chunk((0, 0, 0), packed)
    assert_array_equal(tally.run(streaming())["x"], STACK)


def test_missing_filter_names_its_package(tally, file, tmp_path):
    write(file, STACK, compression="lzf")
    tally.environment["HDF5_PLUGIN_PATH"] = str(tmp_path)
    message = refusal(tally)
    assert "LZF" in message
    assert "hdf5-plugin-lzf" in message


@pytest.mark.parametrize("options", [{"compression": "gzip"}, {"fletcher32": True}])
def test_damaged_chunk_fails_the_run(tally, file, options):
    write(file, STACK, chunks=(1, 6, 5), **options)
    with h5py.File(file) as opened:
        offset = opened["x"].id.get_chunk_info(6).byte_offset
    with file.open("r+b") as opened:
        opened.seek(offset + 8)
        opened.write(b"damage")
    assert "in.h5: the file is corrupt" in tally.fail(streaming(), status=1)


def test_virtual_dataset(tally, file, tmp_path):
    layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
    for name, part in ("first.h5", np.s_[:3]), ("second.h5", np.s_[3:]):
        write(tmp_path / name, STACK[part], compression="gzip")
        layout[part] = h5py.VirtualSource(name, "x", STACK[part].shape)
    with h5py.File(file, "w") as opened:
        opened.create_virtual_dataset("x", layout)
    assert_array_equal(tally.run(streaming())["x"], STACK)
    assert "is an input" in tally.fail(streaming(), "-o", "first.h5", "--force")
    (tmp_path / "second.h5").unlink()
    assert "second.h5: no such file" in refusal(tally)


def test_links_and_missing_datasets(tally, file, tmp_path):
    write(tmp_path / "other.h5", [1, 2])
    with h5py.File(file, "w") as opened:
        opened["outer"] = h5py.ExternalLink("other.h5", "/x")
        opened["inner"] = h5py.SoftLink("/outer")
        opened["lost"] = h5py.SoftLink("/nowhere")
        opened["gone"] = h5py.ExternalLink("absent.h5", "/x")
        opened["words"] = "text"
    assert_array_equal(load(tally, '"in.h5", "inner"'), [1, 2])
    assert "/nowhere" in refusal(tally, '"in.h5", "lost"')
    assert "absent.h5" in refusal(tally, '"in.h5", "gone"')
    assert "not numbers" in refusal(tally, '"in.h5", "words"')
    assert "/inner, /outer" in refusal(tally, '"in.h5", "other"')
    assert "/inner, /outer" in refusal(tally)


def test_uint64_beyond_int64(tally, file):
    write(file, np.uint64([2**63]))
    assert "does not fit in int64" in refusal(tally)


@pytest.mark.parametrize(
    ("attributes", "expected"), [({"shape": (2, 2)}, [21, 30]), ({"format": "csc"}, [1, 32])]
)
def test_sparse_group(tally, file, attributes, expected):
    deck = 'save(y=load("in.h5", "A") @ array([1.0, 10.0]))'
    with h5py.File(file, "w") as opened:
        opened.update({"A/data": [2.0, 1.0, 3.0], "A/indices": [1, 0, 1], "A/indptr": [0, 2, 3]})
        opened["A"].attrs.update(attributes)
    assert_array_equal(tally.run(deck)["y"], expected)
    with h5py.File(file, "r+") as opened:
        opened["A/indices"][2] = -1
    assert "indices[2] is -1" in tally.fail(deck)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('nanmean(load("{}/noy_cmip6.nc", "noy"))', 3.6002521193700364e-09),
        ('sum(load("{}/example-femm-thetaMode.h5", "/data/1/meshes/B/z"))', 7.159159187688798),
        ('sum(load("{}/dataset_datatypes.hdf5", "int16_big"))', -6),
        ('sum(load("{}/test_file.hdf5", "/nD_Datasets/3D_int32"))', 499500),
        ('sum(load("{}/test_compressed_chunked_datasets_latest.hdf5", "int/int8lzf"))', 595),
        ('mean(load("{}/fortran_order.npy")[:, 2])', 32122.467992747148),
        ('sum(isnan(load("{}/gistemp.csv")))', 17),
        ('std(load("{}/NumAcc4.dat"), ddof=1)', 0.1),
        ('mean(load("{}/Michelso.dat"))', 299.8524),
    ],
)
def test_public_data(tally, shared_data, expression, expected):
    output = tally.run(f"save(value={expression.format(shared_data)})")
    assert_allclose(output["value"], expected, rtol=2e-6)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    ("maxshape", "userblock"), [(None, 0), (None, 512), ((None, 64, 96), 0), ((9, None, 96), 0)]
)
def test_large_unfiltered_chunks(tally, libver, maxshape, userblock):
    stack = np.random.default_rng(1).integers(0, 60000, (9, 64, 96)).astype(">u2")
    stack[4] = 0  # This frame is never written.
    with h5py.File(tally.folder / "stack.h5", "w", libver=libver, userblock_size=userblock) as file:
        frames = file.create_dataset("x", stack.shape, ">u2", chunks=(1, 64, 96), maxshape=maxshape)
        for k in (8, 2, 0, 1, 3, 7, 6, 5):
            frames[k] = stack[k]
    output = tally.run('for frame in frames("stack.h5"):\n    record(frame=frame)')
    np.testing.assert_array_equal(output["frame"], stack)

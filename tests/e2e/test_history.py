"""Histories too large for the host's memory, or for their share of the device's."""

import contextlib
import resource
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
import xarray
from conftest import assert_same_bits
from numpy.testing import assert_array_equal

# Over 64 MB each: rows of several chunks, rows that straddle pieces, and bools.
LARGE = """
    count = param(30)
    wide, narrow = arange(3 * 700001, dtype=int32).reshape(3, -1), arange(300007.0)
    for i in range(count):
        record(wide=wide + i, narrow=narrow - i, index=i)
        if i % 4 != 1:
            record(flags=(arange(3100001) + i) % 3 == 0)
        if i == 29:
            break
"""


def assert_rows(file):
    rows = len(file["index"])
    assert (file["wide"].shape, file["narrow"].shape) == ((rows, 3, 700001), (rows, 300007))
    for i in range(rows):
        assert_array_equal(file["wide"][i].ravel(), np.arange(3 * 700001) + i)
        assert_array_equal(file["narrow"][i], np.arange(300007) - i)
    assert list(file["iteration_flags"]) == [i for i in range(rows) if i % 4 != 1]
    for i, row in zip(file["iteration_flags"], file["flags"], strict=True):
        assert_array_equal(row, (np.arange(3100001) + i) % 3 == 0)


@pytest.mark.parametrize(
    "options", [[], ["--history-memory=0"], ["--history-memory=200MB", "count=1e15"]], ids=str
)
def test_large_records_are_whole(tally, options):
    output = tally.run(LARGE, "--engine=interpreted", *options)
    assert len(output["index"]) == 30
    assert_rows(output)
    assert "last [29, 30, 31, 32, ...]" in output.stdout
    assert not list(tally.folder.glob(".*.tmp"))


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_record_that_could_be_large_may_end_small(tally, rows):
    deck = f"""
        for i in range(1000):
            if i == {rows}:
                break
            record(x=arange(300007.0) + i)
    """
    output = tally.run(deck, "--engine=interpreted", "--history-memory=0")
    assert_array_equal(output["x"], np.arange(300007) + np.arange(rows)[:, None])
    assert output["x"].shape == (rows, 300007)


@pytest.mark.parametrize("reader", ["netcdf4", "h5netcdf"])
def test_other_programs_read_large_records(tally, reader):
    path = tally.run(LARGE, "--engine=interpreted", "count=1e15").path
    with xarray.open_dataset(path, engine=reader) as data:
        assert data["wide"].dims[0] == "iteration"
        assert data["wide"].shape == (30, 3, 700001)
        assert (data["wide"][29, 2, -1], data["flags"].dtype) == (3 * 700001 + 28, bool)
    shown = tally.command("show", path).stdout
    assert shown.index("wide") < shown.index("narrow") < shown.index("index")


def has_a_draft(folder):
    """Empty temporary files come and go earlier, to check that the output can be written."""
    with contextlib.suppress(FileNotFoundError):
        return any(path.stat().st_size > 0 for path in folder.glob(".*.tmp"))
    return False


def test_large_records_go_through_checkpoints(tally):
    output = tally.folder / "deck.h5"
    deck = """
        x = arange(500000)
        for i in range(300):
            x = (x * 3 + i) % 1000003
            record(x=float32(x))
    """
    options = ["--engine=interpreted", "--history-memory=0", "--resume"]
    words = [tally.program, "run", tally.deck(deck), *options, "--checkpoint-every=0.001"]
    with subprocess.Popen(words, cwd=tally.folder, env=tally.environment) as process:
        while process.poll() is None and not (output.exists() and output.stat().st_size > 8.5e7):
            time.sleep(0.001)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) == 143
    with h5py.File(output) as file:
        assert 40 <= len(file["x"]) < 300
    # A signal while the checkpoint's rows are copied ends the run in good order too.
    with subprocess.Popen(words, cwd=tally.folder, env=tally.environment) as process:
        while process.poll() is None and not has_a_draft(tally.folder):
            time.sleep(0.001)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) in (0, 143)
    assert not list(tally.folder.glob(".*.tmp"))
    assert_same_bits(tally.run(deck, *options), tally.run(deck, options[0], "-o", "whole.h5"))


def test_large_records_on_ranks(tally):
    assert_rows(tally.on_ranks(2).run(LARGE, "--engine=interpreted", "--history-memory=0"))


@pytest.mark.cost
def test_the_hosts_memory_does_not_bound_a_history(tally):
    deck = "n = param(1)\nfor i in range(n):\n    record(x=arange(2**20, dtype=int32) + i)"

    def peak_bytes(rows):
        words = [tally.program, "run", tally.deck(deck), f"n={rows}", "--history-memory=64MB"]
        with subprocess.Popen(words, cwd=tally.folder, env=tally.environment) as process:
            peak = 0
            while process.poll() is None:
                with open(f"/proc/{process.pid}/status") as status:
                    peak = max([peak, *(int(s.split()[1]) for s in status if "VmHWM" in s)])
                time.sleep(0.002)
        assert process.returncode == 0
        return 1024 * peak

    assert peak_bytes(240) < peak_bytes(40) + 100e6
    with h5py.File(tally.folder / "deck.h5") as file:
        assert file["x"][39, -1] == 2**20 + 38


def run_with_file_limit(tally, megabytes, deck, *options):
    return subprocess.run(
        [tally.program, "run", tally.deck(deck), "--engine=interpreted", *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (megabytes << 20,) * 2),
        cwd=tally.folder,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


def test_a_history_that_outgrows_the_disk_fails_clearly(tally):
    deck = "for i in range(10**9):\n    record(x=arange(2**20) + i)\n    if i < 0: break"
    process = run_with_file_limit(tally, 200, deck, "--history-memory=0")
    assert process.returncode == 1, process.stderr
    assert "cannot write deck.h5" in process.stderr and "ulimit -f" in process.stderr
    assert [path.name for path in tally.folder.iterdir()] == ["deck.tally"]


def test_a_small_result_needs_no_room_for_what_might_have_been(tally):
    deck = "for i in range(1000):\n    record(x=arange(2**18) + i)\n    if i == 1: break"
    process = run_with_file_limit(tally, 20, deck)
    assert process.returncode == 0, process.stderr
    with h5py.File(tally.folder / "deck.h5") as file:
        assert list(file["x"][:, 0]) == [0, 1]


@pytest.mark.parametrize("size", ["much", "-1", "-2GB"])
def test_a_bad_size_is_refused(tally, size):
    assert "--history-memory" in tally.fail("save(x=1)", f"--history-memory={size}")


def test_too_much_room_for_the_history_is_named_as_the_cause(tally):
    deck = "for i in range(10**9):\n    record(x=arange(2**18) + i)\n    if i == 1: break"
    assert "--history-memory" in tally.fail(deck, "--history-memory=100TB", "--engine=interpreted")

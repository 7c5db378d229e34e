"""What goes wrong around a long run on a cluster, and must not cost it its results."""

import contextlib
import os
import resource
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from conftest import Output
from numpy.testing import assert_array_equal

ENDLESS = """
    x = uniform(20000)
    for i in range(10**12):
        x = roll(x, 1)
        record(index=i, top=x[0])
        if i < 0:
            break
"""
# It takes much longer than a test needs to act, and a few frames at a time.
STREAM = """
    for f in frames(["first.npy", "second.npy"]):
        record(level=max(f), wave=sum(sin(f + 1.0)))
"""
FRAMES = 56


@contextlib.contextmanager
def running(tally, deck, *arguments, output="deck.h5", **options):
    """A run that has written its first checkpoint, and is held until `finish`."""
    words = [tally.program, "run", tally.deck(deck), "--engine=interpreted", "-o", output]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words += ["--checkpoint-every=0.002", *arguments]
    with subprocess.Popen(words, cwd=tally.folder, env=tally.environment, **pipes | options) as run:
        try:
            while run.poll() is None and not (tally.folder / output).exists():
                time.sleep(0.001)
            run.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, run.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            yield run
        finally:
            run.kill()


def finish(run, *signals):
    for number in (*signals, signal.SIGCONT):
        run.send_signal(number)
    errors = run.communicate(timeout=120)[1]
    return run.returncode, errors


def read(path):
    return Output(path, subprocess.CompletedProcess([], 0))


def write_frames(path, value):
    np.lib.format.open_memmap(path, "w+", "u1", (FRAMES, 1 << 21))[:, 0] = value


@pytest.fixture
def faulty(tally):
    """tests/run/faulty_disk.cpp says what it does."""
    if "TALLY_TEST_DISK" not in os.environ:
        pytest.skip("TALLY_TEST_DISK is not set")
    tally.environment["LD_PRELOAD"] = os.environ["TALLY_TEST_DISK"]
    tally.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:exitcode=99"
    return tally


@pytest.mark.parametrize("name", ["SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU"])
def test_a_batch_systems_signal_leaves_a_checkpoint(tally, name):
    with running(tally, ENDLESS) as run:
        (tally.folder / "deck.h5").unlink()
        assert finish(run, signal.Signals[name]) == (128 + signal.Signals[name], "")
    assert read(tally.folder / "deck.h5").attrs["status"] == "interrupted"


def test_nohup_is_respected(tally):
    with running(
        tally, ENDLESS, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    ) as run:
        assert finish(run, signal.SIGHUP, signal.SIGUSR2)[0] == 128 + signal.SIGUSR2


def test_an_input_that_goes_and_comes_back_is_resumed(tally):
    write_frames(tally.folder / "first.npy", 1)
    write_frames(second := tally.folder / "second.npy", 2)
    with running(tally, STREAM) as run:
        second.unlink()
        status, errors = finish(run)
    assert status == 1
    assert "second.npy: no such file" in errors
    write_frames(second, 3)
    assert "second.npy has changed" in tally.fail(STREAM, "--resume")
    write_frames(second, 2)
    assert_array_equal(tally.run(STREAM, "--resume")["level"], np.repeat([1, 2], FRAMES))


@pytest.mark.parametrize("name", ["first.npy", "second.npy"])
def test_an_overwritten_stream_fails_the_run(tally, name):
    for each in ("first.npy", "second.npy"):
        write_frames(tally.folder / each, 1)
    with running(tally, STREAM) as run:
        write_frames(tally.folder / name, 2)
        status, errors = finish(run)
    assert status == 1
    assert f"{name}: the file has changed" in errors
    assert set(read(tally.folder / "deck.h5")["level"]) == {1}


@pytest.mark.parametrize("width", [1, 1 << 20])
def test_a_full_disk_sends_the_results_elsewhere(faulty, width):
    """The wide record is in the output's temporary file by then."""
    faulty.environment["LSAN_OPTIONS"] = "detect_leaks=0"  # HDF5 leaks where a write fails.
    (disk := faulty.folder / "disk").mkdir()
    deck = f"""
        for i in range(10**12):
            record(index=i)
            if i < 9:
                record(wide=full({width}, i))
            if i < 0:
                break
    """
    with running(faulty, deck, output="disk/out.h5") as run:
        while len(read(disk / "out.h5")["index"]) < 9:
            run.send_signal(signal.SIGCONT)
            time.sleep(0.01)
        (disk / "full").touch()
        status, errors = finish(run, signal.SIGTERM)
    assert status == 1
    assert "cannot write disk/out.h5: No space left on device, so the results are in" in errors
    rescued = read(errors.split()[-1])
    assert rescued.path == str(faulty.folder / "out.rescued.h5")
    assert_array_equal(rescued["wide"][:, -1], np.arange(9))
    assert not list(disk.glob(".*"))


def test_with_no_room_anywhere_the_write_is_retried(tally):
    with running(tally, ENDLESS) as run:
        limits = resource.prlimit(run.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100, limits[1]))
        run.send_signal(signal.SIGTERM)
        run.send_signal(signal.SIGCONT)
        assert any("the write is retried" in line for line in run.stderr)
        (tally.folder / "deck.h5").unlink()
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, limits)
        assert finish(run)[0] == 128 + signal.SIGTERM
    assert read(tally.folder / "deck.h5").attrs["status"] == "interrupted"


def test_a_file_system_without_locks(faulty):
    faulty.environment["NO_LOCKS"] = "1"
    with h5py.File(faulty.folder / "source.h5", "w") as file:
        file["x"] = [1, 2]
    with h5py.File(faulty.folder / "in.h5", "w") as file:
        layout = h5py.VirtualLayout((2,), "i8")
        layout[:] = h5py.VirtualSource("source.h5", "x", (2,))
        file.create_virtual_dataset("virtual", layout)
        file["linked"] = h5py.ExternalLink("source.h5", "x")
    for _ in range(2):
        output = faulty.run('save(x=load("in.h5", "virtual") + load("in.h5", "linked"))')
        assert_array_equal(output["x"], [2, 4])


def test_a_file_that_appears_under_the_outputs_name_stays(tally):
    with running(tally, ENDLESS, "--force") as run:
        (tally.folder / "deck.h5").unlink()
        (tally.folder / "deck.h5").write_text("notes")
        (tally.folder / "deck.1.h5").write_text("more")
        status, errors = finish(run, signal.SIGTERM)
    assert status == 1
    assert "another file has appeared as deck.h5, so the results are in deck.2.h5" in errors
    assert (tally.folder / "deck.h5").read_text() == "notes"
    assert (tally.folder / "deck.1.h5").read_text() == "more"
    assert len(read(tally.folder / "deck.2.h5")["index"]) > 0


def test_a_new_run_keeps_a_checkpoint_aside(tally):
    with running(tally, ENDLESS) as run:
        finish(run, signal.SIGTERM)
    checkpoint = (tally.folder / "deck.h5").read_bytes()
    for name in ("deck.checkpoint.h5", "deck.checkpoint.1.h5"):
        (tally.folder / "deck.h5").write_bytes(checkpoint)
        assert f"is kept as {name}" in tally.run("save(x=1)").stderr
        assert (tally.folder / name).read_bytes() == checkpoint
    assert tally.run("save(x=2)").stderr == ""


def test_output_that_cannot_be_printed_is_an_error(tally):
    deck = tally.deck("save(x=arange(3))")
    for words in ("run", deck), ("show", "deck.h5"), ("export", "deck.h5"), ("--help",):
        with open("/dev/full", "w") as full:
            options = {"cwd": tally.folder, "stdout": full, "stderr": subprocess.PIPE, "text": True}
            process = subprocess.run([tally.program, *words], check=False, **options)
        assert process.returncode == 1
        assert "tally: error: cannot write" in process.stderr


@pytest.mark.parametrize(("closing", "status"), [(">&-", 1), ("2>&-", 0), ("<&- >&- 2>&-", 1)])
def test_no_message_goes_into_the_output_if_a_stream_is_closed(tally, closing, status):
    deck = tally.deck("for i in range(2):\n    record(x=sqrt(-arange(3.0)))")
    words = ["sh", "-c", f'exec "$@" {closing}', "sh", tally.program, "run", deck]
    process = subprocess.run(words, cwd=tally.folder, capture_output=True, check=False)
    assert process.returncode == status
    assert_array_equal(Output(tally.folder / "deck.h5", process)["x"], [[0, np.nan, np.nan]] * 2)


@pytest.mark.parametrize(
    "variables",
    [
        "PMI_RANK=0 PMI_SIZE=2",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2",
        "SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_STEP_ID=0",
        "SLURM_PROCID=1",
    ],
)
def test_copies_that_mpi_has_not_joined_are_refused(tally, variables):
    tally.environment |= dict(word.split("=") for word in variables.split())
    tally.environment["LSAN_OPTIONS"] = "detect_leaks=0"  # MPI's own.
    assert "a launcher has started several copies" in tally.fail("save(x=1)", "-o", "v0.1.2.h5")
    assert not list(tally.folder.glob("*.h5"))
    tally.environment["TALLY_MPI"] = "0"
    assert tally.run("save(x=1)")["x"] == 1


def test_a_batch_script_and_copies_with_their_own_outputs_run(tally):
    tally.environment |= {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}
    assert tally.run("save(x=1)")["x"] == 1
    tally.environment |= {"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "4"}
    assert tally.run("save(x=2)", "-o", "part_03.h5")["x"] == 2


@pytest.mark.parametrize(
    ("count", "body"), [(10**14, "record(a=i < 0)"), (10**6, "if i % 2: record(a=zeros(10**8))")]
)
def test_results_too_large_for_the_disk_are_refused(tally, count, body):
    assert "too little disk space" in tally.fail(f"for i in range({count}):\n    {body}\n")


@pytest.mark.cost
def test_results_too_large_for_memory_are_refused(tally):
    """The array fits once, and to be written it must fit twice."""
    if "Cuda" in tally.command("info").stdout:
        pytest.skip("a GPU's driver needs more addresses than the limit allows")
    tally.launcher = ["prlimit", f"--as={7 << 30}"]
    assert "of the host's memory" in tally.fail("save(x=arange(2**29))")

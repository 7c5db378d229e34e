"""Signals, checkpoints and --resume."""

import random
import shutil
import signal
import subprocess
import time
from unittest import mock

import h5py
import numpy as np
import pytest
from conftest import ROOT, Output, assert_same_bits

LONG = """
    gain = param(0.1)
    start = load("start.npy")
    x = float32(start)
    for i in range(1500):
        x = 3.9 * x * (1 - x)
        x = (1 - gain) * x + gain * mean(x)
        record(middle=mean(x))
        if i % 7 == 3:
            record(density=histogram(x, 8, (0, 1)))
    offset = x * std(x)
    y = zeros(x.shape)
    for j in range(100000):
        y = 0.5 * roll(y, 1) + offset * uniform(x.shape, seed=5)
        peak = running_max(y)
        record(total=sum(y))
        if j == 700:
            break
    save(x=x, y=y, peak=peak)
"""


@pytest.fixture
def deck(tally):
    np.save(tally.folder / "start.npy", np.random.default_rng(1).random(20000))
    return tally.deck(LONG)


def start(tally, *arguments):
    words = [tally.program, "run", *arguments]
    return subprocess.Popen(words, cwd=tally.folder, env=tally.environment)


def version_of(path):
    return path.stat().st_mtime_ns if path.exists() else None


def stop_after_a_checkpoint(tally, number, *arguments, delay=0):
    """Sends a signal once the run has written its output, and returns its exit status."""
    output = tally.folder / "deck.h5"
    before = version_of(output)
    with start(tally, *arguments, "--checkpoint-every=0.002") as process:
        while process.poll() is None and version_of(output) == before:
            time.sleep(0.001)
        time.sleep(delay)
        process.send_signal(number)
        return process.wait(timeout=10)


def interrupt(tally, *arguments, delay=0):
    """The checkpoint that a run leaves at SIGINT."""
    assert stop_after_a_checkpoint(tally, signal.SIGINT, *arguments, delay=delay) == 130
    return Output(tally.folder / "deck.h5", subprocess.CompletedProcess([], 0))


def test_a_run_killed_at_random_moments_ends_with_the_same_bits(tally, deck):
    expected = tally.run(deck, "-o", "whole.h5")
    rng = random.Random(1)
    rows = []
    while len(rows) < 200:
        number = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
        status = stop_after_a_checkpoint(tally, number, deck, "--resume", delay=rng.random() / 30)
        output = Output(tally.folder / "deck.h5", subprocess.CompletedProcess([], 0))
        if output.attrs["status"] != "interrupted":
            break
        assert status == (-number if number == signal.SIGKILL else 128 + number)
        for name in ("middle", "density", "total"):
            assert output[name].tobytes() == expected[name][: len(output[name])].tobytes()
        rows.append(len(output["middle"]) + len(output["total"]))
    assert len(rows) > 1
    assert rows == sorted(rows)
    assert_same_bits(tally.run(deck, "--resume"), expected)


def test_frames_resume_in_the_middle(tally):
    np.save(tally.folder / "in.npy", np.random.default_rng(1).integers(0, 99, (400, 500000), "u1"))
    deck = tally.deck(
        """
        for f in frames("in.npy"):
            record(light=mean(f * 0.1))
            average = running_mean(f)
        save(average=average)
        """
    )
    expected = tally.run(deck, "-o", "whole.h5")
    assert stop_after_a_checkpoint(tally, signal.SIGTERM, deck, delay=0.03) == 143
    assert_same_bits(tally.run(deck, "--resume"), expected)


def test_a_resumed_run_keeps_its_engine(tally):
    """No device is fast enough to finish this loop before the signal."""
    deck = tally.deck(
        """
        count = param(10**12)
        x = uniform(100000)
        for i in range(count):
            x = 3.9 * x * (1 - x)
            record(middle=mean(x))
            if i < 0:
                break
        """
    )
    first = interrupt(tally, deck, "--engine=compiled")
    with mock.patch.dict(tally.environment, TALLY_CXX="no-such-compiler"):
        assert "the checkpoint is the compiled engine's" in tally.fail(deck, "--resume")
    resumed = interrupt(tally, deck, "--resume", "--engine=interpreted")
    assert resumed.attrs["engine"] == "compiled"
    count = len(resumed["middle"])
    assert count > len(first["middle"])
    assert_same_bits(
        resumed, tally.run(deck, "--engine=compiled", f"count={count}", "-o", "whole.h5")
    )


def test_an_integer_past_int64_is_resumed(tally):
    """A checkpoint of format 1 may lack the side of such an integer, which is then 0."""
    deck = tally.deck(
        """
        count = param(10**12)
        small, large, x = 1, 2**70, uniform(100000)
        for i in range(count):
            small, large = small * (1 if i < 0 else -1), large + 2**64
            x = roll(x, 1)
            record(small=small, large=large / 2**64, x=x[0])
            if i < 0:
                break
        """
    )
    assert stop_after_a_checkpoint(tally, signal.SIGINT, deck, "--engine=interpreted") == 130
    with h5py.File(tally.folder / "deck.h5", "r+") as file:
        assert file["checkpoint"].attrs["variables"] == "large, small, x"
        before = len(file["small"])
        del file["checkpoint/side_state_1"]
    assert stop_after_a_checkpoint(tally, signal.SIGINT, deck, "--resume") == 130
    with h5py.File(tally.folder / "deck.h5") as file:
        index = file["iteration"][()]
        assert len(index) > before
        np.testing.assert_array_equal(file["large"], index + 65)
        np.testing.assert_array_equal(file["small"], index % 2 * 2 - 1)


def test_a_signal_that_comes_twice_at_once_loses_nothing(tally):
    deck = tally.deck(
        """
        x = uniform(10**7)
        for i in range(10**6):
            x = 3.9 * x * (1 - x)
            record(middle=mean(x))
        """
    )
    with start(tally, deck, "--engine=interpreted", "--checkpoint-every=0.002") as process:
        while process.poll() is None and not (tally.folder / "deck.h5").exists():
            time.sleep(0.001)
        for _ in range(2):
            process.send_signal(signal.SIGTERM)
            time.sleep(0.005)
        assert process.wait(timeout=60) == 143


def test_a_finished_output_is_left_alone(tally, deck):
    output = tally.run(deck, "--resume").path
    before = version_of(output)
    assert "finished already" in tally.run(deck, "--resume").stdout
    assert version_of(output) == before
    with h5py.File(output) as file:
        assert "checkpoint" not in file


def test_a_change_is_refused_by_name(tally, deck):
    assert stop_after_a_checkpoint(tally, signal.SIGINT, deck) == 130
    before = (tally.folder / "deck.h5").read_bytes()
    assert "'gain' has changed from 0.1 to 0.2" in tally.fail(deck, "--resume", "gain=0.2")
    assert "without --reproducible" in tally.fail(deck, "--resume", "--reproducible")
    np.save(tally.folder / "start.npy", np.random.default_rng(2).random(20000))
    assert "start.npy has changed" in tally.fail(deck, "--resume")
    assert "the deck has changed" in tally.fail(LONG.replace("3.9", "3.8"), "--resume")
    assert (tally.folder / "deck.h5").read_bytes() == before


def test_a_damaged_checkpoint_is_refused(tally, deck):
    assert stop_after_a_checkpoint(tally, signal.SIGINT, deck) == 130
    with h5py.File(tally.folder / "deck.h5", "r+") as file:
        file["checkpoint/iterations"][0] = 10**6
    assert "'iterations' is missing or does not fit" in tally.fail(deck, "--resume")


def test_a_bad_interval_is_refused(tally, deck):
    assert "not negative" in tally.fail(deck, "--checkpoint-every=-1")


def test_a_checkpoint_moves_between_a_cpu_and_a_gpu(tally):
    """The two list the first loop's results in opposite orders, as tests/plan shows."""
    deck = tally.deck(
        """
        count = param(10**12)
        counts, k = arange(20000), arange(20000)
        for i in range(3):
            counts = counts + bincount(k % 20000, minlength=20000)
            k = k * 3 + 1
        y = arange(20000)
        for j in range(count):
            y = (y + counts + 2 * k) % 1009
            record(total=sum(y))
            if j < 0:
                break
        """
    )
    first = interrupt(tally, deck, "--engine=interpreted", delay=0.2)
    with h5py.File(tally.folder / "deck.h5", "r+") as file:
        checkpoint = file["checkpoint"]
        file.attrs["backend"] = "Serial" if checkpoint.attrs["began_on"] == "gpu" else "Cuda"
        del checkpoint.attrs["began_on"]
        a, b = checkpoint["final_0_0"], checkpoint["final_0_1"]
        a[:], b[:] = b[:], a[:]
    second = interrupt(tally, deck, "--resume", delay=0.2)
    third = interrupt(tally, deck, "--resume", delay=0.2)
    assert len(first["total"]) < len(second["total"]) < len(third["total"])
    whole = tally.run(deck, f"count={len(third['total'])}", "-o", "whole.h5")
    np.testing.assert_array_equal(third["total"], whole["total"])


def test_format_1_still_opens_and_resumes(tally):
    """The files of tests/format_1 are never made again."""
    shutil.copytree(ROOT / "tests/format_1", tally.folder, dirs_exist_ok=True)
    assert "interrupted" in tally.command("show", "checkpoint.h5").stdout
    tally.run(tally.folder / "deck.tally", "--reproducible", "--resume", "-o", "checkpoint.h5")
    process = tally.command("diff", "checkpoint.h5", "output.h5")
    assert process.returncode == 0, process.stdout


def test_format_1_gives_each_result_of_a_loop_its_own_array(tally):
    shutil.copytree(ROOT / "tests/format_1/finals", tally.folder, dirs_exist_ok=True)
    resumed = tally.run(tally.folder / "deck.tally", "--resume", "-o", "checkpoint.h5")
    assert_same_bits(resumed, Output(tally.folder / "output.h5", resumed))


@pytest.mark.parametrize("stage", [1, 2, 4, 5, 6])
def test_format_1_resumes_in_and_between_loops_that_break(tally, stage):
    shutil.copytree(ROOT / "tests/format_1/loops", tally.folder, dirs_exist_ok=True)
    name = f"stage_{stage}.h5"
    resumed = tally.run(tally.folder / "deck.tally", "--reproducible", "--resume", "-o", name)
    assert resumed.attrs["status"] == "stopped"
    assert_same_bits(resumed, Output(tally.folder / "output.h5", resumed))

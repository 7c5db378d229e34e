"""Runs under MPI, against NumPy and against one process."""

import os
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from conftest import Output, assert_same_bits

WORK = """
    x = uniform((rows, 1500), seed=1)
    w = uniform(1500, seed=2)
    tall = uniform((rows, 1), seed=3)
    keys = int32(x * 50)
    for i in range(12):
        x = 0.5 * x + 0.25 * (x - mean(x, axis=0)) * w + 0.1 * tall * uniform(x.shape, seed=4)
        record(total=sum(x), spread=std(x), rows_=mean(x, axis=1), columns=var(x, axis=0))
        record(least=min(x), place=argmax(x), places=argmin(x, axis=0), peak=max(mean(x, axis=1)))
        record(whole=sum(keys * (i + 1)), some=any(x > 0.9), growth=prod(1 + x / 1000))
        record(counts=histogram(x, 10, (0, 1)), heavy=bincount(keys, x, length=60))
        if i % 5 == 1:
            record(ratio=sum(x * x) / (i + sum(w)), across=cumsum(x, axis=1)[:, -1])
        seen = running_max(x)
        if mean(x) < 0.07:
            break
    save(x=x, seen=seen, turned=x.T * 2, index=arange(rows * 1500).reshape(rows, 1500) + keys)
"""


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
@pytest.mark.parametrize("rows", [3, 31])
def test_ranks_agree_with_numpy(tally, ranks, rows):
    output = tally.on_ranks(ranks).compare(f"    rows = {rows}" + WORK)
    assert output.attrs["status"] == "stopped"
    assert output.attrs["ranks"] == ranks
    assert output.stdout.count("wrote") == 1


def test_compiled_kernels_on_ranks(tally):
    deck = """
        x = uniform((7, 1000), seed=1)
        for i in range(3):
            x = x - mean(x) / 2
            record(spread=var(x, axis=0), place=argmin(x))
    """
    assert tally.on_ranks(3).compare(deck, "--engine=compiled").attrs["engine"] == "compiled"


def test_a_large_vector_broadcasts_along_rows(tally):
    deck = """
        x = uniform((5, 5000), seed=1)
        w = uniform(5000, seed=2)
        for i in range(3):
            w = w * 0.5 + mean(x, axis=0)
            x = x * w
            record(outer=sum(x[:, :4] * 2), top=max(mean(x, axis=0)))
        save(w=w, x=x)
    """
    tally.on_ranks(3).compare(deck)


@pytest.mark.parametrize("ranks", [2, 5])
def test_probes_and_reshapes_of_the_first_axis(tally, ranks):
    deck = """
        x = uniform(7 * 900, seed=1).reshape(7, 900)
        for i in range(3):
            x = (x - x[5]) / (2 + x[6, 899])
            x[0] = -0.0
            record(probe=x[3, 4], corner=x[::-3, :2], positive=x[1, :5] > 0, zero=1 / x[0, 0])
            record(place=argmax(x.ravel() * arange(x.size)), pairs=sum(x.reshape(-1, 2), axis=0))
        save(flat=x.reshape(-1), head=x.reshape(-1)[:3])
    """
    tally.on_ranks(ranks).compare(deck)


def test_later_loops_start_from_split_values(tally):
    deck = """
        x = uniform(5000, seed=1)
        for i in range(3):
            x = x / sum(x)
            y = x * i
        z = y - mean(y)
        for j in range(2):
            z = z * 2 + x
            record(size=norm(z))
        save(z=z, middle=mean(z))
    """
    tally.on_ranks(3).compare(deck)


@pytest.mark.parametrize("ranks", [2, 5])
def test_files_and_frames_are_split(tally, ranks):
    rng = np.random.default_rng(1)
    with h5py.File(tally.folder / "in.h5", "w") as file:
        file["dark"] = rng.random((7, 700))
        file.create_dataset("stack", data=rng.integers(0, 999, (9, 7, 700), "u2"), compression=1)
    deck = """
        dark = load("in.h5", "dark")
        for frame in frames("in.h5", "stack"):
            record(light=sum(frame), profile=mean(frame - dark, axis=1), raw=frame)
            average = running_mean(frame)
        save(average=average, dark=dark)
    """
    tally.on_ranks(ranks).compare(deck)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("x[1:] - x[:-1]", "shift"),
        ("roll(x, 1, axis=0) + x", "shift"),
        ("x + x.T", "transpose"),
        ("x.reshape(125, 80)", "reshape"),
        ("x @ x", "matrix product"),
        ("x[int32(x[:, 0] * 99)]", "gather"),
        ("cumsum(x, axis=0)", "cumsum"),
    ],
)
def test_what_cannot_be_split_is_refused(tally, line, cause):
    deck = tally.deck(f"x = uniform((100, 100))\nfor i in range(2):\n    record(y=sum({line}))\n")
    process = tally.command("check", deck, "--ranks=2")
    assert process.returncode == 2
    assert process.stderr.startswith(f"{deck}:3:5: error: ")
    assert cause in process.stderr
    assert tally.command("check", deck, "--ranks=2", "--split-from=10001").returncode == 0


def test_small_arrays_may_do_anything(tally):
    deck = """
        x = uniform((10, 1000))
        r = mean(x, axis=1)
        save(shifted=roll(r, 1), third=r[2], back=sum(x * cumsum(r)[:, None]))
    """
    tally.on_ranks(3).compare(deck)


def test_only_what_is_read_back_is_exchanged_in_the_loop(tally, inputs):
    def exchanges(deck):
        loop = tally.explain(deck, "--ranks=4").partition("Loop at")[2].partition("Once:")[0]
        return loop.count("exchange of")

    assert exchanges(inputs / "twenty.tally") == 0
    assert exchanges(inputs / "logistic.tally") == 0
    assert exchanges(inputs / "feedback.tally") == 1
    deck = """
        x = uniform(10000)
        for i in range(9):
            x = (x - min(x)) / max(x) + std(x)
            record(m=mean(x))
    """
    assert exchanges(deck) == 1


def assert_one_error(process, status, text):
    assert process.returncode == status, process.stderr
    assert process.stderr.count("error: ") == 1, process.stderr
    assert text in process.stderr


def test_an_error_is_told_once(tally, inputs):
    ranks = tally.on_ranks(3)
    assert_one_error(ranks.command("run", tally.deck("x = y")), 2, "deck.tally:1:5")
    assert_one_error(ranks.command("run", inputs / "heat.tally"), 2, "cannot be split")
    assert_one_error(ranks.command("run", inputs / "iterate.tally", "--what"), 2, "--what")
    assert_one_error(ranks.command("run", inputs / "iterate.tally", "-o", "no/out.h5"), 2, "no/out")
    deck = "t = arange(5)\nk = int32(arange(9000) == 8999)\nfor i in range(9):\n  record(s=sum(t[k * i]))"
    assert_one_error(ranks.command("run", tally.deck(deck)), 1, "deck.tally:4:")


def test_a_frame_that_one_rank_cannot_read_ends_all(tally):
    path = tally.folder / "in.h5"
    with h5py.File(path, "w") as file:
        data = np.random.default_rng(1).random((4, 2, 4096))
        stack = file.create_dataset("stack", data=data, chunks=(1, 1, 4096), compression=1)
        offset = stack.id.get_chunk_info_by_coord((3, 1, 0)).byte_offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(100))
    deck = tally.deck('for f in frames("in.h5", "stack"):\n    record(s=sum(f))')
    assert_one_error(tally.on_ranks(2).command("run", deck), 1, "on rank 1")


def test_a_checkpoint_suits_any_number_of_ranks(tally, inputs):
    words = [inputs / "feedback.tally", "n=5000", "iterations=60000", "--reproducible"]
    expected = tally.run(*words, "-o", "whole.h5")
    ranks = tally.on_ranks(2)
    output = tally.folder / "feedback.h5"
    command = [*ranks.launcher, tally.program, "run", *words, "--checkpoint-every=0.02"]
    with subprocess.Popen(command, cwd=tally.folder, env=ranks.environment) as process:
        while process.poll() is None and not output.exists():
            time.sleep(0.005)
        # One rank's signal must stop them all.
        found = subprocess.check_output(["pgrep", "--newest", "--parent", str(process.pid)])
        os.kill(int(found), signal.SIGTERM)
    assert Output(output, process).attrs["status"] == "interrupted"
    resumed = tally.on_ranks(3).run(*words, "--resume")
    assert resumed.stderr.count("bits may differ") == 1
    assert_same_bits(resumed, expected)

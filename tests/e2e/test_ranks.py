"""Runs under MPI, against NumPy and against one process."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
from conftest import ROOT, Output, assert_same_bits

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


def test_a_file_is_read_where_a_reshape_has_cut_its_extent(tally):
    np.save(tally.folder / "line.npy", np.arange(98 * 60.0))
    deck = """
        x, y = uniform((100, 50)).ravel(), load("line.npy").reshape(98, 60)
        z = uniform(100 * 70).reshape(100, 70)
        w = uniform(102 * 60).reshape(102, 60)
        save(x=x, y=y, z=z, w=w, line=load("tall.npy") + w.ravel())
    """
    np.save(tally.folder / "tall.npy", np.arange(102 * 60.0))
    tally.on_ranks(3).compare(deck)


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


CROSSINGS = """
    x = floor(uniform((101, 60), seed=1) * 9)
    v = floor(uniform(101 * 60, seed=2) * 9)
    table = zeros((12, 101, 60))
    for i in range(3):
        record(steps=x[1:] - x[:-1], wide=x[:-7, 2:] * x[7:, :-2], back=x[::-1] + x, thin=x[3::4])
        record(rolled=roll(x, (2, -1), axis=(0, 1)) + roll(x, -40, axis=0), line=roll(v, 1) - v)
        record(turned=x[:60] + x[41:].T, folded=x.reshape(60, 101), flat=v - x.T.ravel())
        record(joined=concatenate((x, 2 * x[:70])), noise=concatenate((zeros(3), uniform(5000))))
        record(gram=x.T @ x, outer=x @ x.T, left=x[:, 0] @ x, right=x @ x[5])
        record(rows=x[int32(x[:, 0] * 12)], each=v[int64(v * 700)], few=v[int64(x[0] * 700)])
        record(down=cumsum(x, axis=0), along=cumsum(int32(v)))
        table[i * 5] += x
        x[0] = x[-2]
        x[-1] = x[1]
        x[1:-1] = (x[:-2] + x[2:] + i) % 9
        v = (v + roll(v, -3)) % 9
    save(x=x, v=v, table=table)
"""


@pytest.mark.parametrize("ranks", [2, 3, 5])
def test_elements_cross_between_ranks(tally, ranks):
    tally.on_ranks(ranks).compare(CROSSINGS, "--check-memory")


def test_routines_of_libraries_agree_with_one_process(tally):
    deck = """
        x = uniform((101, 60), seed=1)
        save(rows=sort(x, axis=1), columns=sort(x, axis=0), middle=median(x), padded=pad(x, 1))
        save(spectra=abs(np.fft.fft(x)), plane=abs(np.fft.fft2(x)))
        save(solved=np.linalg.solve(x[:100].reshape(240, 5, 5) + 5 * eye(5), ones((240, 5, 1))))
    """
    expected, actual = tally.run(deck, "-o", "whole.h5"), tally.on_ranks(3).run(deck)
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=1e-11, err_msg=name)


@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("is_banded", [True, False])
def test_sparse_products(tally, ranks, is_banded):
    rng = np.random.default_rng(1)
    rows = np.repeat(np.arange(90), 3)  # The last rows are empty.
    columns = rows + rng.integers(0, 7, rows.size) if is_banded else rng.integers(0, 97, rows.size)
    entries = {
        (row + 1, column + 1): rng.integers(9) for row, column in zip(rows, columns, strict=True)
    }
    lines = ["%%MatrixMarket matrix coordinate real general", f"97 97 {len(entries)}"]
    lines += [f"{row} {column} {value}" for (row, column), value in entries.items()]
    (tally.folder / "a.mtx").write_text("\n".join(lines) + "\n")
    deck = """
        A = load("a.mtx")
        x, block = arange(97.0), floor(uniform((97, 3)) * 9)
        for i in range(4):
            x = (A @ x) % 11
            record(x=x, block=A @ (block + i))
    """
    tally.on_ranks(ranks).compare(deck, "--split-from=8")


SMALL = {"n": 40, "rows": 50, "columns": 12, "steps": 3, "iterations": 3, "paths": 50}


def small_sizes(deck):
    given = re.findall(r"^(\w+) = param", deck.read_text(), re.MULTILINE)
    return [f"{name}={SMALL[name]}" for name in given if name in SMALL]


@pytest.mark.cost
@pytest.mark.parametrize(
    "deck", sorted((ROOT / "inputs").glob("*.tally")), ids=lambda path: path.stem
)
def test_every_sample_gives_the_bits_of_one_process(tally, deck):
    words = [deck, *small_sizes(deck), "--reproducible", "--engine=interpreted"]
    if tally.command("check", *words).returncode != 0:
        pytest.skip("this build cannot read the deck's input")
    expected = tally.run(*words, "-o", "whole.h5")
    assert_same_bits(tally.on_ranks(3).run(*words, "--split-from=16"), expected)


def test_a_halo_travels_while_its_array_is_computed(tally, inputs):
    plan = tally.explain(inputs / "heat3d.tally", "--ranks=4", "--engine=compiled")
    passes = re.findall(r"pass \d+, (sweep of \(.*?\)|exchange)", plan.partition("Loop at")[2])
    assert passes[:3] == ["sweep of (384, 384)", "exchange", "sweep of (96, 384, 384)"]
    assert passes.count("exchange") == 1


def test_a_boundary_row_goes_only_where_it_is_wanted(tally):
    deck = """
        u = uniform((64, 5000))
        for i in range(9):
            u[0] = u[1] / 2
            u[-1] = u[-2] / 2
            u = u * 0.5
        save(u=u)
    """
    assert "exchange" not in tally.explain(deck, "--ranks=4")


def test_a_row_of_a_table_stays_on_its_ranks(tally):
    deck = """
        table = zeros((12, 90, 80))
        for i in range(30):
            field = uniform((90, 80))
            table[i % 12] += field
            record(anomaly=mean(field - table[(i + 3) % 12]))
        save(table=table)
    """
    tally.on_ranks(3).compare(deck)
    plan = tally.explain(deck, "--ranks=3")
    assert "exchange" not in plan
    assert "update-parts" in plan


@pytest.mark.parametrize(
    "line",
    [
        "f[(i + 1) % 3, 1:-1, 1:] = f[i % 3, 2:, 1:] - f[i % 3, :-2, :-1]",
        "f = f + 2 * f[array([2, 0, 1])]",
        "f[:, 1:-1:2, 1::2] = f[:, :-2:2, 1::2] - f[:, 2::2, :-1:2]",
        "f[:, ::3] += coarse",
        "f[array([0, 2]), -1] = f[array([0, 2]), -2] + 1",
        "f = f + sum(f[:, :, argmax(f[0, 0]) % 7])",
    ],
)
def test_indices_that_follow_the_split_axis_move_only_edges(tally, line):
    deck = f"""
        rows = param(2001)
        f = floor(uniform((3, rows, 20)) * 9)
        coarse = floor(uniform((3, (rows + 2) // 3, 20)) * 9)
        for i in range(4):
            {line}
        save(f=f)
    """
    tally.on_ranks(3).compare(deck, "--check-memory")
    loop = (
        tally.explain(deck, "rows=200001", "--ranks=4").partition("Loop at")[2].partition("Once")[0]
    )
    assert not re.search(r"exchange of.*\n.*moves [\d.]+ [MG]B", loop), loop


def peak_bytes(ranks, *words):
    """The most memory that any rank has had."""
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", measure, *ranks.launcher, ranks.program, "run", "-q", *words]
    return 1024 * int(subprocess.check_output(command, cwd=ranks.folder, env=ranks.environment))


@pytest.mark.cost
def test_no_rank_holds_a_large_result(tally):
    deck = tally.deck("n = param(1)\nsave(x=arange(n * 1000).reshape(n, 1000) * 3)")
    ranks, rows = tally.on_ranks(5), 40_001
    extra = -peak_bytes(ranks, deck, "n=9") + peak_bytes(ranks, deck, f"n={rows}")
    assert extra < 0.6 * rows * 8000  # A fifth on the device, and a fifth on the host.
    with h5py.File(tally.folder / "deck.h5") as file:
        np.testing.assert_array_equal(file["x"][:].ravel(), np.arange(rows * 1000) * 3)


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


@pytest.mark.cost
def test_no_rank_holds_its_side_of_a_large_record(tally):
    deck = tally.deck(
        "rows = param(2)\nx = arange(2**20)\nfor i in range(rows):\n  x += 1\n  record(x=x)"
    )
    ranks, rows = tally.on_ranks(2), 120
    least = peak_bytes(ranks, deck, "--history-memory=0")
    assert (
        peak_bytes(ranks, deck, f"rows={rows}", "--history-memory=0") - least < 0.8 * rows * 2**22
    )
    with h5py.File(tally.folder / "deck.h5") as file:
        expected = np.arange(1, rows + 1)[:, None] + np.arange(0, 2**20, 999)
        np.testing.assert_array_equal(file["x"][:, ::999], expected)


def test_the_benchmark_counts_a_halo_and_the_collectives(tally):
    ranks = tally.on_ranks(4)
    if not (tally.program.parent / "libcount_messages.so").exists():
        pytest.skip("the benchmark is not built")
    words = [ROOT / "bench/scaling.py", "--tally", tally.program, "--json=counts.json", "--ranks=4"]
    subprocess.run([sys.executable, *words], cwd=tally.folder, env=ranks.environment, check=True)
    found = json.loads((tally.folder / "counts.json").read_text())
    heat, solver, feedback = (deck["counts"]["4"] for deck in found.values())
    assert (round(heat["messages"]), heat["collectives"]) == (2, 1)
    assert (solver["bytes"], solver["collectives"]) == (2 * 8 * solver["side"], 2)
    assert (feedback["messages"], feedback["collective_bytes"]) == (0, 8)


def assert_one_error(process, status, text):
    assert process.returncode == status, process.stderr
    assert process.stderr.count("error: ") == 1, process.stderr
    assert text in process.stderr


def test_an_error_is_told_once(tally, inputs):
    ranks = tally.on_ranks(3)
    assert_one_error(ranks.command("run", tally.deck("x = y")), 2, "deck.tally:1:5")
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


def interrupt_and_resume(tally, *words):
    """Stops a run on two ranks at its first checkpoint, and finishes it on three."""
    expected = tally.run(*words, "-o", "whole.h5")
    ranks, output = tally.on_ranks(2), tally.folder / "out.h5"
    words = [*words, "-o", output.name]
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


def test_a_checkpoint_suits_any_number_of_ranks(tally, inputs):
    interrupt_and_resume(
        tally, inputs / "feedback.tally", "n=5000", "iterations=60000", "--reproducible"
    )


@pytest.mark.parametrize(("rows", "steps"), [(50, 5000), (90_001, 25)], ids=["small", "large"])
def test_halos_are_restored_on_any_number_of_ranks(tally, rows, steps):
    steps *= 200 if rows > 50 and "Cuda" in tally.command("info").stdout else 1
    deck = f"""
        u = int64(uniform(({rows}, 100)) * 1000)
        for i in range({steps}):
            u = (roll(u, 1, axis=0) + 3 * roll(u, -2, axis=0) + i) % 1009
            record(total=sum(u))
        save(u=u)
    """
    interrupt_and_resume(tally, tally.deck(deck), "--engine=interpreted")

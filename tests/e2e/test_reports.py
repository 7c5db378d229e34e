"""Looking at files: show, export and diff."""

import csv
import fcntl
import io
import os
import pty
import shutil
import struct
import subprocess
import termios
import warnings

import h5py
import numpy as np
import pytest
import xarray
from numpy.testing import assert_array_equal

DECK = """\
last = param(8)
nudge = param(0.0)
top = param(1.0)
x = linspace(0, 1, 3)
for i in range(2, last, 2):
    record(third=i / 3 + where(i >= 4, nudge, 0.0), row=x * i, large=i > 2)
    if i > 4:
        record(late=float32(i) / 7)
save(grid=x[:, None] * x + nudge, counts=histogram(x * 0, 2, (0, top)), answer=9007199254740993)
"""

AWKWARD = """\
x = arange(3.0)
for i in range(3):
    record(unknown=nan * i, gaps=1 / (i - 1.0), cube=x[:, None] * x * i, holes=x * nan, flag=i > 0)
    if i > 5:
        record(never=x)
save(single=ones((1, 1)), block=ones((2, 3, 4, 5)), mask=x[:, None] > x)
"""


def run(tally, name, *parameters, deck=DECK):
    return tally.run(deck, *parameters, "--engine=interpreted", "-o", name)


def printed(tally, *words, status=0):
    process = tally.command(*words)
    assert (process.returncode, process.stderr) == (status, "")
    return process.stdout


def by_first_word(text):
    return {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}


def on_terminal(tally, columns, *words, **variables):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = tally.environment | {"TERM": "xterm", "NO_COLOR": ""} | variables
    options = {"cwd": tally.folder, "env": environment, "timeout": 60}
    subprocess.run([tally.program, *words], stdout=terminal, check=True, **options)
    os.write(terminal, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return text[:-1].decode()


@pytest.fixture
def output(tally):
    return run(tally, "a.h5")


@pytest.mark.parametrize("command", ["show", "export", "diff", "plot"])
def test_help_has_an_example(tally, command):
    assert f"Example:\n  tally {command} " in printed(tally, command, "--help")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("show absent.h5", "absent.h5"),
        ("show a.h5 thrid", "no result 'thrid' (it has third, row,"),
        ("export deck.tally", "not a tally output"),
        ("export a.h5 third grid", "export 'third' and 'grid' apart"),
        ("diff a.h5 absent.h5", "absent.h5"),
        ("diff a.h5 a.h5 --rtol=-1", "--rtol must be finite and not negative"),
    ],
)
def test_bad_input(tally, output, words, message):
    process = tally.command(*words.split())
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr.startswith("tally: error: ") and message in process.stderr


def test_show_summarises_an_output(tally, output):
    text = printed(tally, "show", "a.h5")
    lines = by_first_word(text)
    assert lines["status"][0] == "complete,"
    assert output.attrs["device"] in text and "last = 8" in text and "\033" not in text
    assert lines["third"][:5] == ["(3,)", "0.666667", "2", "0.666667", "2"]
    assert lines["large"][-1] == "▁██"
    assert lines["row"][:6] == ["(3,", "3)", "1", "3", "0", "6"]
    assert lines["answer"] == ["()", "9007199254740993"]


def test_show_counts_nans_and_marks_gaps(tally):
    run(tally, "a.h5", deck=AWKWARD)
    lines = by_first_word(printed(tally, "show", "a.h5"))
    assert lines["unknown"] == ["(3,)", "nan", "nan", "-", "-", "3"]
    assert lines["gaps"] == ["(3,)", "-1", "1", "-1", "inf", "▁·█"]
    assert lines["never"] == ["(0,", "3)", "-", "-", "-", "-"]


def test_show_keeps_a_spike_in_a_long_record(tally):
    run(tally, "a.h5", deck="for i in range(50_000):\n    record(x=i == 31_234)\n")
    assert by_first_word(printed(tally, "show", "a.h5"))["x"][-1].count("█") == 1


def test_show_prints_one_result(tally, output):
    rows = np.loadtxt(io.StringIO(printed(tally, "show", "a.h5", "row")), skiprows=1)
    assert_array_equal(rows, np.column_stack([output["iteration"], output["row"]]))
    assert printed(tally, "show", "a.h5", "answer") == "9007199254740993\n"


@pytest.mark.parametrize("columns", [20, 60])
@pytest.mark.parametrize("name", [[], ["grid"]], ids=str)
def test_show_fits_the_terminal(tally, output, columns, name):
    text = on_terminal(tally, columns, "show", "a.h5", *name, NO_COLOR="1")
    assert max(map(len, text.splitlines())) <= columns and "\033" not in text
    assert "\033[1m" in on_terminal(tally, columns, "show", "a.h5", *name)


def test_show_lists_an_input(tally, tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("entry/data", (4, 5), "u2", compression="gzip")
        file["lost"] = h5py.SoftLink("/nowhere")
    lines = by_first_word(printed(tally, "show", "in.h5"))
    assert lines["/entry/data"] == ["(4,", "5)", "uint16", "deflate"]
    assert lines["/lost"][-4:] == ["broken", "link", "to", "/nowhere"]
    (tmp_path / "in.csv").write_text("year,rain\n2001,3.5\n2002,4.5\n")
    assert by_first_word(printed(tally, "show", "in.csv"))["rain"] == ["(2,)", "float64"]


def test_export_round_trips_and_joins_on_the_iteration(tally, output):
    heading, *rows = csv.reader(io.StringIO(printed(tally, "export", "a.h5")))
    assert heading == ["iteration", "third", "row[0]", "row[1]", "row[2]", "large", "late"]
    columns = dict(zip(heading, zip(*rows, strict=True), strict=True))
    assert columns["iteration"] == ("2", "4", "6") and columns["large"] == ("0", "1", "1")
    assert_array_equal(np.array(columns["third"], float), output["third"])
    assert columns["late"][:2] == ("", "") and np.float32(columns["late"][2]) == output["late"][0]


def test_export_follows_a_loop_that_counts_down(tally):
    deck = "for i in range(3, 0, -1):\n    record(a=i)\n    if i < 3:\n        record(b=i)\n"
    run(tally, "a.h5", deck=deck)
    assert printed(tally, "export", "a.h5") == "iteration,a,b\n3,3,\n2,2,2\n1,1,1\n"


def test_export_gives_a_saved_histogram_its_bins(tally, output):
    assert printed(tally, "export", "a.h5", "counts") == "index,bin,counts\n0,0.25,3\n1,0.75,0\n"


def test_diff_names_the_first_iteration_that_differs(tally, output):
    run(tally, "b.h5", "nudge=1e-9")
    assert "identical" in printed(tally, "diff", "a.h5", "a.h5")
    third, grid = printed(tally, "diff", "a.h5", "b.h5", status=1).splitlines()
    assert third.startswith("third first differs at iteration 4: 1.3333333333333333 and 1.33333333")
    assert grid == "grid first differs at [0][0]: 0 and 1e-09"
    assert printed(tally, "diff", "a.h5", "b.h5", "--rtol=1e-8", status=1) == grid + "\n"
    printed(tally, "diff", "a.h5", "b.h5", "--atol=1e-8")


def test_diff_notices_rows_bins_and_names(tally, output):
    run(tally, "b.h5", "last=10", "top=2")
    text = printed(tally, "diff", "a.h5", "b.h5", status=1)
    assert "row first differs at iteration 8, which only the second file has" in text
    assert "counts differs in its coordinate 'bin'" in text
    run(tally, "b.h5", deck="save(grid=ones(2), other=1)")
    text = printed(tally, "diff", "a.h5", "b.h5", status=1)
    assert "third is only in the first" in text and "other is only in the second" in text
    assert "grid has the shapes (3, 3) and (2,)" in text


@pytest.mark.parametrize(
    ("first", "second", "bitwise", "tolerant"),
    [
        ("nan", "nan", 0, 0),
        ("nan", "1.0", 1, 1),
        ("1.0", "inf", 1, 1),
        ("0.0", "-0.0", 1, 0),
        ("float32(1)", "float64(1)", 1, 0),
        ("9007199254740993", "9007199254740992", 1, 1),
    ],
)
def test_diff_of_special_values(tally, first, second, bitwise, tolerant):
    run(tally, "a.h5", deck=f"save(x={first})")
    run(tally, "b.h5", deck=f"save(x={second})")
    printed(tally, "diff", "a.h5", "b.h5", status=bitwise)
    printed(tally, "diff", "a.h5", "b.h5", "--rtol=1e-20", status=tolerant)


def test_reports_need_no_device_program(tally, output, tmp_path):
    tally.program = shutil.copy(tally.program, tmp_path)
    for words in ["show a.h5", "export a.h5", "diff a.h5 a.h5"]:
        printed(tally, *words.split())


def test_the_climate_deck_keeps_its_coordinates(tally, inputs):
    deck = (inputs / "climate.tally").read_text()
    deck += "save(spread=histogram(climatology, 5, (250, 300)))\n"
    output = run(tally, "a.h5", f"file={inputs / 'temperature.nc'}", deck=deck)
    pytest.importorskip("netCDF4")  # First, since what it says on import is not about the file.
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with xarray.open_dataset(output.path) as data:
            assert set(data["zonal_mean"].coords) == {"iteration", "time", "lat"}
            assert data["time"].dt.month[1] == 2
            assert_array_equal(data["spread"]["bin"], [255, 265, 275, 285, 295])
            assert_array_equal(data["bin_bounds"][0], [250, 260])
    assert printed(tally, "export", "a.h5", "global_mean").startswith(
        "iteration,time,global_mean\n"
    )

"""The command line: help, bad input, the summary and signals."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

SUM = "n = param(10)\nscale = param(2.0)\nsave(total=sum(scale * arange(n)))\n"
ENDLESS = """
    x = uniform(1000000)
    for i in range(10**9):
        x = sqrt(x + 1)
        record(twice=2 * i, total=sum(x))
        if min(x) < 0:
            break
    save(x=x)
"""


@pytest.mark.parametrize(
    "command", [[], ["run"], ["check"], ["explain"], ["compile"], ["info"]], ids=str
)
def test_help_has_an_example(tally, command):
    process = tally.command(*command, "--help")
    assert process.returncode == 0 and "Example:\n  tally " in process.stdout


@pytest.mark.parametrize(
    "words", [[], ["run"], ["walk"], ["run", "a.tally", "--engine=fast"]], ids=str
)
def test_bad_usage(tally, words):
    process = tally.command(*words)
    assert process.returncode == 2 and process.stderr


def test_info(tally):
    lines = tally.command("info").stdout.splitlines()
    assert [line[:10].strip() for line in lines] == [
        "version",
        "back end",
        "compiler",
        "cache",
        "device",
    ]


MONITORED = """
    u, x = external("u"), external("x")
    start = u.copy()
    for i in steps():
        record(moved=max(abs(u - start)), centre=mean(x, axis=0) * external("time"))
"""
SHAPES = ["--external", "u=float64[100,100,100]", "--external", "x=float32[particles=500,3]"]


def test_a_monitors_deck_is_planned_for_given_shapes(tally):
    deck = tally.deck(MONITORED)
    assert "--external" in tally.command("check", deck).stderr
    assert "valid" in tally.command("check", deck, *SHAPES).stdout
    for ranks, elements in [(1, 1000000), (4, 250000)]:
        buffers = tally.explain(deck, *SHAPES, "--ranks", ranks, "--after", "allocate")
        assert f"tally::state::loaded::line_3, 1 x {elements} float64" in buffers
        assert "an iteration a step" in tally.explain(deck, *SHAPES, "--ranks", ranks)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        ("v", "written like"),
        ("v=real[3]", "not 'real'"),
        ("v=int32[3", "']'"),
        ("v=int32[-3]", "not '-3'"),
        ("v=int32[a=1,b=2]", "only one axis"),
        ("v=int32[particles=9]", "another array has 500"),
        ("u=int32[3]", "has that name"),
    ],
)
def test_a_bad_external_is_refused(tally, array, message):
    process = tally.command("check", tally.deck(MONITORED), *SHAPES, "--external", array)
    assert process.returncode == 2 and message in process.stderr


def test_check_and_explain_run_nothing(tally, inputs):
    assert "valid" in tally.command("check", inputs / "twenty.tally").stdout
    assert "20 reductions" in tally.explain(inputs / "twenty.tally")
    assert not list(tally.folder.iterdir())


@pytest.mark.parametrize(
    ("deck", "arguments", "expected"),
    [
        ("x = (1 +\n", [], ["deck.tally:1:"]),
        ("total = 1\nsave(y=totl)", [], ["deck.tally:2:8: error: ", "total", "^"]),
        ("save(y=ones((2, 3)) + ones(4))", [], ["(2, 3)", "(4,)"]),
        ("class A:\n    x = 1", [], ["class", "def"]),
        (SUM, ["m=3"], ["'m'", "scale"]),
        (SUM, ["n=2.7"], ["2.7"]),
        (SUM, ["n"], ["name=value"]),
        ('save(y=load("absent.h5", "x"))', [], ["absent.h5"]),
        (SUM, ["-o", "absent/out.h5"], ["absent"]),
        ("save(x=uniform(10**13))", [], ["80.0 TB", "free"]),
    ],
)
def test_bad_input_is_refused_before_the_run(tally, deck, arguments, expected):
    message = tally.fail(deck, *arguments)
    assert all(part in message for part in expected) and message.count("error:") == 1, message
    assert [path.name for path in tally.folder.iterdir()] == ["deck.tally"]


def test_a_missing_deck(tally):
    assert "absent.tally" in tally.fail(Path("absent.tally"))


def test_the_summary(tally, inputs):
    output = tally.run(inputs / "iterate.tally", "n=1000", "iterations=3")
    for part in [
        "wrote iterate.h5 (complete)",
        f"last {output['total'][-1]}",
        "an iteration",
        "B/s",
    ]:
        assert part in output.stdout
    assert output.stderr == ""
    assert tally.run(inputs / "iterate.tally", "n=10", "--quiet").stdout == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_a_signal_keeps_the_finished_rows(tally, number):
    screen, terminal = pty.openpty()
    words = [tally.program, "run", tally.deck(ENDLESS), "--engine=interpreted"]
    with subprocess.Popen(words, cwd=tally.folder, stdout=terminal, stderr=terminal) as process:
        shown = os.read(screen, 1000) if select.select([screen], [], [], 60)[0] else b""
        process.send_signal(number)
        start = time.monotonic()
        assert process.wait(60) == 128 + number
    assert time.monotonic() - start < 2 and b"\riteration " in shown
    with h5py.File(tally.folder / "deck.h5") as file:
        assert file.attrs["status"] in ("interrupted", b"interrupted") and "x" not in file
        assert len(file["twice"]) > 0
        np.testing.assert_array_equal(file["twice"], 2 * np.arange(len(file["twice"])))


def test_no_extent_parameter_or_name_reaches_the_source(tally, inputs):
    deck = inputs / "logistic.tally"
    assert tally.explain(deck, "--source", "n=777", "iterations=3", "r=3.2") == tally.explain(
        deck, "--source"
    )
    first, second = (
        tally.explain(inputs / "row_means.tally", "--source", f"rows={n}", f"columns={n + 1}")
        for n in (99, 5000)
    )
    assert first == second
    assert "peculiar" not in tally.explain(
        "peculiar = uniform(9)\nsave(peculiar=peculiar)", "--source"
    )


def test_a_kokkos_tool_sees_every_launch(tally):
    if "TALLY_TEST_TOOL" not in tally.environment:
        pytest.skip("TALLY_TEST_TOOL is not set")
    tool = tally.environment["TALLY_TEST_TOOL"]
    deck = "x = arange(10**5)\nfor i in range(500):\n    x = x + 1\n    record(total=sum(x))"
    tally.environment["KOKKOS_PROFILE_LIBRARY"] = tally.environment["KOKKOS_TOOLS_LIBS"] = tool
    output = tally.run(deck, "--engine=interpreted", "--no-fuse-iterations")
    assert output["total"][-1] == sum(range(500, 100500))
    assert 500 < int(re.search(r"the tool saw (\d+) sweeps", output.stdout)[1]) < 510


def test_the_manual_has_every_function(tally, inputs):
    manual = set(re.findall(r"\w+", (inputs.parent / "docs/language.md").read_text()))
    names = [line.partition("(")[0] for line in tally.command("functions").stdout.splitlines()]
    assert len(names) > 90 and {name.rpartition(".")[2] for name in names} <= manual
    table = tally.command("functions", "--table").stdout
    assert f"\n\n{table}\n" in (inputs.parent / "docs/language.md").read_text()

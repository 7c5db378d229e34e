"""Pictures. Starting Python is slow, so most tests import the package and look at its figure."""

import itertools

import h5py
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from tally_plot import Axis, InputError, warn_once
from tally_plot.command import plot, split_words
from tally_plot.dates import DAY, as_dates, date_ticks
from tally_plot.drawing import PANEL_INCHES, label_axis, make_figure
from test_reports import AWKWARD, DECK, printed, run

LOOPS = """\
for i in range(5, 0, -1):
    record(square=i * i, swing=i % 2, row=arange(3) * i)
    if i < 4:
        record(late=10 * i)
    for j in range(2):
        record(inner=i + j, twice=2 * (i + j))
for k in range(7, 9):
    record(apart=k)
save(u=arange(3) * 2, v=arange(3) + 5, longer=ones(4), one=1)
"""
DAYS = "days since 2000-01-01"


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """Gives a figure's panels by their titles."""
    monkeypatch.chdir(tmp_path)
    warn_once.cache_clear()

    def panels(words, against=None):
        figure = make_figure(*split_words(words.split()), against)
        return {panel.get_title(): panel for panel in figure.axes if panel.get_title()}

    return panels


@pytest.fixture
def output(tally):
    return run(tally, "a.h5", deck=DECK)


def run_frames(tally, name, times, units=DAYS, calendar="standard", axis="time"):
    with h5py.File(tally.folder / "in.h5", "w") as file:
        file["data"], file[axis] = np.arange(2.0 * len(times)).reshape(-1, 2), times
        file[axis].attrs.update(units=units, calendar=calendar)
        file[axis].make_scale()
        file["data"].dims[0].attach_scale(file[axis])
    deck = "for f in frames('in.h5', 'data'):\n    record(first=f[0], row=f)\n"
    run(tally, name, deck=deck + "    if f[0] > 0:\n        record(late=f[1])\n")


def points(panel):
    return panel.lines[0].get_xydata().T.tolist()


def ticks(panel):
    return "|".join(label.get_text().replace("\n", "/") for label in panel.get_xticklabels())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.h5", "--output is required"),
        ("a.h5 -o a.h5", ".png, .svg or .pdf"),
        ("a.h5 -o absent/a.png", "no folder absent"),
        ("a.h5 thrid -o a.png", "no result 'thrid' (it has third, row,"),
        ("a.h5 deck.tally -o a.png", "deck.tally: it is not a tally output"),
        ("a.h5 -x thrid -o a.png", "no 'thrid' to draw against (it has iteration, third, large,"),
    ],
)
def test_bad_input(tally, output, words, message):
    process = tally.command("plot", *words.split())
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr.startswith("tally: error: ") and message in process.stderr


def test_plot_labels_runs_by_the_parameters_that_differ(tally, output, tmp_path):
    run(tally, "b.h5", "last=10")
    printed(tally, "plot", "a.h5", "b.h5", "third", "row", "-o", "both.svg")
    picture = (tmp_path / "both.svg").read_text()
    assert "row (last=8)" in picture and "row (last=10)" in picture
    assert "nudge" not in picture and "counts" not in picture


def test_plot_draws_whatever_an_output_holds(tally, tmp_path):
    run(tally, "a.h5", deck=AWKWARD)
    printed(tally, "plot", "a.h5", "-o", "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_only_a_residual_gets_a_log_axis(tally, draw):
    run(tally, "a.h5", deck="for i in range(2000):\n    record(residual=exp(-i / 100), ramp=i)\n")
    assert [panel.get_yscale() for panel in draw("a.h5").values()] == ["log", "linear"]


def test_a_spike_in_a_long_record_is_kept(tally, tmp_path):
    run(tally, "a.h5", deck="for i in range(50_000):\n    record(x=i == 31_234)\n")
    printed(tally, "plot", "a.h5", "-o", "a.png")
    pixels = imread(tmp_path / "a.png")
    is_line = pixels[..., 2] - pixels[..., 0] > 0.3
    assert is_line.sum(axis=0).max() > len(pixels) / 2


def test_plot_says_what_to_install(tally, output, tmp_path):
    (tmp_path / "matplotlib.py").write_text("raise ImportError")
    tally.environment["PYTHONPATH"] = str(tmp_path)
    process = tally.command("plot", "a.h5", "-o", "a.png")
    assert process.returncode == 2 and "pip install matplotlib h5py" in process.stderr


@pytest.mark.parametrize(
    ("origin", "calendar", "days", "expected"),
    [
        ("1850-01-01", "noleap", 365 * 160, "1850|1900|1950|2000"),
        ("2000-01-01", "360_day", 450, "Jan/2000|Apr|Jul|Oct|Jan/2001|Apr"),
        ("2001-02-28", "360_day", 3, "Feb 28/2001|Feb 29|Feb 30|Mar 1"),
        ("2000-02-27", "365_day", 3, "Feb 27/2000|Feb 28|Mar 1|Mar 2"),
        ("2001-02-27", "all_leap", 3, "Feb 27/2001|Feb 28|Feb 29|Mar 1"),
        ("1900-02-27", "julian", 3, "Feb 27/1900|Feb 28|Feb 29|Mar 1"),
        ("1582-10-03", "standard", 3, "Oct 3/1582|Oct 4|Oct 15|Oct 16"),
        ("1582-10-03", "proleptic_gregorian", 3, "Oct 3/1582|Oct 4|Oct 5|Oct 6"),
        ("2000-01-01 11:00", "standard", 0.9, "12:00/2000-01-01|18:00|00:00/2000-01-02|06:00"),
        ("2000-01-01 09:07", "standard", 0.025, "09:10/2000-01-01|09:20|09:30|09:40"),
    ],
)
def test_ticks_are_round_dates_of_the_calendar(origin, calendar, days, expected):
    axis = Axis("", np.array([0, days]), units=f"days since {origin}")
    axis = as_dates(axis, calendar)
    _, labels = date_ticks(*axis.centres, axis.calendar)
    assert "|".join(labels).replace("\n", "/") == expected


def test_dates_do_not_overlap_at_any_span():
    figure = Figure(figsize=PANEL_INCHES)
    renderer = FigureCanvasAgg(figure).get_renderer()
    panel = figure.add_axes((0.15, 0.2, 0.68, 0.7))  # As narrow as a heat map.
    for span in np.geomspace(10, 1e14, 60):
        panel.set_xlim(60 * DAY - span / 4, 60 * DAY + span)
        label_axis(panel.xaxis, Axis("", np.empty(0), calendar="noleap"))
        boxes = [label.get_window_extent(renderer) for label in panel.get_xticklabels()]
        lines = [label.get_text().count("\n") for label in panel.get_xticklabels()]
        assert len(boxes) >= 2, span
        for (a, b), (m, n) in zip(*map(itertools.pairwise, [boxes, lines]), strict=True):
            assert m != n or a.x1 < b.x0, ticks(panel)


def test_lines_and_heat_maps_have_dates(tally, draw):
    run_frames(tally, "a.h5", 15 + 30 * np.arange(24), calendar="360_day")
    for panel in draw("a.h5 first row").values():
        assert ticks(panel) == "Jan/2000|Jul|Jan/2001|Jul|Jan/2002"
        assert panel.get_xlabel() == "time (360_day calendar)"


def test_runs_line_up_whatever_their_units_and_calendars(tally, draw):
    run_frames(tally, "a.h5", [0, 31, 60])
    run_frames(tally, "b.h5", [24, 24 * 32, 24 * 61], "hours since 1999-12-31")
    run_frames(tally, "c.h5", [1200, 1201, 1202], "months since 1900-01-01", "360_day")
    a, b, c = (line.get_xdata() for line in draw("a.h5 b.h5 c.h5 first")["first"].lines)
    assert_array_equal(a, b)
    assert_array_equal(a, c)


@pytest.mark.parametrize(
    ("units", "last", "reason"),
    [
        (DAYS, 2, "dates need cftime"),
        ("months since 2000-01-01", 2, "cftime cannot read 'months since 2000-01-01'"),
        ("days since the start", 2, "cftime cannot read"),
        (DAYS, 1e30, "cftime cannot read"),
    ],
)
def test_times_stay_numbers_with_one_warning(tally, draw, monkeypatch, capsys, units, last, reason):
    if "need" in reason:
        monkeypatch.setattr("tally_plot.dates.cftime", None)
    run_frames(tally, "a.h5", [0, 1, last], units)
    panel = draw("a.h5")["first"]
    assert (panel.get_xlabel(), points(panel)[0]) == (f"time ({units})", [0, 1, last])
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("tally: warning: ") and reason in warning


def test_the_command_draws_against_a_record_without_cftime(tally, tmp_path):
    run_frames(tally, "a.h5", [0, 1, 2])
    (tmp_path / "cftime.py").write_text("raise ImportError")
    tally.environment["PYTHONPATH"] = str(tmp_path)
    printed(tally, "plot", "a.h5", "late", "--against", "first", "-o", "a.svg")
    assert "<!-- first -->" in (tmp_path / "a.svg").read_text()


def test_against_joins_on_the_loop_index(tally, draw):
    run(tally, "a.h5", deck=LOOPS)
    panels = draw("a.h5 square row", "late")
    assert points(panels["square"]) == [[30, 20, 10], [9, 4, 1]]
    assert_array_equal(panels["row"].collections[0].get_array().reshape(3, 3)[1], [3, 2, 1])
    assert points(draw("a.h5 late", "square")["late"]) == [[9, 4, 1], [30, 20, 10]]
    x, y = points(draw("a.h5 twice", "inner")["twice"])
    assert y == [2 * value for value in x]
    assert points(draw("a.h5 v", "u")["v"]) == [[0, 2, 4], [5, 6, 7]]


def test_what_does_not_pair_keeps_its_axis_unless_it_is_named(tally, draw):
    run(tally, "a.h5", deck=LOOPS)
    labels = {name: panel.get_xlabel() for name, panel in draw("a.h5", "swing").items()}
    assert "swing" not in labels and labels["inner"] == "iteration of the loop of line 5"
    assert [labels[name] for name in ["late", "row", "u"]] == ["swing", "iteration", "index"]
    for name, against, message in [
        ("row", "swing", "a heat map needs 'swing' to rise or fall"),
        ("inner", "square", "only with those of the same loop"),
        ("apart", "square", "no iteration in common"),
        ("u", "square", "one is a record and the other is saved"),
        ("u", "iteration", "it has no iteration"),
        ("longer", "u", r"their shapes are \(4,\) and \(3,\)"),
        ("one", "u", "only scalar and vector records"),
        ("", "row", "'row' is not a scalar record or a saved vector"),
        ("", "time", "has no time to draw against"),
    ]:
        with pytest.raises(InputError, match=message):
            draw(f"a.h5 {name}", against)


def test_against_a_time_that_repeats_and_runs_backwards(tally, draw):
    run_frames(tally, "a.h5", [0, 2, 2, 1], axis="t")
    assert draw("a.h5 first")["first"].get_xlabel() == "iteration"
    for name in ["time", "t"]:
        panels = draw("a.h5 first late", name)
        assert points(panels["late"]) == [[2 * DAY, 2 * DAY, DAY], [3, 5, 7]]
        assert "Jan 2" in ticks(panels["first"]) or "2000-01-02" in ticks(panels["first"])
    run_frames(tally, "b.h5", [5, 7])
    assert points(draw("b.h5 first", "iteration")["first"]) == [[0, 1], [0, 2]]


@pytest.mark.parametrize("step", [1e-4, 0.3])
def test_a_long_orbit_is_thinned_without_chords(tally, draw, step):
    deck = f"for i in range(60_000):\n    record(x=cos(i * {step}), y=sin(i * {step}))\n"
    run(tally, "a.h5", deck=deck)
    (line,) = draw("a.h5", "x")["y"].lines
    x, y = line.get_data()
    assert 1000 < len(x) < 5000
    assert_allclose([x.min(), x.max(), y.min(), y.max()], [-1, 1, -1, 1], atol=0.01)
    assert (line.get_linestyle() == "-") == (np.hypot(np.diff(x), np.diff(y)).max() < 0.02)


def test_results_as_coordinates_with_units_and_long_names(draw, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs.update(tally_version="1", format_version=1, parameters="{}")

        def add(name, values, *scales, **attributes):
            file[name] = values
            file[name].attrs.update(attributes)
            for dimension, scale in zip(file[name].dims, scales, strict=False):
                dimension.attach_scale(file[scale])
            if not scales:
                file[name].make_scale(name)

        record, save = {"tally_kind": "record"}, {"tally_kind": "save"}
        add("iteration", [0, 1, 2])
        add("month", [3, 6], long_name="month of the year", **save)
        add("depth", [10, 30], "month", units="m", long_name="very " * 9 + "deep", **save)
        add("time", [0, 366, 1461], "iteration", units=DAYS, **record)
        add("time_1", [7, 8, 9], "iteration")
        add("rain", [1, 2], "month", units="mm", long_name="Rainfall in $", **save)
        add("heat", np.ones((3, 2)), "iteration", "month", units="K", **record)
        file["heat"].attrs["coordinates"] = "depth time_1 time"
    panels = draw("a.h5")
    rain, heat = panels[r"rain: Rainfall in \$"], panels["heat"]
    assert (rain.get_xlabel(), rain.get_ylabel()) == ("month of the year", "mm")
    assert points(panels["month: month of the year"]) == [[0, 1], [3, 6]]
    assert (heat.get_xlabel(), heat.get_ylabel()) == ("time_1", "depth (m)")
    assert heat.collections[0].colorbar.ax.get_ylabel() == "K"
    assert ticks(draw("a.h5 heat", "time")["heat"]) == "2000|2002|2004"


def test_a_picture_that_cannot_be_written_leaves_the_earlier_one(tally, monkeypatch):
    def save_half(_, path, **__):
        path.write_text("half")
        raise OSError

    output, picture = tally.run("save(x=arange(3))"), tally.folder / "x.png"
    picture.write_text("earlier")
    monkeypatch.setattr(Figure, "savefig", save_half)
    with pytest.raises(OSError):
        plot([str(output.path)], None, picture)
    assert picture.read_text() == "earlier"

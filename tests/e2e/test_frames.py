"""An archive as an analyst works on it: which files, which frames, their dates and their units."""

import h5py
import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

DAYS = "days since 2000-01-01"
LATITUDES = (-30.0, 0.0, 30.0)
ALL = 'for f in frames("*.nc", "tas"{}):\n    record(f=f)\n'


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, times, since=DAYS, calendar="standard", units="K", axes=None, data=None):
    axes = {"time": times} | (axes or {"lat": LATITUDES})
    with h5py.File(name, "w") as file:
        shape = [len(values) for values in axes.values()]
        tas = file.create_dataset("tas", data=np.ones(shape) if data is None else data)
        tas.attrs.update(units=units, long_name="Air temperature")
        for position, (axis, values) in enumerate(axes.items()):
            file[axis] = values
            file[axis].make_scale(axis)
            tas.dims[position].attach_scale(file[axis])
        file["time"].attrs.update(units=since, calendar=calendar)


def attributes_of(output, name):
    with h5py.File(output.path) as file:
        return {key: value.decode() for key, value in file[name].attrs.items() if key[0].islower()}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"axes": {"lat": LATITUDES[::-1], "lon": LATITUDES}}, "'lat' has 30 at index 0"),
        ({"axes": {"lon": LATITUDES, "lat": LATITUDES}}, "its axes are in another order"),
        ({"units": "degC"}, "its units are 'degC', against 'K'"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tally, change, reason):
    grid = {"axes": {"lat": LATITUDES, "lon": LATITUDES}}
    write("a.nc", [0], **grid)
    write("b.nc", [1], **grid | change)
    message = tally.fail(ALL.format(""))
    assert all(part in message for part in (reason, "a.nc", "b.nc", 'join="override"'))
    assert len(tally.run(ALL.format(', join="override"'))["f"]) == 2


def test_files_that_differ_only_in_spelling_are_joined(tally):
    write("a.nc", [0, 1], axes={"lat": [0.1, 0.2]})
    write(
        "b.nc", [0, 1], "days since 2000-1-3", "gregorian", "kelvin", {"y": np.float32([0.1, 0.2])}
    )
    write("c.nc", [30], "hours since 2000-01-04T06:00:00+06:00", axes={"lat": [0.1, 0.2]})
    output = tally.run(ALL.format(""))
    assert output.stderr == ""
    assert_array_equal(output["time"], [0, 1, 2, 3, 4.25])


def test_time_that_repeats_or_runs_backwards_draws_a_warning(tally):
    write("jan.nc", [0, 1, 2])
    write("feb.nc", [3, 4])
    assert "time runs backwards at frame 2" in tally.run(ALL.format("")).stderr
    listed = ALL.replace('"*.nc"', '["jan.nc", "f*.nc"]').format("")
    assert tally.run(listed).stderr == ""
    write("feb.nc", [2, 3])
    warning = tally.run(listed).stderr
    assert all(part in warning for part in ("time repeats at frame 3", "jan.nc", "feb.nc"))
    write("feb.nc", [3, 4], calendar="360_day")
    output = tally.run(listed)
    assert "the calendar '360_day'" in output.stderr
    assert "time" not in output


def test_other_coordinates_and_types_are_compared_too(tally):
    for name, level, dtype in ("a.nc", 850, "f4"), ("b.nc", 500, "f8"):
        write(name, [level], data=np.ones((1, 3), dtype))
        with h5py.File(name, "r+") as file:
            file.update(level=level, valid_time=1000 - level)
            file["tas"].attrs["coordinates"] = "level absent valid_time"
    assert "pass dtype=float64" in tally.fail(ALL.format(""))
    assert "'level' differs from that in" in tally.run(ALL.format(", dtype=float64")).stderr
    output = tally.run(ALL.format(", dtype=float64, axis=None"))
    assert_array_equal(output["time"], [850, 500])
    assert "time runs backwards" in output.stderr


def test_inputs_that_meet_are_compared(tally):
    deck = 'for f, g in zip(frames("a.nc", "tas"), frames("b.nc", "tas")):\n    record(d=f - g)'
    write("a.nc", [0, 1], axes={"lon": [0, 180]})
    write("b.nc", [12, 36], "hours since 2000-01-01", axes={"lon": [45, 225]})
    assert tally.run(deck).stderr == ""
    write("b.nc", [0, 1], "days since 2001-01-01", axes={"lon": [-180, 0]})
    warnings = tally.run(deck).stderr
    assert "have 0 and 366 at index 0" in warnings
    assert "have 0 and -180 at index 0" in warnings
    write("a.nc", [0, 1])
    write("b.nc", [5, 6], axes={"latitude": LATITUDES[::-1]})
    deck = 'a, b = load("a.nc", "tas"), load("b.nc", "tas")\nsave(x={})'
    for result in "a - b", "a[b > 0]", 'frames("a.nc", "tas")[:, b[0] > 0][0]':
        assert "run opposite ways" in tally.run(deck.format(result)).stderr
    calm = "sum(a - b[:, ::-1]) + mean(a) - mean(b) + sum(a[:, 1:] - a[:, :-1])"
    assert tally.run(deck.format(calm)).stderr == ""


def test_tables_and_names_that_may_not_join(tally, tmp_path):
    deck = 'for row in frames("*.csv"):\n    record(row=row)'
    (tmp_path / "jan.csv").write_text("a,b\n1,2\n")
    (tmp_path / "feb.csv").write_text("A,B\n3,4\n")
    assert "do not set their order" in tally.run(deck).stderr
    (tmp_path / "feb.csv").write_text("b,a\n4,3\n")
    assert "its columns are a, b, against b, a" in tally.fail(deck)


def test_an_auxiliary_time_dates_the_frames(tally):
    for name, minutes in ("a.nc", [0, 60]), ("b.nc", [60, 120]):
        times = {"XTIME": ("Time", minutes, {"units": "minutes since 2000-01-01"})}
        xarray.Dataset({"tas": (("Time", "x"), np.ones((2, 3)))}, times).to_netcdf(name)
    output = tally.run('save(hour=frames("*.nc", "tas").hour)')
    assert_array_equal(output["hour"], [0, 1, 1, 2])
    assert "XTIME repeats" in output.stderr


def test_masks_of_coordinates_have_known_lengths(tally, engine):
    data = np.arange(18.0).reshape(6, 3)
    write("a.nc", np.arange(6) * 180, calendar="360_day", data=data)
    start = 'tas = frames("a.nc", "tas")\nwinter, far = tas.month == 1, tas.lat != 0\n'
    output = tally.run(
        start
        + "total, parts = 0, []\n"
        + "for f, year in zip(tas[where(winter)[0]], tas.year[winter]):\n"
        + "    record(year=year, far=f[far], n=bincount(int64(f % 3)[far], length=3))\n"
        + "    total += f[far]\n    parts.append(f[far])\n"
        + "save(total=total, parts=array(parts))\n"
        + "save(north=f[tas.lat >= 0], years=bincount(tas.year - 2000, length=len(unique(tas.year))))",
        engine,
    )
    assert_array_equal(output["year"], [2000, 2001, 2002])
    assert_array_equal(output["far"], data[::2, ::2])
    assert_array_equal(output["parts"], data[::2, ::2])
    assert_array_equal(output["total"], data[::2, ::2].sum(0))
    assert_array_equal(output["n"], [[1, 0, 1]] * 3)
    assert_array_equal(output["north"], data[4, 1:])
    assert_array_equal(output["years"], [2, 2, 2])
    with xarray.open_dataset(output.path, decode_times=False) as results:
        assert_array_equal(results[results["far"].dims[1]], [-30, 30])
        assert results["total"].dims == results["far"].dims[1:]
        assert_array_equal(results[results["north"].dims[0]], [0, 30])
    pairs = start + "for f, year in zip(tas, tas.year[{}]):\n    record(year=year)"
    assert "not 6 and 3" in tally.fail(pairs.format("winter"))
    assert "needs equal lengths" in tally.fail(pairs.format("uniform(6) > 2"), status=1)
    assert len(tally.run(pairs.format("uniform(6) < 2"))["year"]) == 6


def test_coordinates_choose_frames(tally):
    data = np.arange(18.0).reshape(6, 3)
    write("a.nc", np.arange(6) * 30, calendar="360_day", data=data)
    output = tally.run(
        """
        tas = frames("a.nc", "tas")
        for f in tas[isin(tas.month, [12, 1, 5])][:, argmin(abs(tas.lat - 20))]:
            record(f=f)
        totals = zeros(2)
        for k in range(2):
            for g in tas[tas.month % 2 == k]:
                totals[k] += sum(g)
        save(totals=totals, turned=tas[:, argsort(-tas.lat)][0], times=tas.time)
        """
    )
    assert_array_equal(output["f"], data[[0, 4], 2])
    assert_array_equal(output["totals"], [data[1::2].sum(), data[::2].sum()])
    assert_array_equal(output["turned"], data[0, ::-1])
    assert_array_equal(output["time_times"], np.arange(6) * 30)


def test_each_file_as_a_frame_may_have_its_own_times(tally):
    write("a.nc", [0, 1])
    write("b.nc", [2, 3])
    output = tally.run(ALL.format(", axis=None"))
    assert output["f"].shape == (2, 2, 3)
    assert not [name for name in output if name.startswith("time")]


def test_subscripts_choose_frames_as_numpy_would(tally):
    data = np.arange(11 * 4 * 5.0).reshape(11, 4, 5)
    axes = {"lat": np.arange(4.0), "lon": np.arange(5.0)}
    write("a.nc", np.arange(6), axes=axes, data=data[:6])
    write("b.nc", np.arange(6, 11), axes=axes, data=data[6:])
    parts = [
        "2:9",
        "::-3, 1:3",
        "1::4, -1, ::2",
        "..., 2",
        "[7, 1, 1, 10]",
        "[9, 0], :, 3",
        "4:][::2, 1:][:, 1:",
        "5:5",
    ]
    deck = 'tas = frames("*.nc", "tas")\nsave(one=tas[-2, 1], count=len(tas[::4]))\n'
    for k, part in enumerate(parts):
        deck += f"for f in tas[{part}]:\n    record(x{k}=f)\n"
    deck += "some = tas[tas.day % 3 > 0][:, :, (tas.lon < 1) | (tas.lon > 2)]\n"
    output = tally.run(deck + "for f in some:\n    record(y=f)\nsave(some=some.lon)")
    for k, part in enumerate(parts):
        assert_array_equal(output[f"x{k}"], eval(f"data[{part}]"), err_msg=part)
    assert_array_equal(output["y"], data[np.arange(1, 12) % 3 > 0][..., [0, 3, 4]])
    assert_array_equal(output["one"], data[-2, 1])
    assert output["count"] == 3
    assert_array_equal(output["some"], [0, 3, 4])
    assert_array_equal(output["time"], np.arange(2, 9))
    assert_array_equal(output["time_x1"], [10, 7, 4, 1])


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ("tas[2]", "index 2 is out of range"),
        ("tas[0, 0, 0]", "too many indices"),
        ("tas[[0], [0]]", "would pair these indices"),
        ("tas[uniform(2) > 0]", "must be known before the run"),
        ("tas.monht", "these have time, lat, shape"),
        ("tas.month", "it counts in 'month'"),
        ("label(tas.lat, ('a', 'b'))", "has 2 names"),
    ],
)
def test_a_bad_choice_is_refused(tally, part, reason):
    write("a.nc", [0, 1], "months since 2000-01-01")
    assert reason in tally.fail(f'tas = frames("a.nc", "tas")\nsave(x={part})')


def test_only_what_is_chosen_is_read(tally):
    data = np.arange(12 * 4 * 4).reshape(12, 4, 4)
    with h5py.File("in.h5", "w") as file:
        x = file.create_dataset("x", data=data, chunks=(2, 2, 4), compression="gzip")
        for corner in np.ndindex(6, 2):
            if corner not in [(1, 1), (2, 1), (4, 1)]:
                x.id.write_direct_chunk((2 * corner[0], 2 * corner[1], 0), b"damage")
    output = tally.run(
        """
        x = frames("in.h5")[:, 2:]
        for f in x[3:6]:
            record(f=f)
        for g in x[3::6]:
            record(g=g)
        """
    )
    assert_array_equal(output["f"], data[3:6, 2:])
    assert_array_equal(output["g"], data[3::6, 2:])


@pytest.mark.filterwarnings("ignore:.*not supported by CF")
def test_dates_are_those_of_cftime(tally):
    cftime = pytest.importorskip("cftime")
    calendars = "standard proleptic_gregorian julian noleap all_leap 360_day".split()
    scales = [(name, "days since 1850-1-1 12:00") for name in calendars]
    scales += [("standard", "hours since 1-1-1 00:00:0.0"), ("360_day", "months since 1960-01-01")]
    scales += [(name, "days since -4713-01-01 12:00") for name in calendars[:3]]
    fields = ["year", "month", "day", "hour", "minute", "second", "dayofyear", "days_in_month"]
    deck, expected = "", []
    for k, (calendar, since) in enumerate(scales):
        reach = {"d": (-2e5, 1e5), "h": (1.4e7, 1.8e7), "m": (-99, 999)}[since[0]]
        reach = (0, 25e5) if "-4713" in since else reach
        times = np.unique(np.random.default_rng(k).uniform(*reach, 400).round() + 1 / 64)
        write(f"{k}.nc", times, since, calendar)
        deck += f'x = frames("{k}.nc", "tas")\nsave(x{k}=stack([x.{", x.".join(fields)}], 1))\n'
        dates = cftime.num2date(times, since, calendar)
        expected.append([(*date.timetuple()[:6], date.dayofyr, date.daysinmonth) for date in dates])
    output = tally.run(deck)
    for k, scale in enumerate(scales):
        assert_array_equal(output[f"x{k}"], expected[k], err_msg=str(scale))


def test_an_origin_is_a_date_or_is_refused(tally):
    deck = 'x = frames("a.nc", "tas")\nsave(x=stack([x.year, x.month, x.day, x.hour, x.minute], 1))'
    write("a.nc", [0], "days since 19700203T0430Z")
    assert_array_equal(tally.run(deck)["x"], [[1970, 2, 3, 4, 30]])
    for origin in "01-01-1970", "2001-02-30", "197001":
        write("a.nc", [0], f"days since {origin}")
        assert "which is not a date" in tally.fail(deck)


def test_a_monthly_climatology(tally, engine):
    data = np.random.default_rng(1).normal(280, 5, (730, 3))
    write("in.nc", np.arange(730), calendar="noleap", data=data)
    output = tally.run(
        """
        tas = frames("in.nc", "tas")
        total = zeros((12, 3))
        for field, month in zip(tas, tas.month):
            total[month - 1] += field
            record(level=mean(field))
        climatology = total / bincount(tas.month - 1, length=12)[:, None]
        for field, month in zip(tas, tas.month):
            record(anomaly=field - climatology[month - 1])
        save(climatology=label(climatology, "month"), month=arange(1, 13))
        save(lat=tas.lat, time=load("in.nc", "time"), years=tas.year)
        """,
        engine,
    )
    month = np.tile(np.repeat(np.arange(12), [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]), 2)
    expected = np.array([data[month == m].mean(axis=0) for m in range(12)])
    with xarray.open_dataset(output.path) as written:
        assert set(written.coords) == {"iteration", "time", "lat", "month"}
        assert written["climatology"].dims == ("month", "lat")
        assert written["climatology"].attrs["units"] == written["anomaly"].attrs["units"] == "K"
        assert_allclose(written["climatology"].sel(month=3), expected[2])
        assert_allclose(written["anomaly"], data - expected[month], atol=1e-10)
        assert_array_equal(written["anomaly"]["time"].dt.year, written["years"])
    assert tally.command("export", output.path, "level").stdout.startswith("iteration,time,level\n")
    assert tally.command("diff", output.path, output.path).returncode == 0


def test_units_and_names_are_kept_where_they_hold(tally):
    write("in.nc", [0, 1, 2, 3])
    same = "f|mean(f)|nanmean(f)|nanmax(f)|average(f, weights=w)|sum(f * w) / sum(w)|float32(f[1:])"
    same += "|running_mean(f)|where(f > 0, f, nan)|(f + f) / 2|sort(f)|clip(f, 200, 300)"
    same += "|percentile(f, 90)|sum(f * w * exp(w)) / sum(w * exp(w))"
    unnamed = "mean(abs(f - mean(f)))|f - mean(f)|std(f)|nanstd(f, ddof=1)|running_std(f)|sum(f)|sqrt(mean(f * f))"
    bare = "f - 273|f * 1.8|f / 100|sum(f) / 100|var(f)|int32(f > 0)|log(f)|f * w|f / f|argmax(f)|f + w"
    kinds = {"a": (same, {"units": "K", "long_name": "Air temperature"})}
    kinds |= {"b": (unnamed, {"units": "K"}), "c": (bare, {})}
    deck = 'tas = frames("in.nc", "tas")\nw = cos(radians(tas.lat))\ntotal = 0.0\n'
    deck += "for f, t in zip(tas, tas.time):\n    total += f\n"
    deck += '    c = label(f - 273.15, units="degC", long_name="Warmth")\n'
    deck += "    record(time=t, warm=max(c), renamed=label(f, long_name='Other'))\n"
    for letter, (texts, _) in kinds.items():
        deck += "".join(f"    record({letter}{k}={x})\n" for k, x in enumerate(texts.split("|")))
    output = tally.run(
        deck + 'save(overall=total / len(tas), q=quantile(load("in.nc", "tas"), [0, 1], 0))'
    )
    with xarray.open_dataset(output.path) as results:
        assert results["q"].dims[1] == "lat"
    usual = {"tally_kind": "record", "coordinates": "time"}
    for letter, (texts, expected) in kinds.items():
        for k, text in enumerate(texts.split("|")):
            assert attributes_of(output, f"{letter}{k}") == usual | expected, text
    assert attributes_of(output, "overall") == {"tally_kind": "save"} | kinds["a"][1]
    assert attributes_of(output, "warm") == usual | {"units": "degC", "long_name": "Warmth"}
    assert attributes_of(output, "renamed") == usual | {"units": "K", "long_name": "Other"}
    assert attributes_of(output, "time")["units"] == DAYS
    assert "time_1" not in output


def test_ranks_share_a_region(tally):
    data = np.arange(6 * 3 * 50 * 40.0).reshape(6, 3, 50, 40)
    np.save("in.npy", data)
    deck = 'for f in frames("in.npy")[1::2, 1, 45:2:-2]:\n    record(f=sum(f, axis=1))'
    output = tally.on_ranks(3).run(deck, "--split-from=100")
    assert_array_equal(output["f"], data[1::2, 1, 45:2:-2].sum(axis=2))

"""The decks in inputs/, against NumPy and against answers that are known independently."""

import math
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

DECKS = sorted(path.stem for path in (Path(__file__).parents[2] / "inputs").glob("*.tally"))

# Parameters that keep NumPy quick, and the tolerance where results are float32 sums or ill-conditioned.
CASES = {
    "bins": (["n=100003", "iterations=5"], None),
    "column_statistics": ([], 2e-6),
    "conjugate_gradient": ([], 1e-9),
    "detector": ([], 2e-6),
    "feedback": (["n=100003", "iterations=10"], 1e-5),
    "heat": (["n=12"], 1e-9),
    "iterate": (["n=100003", "iterations=70"], None),
    "logistic": (["n=100003", "iterations=70"], 2e-6),
    "lorenz": (["n=2000", "iterations=100"], 1e-10),
    "option_price": (["paths=20000", "steps=9"], None),
    "power_iteration": ([], 1e-9),
    "sum": (["iterations=5"], 2e-6),
    "twenty": (["n=100003", "iterations=5"], 2e-6),
    "burgers": (["n=10004", "steps=11"], 2e-6),
    "gray_scott": (["n=300", "steps=11"], 2e-6),
    "heat3d": (["n=41", "steps=11"], 2e-6),
    "kmeans": (["n=20000", "steps=3"], 1e-4),
    "lorenz96": (["n=1001", "steps=11"], 1e-5),
    "maxwell": (["n=301", "steps=11"], 2e-6),
    "mixture": (["n=2003", "steps=5"], 1e-4),
    "nbody": (["n=301", "steps=5"], 1e-5),
    "particle_filter": (["n=30001", "steps=11"], 1e-5),
    "regression": (["n=5003", "steps=11"], 1e-5),
    "replicator": (["n=301", "steps=5"], 1e-5),
    "sinkhorn": (["n=301", "steps=5"], 1e-5),
}


@pytest.mark.parametrize("name", DECKS)
def test_matches_numpy(tally, inputs, engine, name):
    parameters, rtol = CASES.get(name, ([], None))
    tally.compare(inputs / f"{name}.tally", engine, *parameters, rtol=rtol)


@pytest.mark.parametrize(
    "command",
    [
        "bins n=1003 iterations=2 bins=7 spread=3 wide=True",
        "detector bins=8 ten_bits=True beam_row=15.5 rings=22 stride=8",
        "heat n=12 iterations=30 tolerance=0 stride=4 wide=False",
        "lorenz n=200 iterations=20 scattered=True detailed=False wide=False",
        "means iterations=4 both=True axis=0 stride=3",
        "option_price paths=2000 steps=4 payoffs=True wide=False",
    ],
)
def test_the_forms_that_the_benchmark_runs_match_numpy(tally, inputs, command):
    name, *parameters = command.split()
    tally.compare(inputs / f"{name}.tally", "--engine=interpreted", *parameters, rtol=1e-5)


def test_conjugate_gradients_solve_the_system(tally, inputs):
    output = tally.run(inputs / "conjugate_gradient.tally")
    matrix = scipy.io.mmread(inputs / "poisson.mtx").toarray()
    np.testing.assert_allclose(
        output["x"], np.linalg.solve(matrix, np.ones(len(matrix))), rtol=1e-9
    )
    assert output.attrs["status"] == "stopped"


def test_the_centre_of_the_plate_reaches_a_quarter(tally, inputs):
    """Four such plates, each turned a quarter further, add up to one that is hot all over."""
    assert tally.run(inputs / "heat.tally", "n=21")["u"][10, 10] == pytest.approx(0.25, abs=2e-4)


def test_power_iteration_finds_the_eigenvalue(tally, inputs):
    found = tally.run(inputs / "power_iteration.tally", "n=50")["eigenvalue"][-1]
    assert found == pytest.approx(1 / (4 * math.sin(math.pi / 202) ** 2), rel=1e-12)


def test_a_calm_lorenz_ensemble_settles_at_its_fixed_point(tally, inputs):
    output = tally.run(inputs / "lorenz.tally", "n=100", "rho=10", "iterations=4000")
    assert output["height"][-1] == pytest.approx(9, abs=1e-7)


def test_the_option_has_its_black_scholes_price(tally, inputs):
    def normal_below(x):
        return (1 + math.erf(x / math.sqrt(2))) / 2

    exact = 100 * normal_below(0.35) - 100 * math.exp(-0.05) * normal_below(0.15)
    output = tally.run(inputs / "option_price.tally", "steps=8")
    assert abs(output["value"] - exact) < 4 * output["standard_error"] < 0.15


def test_a_cmip6_file(tally, shared_data, engine):
    deck = f"""
        file = "{shared_data / "noy_cmip6.nc"}"
        area = cos(radians(load(file, "lat")))
        for noy in frames(file, "noy"):
            known = ~isnan(noy)
            record(global_mean=average(noy, weights=area, where=known), plain=nanmean(noy))
            record(profile=nanmean(noy, axis=1), peak=nanmax(noy))
            annual = running_mean(noy, where=known)
        whole = load(file, "noy")
        save(annual_mean=annual, overall=nanmean(whole), missing=count_nonzero(isnan(whole)))
    """
    output = tally.compare(deck, engine, rtol=2e-6)
    assert output["missing"] == 108
    assert output["overall"] == pytest.approx(3.6002521193700364e-09, rel=2e-6, abs=0)
    assert output["plain"][0] == pytest.approx(3.768268625487174e-09, rel=2e-6, abs=0)

    xarray = pytest.importorskip("xarray")
    with h5py.File(shared_data / "noy_cmip6.nc") as file:
        noy = xarray.DataArray(file["noy"][()], dims=("time", "plev", "lat"))
        area = xarray.DataArray(np.cos(np.radians(file["lat"][()])), dims="lat")
        noy = noy.where(noy != file["noy"].attrs["_FillValue"])
    np.testing.assert_allclose(
        output["global_mean"], noy.weighted(area).mean(("plev", "lat")), rtol=2e-6
    )


FUSED = {
    "logistic": ["n=100003", "iterations=75"],
    "feedback": ["n=5000003", "iterations=23"],
    "iterate": ["n=5000", "iterations=1003"],
}

MIXED = """
    x, total = uniform((301, 77), seed=1, dtype=float32), 0.0
    for i in range(75):
        x = abs(x - 0.1 * uniform(x.shape, seed=2, dtype=float32))
        total += sum(x * x)
        record(total=total, counts=histogram(x, 8, (0, 1)))
        if i % 7 == 3:
            record(peak=argmax(x))
    save(x=x)
"""


@pytest.mark.parametrize("name", [*FUSED, "mixed"])
def test_fusing_iterations_alters_no_bit(tally, inputs, engine, name):
    deck, parameters = (MIXED, []) if name == "mixed" else (inputs / f"{name}.tally", FUSED[name])
    if engine.endswith("compiled") or name == "logistic":
        assert "Fused" in tally.explain(deck, engine, *parameters)
    fused = tally.run(deck, engine, *parameters)
    plain = tally.run(deck, engine, *parameters, "--no-fuse-iterations", "--disable=replay-graphs")
    assert fused.keys() == plain.keys()
    for key, value in fused.items():
        np.testing.assert_array_equal(value, plain[key], err_msg=key)

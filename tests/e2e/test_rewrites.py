"""Work that the planner does in another way than it is written, at the edges of its range."""

import subprocess
import sys

import numpy as np
import pytest


def test_short_axes_keep_the_rules_for_zeros_and_nan(tally, engine):
    rows = [[0.0, -0.0, 0.0], [-0.0, 0.0, -0.0], [1, np.nan, np.nan], [2, 5, 5], [np.inf, 1, 1]]
    np.save(tally.folder / "x.npy", np.array(rows, np.float32))
    deck = """
        x = load("x.npy")
        save(low=min(x, axis=1), high=max(x, axis=1), first=argmax(x, axis=1))
        save(last=argmin(x, axis=1), total=sum(x, axis=1), both=prod(x, axis=1))
    """
    assert "unroll-short-axes" in tally.explain(deck, engine)
    output = tally.compare(deck, engine)
    assert list(np.signbit(output["low"][:2])) == [True, True]
    assert list(np.signbit(output["high"][:2])) == [False, False]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sum_of_exponentials_in_one_pass(tally, engine, dtype):
    z = np.random.default_rng(1).normal(0, 30, (40, 3000)).astype(dtype)
    z[0], z[1], z[2] = np.arange(3000) / 1000, np.arange(3000) * 5, -1e30
    z[3], z[4, ::2], z[5, 77], z[6, 2000] = -np.inf, -np.inf, np.inf, np.nan
    np.save(tally.folder / "z.npy", z)
    deck = """
        z = load("z.npy")
        save(rows=sum(exp(z - max(z, axis=1, keepdims=True)), axis=1))
        save(columns=sum(exp(z[7:] - max(z[7:], axis=0)), axis=0), whole=sum(exp(z[:3] - max(z[:3]))))
    """
    assert "fuse-softmax" in tally.explain(deck, engine)
    output = tally.compare(deck, engine, rtol=2e-6 if dtype == np.float32 else 1e-13)
    assert output["rows"][2] == 3000
    assert output["whole"] >= 1


def test_the_energy_of_all_pairs_joins_the_forces(tally, engine):
    deck = """
        p = uniform((203, 3), seed=1)
        for i in range(3):
            d = p[:, None] - p
            potential = 1 / sqrt(sum(d * d, axis=-1) + 0.1)
            p = p + 1e-4 * sum(potential[..., None] ** 3 * d, axis=1)
            record(energy=sum(potential), nearest=max(potential - (d[..., 0] == 0)))
    """
    assert tally.explain(deck, engine).count("sweep of (203, 203)") == 1
    tally.compare(deck, engine)


def test_quotients_and_roots_round_as_numpys(tally):
    rng = np.random.default_rng(2)
    moderate = rng.uniform(1, 2, (2, 1 << 20)) * 2.0 ** rng.integers(-55, 55, (2, 1 << 20))
    anything = rng.integers(0, 2**32, (2, 1 << 18), np.uint32).view(np.float32)
    special = np.array(np.meshgrid(*[[0.0, -0.0, 1, -3, np.inf, 1e-44, 3e38]] * 2)).reshape(2, -1)
    a, b = np.concatenate([np.float32(moderate), anything, np.float32(special)], axis=1)
    np.save(tally.folder / "a.npy", a)
    np.save(tally.folder / "b.npy", b)
    deck = 'a, b = load("a.npy"), load("b.npy")\nsave(q=a / b, third=a / 3, root=sqrt(a))'
    output = tally.run(deck, "--engine=compiled")
    # Some of HDF5's plug-ins make the process that loads them flush subnormal numbers to zero.
    script = """
import numpy as np
a, b = np.load("a.npy"), np.load("b.npy")
np.savez("expected.npz", q=a / b, third=a / np.float32(3), root=np.sqrt(a))
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], cwd=tally.folder, check=True)
    for name, expected in np.load(tally.folder / "expected.npz").items():
        known = ~np.isnan(expected)
        np.testing.assert_array_equal(np.isnan(output[name]), ~known)
        assert output[name][known].tobytes() == expected[known].tobytes(), name


def test_weights_off_the_samples_scale_lose_nothing(tally, engine):
    rng, bins = np.random.default_rng(3), 530_000  # More than a CPU's thread has a copy of.
    key = rng.integers(0, bins, 4 * bins)
    weight = rng.random(key.size)
    for number, scale in enumerate([1e-300, 1e-25, 1e-7, 1e200, 5e-324]):
        weight[key % 100_000 == number + 9] *= scale
    weight[[1, 2, 4]] = np.inf, np.nan, -np.inf
    np.save(tally.folder / "key.npy", key)
    np.save(tally.folder / "weight.npy", weight)
    deck = f'save(sums=bincount(load("key.npy"), load("weight.npy"), length={bins}))'
    assert "sample-weights" in tally.explain(deck, engine)
    sums = tally.run(deck, engine, "--check-memory")["sums"]
    np.testing.assert_allclose(sums, np.bincount(key, weight, bins), rtol=1e-14)


@pytest.mark.parametrize("m, k, n", [(300, 70, 1), (300, 5, 40), (5000, 70, 10), (40, 300, 50)])
def test_products_of_every_shape_and_transpose(tally, engine, m, k, n):
    deck = f"""
        a, b = uniform(({m}, {k}), seed=1), uniform(({k}, {n}), seed=2)
        c, d = uniform(({k}, {m}), seed=3), uniform(({n}, {k}), seed=4)
        save(plain=a @ b, left=c.T @ b, right=a @ d.T, both=c.T @ d.T, back=a.T @ (a @ b))
    """
    tally.compare(deck, engine)


def test_a_replayed_loop_may_mix_sweeps_with_long_products(tally):
    """cuBLAS takes a workspace for such a product, as a part of the graph of launches."""
    deck = """
        x = uniform((20_011, 19), seed=1)
        w = zeros((19, 7))
        for i in range(40):
            w -= x.T @ (tanh(x @ w) - 0.5) / 200_000
            record(size=sum(w * w))
        save(w=w)
    """
    tally.compare(deck, "--engine=interpreted")

"""The programs of examples/programs, ported by hand to JAX: one `jit` each, with the loop inside."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

jax.config.update("jax_enable_x64", True)


@partial(jax.jit, static_argnums=3)
def heat_plate(start: Array, alpha: float, dx: float, steps: int) -> Any:
    dt = 0.2 * dx**2 / alpha

    def step(t: Array, _: None) -> Any:
        laplacian = t[2:, 1:-1] + t[:-2, 1:-1] + t[1:-1, 2:] + t[1:-1, :-2] - 4 * t[1:-1, 1:-1]
        t = t.at[1:-1, 1:-1].add(alpha * dt / dx**2 * laplacian)
        t = t.at[:, 0].set(100.0).at[:, -1].set(20.0)
        t = t.at[0].set(t[1]).at[-1].set(t[-2])
        return t, (t.mean(), jnp.sum(t[:, 0] - t[:, 1]) / dx)

    last, (means, fluxes) = lax.scan(step, start, length=steps)
    return last, means, fluxes


@partial(jax.jit, static_argnums=3)
def shallow_water(start: Array, dx: float, dt: float, steps: int) -> Any:
    g, depth, f = 9.81, 100.0, 1e-4

    def slope(a: Array, axis: int) -> Array:
        return (jnp.roll(a, -1, axis) - a) / dx

    def step(state: Any, _: None) -> Any:
        eta, u, v = state
        u = u + dt * (f * v - g * slope(eta, 1))
        v = v + dt * (-f * u - g * slope(eta, 0))
        h = depth + eta
        fx, fy = h * u, h * v
        eta = eta - dt / dx * (fx - jnp.roll(fx, 1, 1) + fy - jnp.roll(fy, 1, 0))
        energy = 0.5 * jnp.sum(h * (u**2 + v**2) + g * eta**2)
        return (eta, u, v), (eta.sum() * dx * dx, energy, jnp.abs(slope(v, 1) - slope(u, 0)).max())

    zero = jnp.zeros_like(start)
    (eta, _, _), (mass, energy, zeta) = lax.scan(step, (start, zero, zero), length=steps)
    return {"eta": eta, "mass": mass, "energy": energy, "zeta_max": zeta}


@partial(jax.jit, static_argnums=3)
def poisson_cg(b: Array, sigma: float, tolerance: float, most: int) -> Any:
    norm = jnp.linalg.norm(b)

    def step(state: Any) -> Any:
        k, x, r, p, rs, residuals = state
        q = jnp.pad(p, 1)
        ap = (4 + sigma) * p - q[:-2, 1:-1] - q[2:, 1:-1] - q[1:-1, :-2] - q[1:-1, 2:]
        alpha = rs / jnp.sum(p * ap)
        x, r = x + alpha * p, r - alpha * ap
        new = jnp.sum(r * r)
        return k + 1, x, r, r + new / rs * p, new, residuals.at[k].set(jnp.sqrt(new) / norm)

    def goes_on(state: Any) -> Any:
        return (state[0] < most) & (jnp.sqrt(state[4]) / norm >= tolerance)

    start = 0, jnp.zeros_like(b), b, b, jnp.sum(b * b), jnp.zeros(most)
    k, x, _, _, _, residuals = lax.while_loop(goes_on, step, start)
    return x, residuals, k


@partial(jax.jit, static_argnums=(1, 2))
def kmeans(points: Array, k: int, most: int) -> Any:
    def step(state: Any) -> Any:
        count, _, centres, _, inertia = state
        d2 = ((points[:, None, :] - centres) ** 2).sum(axis=2)
        members = d2.argmin(axis=1)[:, None] == jnp.arange(k)
        sizes = members.sum(axis=0)
        new = members.astype(points.dtype).T @ points / sizes[:, None]
        done = jnp.allclose(new, centres)
        return (
            count + 1,
            done,
            jnp.where(done, centres, new),
            sizes,
            inertia.at[count].set(d2.min(axis=1).sum()),
        )

    start = 0, False, points[:k], jnp.zeros(k, int), jnp.zeros(most)
    _, _, centres, sizes, inertia = lax.while_loop(lambda s: (s[0] < most) & ~s[1], step, start)
    return centres, sizes, inertia


@partial(jax.jit, static_argnums=1)
def game_of_life(start: Array, generations: int) -> Any:
    def step(state: Any, _: None) -> Any:
        grid, age = state
        shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        n = sum(jnp.roll(grid, shift, (0, 1)) for shift in shifts)
        new = jnp.asarray((n == 3) | ((grid == 1) & (n == 2)), jnp.uint8)
        return (new, jnp.where(new, age + 1, 0)), (new.sum(dtype=int), jnp.sum(new > grid))

    last, history = lax.scan(step, (start, jnp.zeros(start.shape, jnp.int32)), length=generations)
    return *last, *history


@jax.jit
def heston_barrier_option(
    z1: Array, z2: Array, spot: float, strike: float, barrier: float, r: float, years: float
) -> Any:
    kappa, theta, xi, rho = 2.0, 0.04, 0.25, -0.6
    steps, paths = z1.shape
    dt = years / steps

    def step(state: Any, draws: Any) -> Any:
        (s, var, running, alive), (a, b) = state, draws
        vol = jnp.sqrt(var * dt)
        s = s * jnp.exp((r - 0.5 * var) * dt + vol * a)
        var = var + (kappa * (theta - var) * dt + xi * vol * (rho * a + (1 - rho**2) ** 0.5 * b))
        alive &= s < barrier
        return (s, jnp.maximum(var, 0), running + s, alive), alive.mean(dtype=float)

    start = jnp.full(paths, spot), jnp.full(paths, theta), jnp.zeros(paths), jnp.ones(paths, bool)
    (s, _, running, alive), survival = lax.scan(step, start, (z1, z2))
    discount = jnp.exp(-r * years)
    asian = discount * jnp.maximum(running / steps - strike, 0)
    knock_out = discount * jnp.maximum(s - strike, 0) * alive
    return asian.mean(), asian.std(ddof=1) / paths**0.5, knock_out.mean(), survival


@partial(jax.jit, static_argnums=(3, 5))
def two_stream_pic(
    start: Array, speeds: Array, length: float, cells: int, dt: float, steps: int
) -> Any:
    dx, w = length / cells, length / start.size

    def step(state: Any, _: None) -> Any:
        x, v = state
        left = jnp.floor(x / dx).astype(int)
        frac, right = x / dx - left, (left + 1) % cells
        rho = 1.0 - jnp.zeros(cells).at[left].add((1 - frac) * w / dx).at[right].add(frac * w / dx)
        field = (jnp.cumsum(rho) - 0.5 * rho) * dx
        field -= field.mean()
        v = v - dt * (field[left] * (1 - frac) + field[right] * frac)
        return (jnp.mod(x + v * dt, length), v), (
            0.5 * dx * field @ field,
            0.5 * w * jnp.sum(v * v),
        )

    (_, v), energies = lax.scan(step, (start, speeds), length=steps)
    return *energies, jnp.histogram(v, bins=30, range=(-6, 6))[0]

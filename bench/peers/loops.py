"""The simulations and analyses of `inputs/`, line for line, for NumPy or JAX as `xp`.

Each takes the size `n` and the flat random inputs, and returns its first state and the arrays that
it only reads. Its step is as in `steps.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from peers.form import Array, Arrays
from peers.updates import add_at, set_at

Stepped = tuple[Arrays, Array]


class Loop(NamedTuple):
    start: Callable[[Any, Arrays], tuple[Arrays, Arrays]]
    step: Callable[[Any, Arrays, Arrays], Stepped]


def gray_scott(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    def laplacian(a: Array) -> Array:
        return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a

    u, v = state
    reaction = u * v * v
    u, v = (
        u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
        v + 0.08 * laplacian(v) + reaction - 0.1 * v,
    )
    return (u, v), v.mean()


def heat3d(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    (a,), m = state, slice(1, -1)
    around = a[2:, m, m] + a[:-2, m, m] + a[m, 2:, m] + a[m, :-2, m] + a[m, m, 2:] + a[m, m, :-2]
    a = set_at(a, (m, m, m), 0.4 * a[m, m, m] + 0.1 * around)
    return (a,), (a * a).mean()


def kmeans(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    (centres,), (points,) = state, data
    distance = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(2)
    member = (distance.argmin(1)[:, None] == xp.arange(16)[None, :]).astype(points.dtype)
    return ((member.T @ points) / member.sum(0)[:, None],), distance.min(1).sum()


def lorenz96(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    def slope(x: Array) -> Array:
        return (xp.roll(x, -1, 1) - xp.roll(x, 2, 1)) * xp.roll(x, 1, 1) - x + 8

    (x,) = state
    k1 = slope(x)
    k2 = slope(x + 0.005 * k1)
    k3 = slope(x + 0.005 * k2)
    k4 = slope(x + 0.01 * k3)
    x = x + (0.01 / 6) * (k1 + 2 * k2 + 2 * k3 + k4)
    return (x,), xp.concatenate([x.mean()[None], x.mean(0)])


def nbody(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    pos, vel = state
    d = pos[None, :, :] - pos[:, None, :]
    r2 = (d * d).sum(2) + 0.01
    vel = vel + 1e-6 * (d / (r2 * xp.sqrt(r2))[:, :, None]).sum(1)
    return (pos + 0.01 * vel, vel), (vel * vel).sum()


def sinkhorn(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    def softmin(z: Array, axis: int) -> Array:
        top = z.max(axis, keepdims=True)
        return -0.05 * (xp.log(xp.exp(z - top).mean(axis)) + z.max(axis))

    (g,), (cost,) = state, data
    f = softmin((g[None, :] - cost) / 0.05, 1)
    g = softmin((f[:, None] - cost) / 0.05, 0)
    return (g,), f.mean() + g.mean()


def maxwell(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    ez, hx, hy = state
    hx -= 0.5 * (ez[:, 1:] - ez[:, :-1])
    hy += 0.5 * (ez[1:] - ez[:-1])
    curl = hy[1:, 1:-1] - hy[:-1, 1:-1] - (hx[1:-1, 1:] - hx[1:-1, :-1])
    ez = add_at(ez, (slice(1, -1),) * 2, 0.5 * curl)
    return (ez, hx, hy), (ez * ez).mean()


def burgers(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    def advance(u: Array) -> Array:
        right = xp.roll(u, -1)
        flux = 0.25 * (u * u + right * right) - 0.5 * (right - u)
        return u - 0.4 * (flux - xp.roll(flux, 1))

    (u,) = state
    second = 0.75 * u + 0.25 * advance(advance(u))
    u = (1 / 3) * u + (2 / 3) * advance(second)
    return (u,), (u * u).mean()


def regression(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    (w,), (x, y) = state, data
    miss = 1 / (1 + xp.exp(-(x @ w))) - y
    return (w - (4 / len(x)) * (x.T @ miss),), (miss * miss).mean()


def replicator(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    (share,), (fitness,) = state, data
    score = xp.log(share + 1e-6) + 0.1 * fitness
    weight = xp.exp(score - score.max(1, keepdims=True))
    share = weight / weight.sum(1, keepdims=True)
    return (share,), (share * fitness).sum(1).mean()


def mixture(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    (centre, spread, weight), (x,) = state, data
    gap = x[:, None] - centre
    density = weight / xp.sqrt(spread) * xp.exp(-0.5 / spread * gap * gap)
    total = density.sum(1)
    share = density / total[:, None]
    mass = share.sum(0)
    centre, spread = (share * x[:, None]).sum(0) / mass, (share * gap * gap).sum(0) / mass
    return (centre, spread, mass / len(x)), xp.log(total).mean()


def particle_filter(xp: Any, state: Arrays, data: Arrays) -> Stepped:
    x, weight = state
    x = x + 0.01 * xp.sin(6 * x)
    weight = weight * xp.exp(-0.01 * (x - 0.4) ** 2)
    weight = weight / weight.sum()
    return (x, weight), (weight * (x - (weight * x).sum()) ** 2).sum()


def start_maxwell(xp: Any, given: Arrays) -> tuple[Arrays, Arrays]:
    (ez,) = given
    return (ez, xp.zeros_like(ez[:, 1:]), xp.zeros_like(ez[1:])), ()


def start_regression(xp: Any, given: Arrays) -> tuple[Arrays, Arrays]:
    x = given[0] - 0.5
    return (xp.zeros_like(x[0]),), (x, (x[:, 0] + x[:, 1] > 0).astype(x.dtype))


def start_mixture(xp: Any, given: Arrays) -> tuple[Arrays, Arrays]:
    centre = (xp.arange(5, dtype=given[0].dtype) + 0.5) / 5
    return (centre, xp.full_like(centre, 0.02), xp.full_like(centre, 0.2)), (given[0] ** 2,)


LOOPS = {
    "gray_scott": Loop(lambda xp, given: ((given[0], 0.2 * given[1]), ()), gray_scott),
    "heat3d": Loop(lambda xp, given: (given, ()), heat3d),
    "kmeans": Loop(lambda xp, given: ((given[0][:16],), given), kmeans),
    "lorenz96": Loop(lambda xp, given: (given, ()), lorenz96),
    "nbody": Loop(lambda xp, given: ((given[0], xp.zeros_like(given[0])), ()), nbody),
    "sinkhorn": Loop(lambda xp, given: ((xp.zeros_like(given[0][0]),), given), sinkhorn),
    "maxwell": Loop(start_maxwell, maxwell),
    "burgers": Loop(lambda xp, given: (given, ()), burgers),
    "regression": Loop(start_regression, regression),
    "replicator": Loop(lambda xp, given: (given[1:], given[:1]), replicator),
    "mixture": Loop(start_mixture, mixture),
    "particle_filter": Loop(
        lambda xp, given: ((given[0], xp.full_like(given[0], 1 / len(given[0]))), ()),
        particle_filter,
    ),
}

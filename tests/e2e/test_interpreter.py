"""Programs at the edges of how the interpreters lay out their work."""

import pytest

INTERPRETED = "--engine=interpreted"
# Tiles and blocks that are full, ragged, shorter than a row and longer than one.
SHAPES = ["(64, 1024)", "(37, 1301)", "(3001, 7)", "(5, 9, 130)"]


@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_side_of_an_edge_is_computed_where_it_is_wanted(tally, shape, real):
    tally.compare(
        f"""
        u = uniform({shape}, seed=1, dtype={real})
        v = uniform({shape}, seed=2, dtype={real})
        for i in range(3):
            u, v = 0.5 * (roll(v, 1, 0) + roll(u, -2, -1)), roll(roll(u, 1, -1), -1, 0)
            u[1:-1, ..., 1:-1] = u[2:, ..., :-2] - sqrt(abs(v[:-2, ..., 2:]))
            v[0], v[..., -1] = u[-1], 2
            shared = u * v
            u = where(v < 0.5, shared, where(u < 0, -u, shared + 1))
            record(rows=sum(u, axis=-1), top=max(v, axis=0))
        save(u=u, v=v)
        """,
        INTERPRETED,
    )


@pytest.mark.parametrize("bound", [-(2**63) + 1, -1, 0, 700, 4999, 5000, 2**63 - 1])
def test_positions_against_a_bound(tally, bound):
    tally.compare(
        f"""
        k = arange(5000)
        b = int64({bound})
        save(a=k < b, b=k <= b, c=k > b, d=k >= b, e=k == b, f=k != b, g=k[::-1] < b)
        """,
        INTERPRETED,
    )


def test_variables_that_trade_places(tally):
    tally.compare(
        """
        a, b, c = uniform(3000, seed=1), uniform(3000, seed=2), uniform(3000, seed=3)
        for i in range(7):
            a, b, c = b, c + a, a
            record(s=sum(a * b - c))
        save(a=a, b=b, c=c)
        """,
        INTERPRETED,
    )


def test_more_values_at_once_than_a_gpu_has_room_for_on_chip(tally):
    names = [f"y{k}" for k in range(40)]
    lines = [f"{name} = sin(x + {k})" for k, name in enumerate(names)]
    lines += [f"s = {' + '.join(names)}", f"t = {' * '.join(f'(s - {n})' for n in names)}"]
    deck = "\n".join(["x = uniform((50, 301), seed=1)", *lines, "save(t=t, m=mean(s, axis=1))"])
    tally.compare(deck, INTERPRETED, rtol=1e-9)

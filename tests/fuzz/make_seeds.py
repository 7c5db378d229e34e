"""Writes the inputs that a fuzzer starts from. Usage: make_seeds.py PARSER FOLDER"""

import gzip
import io
import itertools
import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "random")]

SHORT_VALUES = """
    x[1:2:1,0] x[k,k] sum(x,0) var(k) x.T@x roll(x,1,0) reshape(x,(2,-1)) stack([x,x],0) k[2]
    concatenate([k,k],0) transpose(x,(1,0)) histogram(x,4,(0,1)) histogram(x,k) bincount(k,length=3)
    histogram2d(x,x,(2,3),((0,1),(0,1))) unravel_index(k,(2,2))[0] cumsum(x,1) linspace(0,1,5)
    arange(0,9,2) full(3,1.5) normal(4,0,1,seed=1) norm(x,2,1) average(x,0,x) load('poisson.mtx')@ones(100)
"""
SHORT_LOOPS = [
    "x[1:-1] = x[2:] + mean(x)",
    "x[i % 5] += 1",
    "x = x + len(f'{{a}} {2.5:{3}.1f} {len(x)!s} {x.size = }')",
    "x[x > 1] = 0",
    "record(a=running_mean(x, where=i > 1))",
    "if i % 2 == 0: record(a=sum(x * i))",
    "x = x / 2\n    if max(x) < 0.1: break",
    "pass\nfor j, f in enumerate(frames('temperature.nc', 'tas', axis=0)): record(a=f[j])",
    "pass\nt = frames('temperature.nc', 'tas')[::5, 1:3]\nsave(a=label(t[t.month > 2][0], 'y'))",
    "pass\ndef f(a, b=1):\n    return a, b\nx, y = f(x if 1 < 2 < 3 else 0)",
]


def deck():
    from random_decks import random_case

    for path in TESTS.parent.glob("inputs/*.tally"):
        yield path.read_bytes()
    for seed in range(30):
        yield random_case(seed).text.encode()
    for value in SHORT_VALUES.split():
        yield f"x = uniform((3, 4))\nk = arange(3)\nsave(a={value})\n".encode()
    for body in SHORT_LOOPS:
        yield f"x = ones(5)\nfor i in range(0, 9, 1):\n    {body}\nsave(x=x)\n".encode()


def npy():
    types = ["?", "i1", ">i2", "<u4", ">u8", "f2", ">f4", "f8", "c8", "i4,f4", "S2,(2,)>f8,U1"]
    shapes = [(), (0, 2), (5,), (2, 3), (2, 1, 3, 2)]
    for number, (dtype, shape, order) in enumerate(itertools.product(types, shapes, "CF")):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(shape, dtype, order), (1 + number % 3, 0))
        yield file.getvalue()
    for save in np.savez, np.savez_compressed:
        file = io.BytesIO()
        save(file, a=np.ones((2, 3)), b=np.ones(2, "i2,f4"))
        yield file.getvalue()


def names():
    yield b"days since 1850-1-1 12:00:00.5 -6:00\nnoleap\n12.25\n"
    yield b"hours since 1582-10-04T00:00Z\nstandard\n-1e7\n"
    yield b"kg/(m2 s)\nkg m**-2 s^-1\ndegrees C\ns_-0.25.npy\nv1.10.2\ndt=1e-05\n"


def table():
    tops = ["", "a|b|c\n", 'Run 7\n\n"a x"|b|c\ns|m|K\n--|--|--\n', "# a|b|c\n", "sep=|\n"]
    bodies = ["1.5|-2|3e4\n4|NA|1.5D3 # note\n", 'Ann|"1,234.5"|\nBob|\u22127,1|***\nTotal|1|2\n']
    bodies += ["|0|1\n0|1.5|0.25-101\n||\n#1|2|3\n", '"1"|2|3|E\n"2"|9007199254740993|4\nKey\n']
    saves = itertools.cycle(
        ["utf-8", "utf-8-sig", "utf-16", "utf-8", "utf-16-be", "utf-32", "cp1252"]
    )
    ends = itertools.cycle(["\n", "\r\n", "\r"])
    for top, body, delimiter in itertools.product(tops, bodies, [",", ";", "\t", "|", "  "]):
        text = (top + body).replace("|", delimiter).replace("\n", next(ends))
        yield text.encode(next(saves), "replace")
    yield gzip.compress(b"a,b\n1,2\n")


def matrix_market():
    bodies = {
        "coordinate real": "3 3 3\n2 1 1.5\n3 1 -2e3\n2 1 4\n",
        "coordinate pattern": "% note\n2 2 1\n2 1\n",
        "array integer": "2 2\n1\n2\n3\n4\n",
        "array real": "2 2\n1.5\n",
    }
    for kind, symmetry in itertools.product(bodies, ["general", "symmetric", "skew-symmetric"]):
        yield f"%%MatrixMarket matrix {kind} {symmetry}\n{bodies[kind]}".encode()


if __name__ == "__main__":
    seeds = {make.__name__: make for make in (deck, names, npy, table, matrix_market)}[sys.argv[1]]
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed{number}").write_bytes(seed)

"""Writes the inputs that a fuzzer starts from. Usage: make_seeds.py PARSER FOLDER"""

import io
import itertools
import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "e2e")]


def deck():
    from random_decks import random_deck

    for path in TESTS.parent.glob("inputs/*.tally"):
        yield path.read_bytes()
    for seed in range(100):
        yield random_deck(seed).encode()


def npy():
    types = ["?", "i1", ">i2", "<u4", ">u8", "f2", ">f4", "f8", "c8", "i4,f4"]
    shapes = [(), (0, 2), (5,), (2, 3), (2, 1, 3, 2)]
    for number, (dtype, shape, order) in enumerate(itertools.product(types, shapes, "CF")):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(shape, dtype, order), (1 + number % 3, 0))
        yield file.getvalue()


def table():
    tops = ["", "a|b|c\n", 'Run 7\n\n"a x"|b|c\ns|m|K\n--|--|--\n', "# a|b|c\n", "sep=|\n"]
    bodies = ["1.5|-2|3e4\n4|NA|1.5D3 # note\n", 'Ann|"1,234.5"|\nBob|\u22127,1|***\nTotal|1|2\n']
    saves = itertools.cycle(
        ["utf-8", "utf-8-sig", "utf-16", "utf-8", "utf-16-be", "utf-32", "cp1252"]
    )
    ends = itertools.cycle(["\n", "\r\n", "\r"])
    for top, body, delimiter in itertools.product(tops, bodies, [",", ";", "\t", "|", "  "]):
        text = (top + body).replace("|", delimiter).replace("\n", next(ends))
        yield text.encode(next(saves), "replace")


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
    seeds = {make.__name__: make for make in (deck, npy, table, matrix_market)}[sys.argv[1]]
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed{number}").write_bytes(seed)

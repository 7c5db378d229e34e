"""The decks of the usual seeds use the whole language, and their results cannot flake."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
import stand_ins
from random_decks import USUAL_SEEDS, random_case
from random_expressions import INEXACT
from random_sources import STORED
from random_text import LIMIT, OFFSET, TYPES
from trial import tally

CALLS = Path(__file__).parents[1] / "python/calls.txt"
UNLISTED_FUNCTIONS = {"record", "save", "param", "range", "enumerate", "zip"}
BINARY = "Add Sub Mult Div FloorDiv Mod Pow BitAnd BitOr BitXor LShift RShift MatMult".split()
SYNTAX = """Assign AugAssign For If Break Pass FunctionDef Return Import Expr IfExp Tuple List Slice
UAdd USub Invert Not And Or Lt LtE Gt GtE Eq NotEq""".split()
ATTRIBUTES = {"shape", "size", "ndim", "dtype", "T"}


@pytest.fixture(scope="module")
def cases():
    return [random_case(seed) for seed in USUAL_SEEDS]


@pytest.fixture(scope="module")
def nodes(cases):
    return [node for case in cases for node in ast.walk(ast.parse(case.text))]


def each(nodes, kind):
    return [node for node in nodes if isinstance(node, kind)]


def last_name(node):
    return node.attr if isinstance(node, ast.Attribute) else node.id


def test_every_function_is_called(nodes):
    process = tally("functions")
    assert process.returncode == 0, process.stderr
    listed = set(re.findall(r"^(\w+)\(", process.stdout, re.MULTILINE))
    assert {"sum", "load"} <= listed
    called = {last_name(call.func) for call in each(nodes, ast.Call)}
    # Only a Monitor can run external(), label() changes no value, and the judge lacks trapz().
    elsewhere = set(re.findall(r"np\.(\w+)", CALLS.read_text())) | {"external", "label", "trapz"}
    assert (listed | UNLISTED_FUNCTIONS) - called - elsewhere == set()


def test_every_statement_and_operator_is_used(nodes):
    assert set(SYNTAX) - {type(node).__name__ for node in nodes} == set()
    for kind in (ast.BinOp, ast.AugAssign):
        assert {type(node.op).__name__ for node in each(nodes, kind)} == set(BINARY), kind
    assert ATTRIBUTES - {node.attr for node in each(nodes, ast.Attribute)} == set()
    targets = {type(node.targets[0]) for node in each(nodes, ast.Assign)}
    assert targets == {ast.Name, ast.Subscript, ast.Tuple, ast.List}
    assert {type(node.target) for node in each(nodes, ast.AugAssign)} == {ast.Name, ast.Subscript}
    assert any(len(node.ops) > 1 for node in each(nodes, ast.Compare))
    alternatives = {type(node.orelse[0]) for node in each(nodes, ast.If) if node.orelse}
    assert {ast.If, ast.Assign} <= alternatives


def test_every_kind_of_input_is_read(cases):
    files = [item for case in cases for item in case.files.items()]
    assert {name.split(".")[-1] for name, _ in files} == {"npy", "h5", "csv", "mtx"}
    assert {array.dtype.name for name, array in files if name.endswith(".npy")} == set(STORED)


def test_a_deck_depends_only_on_its_seed(cases):
    assert random_case(USUAL_SEEDS[7]).text == cases[7].text


@pytest.mark.parametrize("form", INEXACT)
def test_no_inexact_value_is_near_a_step(form):
    """The margin is 16 of float32's last places."""
    for dtype in TYPES:
        x = np.arange(-LIMIT, LIMIT + 1, dtype=dtype)
        values = 4 * eval(form.format(x="x", y="y"), stand_ins.NAMES | {"x": x, "y": x[:, None]})
        distance = np.abs(values + OFFSET - np.rint(values + OFFSET))
        assert np.all(distance > 16 * 2.0**-23 * np.maximum(np.abs(values), 1))

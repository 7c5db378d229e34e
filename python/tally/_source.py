"""Finds the text of a function, and the names that it reads."""

import ast
import dis
import functools
import inspect
import io
import tokenize
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

_ON_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "STORE_ATTR")
_GIVE_A_FILE = "define it in a file or a notebook"


class NoSource(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    first_line: int
    text: str
    globals: tuple[str, ...]
    attributes: frozenset[str]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for own in _nested(code) for each in dis.get_instructions(own)]


def _fingerprint(code: CodeType) -> list[object]:
    """What an edit changes, but not whether a cell was compiled whole or by statements."""
    return [
        (
            each.opname.replace("METHOD", "ATTR"),
            repr(each.argval) if "JUMP" not in each.opname else "",
        )
        for each in _instructions(code)
        if each.opname not in ("PUSH_NULL", "EXTENDED_ARG", "FOR_ITER", "NOP")
        and not isinstance(each.argval, CodeType | frozenset)
    ]


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> tuple[ast.Module, list[CodeType]]:
    """Compiling runs nothing."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
        whole = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return tree, list(_nested(whole))


def _is_unchanged(code: CodeType, present: list[CodeType]) -> bool:
    if any(name.startswith("@py") for own in _nested(code) for name in own.co_names):
        return True  # pytest has rewritten its assertions.
    mine = _fingerprint(code)
    return any(
        own.co_firstlineno == code.co_firstlineno and _fingerprint(own) == mine for own in present
    )


def _find_lambda(code: CodeType, tree: ast.Module) -> ast.Lambda:
    """The innermost whose body holds all the code."""
    places = [
        (line, column)
        for line, _, column, end in code.co_positions()
        if line is not None and column is not None and end
    ]

    def holds(body: ast.expr) -> bool:
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(start <= place < end for place in places)

    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno and holds(node.body)
    ][-1]


def _cut(code: CodeType, tree: ast.Module, lines: list[str]) -> tuple[int, str]:
    if code.co_name == "<lambda>":
        found = _find_lambda(code, tree)
        text = ast.get_source_segment("".join(lines), found)
        return found.lineno, f"{'(':>{found.col_offset}}{text})"
    node = next(
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and min(part.lineno for part in [node, *node.decorator_list]) == code.co_firstlineno
    )
    return node.lineno, "".join(lines[node.lineno - 1 : node.end_lineno])


def _with_normal_names(text: str) -> str:
    """Python takes the micro sign for the Greek letter, and so on."""
    lines = io.StringIO(text).readlines()
    for kind, name, (row, start), (_, end), _ in reversed(
        list(tokenize.generate_tokens(io.StringIO(text).readline))
    ):
        if kind == tokenize.NAME:
            line = lines[row - 1]
            lines[row - 1] = line[:start] + unicodedata.normalize("NFKC", name) + line[end:]
    return "".join(lines)


@functools.lru_cache(maxsize=1024)
def read(code: CodeType, file: str) -> Source:
    """`file` is the code's own, which its equality ignores."""
    try:
        lines, _ = inspect.findsource(code)
        tree, present = _parse("".join(lines))
    except (OSError, SyntaxError) as error:
        raise NoSource(f"the source of {code.co_name}() cannot be read: {_GIVE_A_FILE}") from error
    if not _is_unchanged(code, present):
        raise NoSource(f"{file} has changed since {code.co_name}() was defined: load it again")
    instructions = _instructions(code)
    names = {each.argval for each in instructions if each.opname == "LOAD_GLOBAL"}
    first_line, text = _cut(code, tree, lines)
    return Source(
        file,
        first_line,
        text if text.isascii() else _with_normal_names(text),
        tuple(sorted(filter(str.isidentifier, names))),
        frozenset(each.argval for each in instructions if each.opname in _ON_ATTRIBUTES),
    )

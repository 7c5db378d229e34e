"""The manual's decks and commands run, its C++ is that of the examples, and its links resolve.

docs/testing.md says how to mark a block.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest
from conftest import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
DECK = re.compile(r"(?<![.\w])(record|save)\(")
HOSTED = re.compile(r"\b(steps|external)\(")
COMMAND = re.compile(r"(\w+=\S+ +)*(tally|mpirun) ")
PLACEHOLDER = re.compile(r" \[?(DECK|FILE)\b")


@dataclass
class Block:
    place: str
    language: str
    mark: str
    text: str


def blocks_of(page):
    text = (ROOT / page).read_text()
    for match in FENCE.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        yield Block(f"{page}:{line}", match[1], match[2].strip(), textwrap.dedent(match[3]))


def steps_of(block):
    """Pairs of the files to write and the shell command to run."""
    if block.mark == "norun":
        return
    if block.language == "sh":
        for line in block.text.replace("\\\n", " ").splitlines():
            if COMMAND.match(line) and not PLACEHOLDER.search(line):
                yield {}, line
    elif block.language == "console":
        yield {}, block.text.splitlines()[0].removeprefix("$ ")
    elif block.mark.endswith(".tally"):
        yield {block.mark: block.text}, f"tally check {block.mark}"
    elif block.mark == "run":
        yield {"script.py": block.text}, f"'{sys.executable}' script.py"
    elif block.mark:
        yield {block.mark: block.text}, "true"
    elif block.language == "python" and DECK.search(block.text) and not HOSTED.search(block.text):
        yield {"deck.tally": block.text}, "tally run deck.tally"


def script_of(page):
    return [(block, *step) for block in blocks_of(page) for step in steps_of(block)]


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)])
def test_decks_and_commands_run(tally, inputs, page):
    shutil.copytree(inputs, tally.folder / "inputs")
    environment = tally.environment | {
        "PATH": f"{tally.program.parent}{os.pathsep}{os.environ['PATH']}",
        "MPLBACKEND": "agg",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    for block, files, command in script_of(page):
        place = block.place
        if "mpirun" in command and not shutil.which("mpirun"):
            pytest.skip(f"{place} needs mpirun")
        for name, text in files.items():
            (tally.folder / name).write_text(text)
        process = subprocess.run(
            ["bash", "-e", "-c", command],
            cwd=tally.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert process.returncode == 0, f"{place}: {command}\n{process.stdout}{process.stderr}"
        if block.language == "console":
            parts = block.text.partition("\n")[2].split("...\n")
            assert re.search(".*".join(map(re.escape, parts)), process.stdout, re.DOTALL), place


def unindented(text):
    return "\n".join(["", *(line.strip() for line in text.splitlines() if line.strip()), ""])


def test_cpp_comes_from_the_examples():
    examples = [unindented(path.read_text()) for path in ROOT.glob("examples/**/*.[ch]pp")]
    strays = [
        block.place
        for page in PAGES
        for block in blocks_of(page)
        if block.language == "cpp" and not any(unindented(block.text) in text for text in examples)
    ]
    assert not strays


def prose_of(path):
    return FENCE.sub("", path.read_text())


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)$", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(ROOT / page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link

"""Draws tally outputs. `tally plot` starts this script, which is installed as tally-plot."""

from __future__ import annotations

import argparse
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tally_plot import InputError, printable
from tally_plot.dates import ignore_early_years
from tally_plot.drawing import make_figure
from tally_plot.reading import Run, read_run

SUFFIXES = (".png", ".svg", ".pdf")


def split_words(words: Sequence[str]) -> tuple[list[Run], list[str]]:
    """After the first output, a word is a result's name unless it can only be a file's."""
    runs, names = [read_run(words[0])], []
    for word in words[1:]:
        if word in runs[0].names or (word.isidentifier() and not Path(word).is_file()):
            names.append(word)
        else:
            runs.append(read_run(word))
    return runs, names


def plot(words: Sequence[str], against: str | None, picture: Path) -> None:
    if picture.suffix.lower() not in SUFFIXES:
        raise InputError(f"a picture's name ends in .png, .svg or .pdf, unlike '{picture}'")
    if not picture.parent.is_dir():
        raise InputError(f"cannot write {picture}: there is no folder {picture.parent}")
    runs, names = split_words(words)
    if picture.exists() and any(picture.samefile(run.path) for run in runs):
        raise InputError(f"cannot write {picture}: it is one of the outputs to plot")
    # An earlier picture stays until the new one is whole.
    target = picture.resolve()
    with tempfile.TemporaryDirectory(prefix=".tally-", dir=target.parent) as folder:
        draft = Path(folder, picture.name)
        make_figure(runs, names, against).savefig(draft, bbox_inches="tight")
        draft.replace(target)


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    ignore_early_years()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", metavar="FILE|NAME")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PICTURE")
    parser.add_argument("-x", "--against", metavar="NAME")
    arguments = parser.parse_args()
    try:
        plot(arguments.words, arguments.against, arguments.output)
    except (InputError, OSError) as error:
        print(f"tally: error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0

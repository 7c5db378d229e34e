"""No name or string of a deck or a file alters source code, an HDF5 path or the terminal."""

import json

import h5py
import numpy as np
import pytest

ESCAPES = "\x1b[2J\x07\x9b\u202e"
NAMES = (
    "int main auto __global__ Kokkos checkpoint edge a a_axis1 CLASS format_version größe".split()
)


def assert_harmless(process):
    text = process.stdout + process.stderr
    assert text.replace("\n", "").isprintable(), ascii(text)


def test_a_record_may_have_a_name_that_cpp_or_the_output_uses(tally, engine):
    records = ", ".join(f"{name}=x * i + {k}" for k, name in enumerate(NAMES))
    output = tally.run(f"x = arange(2)\nfor i in range(2):\n    record({records})", engine)
    for k, name in enumerate(NAMES):
        assert output[name].tolist() == [[k, k], [k, k + 1]]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("iteration", "loop's index"), ("x" * 300, "200 bytes"), ("a\u202e", "U+202E")],
)
def test_a_name_that_cannot_be_kept_is_refused_with_the_reason(tally, name, reason):
    assert reason in tally.fail(f"for i in range(2):\n    record({name}=i)")


def test_paths_strings_and_comments_stay_out_of_the_source(tally):
    def source(word):
        with h5py.File(tally.folder / f"{word}.h5", "w") as file:
            file[word] = np.arange(9.0)
        deck = tally.folder / f"{word}.tally"
        deck.write_text(f"s = param({word!r})\nsave(a=sum(load(s + '.h5', s)))  # {word!r} \\\n")
        return tally.explain(deck, "--source")

    assert source('"; *\\ $(exit)\n#error') == source("plain")


def test_a_string_parameter_is_kept_as_it_was_given(tally):
    text = '", "b": \\ ' + ESCAPES
    output = tally.run("s = param('')\nsave(a=1)", f"s={text}")
    assert json.loads(output.attrs["parameters"]) == {"s": text}
    assert_harmless(tally.command("show", output.path))


@pytest.mark.parametrize("deck", ["x = {}", "x = (  # {}", "x = load('{}')", "x = zeros('{}')"])
def test_an_error_in_a_deck_is_harmless(tally, deck):
    process = tally.command("check", tally.deck(deck.format(ESCAPES)))
    assert process.returncode == 2
    assert_harmless(process)


def test_the_names_in_an_input_are_harmless(tally):
    with h5py.File(tally.folder / "in.h5", "w") as file:
        data = file.create_dataset(f"data{ESCAPES}", data=np.ones((3, 2)))
        for axis, name in enumerate([f"time{ESCAPES}", ".. x"]):
            scale = file.create_dataset(f"axes/{name}", data=np.arange(data.shape[axis]))
            scale.make_scale()
            scale.attrs["units"] = ESCAPES + "$^^$"
            data.dims[axis].attach_scale(scale)
    deck = tally.deck("for f in frames('in.h5', 'data*'):\n    record(f=f)")
    for command in [
        ["show", "in.h5"],
        ["explain", deck],
        ["run", deck],
        ["show", "deck.h5"],
        ["export", "deck.h5"],
        ["plot", "deck.h5", "-o", "deck.png"],
    ]:
        process = tally.command(*command)
        assert process.returncode == 0, process.stderr
        assert_harmless(process)
    with h5py.File(tally.folder / "deck.h5") as file:
        assert all(
            isinstance(item, h5py.Dataset) and name.isprintable() for name, item in file.items()
        )


def test_the_command_line_is_harmless(tally):
    deck = tally.folder / f"deck{ESCAPES}.tally"
    deck.write_text("save(a=1)")
    for words, status in [
        ([], 0),
        ([ESCAPES], 2),
        ([f"--{ESCAPES}"], 2),
        (["--engine", ESCAPES], 2),
    ]:
        for command in ("check", "run"):
            process = tally.command(command, deck, *words)
            assert process.returncode == status
            assert_harmless(process)

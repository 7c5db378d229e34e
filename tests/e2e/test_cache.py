"""The kernel cache and the compiler: whatever is wrong with them, the results are right."""

import subprocess

import pytest
from conftest import Output

SUM = "n = param(10)\nscale = param(2.0)\nsave(total=sum(scale * arange(n)))\n"

# Every test compiles the same source, so only the first need wait for the real compiler.
COMPILER = """#!/bin/sh
echo >>'{calls}'
if [ -f '{kept}' ]; then sleep 0.2; exec cp '{kept}' kernels.so; fi
'{real}' "$@" && cp kernels.so '{kept}'.$$ && mv '{kept}'.$$ '{kept}'
"""


@pytest.fixture
def cache(tally):
    tally.environment["TALLY_CACHE_DIR"] = str(tally.folder / "parent/cache")
    return tally.folder / "parent/cache"


@pytest.fixture
def compilations(tally, tmp_path_factory):
    """A function that counts the compiler's runs."""
    info = {line[:10].strip(): line[10:] for line in tally.command("info").stdout.splitlines()}
    calls, script = tally.folder / "calls", tally.folder / "compiler"
    kept = tmp_path_factory.getbasetemp() / "kept.so"
    script.write_text(COMPILER.format(calls=calls, kept=kept, real=info["compiler"]))
    script.chmod(0o700)
    tally.environment["TALLY_CXX"] = str(script)
    return lambda: len(calls.read_text())


def run_compiled(tally):
    output = tally.run(SUM, "--engine=compiled")
    assert (output["total"], output.attrs["engine"]) == (90, "compiled")
    return output.stderr


def test_the_cache_is_filled_once_for_all_parameters(tally, cache, compilations):
    assert tally.command("compile", tally.deck(SUM), "n=5").stdout.startswith("compiled")
    assert tally.command("compile", "deck.tally", "scale=3").stdout.startswith("found")
    assert run_compiled(tally) == "" and compilations() == 1


def test_runs_that_share_a_cache(tally, cache, compilations):
    words = [tally.program, "run", tally.deck(SUM), "--engine=compiled", "-o"]
    paths = [tally.folder / f"{name}.h5" for name in "ab"]
    together = [subprocess.Popen([*words, path], env=tally.environment) for path in paths]
    assert [process.wait() for process in together] == [0, 0]
    assert [Output(path, together[0])["total"] for path in paths] == [90, 90]
    assert len(list(cache.iterdir())) == 1


DAMAGE = {
    "a flipped bit": lambda path, old: path.write_bytes(
        old[:999] + bytes([old[999] ^ 1]) + old[1000:]
    ),
    "cut short": lambda path, old: path.write_bytes(old[: len(old) // 2]),
    "empty": lambda path, old: path.write_bytes(b""),
    "writable by others": lambda path, old: path.chmod(0o777),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_compiled_again(tally, cache, compilations, damage):
    run_compiled(tally)
    (entry,) = cache.iterdir()
    DAMAGE[damage](entry, entry.read_bytes())
    run_compiled(tally)
    run_compiled(tally)
    assert compilations() == 2


@pytest.mark.parametrize("folder", ["parent", "parent/cache"])
def test_a_cache_that_others_can_write_to_is_not_used(tally, cache, compilations, folder):
    run_compiled(tally)
    (tally.folder / folder).chmod(0o777)
    assert "another user" in run_compiled(tally) and compilations() == 2


# Permissions do not stop root, but nobody can make a folder inside a file.
@pytest.mark.parametrize("home", ["deck.tally", ""])
def test_a_home_that_cannot_be_written(tally, compilations, home):
    del tally.environment["TALLY_CACHE_DIR"]
    scratch = tally.folder / "scratch"
    scratch.mkdir()
    tally.environment |= {"HOME": home, "XDG_CACHE_HOME": "", "TMPDIR": str(scratch)}
    assert "warning" in run_compiled(tally)
    assert not list(scratch.glob("tally*"))


def test_the_shell_sees_nothing_in_the_names_of_the_compiler_and_the_cache(tally, compilations):
    folder = tally.folder / "it's $(exit 1) `a` \\ b"
    folder.mkdir()
    script = (tally.folder / "compiler").rename(folder / "c c")
    tally.environment |= {"TALLY_CXX": str(script), "TALLY_CACHE_DIR": str(folder / "cache")}
    assert run_compiled(tally) == "" and compilations() == 1


def test_without_a_compiler(tally, cache):
    tally.environment["TALLY_CXX"] = "no-such-compiler"
    assert "no-such-compiler" in tally.fail(SUM, "--engine=compiled")
    much = "x = uniform(10**6)\nfor i in range(10**9):\n    x = x / 2\n    if max(x) < 0.1:\n        break\nsave(i=i)"
    output = tally.run(much)
    assert (output["i"], output.attrs["engine"]) == (
        3,
        "interpreted",
    ) and "no-such-compiler" in output.stderr

"""The kernel cache and the compiler: whatever is wrong with them, the results are right."""

import subprocess
import time

import pytest
from conftest import Output, assert_same_bits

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
    if "Cuda" in tally.command("info").stdout:
        tally.environment["TALLY_ROUTE"] = "kokkos"  # The only one that TALLY_CXX can take there.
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


STAGES = """
    x = uniform((60, 70), seed=1)
    for i in range(3):
        x = x - mean(x, axis=0)
    y = uniform(500, seed=2)
    for j in range(3):
        y = {}(y)
        record(top=max(y))
    save(x=x)
"""


def test_an_edit_compiles_only_the_sweeps_that_it_changes(tally, cache):
    def count(function):
        words = tally.command("compile", tally.deck(STAGES.format(function))).stdout.split()
        assert words[0] == "compiled"
        return int(words[1]), int(words[3])

    first, every = count("sin")
    assert first == every == len(list(cache.iterdir()))
    changed, _ = count("cos")
    assert 0 < changed <= every - 3
    assert len(list(cache.iterdir())) == every + changed


def test_a_run_says_when_it_compiles(tally, cache):
    assert tally.run(SUM, "--engine=compiled").stdout.startswith("compiling 1 sweep\n")
    assert "compiling" not in tally.run(SUM, "--engine=compiled").stdout


# It has each kind of merge, table and walk that goes through the names of Kokkos.
EVERY_KIND = """
    x = uniform((150, 333), seed=1, dtype=float32)
    keys = int32(x * 900).ravel()
    y = normal(70000, seed=2)
    for i in range(5):
        x[1:-1] = 0.5 * (x[2:] + x[:-2])
        record(rows=std(x[:, :21], axis=1), columns=sum(exp(x), axis=0), best=argmax(x))
        record(counts=histogram(x, 16, (0, 1)), totals=bincount(keys, x.ravel(), length=900))
    for j in range(40):
        y = sin(y - mean(y))
        record(spread=sum(y * y))
    save(x=x, y=y)
"""


def test_both_routes_give_the_same_bits(tally, cache):
    outputs = []
    for route in ("direct", "kokkos"):
        tally.environment["TALLY_ROUTE"] = route
        outputs.append(tally.run(EVERY_KIND, "--engine=compiled", "-o", f"{route}.h5"))
        assert outputs[-1].stdout.startswith("compiling")
    assert_same_bits(*outputs)


@pytest.mark.parametrize("name", ["TALLY_ROUTE", "TALLY_COMPILE_SECONDS"])
def test_a_setting_with_no_meaning(tally, name):
    tally.environment[name] = "soon"
    assert f"{name} is 'soon'" in tally.fail(SUM)


TROUBLE = {
    "absent": (None, "was not found"),
    "failing": ("echo 'error: out of cheese'; exit 1", "failed: error: out of cheese"),
    "silent": ("exit 0", "failed: it printed nothing"),
    "hanging": ("sleep 600", "did not finish: it has 0.5 s"),
    "making nonsense": ("echo nonsense >kernels.so", "cannot load"),
}
# The estimate counts the work under a condition that only the run can know.
WORTH_COMPILING = """
    x = uniform(10**7, dtype=float32)
    for i in range(4 * 10**4):
        if sum(x[:2]) > 5:
            record(never=sum(((((x + i) * x + 1) * x + 2) * x + 3) * x))
    save(i=i % 4)
"""


@pytest.mark.parametrize("trouble", TROUBLE)
def test_a_compiler_in_trouble_leaves_the_interpreter(tally, cache, trouble):
    script, message = TROUBLE[trouble]
    compiler = tally.folder / "troubled"
    if script:
        compiler.write_text(f"#!/bin/sh\n{script}\n")
        compiler.chmod(0o700)
    tally.environment |= {"TALLY_CXX": str(compiler), "TALLY_COMPILE_SECONDS": "0.5"}
    assert message in tally.fail(SUM, "--engine=compiled")

    output = tally.run(WORTH_COMPILING)
    assert (output["i"], output.attrs["engine"]) == (3, "interpreted")
    assert message in output.stderr and "interpreting instead" in output.stderr


def test_a_short_run_does_not_wait_for_a_compiler_that_it_has_started(tally, cache):
    compiler = tally.folder / "slow"
    compiler.write_text("#!/bin/sh\nsleep 600\n")
    compiler.chmod(0o700)
    tally.environment |= {"TALLY_CXX": str(compiler), "TALLY_COMPILE_SECONDS": "300"}
    start = time.monotonic()
    halve = "; ".join(["x = x * 2 + 1", "x = (x - 1) * 0.5"] * 10 + ["x = x / 2"])
    output = tally.run(f"x = ones(10**5)\nwhile max(x) > 0.1:\n    {halve}\nsave(x=x)")
    assert time.monotonic() - start < 100
    assert (output["x"][0], output.stderr) == (1 / 16, "")
    assert not list(cache.iterdir())

"""Past a limit, a deck is refused at once. Below them, checking takes linear time."""

import resource
import subprocess

import pytest


def lines(template, count):
    return "".join(template.format(k=k, next=k + 1) for k in range(count))


def processor_seconds(tally, command, deck):
    """Runs under a cap on memory. Unlike the clock's time, this does not depend on other tests."""
    cap = (1 << 30, 1 << 30)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run(
        [tally.program, command, tally.deck(deck)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, cap),
        cwd=tally.folder,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


FIRST = "def f0(a):\n    return a + 1\n"
TOO_MUCH = {
    "bytes": ("#" * 3_000_000, "2 MiB"),
    "brackets": ("x = " + "(" * 5000 + "1" + ")" * 5000, "100 levels"),
    "signs": ("x = " + "-" * 100_000 + "1", "100 levels"),
    "suffixes": ("x = zeros(3)" + "[:]" * 100_000, "100 levels"),
    "nested tuples": ("t = 1\n" + "t = (t,)\n" * 1000, "100 levels"),
    "deep calls": (
        FIRST + lines("def f{next}(a):\n    return f{k}(a)\n", 999) + "x = f999(1)",
        "limit of 400",
    ),
    "doubling calls": (
        FIRST + lines("def f{next}(a):\n    return f{k}(f{k}(a))\n", 60) + "x = f60(uniform(3))",
        "500000",
    ),
    "doubling tuples": ("t = 1\n" + "t = (t, t)\n" * 60 + "x = array(t)", "500000"),
    "repetition": ("t = [1] * 10**12", "500000"),
    "string": ("s = 'a'\n" + "s = s + s\n" * 60, "4096"),
    "axes": ("x = zeros((1,) * 7)", "limit is 6"),
    "elements": ("x = zeros((2**40, 2**40))", "2**48"),
    "joined elements": ("x = concatenate([zeros(2**47)] * 9999)", "2**48"),
    "bins": ("x = histogram(uniform(9), 2**40, (0, 1))", "67108864"),
    "bins in two axes": ("x = histogram2d(ones(9), 1, 2**20, ((0, 1), (0, 1)))", "67108864"),
    "outputs": (lines("save(r{k}=1)\n", 10_001), "10000"),
    "breaks": ("for i in range(9):\n" + lines("    if uniform(()) > 0.{k}1: break\n", 33), "32"),
    "iterations": ("for i in range(-(2**62) * 2, 2**62):\n    record(a=i)", "int64"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_refusal_names_the_limit(tally, name):
    deck, limit = TOO_MUCH[name]
    assert limit in tally.fail(deck).splitlines()[0]


@pytest.mark.cost
@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_refusal_takes_under_a_second_and_a_gigabyte(tally, name):
    # A busy neighbour on the same core only adds time, so the least of a few tries counts.
    tries = (processor_seconds(tally, "check", TOO_MUCH[name][0]) for _ in range(3))
    assert any(process.returncode == 2 and seconds < 1 for process, seconds in tries)


@pytest.mark.parametrize(("row", "lack"), [("zeros(2**40)", "memory"), ("i", "disk")])
def test_a_history_whose_size_overflows(tally, row, lack):
    assert lack in tally.fail(f"for i in range(2**62):\n    record(a={row})")


def test_the_largest_shapes_can_be_read_back(tally):
    deck = "for i in range(2):\n    record(a=ones((2,) * 6))\nsave(b=zeros((2**47, 0)))"
    assert tally.command("run", tally.deck(deck)).returncode == 0
    assert "(2, 2, 2, 2, 2, 2, 2)" in tally.command("show", "deck.h5").stdout
    assert tally.command("diff", "deck.h5", "deck.h5").returncode == 0


LOOP = "x = uniform(100)\nfor i in range(9):\n"
LARGE = {
    "arithmetic": lambda n: LOOP + lines("    x = x * {k}.5 + 1\n", n) + "save(x=x)",
    "records": lambda n: LOOP + lines("    record(r{k}=sum(x * {k} + i))\n", n),
    "passes": lambda n: LOOP + lines("    x = x - mean(x) * {k}\n", n) + "save(x=x)",
    "cadences": lambda n: LOOP + lines("    if i % {next} == 0:\n        record(r{k}=i)\n", n),
    "loops": lambda n: lines("x = {k}\nfor i in range(3):\n    record(r{k}=i + x)\n", n),
}


@pytest.mark.cost
@pytest.mark.parametrize("name", LARGE)
def test_ten_times_the_deck_takes_about_ten_times_as_long(tally, name):
    small, large = (processor_seconds(tally, "check", LARGE[name](n)) for n in (900, 9000))
    assert (small[0].returncode, large[0].returncode) == (0, 0)
    assert large[1] < 25 * small[1]


@pytest.mark.cost
def test_many_passes_are_planned_for_the_compiler_in_proportion(tally):
    decks = (LARGE["passes"](n) for n in (100, 1000))
    small, large = (processor_seconds(tally, "explain", deck) for deck in decks)
    assert "Estimate, compiled" in large[0].stdout and large[1] < 25 * small[1]


@pytest.mark.cost
def test_arrays_past_a_limit_on_memory_are_refused(tally):
    if "Cuda" in tally.command("info").stdout:
        pytest.skip("the limit is on the host's memory")
    process, _ = processor_seconds(tally, "run", "save(x=uniform(2 * 10**8))")
    assert process.returncode == 2
    assert "need 1.60 GB of memory" in process.stderr

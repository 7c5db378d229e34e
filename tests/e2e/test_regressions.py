"""Small decks for corners of the planner and the loop that random ones seldom reach."""

import pytest


@pytest.mark.parametrize("use", ["cumsum(table)", "ones((3, 4)) @ table"])
def test_a_library_reads_this_iterations_row_of_a_recorded_table(tally, use):
    deck = f"""
        x = uniform(50)
        for i in range(4):
            x = x / 2 + mean(x)
            table = histogram(x, 4, (0, 4), weights=x)
            record(table=table, used={use})
    """
    tally.compare(deck, "--engine=interpreted")


def test_a_ring_with_a_cadence_is_drained_up_to_a_break(tally):
    deck = """
        x = arange(30000)
        for i in range(5000):
            x = (x + x[::-1] + i) % 1009
            if i % 3 == 1:
                record(before=x, counts=bincount(x, length=1009))
            if i == 400 and max(x) >= 0:
                break
            if i % 3 == 1:
                record(after=x + 1)
        save(x=x)
    """
    tally.compare(deck, "--engine=interpreted")


@pytest.mark.parametrize(
    "statement", ["x = (x * 3 + {}) % 101", "s = (s * 3 + {}) % 101", "j = (j * 3 + {}) % 101"]
)
def test_a_chain_longer_than_a_pass_holds_is_cut(tally, statement):
    body = "".join(f"    {statement.format(k)}\n" for k in range(600))
    head = "x, s = arange(5), 1\nfor i in range(9):\n    j = i\n"
    tail = (
        "    if j % 2 == 0:\n        x = x + s\n        record(total=sum(x))\nsave(x=x, s=s, j=j)"
    )
    tally.compare(head + body + tail, "--engine=interpreted")


def test_an_epilogue_of_other_types_leaves_the_other_threads_registers_alone(tally):
    deck = """
        x = uniform((3, 200003), seed=1, dtype=float32)
        for i in range(3):
            record(spread=var(x + i, axis=0)[::1000], place=argmax(x * (i - 1), axis=0)[::1000])
    """
    tally.compare(deck, "--engine=interpreted")


def test_running_extremes_order_the_two_zeros(tally):
    deck = """
        zeros = array([[0.0, 0.0, -0.0, -0.0], [0.0, -0.0, 0.0, -0.0]])
        for i in range(2):
            low, high = running_min(zeros[i]), running_max(float32(zeros[i]))
        save(low=1 / low < 0, high=1 / high < 0)
    """
    output = tally.run(deck, "--engine=interpreted")
    assert (list(output["low"]), list(output["high"])) == ([0, 1, 1, 1], [0, 0, 0, 1])


def test_random_numbers_under_a_view_that_overhangs(tally, engine):
    tally.compare("save(y=concatenate((zeros(8), uniform(100, seed=1))))", engine)


def test_no_index_is_out_of_range_where_there_is_none(tally):
    deck = (
        "x = uniform(100)\nnone = x[x > 2]\nsave(n=len(unique(none)), s=sum(none[argsort(none)]))"
    )
    output = tally.run(deck)
    assert (output["n"], output["s"]) == (0, 0)
    assert "out of range" in tally.fail("x = uniform(9)\nsave(s=x[x > 2][arange(2)])", status=1)

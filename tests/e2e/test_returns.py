"""What a function gives back when it returns early, or with no value."""

import pytest
from numpy.testing import assert_array_equal


def test_a_function_can_record_and_return_nothing(tally):
    tally.compare("def note(x):\n    record(twice=2 * x)\nfor i in range(3):\n    note(i)")


def test_nothing_after_a_return_leaves_a_trace(tally, engine):
    output = tally.compare(
        """
        table = arange(4) * 10
        shape = param(0)

        def look_up(k):
            if shape == 1:
                return table.reshape(3, 3)
            if k >= 4:
                return -1
            return table[k]
            return table.reshape(5)

        def note(k):
            if table[k % 4] == 20:
                return
            record(noted=k)

        for i in range(7):
            record(found=look_up(i + table[0]))
            note(i)
            record(after=i)
        """,
        engine,
    )
    assert_array_equal(output["found"], [0, 10, 20, 30, -1, -1, -1])
    assert_array_equal(output["noted"], [0, 1, 3, 4, 5])


@pytest.mark.parametrize("end", ["", "return", "return None"])
def test_a_call_that_gets_to_no_value_fails_the_run(tally, end):
    deck = f"""
        def find(x, wanted):
            for k in range(len(x)):
                if x[k] == wanted:
                    return k
            {end}

        wanted = param(9)
        save(place=find(arange(5) ** 2, wanted))
    """
    assert tally.run(deck)["place"] == 3
    words = "is None" if end else "find() ends with no value"
    assert words in tally.fail(deck, "wanted=8", status=1)


def test_an_argument_that_is_returned_early_is_an_alias(tally):
    deck = """
        def floored(a):
            if min(a) >= 0:
                return a
            return maximum(a, 0)

        x = uniform(4)
        y = floored(x)
        y += 1
        save(x=x, y=y)
    """
    assert "warning" in tally.command("check", tally.deck(deck)).stderr
    clean = tally.deck(deck.replace("return a", "return a.copy()"))
    assert "warning" not in tally.command("check", clean).stderr

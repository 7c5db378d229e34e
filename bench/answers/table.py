"""The results as Markdown, and as lines of progress."""

from harness.results import Store
from harness.table import NAMES, markdown, number

from answers.rows import ENGINES, DeckRow, Race, Run


def seconds(run: Run | None) -> str:
    if run is None:
        return ""
    return number(run.seconds) if run.seconds else run.status


def ratio(value: float | None) -> str:
    return f"{number(value)}x" if value else ""


def cells(race: Race | None) -> list[str]:
    if race is None:
        return [""] * 4
    auto = race.tally.get("auto")
    ours = f"{seconds(auto)} {auto.engine[:1]}".strip() if auto else ""
    over = [f"({name[0]} over)" for name in ENGINES if seconds(race.tally.get(name)) == "over"]
    regret = " ".join([ratio(race.regret), *over]).strip()
    return [seconds(race.peer), ours, ratio(race.speed), regret]


def worst_cells(races: dict[str, Race]) -> list[str]:
    speeds = [(race.speed, deck) for deck, race in races.items() if race.speed]
    regrets = [(race.regret, deck) for deck, race in races.items() if race.regret]
    worst = (min(speeds, default=(0, "")), max(regrets, default=(0, "")))
    return ["", "", *(f"{ratio(value)} {deck}".strip() for value, deck in worst)]


def section(machine: str, peer: str, rows: list[DeckRow]) -> str:
    compiles = [
        (row.first_compile.seconds, row.deck)
        for row in rows
        if row.first_compile and row.first_compile.seconds
    ]
    header = ["Deck", "First compile"]
    lines = [[row.deck, seconds(row.first_compile)] for row in rows]
    worst = ["Worst", f"{number(max(compiles)[0])} {max(compiles)[1]}" if compiles else ""]
    for length in sorted({race.length for row in rows for race in row.races}):
        header += [f"{length:g} s: {NAMES[peer]}", "tally", "Speed-up", "Auto over best"]
        for line, row in zip(lines, rows, strict=True):
            line += cells(row.race(length))
        worst += worst_cells({row.deck: race for row in rows if (race := row.race(length))})
    parts = [
        f"### {machine}, against {NAMES[peer]}",
        f"Times are the seconds of whole processes, at lengths where the loop of {NAMES[peer]} takes"
        " about the time given. The engines are interpreted (i) and compiled (c). One that is over"
        " was killed at twice the best time.",
        markdown(header, [*lines, worst]),
        "\n".join(f"- `{row.deck}`, {line}" for row in rows for line in row.problems),
    ]
    return "\n\n".join(filter(None, parts))


def render(results: Store[DeckRow]) -> str:
    groups: dict[tuple[str, str], list[DeckRow]] = {}
    for row in results.rows.values():
        groups.setdefault((row.machine, row.peer), []).append(row)
    return "\n\n".join(section(*group, rows) for group, rows in groups.items()) + "\n"


def progress(row: DeckRow, race: Race) -> str:
    runs = {row.peer: race.peer, **race.tally}
    times = ", ".join(f"{name} {seconds(run)}" for name, run in runs.items())
    parts = [f"{row.deck} at {race.length:g} s", f"{race.iterations} iterations", times]
    messages = [f"{name}: {run.message}" for name, run in runs.items() if run and run.message]
    return "\n    ".join([" | ".join(filter(None, [*parts, ratio(race.speed)])), *messages])

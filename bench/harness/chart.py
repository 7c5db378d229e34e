"""The chart: tally's speed over the fastest peer's, job by job."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from harness.results import Results, Row
from harness.table import NAMES, number

FASTER, SLOWER = "#2a6fb0", "#d9822b"


def charted(rows: list[Row]) -> list[Row]:
    """Each job once, in the first type that it was measured in. The table has the rest."""
    first: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: row.dtype):
        if row.speed and not row.error:
            first.setdefault(row.title, row)
    return list(first.values())


def draw_panel(axes: Axes, machine: str, rows: list[Row]) -> None:
    speeds = [row.speed or 1 for row in rows]
    for place, (row, speed) in enumerate(zip(rows, speeds, strict=True)):
        axes.barh(place, speed - 1, 0.7, left=1, color=FASTER if speed >= 1 else SLOWER)
        fastest = min((peer.seconds, name) for name, peer in row.peers.items() if peer.seconds)[1]
        label = f"{number(speed)}x {NAMES[fastest]}"
        axes.text(1.01, place, label, transform=axes.get_yaxis_transform(), va="center")
    titles = [row.title + (" (float64)" if row.dtype == "float64" else "") for row in rows]
    axes.set_yticks(range(len(rows)), titles)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xscale("log", base=2)
    shown = [1, *speeds]
    axes.set_xlim(min(shown) / 1.3, max(shown) * 1.6)
    axes.xaxis.set_major_locator(LogLocator(base=2))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}x"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.set_title(machine, loc="left")
    axes.set_xlabel("tally's speed over that of the fastest peer")


def draw(results: Results, path: Path) -> None:
    panels = {name: kept for name, rows in results.by_machine().items() if (kept := charted(rows))}
    if not panels:
        print(f"{path} was not drawn: no row has a peer's time")
        return
    heights = [len(rows) + 4 for rows in panels.values()]
    # Without a fixed salt and date, the same results would give a different file each time.
    with rc_context({"font.size": 9, "svg.hashsalt": "tally"}):
        figure = Figure(figsize=(9, 0.22 * sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(panels), 1, height_ratios=heights)
        for place, (machine, rows) in enumerate(panels.items()):
            draw_panel(figure.add_subplot(grid[place]), machine, rows)
        figure.savefig(path, metadata={"Date": None})

"""The results as Markdown, and as lines of progress."""

import statistics

from harness.results import PeerResult, Results, Row

NAMES = {
    "cub": "CUB",
    "kokkos": "Stock Kokkos",
    "jax": "JAX",
    "torch": "PyTorch",
    "cupy": "CuPy",
    "hdf5": "Bare read",
    "numpy": "NumPy",
    "numexpr": "numexpr",
    "cdo": "cdo",
}
FILE_JOBS = ("detector", "fldmean")


def number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 999.5 else f"{value:.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1e6, "µs") if seconds < 0.01 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{number(seconds * scale)} {unit}"


def bandwidth(row: Row) -> str:
    if not row.bandwidth:
        return ""
    text = f"{number(row.bandwidth / 1e9)} GB/s"
    if not row.copy_bandwidth or row.key.startswith(FILE_JOBS):
        return text
    return f"{text} ({row.bandwidth / row.copy_bandwidth:.0%})"


def peer_cell(peer: PeerResult | None) -> str:
    if peer is None:
        return ""
    return f"{duration(peer.seconds)} {'' if peer.status == 'ok' else peer.status}".strip()


def measured(row: Row) -> str:
    figures = (f"{number(each.value)}{each.unit} {each.label}".strip() for each in row.figures)
    return "; ".join(figures)


def speed(row: Row) -> str:
    return f"{number(row.speed)}x" if row.speed else ""


def markdown(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(line) + " |" for line in [header, ["---"] * len(header), *lines]
    )


def race_table(rows: list[Row]) -> str:
    peers = [peer for peer in NAMES if any(peer in row.peers for row in rows)]
    header = ["Job", "Type", "tally", "Bandwidth (of copy)", *(NAMES[peer] for peer in peers)]
    lines = [
        [row.title, row.dtype, duration(row.seconds), bandwidth(row)]
        + [peer_cell(row.peers.get(peer)) for peer in peers]
        + [speed(row)]
        for row in rows
    ]
    return markdown([*header, "Speed over the fastest"], lines)


def cost_table(rows: list[Row]) -> str:
    return markdown(["Job", "Measured"], [[row.title, measured(row)] for row in rows])


def problems(row: Row) -> list[str]:
    """Also a form that failed while another worked, since it might have been the faster."""
    lines = [row.error] if row.error else []
    for name, peer in row.peers.items():
        forms = peer.forms or {peer.form: f"{peer.status} {peer.message}"}
        for form, fate in forms.items():
            if fate.startswith("failed") or (peer.seconds and peer.status != "ok"):
                lines.append(f"{NAMES[name]} ({form}): {fate}")
    return lines


def section(machine: str, rows: list[Row]) -> str:
    facts = ["Times are for one iteration."]
    if copies := [row.copy_bandwidth for row in rows if row.copy_bandwidth]:
        facts.append(f"A copy ran at {number(statistics.median(copies) / 1e9)} GB/s.")
    if peak := rows[0].peak_bandwidth:
        facts.append(f"The card's peak is {number(peak / 1e9)} GB/s.")
    files = [row for row in rows if row.key.startswith(FILE_JOBS)]
    races = sorted(
        (row for row in rows if row.peers and row not in files), key=lambda row: row.dtype
    )
    costs = [row for row in rows if row not in files + races]
    parts = [f"### {machine}", " ".join(facts)]
    parts += [race_table(group) for group in (races, files) if group]
    parts += [cost_table(costs)] if costs else []
    parts.append("\n".join(f"- `{row.key}`: {line}" for row in rows for line in problems(row)))
    return "\n\n".join(filter(None, parts))


def render(results: Results) -> str:
    return "\n\n".join(section(*each) for each in results.by_machine().items()) + "\n"


def progress(row: Row) -> str:
    peers = ", ".join(f"{name} {peer_cell(peer)}" for name, peer in row.peers.items())
    parts = [row.key, duration(row.seconds), bandwidth(row), peers, speed(row), measured(row)]
    return "\n    ".join([" | ".join(filter(None, parts)), *problems(row)])

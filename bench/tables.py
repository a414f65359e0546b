"""Turns results into Markdown tables, and into the figures that are held against the project's targets."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from results import IRRUN, OPENVINO, Results, Row


@dataclass(frozen=True)
class Table:
    title: str
    peer: str | None = None  # the column that irrun is held against; None for the best of the others
    as_cost: bool = False  # the ratio is irrun's cost over the other's, not irrun's speed-up

    def ratio(self, row: Row, peer: str | None = None) -> tuple[float, float] | None:
        """The ratio and its noise, if both sides were measured."""
        peer = peer or self.peer
        others = [column for name, column in row.columns.items() if name != IRRUN and peer in (None, name)]
        if not others or IRRUN not in row.columns:
            return None
        ours, theirs = row.columns[IRRUN], min(others, key=lambda column: column.value)
        return (
            ours.value / theirs.value if self.as_cost else theirs.value / ours.value,
            ours.noise + theirs.noise,
        )


TABLES = {
    "latency": Table("Latency at batch 1", OPENVINO),
    "batch": Table("Throughput at batch 8: time per batch"),
    "concurrent": Table("Throughput with two requests: time per result"),
    "oversubscription": Table("Four threads per core", as_cost=True),
    "startup": Table("Process start to first result", OPENVINO),
    "memory": Table("Peak resident memory", OPENVINO, as_cost=True),
    "size": Table("Stripped library"),
    "scaling": Table("Ten times the work", as_cost=True),
    "backward-data": Table("Convolution backward-data"),
    "resample": Table("Resample"),
    "region-cost": Table("Region convolution against direct dense convolution", as_cost=True),
    "specialist": Table("Region convolution, DCT and mesh indexing"),
}


@dataclass(frozen=True)
class Figure:
    label: str
    table: str
    target: float
    group: str | None = None
    worst: bool = False  # the worst row counts, not the geometric mean
    any_peer: bool = False


FIGURES = (
    Figure("Speed against OpenVINO, core set", "latency", 0.9, "core"),
    Figure("Speed against OpenVINO, eight named networks", "latency", 1.3, "named"),
    Figure("Speed against OpenVINO, published networks", "latency", 1.3, "published"),
    Figure("Speed against the fastest peer, eight named networks", "latency", 1.2, "named", any_peer=True),
    Figure("Throughput at batch 8 against OpenVINO", "batch", 1.2),
    Figure("Throughput with two requests against OpenVINO", "concurrent", 1.2),
    Figure("Time with four threads per core, worst", "oversubscription", 1.5, worst=True),
    Figure("Speed of start-up against OpenVINO", "startup", 5),
    Figure("Peak memory against OpenVINO", "memory", 0.5),
    Figure("Time and memory at 10x the pixels, worst", "scaling", 11, "pixels", worst=True),
    Figure("Time and memory at 10x the layers, worst", "scaling", 11, "layers", worst=True),
    Figure("Backward-data speed against the faster peer", "backward-data", 1.1),
    Figure("Resample speed against OpenVINO", "resample", 1.2),
    Figure("Region convolution time against dense, blobs, worst", "region-cost", 1.3, "blobs", worst=True),
    Figure(
        "Region convolution time against dense, random labels, worst", "region-cost", 2, "random", worst=True
    ),
    Figure("Region convolution speed against its peer", "specialist", 10, "region"),
    Figure("DCT speed against its peer", "specialist", 10, "dct"),
    Figure("Mesh indexing speed against its peer", "specialist", 2, "mesh"),
)
LIBRARY_BYTES = 2e6


def markdown(header: list[str], lines: Iterable[list[str]]) -> str:
    """Padded so as to read well in a terminal too."""
    cells = [header, *lines]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    return "".join(
        f"| {' | '.join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])} |\n"
        for line in cells
    )


def cell(row: Row, column: str) -> str:
    if column not in row.columns:
        return "failed" if column in row.failures else ""
    measured = row.columns[column]
    if row.unit == "bytes":
        return f"{measured.value / 1e6:.2f} MB"
    milliseconds = measured.value * 1e3
    decimals = 3 if milliseconds < 1 else 2 if milliseconds < 100 else 0
    return f"{milliseconds:.{decimals}f} ms ±{measured.noise:.0%}"


def ratio_cell(row: Row) -> str:
    ratio = TABLES[row.table].ratio(row)
    return f"{ratio[0]:.2f}x" if ratio else ""


def progress(row: Row) -> str:
    cells = [
        f"{column} {cell(row, column)}" for column in sorted(row.columns, key=lambda name: name != IRRUN)
    ]
    cells += [f"{column} FAILED: {message}" for column, message in row.failures.items()]
    return f"{row.table}, {row.name}, threads {row.threads}: {', '.join(cells)}  {ratio_cell(row)}"


def details(key: str, rows: list[Row]) -> str:
    table = TABLES[key]
    others = dict.fromkeys(name for row in rows for name in (*row.columns, *row.failures) if name != IRRUN)
    columns = [IRRUN, *sorted(others, key=lambda name: (name != OPENVINO, name))]
    heading = "Cost ratio" if table.as_cost else f"Speed-up over {table.peer}" if table.peer else "Speed-up"
    lines = [
        [row.name, str(row.threads), *(cell(row, name) for name in columns), ratio_cell(row)] for row in rows
    ]
    failures = [f"\n- {row.name}, {name}: {why}" for row in rows for name, why in row.failures.items()]
    notes = "".join(dict.fromkeys(failures)) + "\n" if failures else ""
    return f"### {table.title}\n\n{markdown(['', 'Threads', *columns, heading], lines)}{notes}"


def figure_line(figure: Figure, threads: int, rows: list[Row]) -> list[str] | None:
    table = Table("") if figure.any_peer else TABLES[figure.table]
    ratios = [ratio[0] for row in rows if (ratio := table.ratio(row))]
    if not ratios:
        return None
    value = max(ratios) if figure.worst else statistics.geometric_mean(ratios)
    complete = len(ratios) == len(rows) and not any(IRRUN in row.failures for row in rows)
    met = complete and (value <= figure.target if table.as_cost else value >= figure.target)
    target = f"at {'most' if table.as_cost else 'least'} {figure.target:g}x"
    return [
        figure.label,
        str(threads),
        f"{len(ratios)} of {len(rows)}",
        f"{value:.2f}x",
        target,
        verdict(met=met),
    ]


def verdict(*, met: bool) -> str:
    return "met" if met else "missed"


def summary(rows: list[Row]) -> Iterator[list[str]]:
    for figure in FIGURES:
        members = [row for row in rows if row.table == figure.table and figure.group in (None, *row.groups)]
        for threads in sorted({row.threads for row in members}):
            if line := figure_line(figure, threads, [row for row in members if row.threads == threads]):
                yield line
    for row in rows:
        if row.table == "size":
            met = row.columns[IRRUN].value <= LIBRARY_BYTES
            yield [
                f"Stripped {row.name}",
                "",
                "",
                cell(row, IRRUN),
                f"at most {LIBRARY_BYTES / 1e6:g} MB",
                verdict(met=met),
            ]


def losses(rows: list[Row]) -> Iterator[list[str]]:
    """Every peer that is faster than irrun by more than the noise of the two."""
    for row in rows:
        table = TABLES[row.table]
        for peer in row.columns:
            if not table.as_cost and (ratio := table.ratio(row, peer)) and ratio[0] < 1 - ratio[1]:
                yield [row.name, row.table, str(row.threads), peer, f"{ratio[0]:.2f}x"]


def report(results: Results) -> list[str]:
    """The machine, the summary, the losses, and then each table."""
    lost = list(losses(results.rows))
    parts = [
        "".join(f"- {name}: {fact}\n" for name, fact in results.facts.items()),
        "### Summary\n\n"
        + markdown(["Figure", "Threads", "Cases", "Measured", "Target", ""], summary(results.rows)),
        "### Losses beyond the noise\n\n"
        + (markdown(["", "Table", "Threads", "Peer", "irrun's speed"], lost) if lost else "None.\n"),
    ]
    for key in TABLES:
        if key != "size" and (rows := [row for row in results.rows if row.table == key]):
            parts.append(details(key, sorted(rows, key=lambda row: row.threads)))
    return parts

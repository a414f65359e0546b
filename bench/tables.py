"""Turns results into Markdown tables of every case."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from results import (
    BANDWIDTH,
    BASELINE,
    GENAI,
    IRRUN,
    IRRUN_F32,
    IRRUN_FAST,
    IRRUN_FLOAT,
    IRRUN_IR,
    LITERAL,
    ONNX_RUNTIME,
    OPENBLAS,
    OPENVINO,
    OPENVINO_DEFAULT,
    Results,
    Row,
)


def is_peer(row: Row, column: str) -> bool:
    """Another runtime at the same task. On a float network, OpenVINO's default may be a cheaper task."""
    if column == OPENVINO_DEFAULT:
        return row.table != "latency"
    return column not in (
        BANDWIDTH,
        IRRUN,
        IRRUN_IR,
        IRRUN_F32,
        IRRUN_FAST,
        IRRUN_FLOAT,
    ) and not column.startswith(BASELINE)


@dataclass(frozen=True)
class Table:
    title: str
    against: str | None = None  # the column that irrun is held against; None for the best peer
    as_cost: bool = False  # the ratio is irrun's cost over the other's, not irrun's speed-up

    def rivals(self, row: Row) -> list[str]:
        """The columns that took part, whether or not they failed."""
        return [
            name
            for name in (*row.columns, *row.failures)
            if (name == self.against if self.against else is_peer(row, name))
        ]

    def ratio(self, row: Row) -> tuple[float, float] | None:
        """The ratio and its noise, if both sides were measured."""
        others = [row.columns[name] for name in self.rivals(row) if name in row.columns]
        if not others or IRRUN not in row.columns:
            return None
        ours, theirs = row.columns[IRRUN], min(others, key=lambda column: column.value)
        if not ours.value or not theirs.value:  # an error can be zero
            return None
        return (
            ours.value / theirs.value if self.as_cost else theirs.value / ours.value,
            ours.noise + theirs.noise,
        )


TABLES = {
    "latency": Table("Latency at batch 1", OPENVINO),
    "fast": Table("Fast precision: latency at batch 1", OPENVINO_DEFAULT),
    "fast-error": Table("Fast precision: error against irrun in f32", OPENVINO_DEFAULT, as_cost=True),
    "batch": Table("Throughput at batch 8: time per batch"),
    "concurrent": Table("Throughput with two requests: time per result"),
    "oversubscription": Table("Four threads per core", as_cost=True),
    "startup": Table("Process start to first result", OPENVINO),
    "memory": Table("Peak resident memory", OPENVINO, as_cost=True),
    "int8": Table("INT8: latency at batch 1", OPENVINO_DEFAULT),
    "int8-startup": Table("INT8: process start to first result", OPENVINO_DEFAULT),
    "int8-memory": Table("INT8: peak resident memory", OPENVINO_DEFAULT, as_cost=True),
    "int8-distance": Table("INT8: distance from the float network's outputs", LITERAL, as_cost=True),
    "token": Table("Generation: time per token", GENAI),
    "first-token": Table("Generation: time to the first token, in the fast precision", GENAI),
    "generation-memory": Table("Generation: peak resident memory", GENAI, as_cost=True),
    "speech-token": Table("Generation: Whisper's decoder, per token", OPENVINO_DEFAULT),
    "folder": Table("A folder of 1,000 JPEG files, beside a loop over OpenCV and OpenVINO", OPENVINO_DEFAULT),
    "onnx": Table("ONNX files: latency at batch 1", ONNX_RUNTIME),
    "size": Table("Stripped library"),
    "scaling": Table("Ten times the work", as_cost=True),
    "product": Table("Matrix products and convolutions", OPENBLAS),
    "backward-data": Table("Convolution backward-data"),
    "resample": Table("Resample"),
    "region-cost": Table("Region convolution against direct dense convolution", as_cost=True),
    "specialist": Table("Region convolution, DCT and mesh indexing"),
    "every-operator": Table("Every layer type, as a network of its own", OPENVINO),
}


def markdown(header: list[str], lines: Iterable[list[str]]) -> str:
    """Padded so as to read well in a terminal too."""
    cells = [header, *lines]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    return "".join(
        f"| {' | '.join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])} |\n"
        for line in cells
    )


def capped(label: str, cap: str) -> str:
    return f"{label}, capped to {cap}" if cap else label


def cell(row: Row, column: str) -> str:
    if column not in row.columns:
        return "failed" if column in row.failures else ""
    measured = row.columns[column]
    if row.unit == "bytes":
        return f"{measured.value / 1e6:.2f} MB"
    if row.unit == "share":
        return f"{measured.value:.4f}"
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
    case = f"{row.table}, {capped(row.name, row.cap)}, threads {row.threads}"
    return f"{case}: {'; '.join(cells)}  {ratio_cell(row)}"


def detail(table: Table, cap: str, rows: list[Row]) -> str:
    others = dict.fromkeys(name for row in rows for name in (*row.columns, *row.failures) if name != IRRUN)
    columns = [IRRUN, *sorted(others, key=lambda name: (not name.startswith(OPENVINO), name))]
    heading = ("Cost ratio" if table.as_cost else "Speed-up") + (
        f" against {table.against}" if table.against else ""
    )
    lines = [
        [row.name, str(row.threads), *(cell(row, name) for name in columns), ratio_cell(row)] for row in rows
    ]
    failures = [f"\n- {row.name}, {name}: {why}" for row in rows for name, why in row.failures.items()]
    notes = "".join(dict.fromkeys(failures)) + "\n" if failures else ""
    return f"## {capped(table.title, cap)}\n\n{markdown(['', 'Threads', *columns, heading], lines)}{notes}"


def details(rows: list[Row]) -> Iterator[str]:
    for key, table in TABLES.items():
        members = sorted((row for row in rows if row.table == key != "size"), key=lambda row: row.threads)
        for cap in dict.fromkeys(row.cap for row in members):
            yield detail(table, cap, [row for row in members if row.cap == cap])


def facts(results: Results) -> str:
    return "".join(f"- {name}: {fact}\n" for name, fact in results.facts.items())

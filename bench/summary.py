"""Sums the cases up: the mean and the worst ratio of each figure, the losses, and the README's headline."""

from __future__ import annotations

import statistics
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from results import (
    BANDWIDTH,
    BASELINE,
    DEFAULT_PRECISION,
    IRRUN,
    IRRUN_F32,
    IRRUN_FLOAT,
    IRRUN_IR,
    LLAMA,
    OPENVINO,
    OPENVINO_DEFAULT,
    Results,
    Row,
)
from tables import TABLES, Table, capped, cell, is_peer, markdown

BEST_PEER = "the best peer"
PAGE_WIDTH = 118


@dataclass(frozen=True)
class Figure:
    label: str
    table: str
    group: str | None = None
    against: str | None = None  # if not what the table holds irrun against
    as_cost: bool | None = None  # likewise

    @property
    def comparison(self) -> Table:
        table = TABLES[self.table]
        against = None if self.against == BEST_PEER else self.against or table.against
        return replace(
            table, against=against, as_cost=table.as_cost if self.as_cost is None else self.as_cost
        )


@dataclass(frozen=True)
class Outcome:
    cap: str
    threads: int
    measured: int
    cases: int
    mean: float
    worst: float
    worst_case: str


SETS = {"named": "named networks", "published": "published networks", "exports": "exports"}
FIGURES = {
    "Float networks": [
        *(
            Figure(f"Speed against OpenVINO held to f32, {label}", "latency", group)
            for group, label in SETS.items()
        ),
        *(
            Figure(f"Speed against OpenVINO's defaults, {label}", "latency", group, OPENVINO_DEFAULT)
            for group, label in SETS.items()
        ),
        Figure("Speed against the fastest peer in f32, named networks", "latency", "named", BEST_PEER),
        Figure("Throughput at batch 8 against OpenVINO", "batch"),
        Figure("Throughput with two requests against OpenVINO", "concurrent"),
        Figure("Speed on a JPEG folder against OpenCV and OpenVINO's defaults", "folder"),
        Figure("Speed on a JPEG folder against OpenCV and OpenVINO held to f32", "folder", against=OPENVINO),
        Figure("Speed of start-up against OpenVINO", "startup"),
        Figure("Peak memory against OpenVINO", "memory"),
        Figure("Time with four threads per core against one", "oversubscription"),
        Figure("Time and memory at 10x the pixels", "scaling", "pixels"),
        Figure("Time and memory at 10x the layers", "scaling", "layers"),
    ],
    "The fast precision, on the exports and the published networks": [
        Figure("Speed against OpenVINO's defaults", "fast"),
        Figure("Speed against irrun in f32", "fast", against=IRRUN_F32),
        Figure("Error against that of OpenVINO's defaults", "fast-error"),
    ],
    "INT8 networks, with OpenVINO at its default settings": [
        Figure("Speed against OpenVINO, exports and published networks", "int8", "calibrated"),
        Figure("Speed against OpenVINO, dynamically quantised MiniLM", "int8", "dynamic"),
        Figure("Speed against OpenVINO, QDQ ResNet-18", "int8", "qdq"),
        Figure("Speed against irrun on the float network", "int8", against=IRRUN_FLOAT),
        Figure("Speed of start-up against OpenVINO", "int8-startup"),
        Figure("Peak memory against OpenVINO", "int8-memory"),
        Figure("Distance from the float network against the literal graph's", "int8-distance"),
    ],
    "ONNX files": [
        Figure("Speed against ONNX Runtime", "onnx"),
        Figure("Speed against irrun on the IR that OpenVINO converts them to", "onnx", against=IRRUN_IR),
    ],
    "Generating text with SmolLM2-135M, with OpenVINO GenAI at its default settings": [
        Figure("Speed per token against GenAI", "token"),
        Figure("Speed per token against llama.cpp", "token", against=LLAMA),
        Figure("Share of the memory bandwidth", "token", against=BANDWIDTH),
        Figure("Speed to the first token against GenAI, fast precision", "first-token"),
        Figure("Speed to the first token against llama.cpp, fast precision", "first-token", against=LLAMA),
        Figure("Peak memory against GenAI", "generation-memory"),
        Figure("Speed per token of Whisper-tiny against OpenVINO", "speech-token"),
    ],
    "Operators": [
        Figure("Product and convolution speed against OpenBLAS", "product"),
        Figure("Backward-data speed against the faster peer", "backward-data"),
        Figure("Resample speed against OpenVINO", "resample"),
        Figure("Region convolution time against dense, blobs", "region-cost", "blobs"),
        Figure("Region convolution time against dense, random labels", "region-cost", "random"),
        Figure("Region convolution speed against its peer", "specialist", "region"),
        Figure("DCT speed against its peer", "specialist", "dct"),
        Figure("Mesh indexing speed against its peer", "specialist", "mesh"),
        Figure("Speed of every layer type against OpenVINO", "every-operator"),
    ],
}
AGAINST_BASELINES = [
    Figure("Speed at batch 1", "latency"),
    Figure("Throughput at batch 8", "batch"),
    Figure("Throughput with two requests", "concurrent"),
    Figure("Speed with four threads per core", "oversubscription", as_cost=False),
    Figure("Speed of start-up", "startup"),
    Figure("Peak memory", "memory"),
    Figure("Time and memory at 10x the work", "scaling"),
    Figure("INT8: speed at batch 1", "int8"),
    Figure("INT8: speed of start-up", "int8-startup"),
    Figure("INT8: peak memory", "int8-memory"),
]
HEADLINE = [
    Figure("Speed on float networks, OpenVINO held to f32", "latency"),
    Figure("Speed on float networks, OpenVINO's default settings", "latency", against=OPENVINO_DEFAULT),
    Figure("Speed on float networks with `--precision fast`, OpenVINO's default settings", "fast"),
    Figure("Speed on INT8 networks, OpenVINO's default settings", "int8", "calibrated"),
    Figure("Speed per token of a language model, OpenVINO GenAI's default settings", "token"),
    Figure("Throughput at batch 8, held to f32", "batch"),
    Figure("Speed from process start to first result, held to f32", "startup"),
    Figure("Peak memory, held to f32", "memory"),
]


def outcomes(figure: Figure, rows: list[Row]) -> Iterator[Outcome]:
    """One for each cap and thread count. A case that failed is counted, and has no ratio."""
    table = figure.comparison
    members = [
        row
        for row in rows
        if row.table == figure.table
        and figure.group in (None, *row.groups)
        and (table.rivals(row) or IRRUN in row.failures)
    ]
    for cap, threads in sorted({(row.cap, row.threads) for row in members}):
        cases = [row for row in members if (row.cap, row.threads) == (cap, threads)]
        if ratios := {row.name: ratio[0] for row in cases if (ratio := table.ratio(row))}:
            worst = (max if table.as_cost else min)(ratios, key=ratios.__getitem__)
            mean = statistics.geometric_mean(ratios.values())
            yield Outcome(cap, threads, len(ratios), len(cases), mean, ratios[worst], worst)


def count(outcome: Outcome) -> str:
    return (
        str(outcome.cases) if outcome.measured == outcome.cases else f"{outcome.measured} of {outcome.cases}"
    )


def lines(figures: list[Figure], rows: list[Row]) -> Iterator[list[str]]:
    for figure in figures:
        for each in outcomes(figure, rows):
            ratios = f"{each.mean:.2f}x", f"{each.worst:.2f}x"
            yield [capped(figure.label, each.cap), str(each.threads), count(each), *ratios, each.worst_case]


def losses(rows: list[Row]) -> Iterator[list[str]]:
    """Every peer that is faster than irrun by more than the noise of the two."""
    for row in rows:
        for peer in (name for name in row.columns if is_peer(row, name) and not TABLES[row.table].as_cost):
            if (ratio := Table("", peer).ratio(row)) and ratio[0] < 1 - ratio[1]:
                yield [capped(row.name, row.cap), row.table, str(row.threads), peer, f"{ratio[0]:.2f}x"]


def baselines(rows: list[Row]) -> dict[str, list[Figure]]:
    columns = sorted({name for row in rows for name in row.columns if name.startswith(BASELINE)})
    return {
        f"Against {name}": [replace(figure, against=name) for figure in AGAINST_BASELINES] for name in columns
    }


def figure_tables(groups: dict[str, list[Figure]], rows: list[Row], heading: str) -> Iterator[str]:
    for title, figures in groups.items():
        if found := list(lines(figures, rows)):
            header = ["Figure", "Threads", "Cases", "Mean", "Worst", "Worst case"]
            yield f"{heading} {title}\n\n{markdown(header, found)}"


def library_size(rows: list[Row]) -> Iterator[str]:
    return (f"The stripped `{row.name}` takes {cell(row, IRRUN)}.\n" for row in rows if row.table == "size")


def overview(rows: list[Row], heading: str = "##") -> list[str]:
    return [*figure_tables(FIGURES, rows, heading), *library_size(rows)]


def comparisons(rows: list[Row]) -> list[str]:
    """The losses to peers, and the figures against each baseline."""
    lost = list(losses(rows))
    table = markdown(["", "Table", "Threads", "Peer", "irrun's speed"], lost) if lost else "None.\n"
    return [f"## Losses beyond the noise\n\n{table}", *figure_tables(baselines(rows), rows, "##")]


def headline(results: Results) -> str:
    found = [
        (figure.label, {each.threads: each for each in outcomes(figure, results.rows) if not each.cap})
        for figure in HEADLINE
    ]
    counts = sorted({threads for _, by_threads in found for threads in by_threads})
    table = [
        [
            label,
            count(by_threads[max(by_threads)]),
            *(f"{by_threads[n].mean:.2f}x" if n in by_threads else "" for n in counts),
        ]
        for label, by_threads in found
        if by_threads
    ]
    peer = next(
        (each for each in results.facts["Versions"].split(", ") if each.startswith(OPENVINO)), OPENVINO
    )
    words = f"irrun against {peer}, as geometric means, on this CPU: {results.facts['CPU']}."
    if precision := results.facts.get(DEFAULT_PRECISION):
        words += f" There OpenVINO runs float networks in {precision} by default."
    header = ["", "Networks", *(f"{n} thread{'s' * (n > 1)}" for n in counts)]
    return "\n".join(
        [textwrap.fill(words, PAGE_WIDTH) + "\n", markdown(header, table), *library_size(results.rows)]
    )

"""Latency and throughput of whole networks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import convert
import suite
from race import Entry, race
from results import NCNN, ONNX_RUNTIME, OPENVINO, OPENVINO_DEFAULT, Row
from suite import Network

from .context import LATENCY_HINT, ONE_UNPINNED_STREAM, Context

BATCH, REQUESTS = 8, 2
BATCH_ROUNDS = 3  # a round of large batches takes seconds
TOO_MANY = 4  # threads per core


def onnx_peers(context: Context, network: Network, threads: int) -> Iterator[Entry]:
    def entry(column: str, package: str, model: Path) -> Entry:
        settings = {"runtime": package, "threads": threads}
        return Entry(column, context.runtimes.python(column, package), model, network.inputs, settings)

    source = network.xml.with_suffix(".onnx")
    if not source.exists():
        return
    if "onnxruntime" in context.peers:
        yield entry(ONNX_RUNTIME, "onnxruntime", source)
    if "ncnn" in context.peers and (converted := convert.to_ncnn(source)):
        yield entry(NCNN, "ncnn", converted)


def latency(context: Context) -> Iterator[Row]:
    lowers_precision = "openvino" in context.peers and context.runtimes.openvino_precision != "f32"
    for network in suite.everything(context.selected):
        for threads in context.threads:
            entries = context.openvino(network, threads, LATENCY_HINT, ONE_UNPINNED_STREAM)
            if lowers_precision:
                entries += context.openvino_default(network, threads)
            entries += [*onnx_peers(context, network, threads), *context.builds(network, threads)]
            row = Row("latency", network.name, threads, network.groups)
            race(row, entries, context.budget, network.agreement)
            if not lowers_precision and OPENVINO in row.columns:
                row.columns[OPENVINO_DEFAULT] = row.columns[OPENVINO]
            yield row


def throughput(context: Context) -> Iterator[Row]:
    threads = max(context.threads)
    mode: dict[str, object] = {"PERFORMANCE_HINT": "THROUGHPUT"}
    budget = replace(context.budget, rounds=min(context.budget.rounds, BATCH_ROUNDS))
    for network in suite.named(context.selected, BATCH):
        # That mode makes up to one stream per thread, and each stream needs a request.
        entries = [
            *context.openvino(network, threads, mode | {"requests": threads}),
            *context.builds(network, threads),
        ]
        yield race(Row("batch", network.name, threads), entries, budget, network.agreement)
    for network in suite.named(context.selected):
        entries = context.openvino(network, threads, mode | {"requests": REQUESTS})
        entries += [
            entry
            for pool in sorted({1, threads})
            for entry in context.builds(network, pool, requests=REQUESTS)
        ]
        yield race(Row("concurrent", network.name, threads), entries, context.budget, network.agreement)


def oversubscription(context: Context) -> Iterator[Row]:
    cores = max(context.threads)
    for network in suite.named(context.selected):
        entries = [
            context.irrun(network, cores, "a thread per core"),
            *context.builds(network, TOO_MANY * cores),
        ]
        yield race(
            Row("oversubscription", network.name, TOO_MANY * cores),
            entries,
            context.budget,
            network.agreement,
        )

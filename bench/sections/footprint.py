"""Start-up time, memory and library size, and how costs grow with the work."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import convert
import numpy as np
import suite
from architectures.convolutional import residual_chain
from race import Agreement, race, race_starts
from results import IRRUN, Measurement, Row
from suite import Network

from .context import LATENCY_HINT, Context

START_ROUNDS = 3
GROWTH = 10
CHAIN_BLOCKS = 50


def startup(context: Context) -> Iterator[Row]:
    threads = max(context.threads)
    for network in suite.everything(context.selected):
        seconds = Row("startup", network.name, threads, network.groups)
        memory = Row("memory", network.name, threads, network.groups, "bytes")
        with tempfile.TemporaryDirectory() as cache:
            entries = [*context.builds(network, threads), *context.openvino(network, threads, LATENCY_HINT)]
            entries += context.openvino(
                network, threads, LATENCY_HINT | {"CACHE_DIR": cache}, column="OpenVINO, cached"
            )
            race_starts(seconds, memory, entries, min(context.budget.rounds, START_ROUNDS))
        yield from (seconds, memory)


def size(context: Context) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, "stripped")
        subprocess.run(["strip", "-o", stripped, context.runtimes.library], check=True)
        yield Row(
            "size", "libirrun.so", 0, unit="bytes", columns={IRRUN: Measurement(stripped.stat().st_size)}
        )


def chain(blocks: int) -> Network:
    xml = convert.to_ir(f"chain{blocks}", partial(residual_chain, blocks, 32))
    return Network("residual chain", [], xml, suite.seeded_inputs(xml))


def growths(context: Context) -> Iterator[tuple[str, Network, Network]]:
    for network in suite.named(lambda name, groups: name in suite.CORE and context.selected(name, groups)):
        yield "pixels", network, replace(network, inputs=[np.tile(x, GROWTH) for x in network.inputs])
    if context.selected("residual chain", []):
        yield "layers", chain(CHAIN_BLOCKS), chain(GROWTH * CHAIN_BLOCKS)


def scaling(context: Context) -> Iterator[Row]:
    threads = max(context.threads)
    for what, small, large in growths(context):
        entries = [context.irrun(small, threads, "1x")]
        entries += [replace(entry, checked=False) for entry in context.builds(large, threads)]
        run, start, memory = (
            Row("scaling", f"{small.name}, {GROWTH}x {what}: {cost}", threads, [what], unit)
            for cost, unit in (("run", "seconds"), ("start-up", "seconds"), ("memory", "bytes"))
        )
        race(run, entries, context.budget, Agreement())
        race_starts(start, memory, entries, min(context.budget.rounds, START_ROUNDS))
        yield from (run, start, memory)

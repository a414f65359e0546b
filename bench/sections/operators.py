"""Single operators, beside the libraries that have them."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import one_layer
import operator_cases as cases
from one_layer import Layer
from race import Agreement, Entry, race
from results import IRRUN, OPENBLAS, Row
from suite import Network

from .context import LATENCY_HINT, Context

AGREEMENT = Agreement(1e-4)
SLOW_PEER_ROUNDS = 3


class OperatorTables:
    def __init__(self, context: Context, folder: Path) -> None:
        self.context = context
        self.folder = folder
        self.files = 0

    def network(self, layer: Layer, *, after_convolution: bool = False) -> Network:
        self.files += 1
        xml = one_layer.write(layer, self.folder / f"{self.files}.xml", after_convolution=after_convolution)
        return Network(layer.kind, [], xml, layer.inputs)

    def irrun(self, layer: Layer, threads: int, column: str = IRRUN, **settings: object) -> list[Entry]:
        """On plain tensors, and on channels-last ones as inside a network."""
        entry = self.context.irrun(self.network(layer), threads, column, layer_only=1, **settings)
        if layer.operands[0].ndim < 3:
            return [entry]
        return [entry, replace(entry, settings=entry.settings | {"channels_last": 1})]

    def openvino(self, layer: Layer, threads: int, *, after_convolution: bool = False) -> list[Entry]:
        network = self.network(layer, after_convolution=after_convolution)
        return self.context.openvino(network, threads, LATENCY_HINT | {"layer_only": 1})

    def onednn(self, case: cases.BackwardData, threads: int) -> Iterator[Entry]:
        if "onednn" in self.context.peers and (program := self.context.runtimes.onednn):
            layer = case.layer()
            for deconvolution in (0, 1):
                settings: dict[str, object] = {
                    "stride": case.stride,
                    "pad": case.pad,
                    "side": layer.output_shape[2],
                    "deconvolution": deconvolution,
                }
                yield Entry(
                    "oneDNN",
                    ["env", f"OMP_NUM_THREADS={threads}", *program],
                    Path(layer.kind),
                    layer.operands,
                    settings,
                )

    def specialist_peer(self, layer: Layer, threads: int) -> Iterator[Entry]:
        if "megengine" in self.context.peers:
            runtimes = self.context.runtimes
            column, runtime = ("MegEngine", "megengine") if runtimes.megengine else ("numpy/scipy", "scipy")
            program = runtimes.megengine or runtimes.python("scipy", "scipy")
            settings = {"runtime": runtime, "threads": threads, **layer.attributes}
            yield Entry(column, program, Path(layer.kind), layer.operands, settings)

    def wanted(self, row: Row) -> bool:
        return self.context.selected(row.name, row.groups)

    def backward_data(self) -> Iterator[Row]:
        for case, threads in product(cases.BACKWARD_DATA, self.context.threads):
            if self.wanted(row := Row("backward-data", case.name, threads, ["backward-data"])):
                layer = case.layer()
                entries = [
                    *self.openvino(layer, threads),
                    *self.onednn(case, threads),
                    *self.irrun(layer, threads),
                ]
                yield race(row, entries, self.context.budget, AGREEMENT)

    def products(self) -> Iterator[Row]:
        for case, threads in product(cases.PRODUCTS, self.context.threads):
            if self.wanted(row := Row("product", case.name, threads, ["product"])):
                layer = case.layer()
                entries = [
                    *self.openvino(layer, threads),
                    *self.irrun(layer, threads, OPENBLAS, kernel="openblas"),
                    *self.irrun(layer, threads),
                ]
                yield race(row, entries, self.context.budget, AGREEMENT)

    def resample(self) -> Iterator[Row]:
        for case, threads in product(cases.RESAMPLE, self.context.threads):
            if self.wanted(row := Row("resample", case.name, threads, ["resample"])):
                entries = []
                for layer, inside in product(case.interpolations(), (False, True)):
                    entries += self.openvino(layer, threads, after_convolution=inside)
                entries.append(self.context.irrun(self.network(case.layer()), threads))
                yield race(row, entries, self.context.budget, AGREEMENT)

    def region_cost(self) -> Iterator[Row]:
        for case, threads in product(cases.REGION, self.context.threads):
            if self.wanted(row := Row("region-cost", case.name, threads, ["region", case.labels])):
                dense = [
                    replace(entry, checked=False)
                    for entry in self.irrun(case.dense(), threads, "dense", winograd=0)
                ]
                yield race(row, [*dense, *self.irrun(case.layer(), threads)], self.context.budget, AGREEMENT)

    def specialists(self) -> Iterator[Row]:
        budget = replace(self.context.budget, rounds=min(self.context.budget.rounds, SLOW_PEER_ROUNDS))
        for (group, name, layer), threads in product(cases.specialists(), self.context.threads):
            if self.wanted(row := Row("specialist", name, threads, [group])):
                entries = [
                    *self.specialist_peer(layer, threads),
                    self.context.irrun(self.network(layer), threads),
                ]
                yield race(row, entries, budget, AGREEMENT)


def operators(context: Context) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        tables = OperatorTables(context, Path(folder))
        yield from tables.products()
        yield from tables.backward_data()
        yield from tables.resample()
        yield from tables.region_cost()
        yield from tables.specialists()

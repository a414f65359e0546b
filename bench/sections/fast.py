"""The fast precision beside OpenVINO at its default settings: speed and accuracy."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import suite
from closeness import distance
from race import Worker, WorkerError, race_admitted
from results import IRRUN, IRRUN_F32, OPENVINO_DEFAULT, Measurement, Row
from suite import Network
from workers.tensors import Array

from .context import Context

MOST_ERROR, OF_OPENVINO = 1e-2, 1.25  # whichever is larger
MOST_DETECTION_ERROR = 0.03  # of a confident detection's score or corners


def error_of(network: Network, outputs: list[Array], exact: list[Array]) -> float:
    if network.kind == "values":
        return distance([outputs], [exact])
    return max(network.agreement.error(y.ravel(), x.ravel()) for y, x in zip(outputs, exact, strict=True))


def measure(context: Context, network: Network, threads: int) -> Iterator[Row]:
    errors = Row("fast-error", network.name, threads, network.groups, "share")
    exact: list[Array] = []

    def admit(worker: Worker) -> None:
        column = worker.entry.column
        if column == IRRUN_F32:
            exact.extend(worker.outputs())
            return
        error = error_of(network, worker.outputs(), exact)
        errors.columns[column] = Measurement(round(error, 6))  # less is only the rounding of f32
        theirs = errors.columns.get(OPENVINO_DEFAULT, Measurement(0)).value
        limit = MOST_DETECTION_ERROR if network.kind == "detections" else MOST_ERROR
        if column == IRRUN and not error <= max(limit, OF_OPENVINO * theirs):
            raise WorkerError(f"the outputs are {error:.1e} from those in f32, and OpenVINO's {theirs:.1e}")

    entries = [
        context.irrun(network, threads, IRRUN_F32),
        *context.openvino_default(network, threads),
        context.irrun(network, threads, IRRUN, fast=1),
    ]
    yield race_admitted(Row("fast", network.name, threads, network.groups), entries, context.budget, admit)
    if threads == max(context.threads):
        yield errors


def fast(context: Context) -> Iterator[Row]:
    for network in chain(suite.published(context.selected), suite.exported(context.selected)):
        for threads in context.threads:
            yield from measure(context, network, threads)

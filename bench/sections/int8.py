"""Quantised networks: speed on each instruction set, start-up, memory and accuracy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import machine
import quantised
from closeness import Outputs, check_near, distance
from convert import CACHE
from quantised import Quantised
from race import Entry, Worker, WorkerError, race_admitted, race_starts
from results import IRRUN, IRRUN_FLOAT, LITERAL, OPENVINO_DEFAULT, Measurement, Row
from suite import Network
from workers import tensors

from .context import F32, Context
from .footprint import START_ROUNDS

LITERALLY = F32 | {"LP_TRANSFORMS_MODE": "NO", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}


def outputs_of(worker: Worker, trials: Outputs) -> Outputs:
    """The worker has just run the first trial."""
    return [worker.outputs(), *map(worker.outputs_for, trials[1:])]


def in_f32(context: Context, case: Quantised, network: Network, suffix: str) -> Outputs:
    """From OpenVINO with its integer arithmetic off. They are kept until the network's file changes."""
    file = CACHE / "references" / f"{network.name}.{suffix}"
    if not file.exists() or file.stat().st_mtime < network.xml.stat().st_mtime:
        settings = {"threads": max(context.threads), **network.settings, **LITERALLY}
        with ExitStack() as stack:
            worker = Worker(
                Entry(LITERAL, context.runtimes.openvino, network.xml, network.inputs, settings), stack
            )
            outputs = outputs_of(worker, case.trials)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            for trial in outputs:
                tensors.write(stream, trial)
    with file.open("rb") as stream:
        return [tensors.read(stream) for _ in case.trials]


class Judge:
    """Admits builds of irrun whose outputs are right, and notes the distances from the float network's."""

    def __init__(self, context: Context, case: Quantised) -> None:
        self.case = case
        self.literal = in_f32(context, case, case.network, "literal")
        self.exact = in_f32(context, case, case.twin, "float") if case.twin else []
        self.distances: Row | None = None  # where to note them, which costs a run of every trial

    def __call__(self, worker: Worker) -> None:
        column, case = worker.entry.column, self.case
        noted = self.distances if column in (IRRUN, OPENVINO_DEFAULT) else None
        outputs = outputs_of(worker, case.trials if noted else case.trials[:1])
        literal, exact = self.literal[: len(outputs)], self.exact[: len(outputs)]
        if noted:
            noted.columns[column] = Measurement(distance(outputs, exact))
            noted.columns[LITERAL] = Measurement(distance(literal, exact))
        if not worker.entry.checked:
            return
        if column == IRRUN_FLOAT:
            case.network.agreement.check(outputs[0], exact[0])
        elif case.published:
            case.network.agreement.check(outputs[0], literal[0])
        else:
            check_near(outputs, literal, exact)


def entrants(context: Context, case: Quantised, threads: int, cap: str, onednn_cap: str) -> list[Entry]:
    entries = context.openvino_default(case.network, threads)
    if cap == "avx2":  # its default on such a CPU; under the cap it would still ask for bf16, and fail
        entries = [replace(entry, settings=entry.settings | F32) for entry in entries]

    entries += [context.irrun(case.network, threads)] if cap else context.builds(case.network, threads)
    if case.twin:
        entries.append(context.irrun(case.twin, threads, IRRUN_FLOAT))
    capping = ["env", f"IRRUN_MAX_ISA={cap}", f"ONEDNN_MAX_CPU_ISA={onednn_cap}"] if cap else []
    return [replace(entry, program=[*capping, *entry.program]) for entry in entries]


def measure(context: Context, case: Quantised) -> Iterator[Row]:
    name, groups, most = case.network.name, case.network.groups, max(context.threads)
    try:
        judge = Judge(context, case)
    except WorkerError as failure:
        yield Row("int8", name, most, groups, failures={IRRUN: f"no outputs to check it against: {failure}"})
        return
    for cap, onednn_cap in {"": "", **machine.lower_instruction_sets(machine.flags())}.items():
        for threads in context.threads:
            wanted = case.trained and threads == most
            judge.distances = (
                Row("int8-distance", name, threads, groups, "share", cap=cap) if wanted else None
            )
            entries = entrants(context, case, threads, cap, onednn_cap)
            yield race_admitted(Row("int8", name, threads, groups, cap=cap), entries, context.budget, judge)
            if judge.distances:
                yield judge.distances
    seconds, memory = Row("int8-startup", name, most, groups), Row("int8-memory", name, most, groups, "bytes")
    entries = [*context.builds(case.network, most), *context.openvino_default(case.network, most)]
    race_starts(seconds, memory, entries, min(context.budget.rounds, START_ROUNDS))
    yield from (seconds, memory)


def int8(context: Context) -> Iterator[Row]:
    for case in quantised.everything(context.selected):
        yield from measure(context, case)

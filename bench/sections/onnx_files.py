"""Published ONNX files, beside ONNX Runtime and beside irrun on the IR that OpenVINO converts them to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import exports
import numpy as np
from race import Agreement, Entry, race
from results import IRRUN, IRRUN_IR, ONNX_RUNTIME, Row

from .context import Context

# Dynamic quantisation turns the least difference in rounding into whole steps.
QUANTISED = Agreement(0.1)


def entrants(context: Context, export: exports.Export, threads: int) -> list[Entry]:
    inputs = list(np.load(export.file(".npz")).values())
    ours = Entry(
        IRRUN, context.runtimes.irrun, export.file(".onnx"), inputs, {"threads": threads, "reshape": 1}
    )
    entries = [ours, replace(ours, column=IRRUN_IR, model=export.file(".xml"))]
    if "onnxruntime" not in context.peers:
        return entries
    program = context.runtimes.python(ONNX_RUNTIME, "onnxruntime")
    settings = {"runtime": "onnxruntime", "threads": threads}
    return [replace(ours, column=ONNX_RUNTIME, program=program, settings=settings), *entries]


def onnx_files(context: Context) -> Iterator[Row]:
    for export in exports.ONNX_FILES:
        if context.selected(export.name, ["onnx"]) and exports.available(export):
            for threads in context.threads:
                row = Row("onnx", export.name, threads, ["onnx"])
                agreement = QUANTISED if export.quantiser else Agreement()
                yield race(row, entrants(context, export, threads), context.budget, agreement)

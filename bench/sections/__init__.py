"""The parts of the benchmark. Each yields rows of results as it measures them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from results import Row

from . import every_operator, fast, folders, footprint, generation, int8, onnx_files, operators, speed
from .context import Context

SECTIONS: dict[str, Callable[[Context], Iterator[Row]]] = {
    "latency": speed.latency,
    "fast": fast.fast,
    "throughput": speed.throughput,
    "oversubscription": speed.oversubscription,
    "startup": footprint.startup,
    "int8": int8.int8,
    "onnx": onnx_files.onnx_files,
    "folder": folders.folders,
    "generation": generation.generation,
    "size": footprint.size,
    "scaling": footprint.scaling,
    "operators": operators.operators,
    "every-operator": every_operator.every_operator,
}

"""The worker for peers that are published for Python only. usage: MODEL INPUTS runtime NAME [KEY VALUE]...

Inputs are bound beforehand, so that a timed run holds little more than one call into the peer.
"""

from __future__ import annotations

import os
import statistics
import sys
import timeit
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from . import tensors
from .specialists import Run, Settings, megengine, scipy
from .tensors import Array


def onnxruntime(model: str, inputs: list[Array], settings: Settings) -> Run:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    ort = import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = int(settings["threads"])
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
    outputs: list[Array] = session.run(None, feed)
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for port, array in zip(session.get_outputs(), outputs, strict=True):
        array.fill(0)
        binding.bind_output(port.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def run() -> list[Array]:
        session.run_with_iobinding(binding)
        return outputs

    return run


def ncnn(model: str, inputs: list[Array], settings: Settings) -> Run:
    library = import_module("ncnn")
    net = library.Net()
    net.opt.num_threads = int(settings["threads"])
    for option in ("vulkan_compute", "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(model) or net.load_model(str(Path(model).with_suffix(".bin"))):
        sys.exit("ncnn cannot load what its converter wrote")
    feed = {f"in{index}": library.Mat(batch[0]).clone() for index, batch in enumerate(inputs)}
    names = sorted(net.output_names())

    def run() -> list[Any]:
        extractor = net.create_extractor()
        for name, matrix in feed.items():
            extractor.input(name, matrix)
        return [extractor.extract(name)[1] for name in names]

    return run


def main(model: str, inputs: str, *pairs: str) -> None:
    os.setpgid(0, 0)  # a stopped process group is hung up when its parent dies
    settings = dict(zip(pairs[::2], pairs[1::2], strict=True))
    with Path(inputs).open("rb") as stream:
        arrays = [array.copy() for array in tensors.read(stream)]
    loaders = {load.__name__: load for load in (onnxruntime, ncnn, megengine, scipy)}
    run = loaders[settings["runtime"]](model, arrays, settings)
    command = "1"
    while command:
        if runs := int(command):
            print(statistics.median(timeit.repeat(run, repeat=runs, number=1)), flush=True)
        else:
            tensors.write(sys.stdout.buffer, map(np.array, run()))
        command = sys.stdin.readline()


if __name__ == "__main__":
    main(*sys.argv[1:])

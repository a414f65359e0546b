"""Runs ONNX models in irrun, as they are and converted to IR, and in ONNX Runtime."""

import hashlib
import os
from pathlib import Path

import irrun
import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper
from program import irrun as program

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape, np.float32)


def codes(dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def build(text, inputs, constants, outputs="y", opset=21, functions=""):
    """`text` is the nodes in ONNX's syntax. Inputs and constants are arrays by name."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} test () => () {{ {text} }} {functions}")
    for name, array in inputs.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, array.shape))
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(a), name) for name, a in constants.items()
    )
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    return model


def serialized(model):
    """The fuzzer starts from these."""
    data = model.SerializeToString()
    if folder := os.environ.get("IRRUN_KEEP_SEEDS"):
        Path(folder, hashlib.sha1(data).hexdigest()).write_bytes(data)
    return data


def in_onnx_runtime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def converted(model, folder):
    onnx.save(model, folder / "model.onnx")
    program("upgrade", folder / "model.onnx", folder / "model.xml")
    return folder / "model.xml"


def agrees(model, inputs, folder, tolerance=1e-4):
    """With ONNX Runtime, within a share of each output's largest value."""
    expected = in_onnx_runtime(model, inputs)
    for source in (serialized(model), converted(model, folder)):
        for got, want in zip(irrun.Network(source, threads=1)(inputs), expected, strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            margin = tolerance * np.abs(want.astype(float)).max(initial=0)
            np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=0, atol=margin)

"""The specialist operators in MegEngine, and in numpy and scipy for machines where it does not install.

The model is the layer's type, the inputs are all its operands, and its attributes are among the settings.
"""

from __future__ import annotations

import io
import json
import struct
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .tensors import Array

Settings = dict[str, str]
Run = Callable[[], list[Any]]  # gives the outputs, as anything that numpy can convert

# MegEngine's model format: the positions of fields in its tables, and its ids of the DCT and its parameters.
MODEL_OPERATORS, OPERATOR_TYPE, OPERATOR_PARAMETER_TYPE, OPERATOR_PARAMETER = 8, 6, 10, 12
DCT_TYPE, DCT_PARAMETER_TYPE = 0xE092EA591D9BBDEF, 72
BLOCK = 8


def mesh_operator(kind: str, axes: list[int]) -> Any:
    items = [(axis, False, False, False, True) for axis in axes]
    return getattr(import_module("megengine.core.ops.builtin"), kind)(items)


def dct_model(operands: list[Array], device: str) -> bytearray:
    """MegEngine's Python API lacks the DCT, but it loads model files that hold one. This saves an operator
    with the same inputs, and turns it into the DCT with default parameters."""
    graphs = import_module("megengine.core.tensor.megbrain_graph")
    table = import_module("flatbuffers.table").Table
    graph = graphs.Graph()
    x, *masks = operands
    inputs = [graph.make_h2d(dtype=x.dtype, shape=x.shape, device=device, name="x")]
    inputs += [graph.make_const(mask, dtype=mask.dtype, device=device) for mask in masks]
    model = bytearray(
        graphs.dump_graph(list(graphs.apply_normal_varnode(mesh_operator("MeshIndexing", [3, 2]), *inputs)))[
            0
        ]
    )

    root = table(model, 4 + struct.unpack_from("I", model, 4)[0])
    last = table(model, root.Indirect(root.Vector(root.Offset(MODEL_OPERATORS)) + 4 * len(inputs)))
    struct.pack_into("Q", model, last.Pos + last.Offset(OPERATOR_TYPE), DCT_TYPE)
    model[last.Pos + last.Offset(OPERATOR_PARAMETER_TYPE)] = DCT_PARAMETER_TYPE
    model += struct.pack("HHi", 4, 4, 4)  # a table without fields, after its own list of fields
    parameter = last.Pos + last.Offset(OPERATOR_PARAMETER)
    struct.pack_into("I", model, parameter, len(model) - 4 - parameter)
    struct.pack_into("I", model, 0, len(model) - 4)
    return model


def megengine(kind: str, operands: list[Array], settings: Settings) -> Run:
    library = import_module("megengine")
    core = import_module("megengine.core._imperative_rt.core2")
    device = "cpu0" if settings["threads"] == "1" else f"multithread{settings['threads']}:0"
    library.set_default_device(device)
    if kind == "DctChannelSelect":
        graph = import_module("megengine.utils.comp_graph_tools").GraphInference(
            io.BytesIO(dct_model(operands, device))
        )
        return lambda: list(graph.run(operands[0]).values())
    if kind == "RegionRestrictedConvolution":
        pad_h, pad_w = json.loads(settings["pads"])
        operands[1] = operands[1] if operands[1].ndim == 5 else operands[1][None]
        operator = import_module("megengine.core.ops.builtin").RegionRestrictedConvolution(
            pad_h=pad_h, pad_w=pad_w, sparse="group"
        )
    else:
        operator = mesh_operator(kind, json.loads(settings["axes"]))
    tensors = [library.Tensor(operand) for operand in operands]

    def run() -> list[Any]:
        outputs = list(core.apply(operator, *tensors))
        core.full_sync()
        return outputs

    return run


def region_convolution(x: Array, weights: Array, input_labels: Array, output_labels: Array) -> Array:
    """Dense or depthwise, and padded to keep the size."""
    size, (height, width) = weights.shape[-1], x.shape[2:]
    padded, labels = (
        np.pad(a[0], [(0, 0)] * (a.ndim - 3) + [(size // 2,) * 2] * 2) for a in (x, input_labels)
    )
    y = np.zeros((len(weights), height, width), np.float32)
    for row, column in np.ndindex(size, size):
        window = np.s_[..., row : row + height, column : column + width]
        kept, tap = padded[window] * (labels[window] == output_labels), weights[..., row, column]
        y += kept * tap if weights.ndim == 5 else np.tensordot(tap, kept, 1)
    return y


def dct(x: Array, offsets: Array, coefficients: Array) -> Array:
    channels, height, width = x.shape[1:]
    tiles = x.reshape(channels, height // BLOCK, BLOCK, width // BLOCK, BLOCK).astype(np.float32)
    spectra: Array = import_module("scipy.fft").dctn(tiles, axes=(2, 4), norm="ortho")
    return spectra[
        np.repeat(np.arange(channels), np.diff(offsets)), :, coefficients // BLOCK, :, coefficients % BLOCK
    ]


def mesh(kind: str, axes: list[int], data: Array, *others: Array) -> Array:
    grid: list[Array] = list(np.indices(data.shape, sparse=True))
    for axis, index in zip(axes, others[-len(axes) :], strict=True):
        shape = [-1 if other == axis else 1 for other in range(data.ndim)]
        grid[axis] = index.reshape([len(index), *shape[1:]] if index.ndim == 2 else shape)
    if len(others) == len(axes):
        return data[tuple(grid)]
    changed = data.copy()
    if "Incr" in kind:
        np.add.at(changed, tuple(grid), others[0])
    else:
        changed[tuple(grid)] = others[0]
    return changed


def scipy(kind: str, operands: list[Array], settings: Settings) -> Run:
    if kind == "RegionRestrictedConvolution":
        return lambda: [region_convolution(*operands)]
    if kind == "DctChannelSelect":
        return lambda: [dct(*operands)]
    return lambda: [mesh(kind, json.loads(settings["axes"]), *operands)]

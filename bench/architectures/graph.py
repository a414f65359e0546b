"""Builds ONNX graphs with seeded weights, in the form that PyTorch exports."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET, ONNX_IR_VERSION = 17, 8


class Graph:
    """A tensor is its name. Weights are scaled by fan-in, so that activations stay near 1 at any depth."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: list[int], element: int = onnx.TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value, name))
        return name

    def integers(self, value: int | list[int]) -> str:
        return self.constant(np.array(value, np.int64))

    def floats(self, value: float | list[float]) -> str:
        return self.constant(np.array(value, np.float32))

    def weights(self, shape: list[int], deviation: float = 0.1, mean: float = 0) -> str:
        return self.constant(self.rng.standard_normal(shape, np.float32) * deviation + mean)

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def convolution(
        self,
        x: str,
        channels: tuple[int, int],
        size: int,
        stride: int = 1,
        *,
        groups: int = 1,
        gain: float = 2,
    ) -> str:
        """With a bias: an export folds batch normalisation into the convolution before it."""
        depth = channels[0] // groups
        kernel = self.weights([channels[1], depth, size, size], math.sqrt(gain / (depth * size * size)))
        bias = self.weights([channels[1]])
        pads = [0 if size == stride else size // 2] * 4
        return self.add(
            "Conv", x, kernel, bias, kernel_shape=[size] * 2, strides=[stride] * 2, pads=pads, group=groups
        )

    def transposed_convolution(
        self, x: str, channels: tuple[int, int], size: int, stride: int, pad: int, *, bias: bool = False
    ) -> str:
        inputs = [x, self.weights([*channels, size, size], math.sqrt(2 / channels[0]) * stride / size)]
        if bias:
            inputs.append(self.weights([channels[1]]))
        return self.add(
            "ConvTranspose", *inputs, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pad] * 4
        )

    def max_pool(self, x: str, size: int, stride: int, pads: tuple[int, ...] = (0, 0, 0, 0)) -> str:
        return self.add("MaxPool", x, kernel_shape=[size] * 2, strides=[stride] * 2, pads=pads)

    def classifier(self, features: str, width: int) -> str:
        kernel = self.weights([1000, width], width**-0.5)
        return self.add("Gemm", features, kernel, self.weights([1000]), transB=1)

    def model(self, *outputs: str) -> onnx.ModelProto:
        ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "network", self.inputs, ports, self.constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=ONNX_IR_VERSION
        )
        return onnx.shape_inference.infer_shapes(model, data_prop=True)

"""Writes IR files that hold one operator, of the types that OpenVINO cannot write too."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
from workers.tensors import Array, type_name

PRECISIONS = {"f32": "FP32", "i64": "I64", "i32": "I32", "u8": "U8"}


@dataclass(frozen=True)
class Layer:
    kind: str
    version: str  # an opset, "extension", or "legacy" for IR v7
    attributes: dict[str, object]
    operands: list[Array]
    output_shape: tuple[int, ...]
    constants: tuple[int, ...] = ()  # the operands that are not inputs of the network

    @property
    def inputs(self) -> list[Array]:
        return [operand for port, operand in enumerate(self.operands) if port not in self.constants]


class Writer:
    """A tensor is the id of the layer that produces it, whose output port follows its input ports."""

    def __init__(self, version: int) -> None:
        self.net = Element("net", name="one_layer", version=str(version))
        self.layers, self.edges = SubElement(self.net, "layers"), SubElement(self.net, "edges")
        self.tensors: list[tuple[int, Array]] = []
        self.weights = bytearray()

    def add(self, kind: str, version: str, data: dict[str, object], inputs: list[int], output: Array) -> int:
        index = len(self.layers)
        layer = SubElement(
            self.layers, "layer", id=str(index), name=f"{kind}{index}", type=kind, version=version
        )
        SubElement(layer, "data", {key: str(value).strip("[]()") for key, value in data.items()})
        ports = {
            "input": [self.tensors[source][1] for source in inputs],
            "output": [output] * (kind != "Result"),
        }
        for side, arrays in ports.items():
            group = SubElement(layer, side)
            for number, array in enumerate(arrays, len(inputs) if side == "output" else 0):
                port = SubElement(group, "port", id=str(number), precision=PRECISIONS[type_name(array)])
                for size in array.shape:
                    SubElement(port, "dim").text = str(size)
        for number, source in enumerate(inputs):
            ends = zip(
                ("from-layer", "from-port", "to-layer", "to-port"),
                (source, self.tensors[source][0], index, number),
                strict=True,
            )
            SubElement(self.edges, "edge", {key: str(value) for key, value in ends})
        self.tensors.append((len(inputs), output))
        return index

    def source(self, kind: str, array: Array) -> int:
        data: dict[str, object] = {"element_type": type_name(array), "shape": list(array.shape)}
        if kind == "Const":
            data |= {"offset": len(self.weights), "size": array.nbytes}
            self.weights += array.tobytes()
        return self.add(kind, "opset1", data, [], array)


def geometry(stride: int, pad: int) -> dict[str, object]:
    return {"strides": [stride] * 2, "dilations": [1, 1], "pads_begin": [pad] * 2, "pads_end": [pad] * 2}


def write(layer: Layer, xml: Path, *, after_convolution: bool = False) -> Path:
    """The layer is named "subject".

    An identity convolution named "producer" hands over the first operand as inside a network.
    """
    legacy = layer.version == "legacy"
    writer = Writer(7 if legacy else 11)
    operands = [
        writer.source("Const" if port in layer.constants else "Input" if legacy else "Parameter", array)
        for port, array in enumerate(layer.operands)
    ]
    if after_convolution:
        x = layer.operands[0]
        identity = writer.source("Const", np.eye(x.shape[1], dtype=np.float32)[:, :, None, None])
        operands[0] = writer.add("Convolution", "opset1", geometry(1, 0), [operands[0], identity], x)
        writer.layers[-1].set("name", "producer")
    output = np.empty(layer.output_shape, np.float32)
    result = writer.add(layer.kind, layer.version, layer.attributes, operands, output)
    writer.layers[result].set("name", "subject")
    if not legacy:
        writer.add("Result", "opset1", {}, [result], output)
    ElementTree(writer.net).write(xml)
    xml.with_suffix(".bin").write_bytes(writer.weights)
    return xml

#!/usr/bin/env python3
"""Writes a small IR file for each specialist operator, beside this script or into the folder given."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from numpy.typing import NDArray

TYPES = {"float32": ("f32", "FP32"), "int32": ("i32", "I32"), "uint8": ("u8", "U8")}


@dataclass(frozen=True)
class Tensor:
    layer: int
    port: int
    shape: tuple[int, ...]
    dtype: str


class Network:
    def __init__(self, name: str, version: int = 11) -> None:
        self.name, self.legacy = name, version < 10
        self.root = Element("net", name=name, version=str(version))
        self.layers, self.edges = SubElement(self.root, "layers"), SubElement(self.root, "edges")
        self.weights = b""

    def layer(
        self,
        kind: str,
        name: str,
        inputs: list[Tensor],
        shape: tuple[int, ...],
        data: dict[str, object],
        dtype: str = "float32",
    ) -> Tensor:
        output = Tensor(len(self.layers), len(inputs), shape, dtype)
        element = SubElement(self.layers, "layer", id=str(output.layer), name=name, type=kind)
        if not self.legacy:
            is_ours = any(word in kind for word in ("Region", "Dct", "Mesh"))
            element.set("version", "extension" if is_ours else "opset1")
        if data:
            SubElement(element, "data", {key: str(value) for key, value in data.items()})
        add_ports(element, "input", inputs, 0)
        add_ports(element, "output", [] if kind == "Result" else [output], output.port)
        for port, source in enumerate(inputs):
            ends = {
                "from-layer": source.layer,
                "from-port": source.port,
                "to-layer": output.layer,
                "to-port": port,
            }
            SubElement(self.edges, "edge", {key: str(value) for key, value in ends.items()})
        return output

    def input(self, name: str, shape: tuple[int, ...], dtype: str = "float32") -> Tensor:
        if self.legacy:
            return self.layer("Input", name, [], shape, {}, dtype)
        return self.layer("Parameter", name, [], shape, described(shape, dtype), dtype)

    def constant(self, name: str, array: NDArray[Any]) -> Tensor:
        data = described(array.shape, array.dtype.name) | {"offset": len(self.weights), "size": array.nbytes}
        self.weights += array.tobytes()
        return self.layer("Const", name, [], array.shape, data, array.dtype.name)

    def giving(self, *outputs: Tensor) -> Network:
        for index, output in enumerate(outputs):
            self.layer("Result", f"result{index}", [output], (), {})
        return self

    def save(self, folder: Path) -> None:
        indent(self.root)
        ElementTree(self.root).write(folder / f"{self.name}.xml", encoding="utf-8", xml_declaration=True)
        if self.weights:
            (folder / f"{self.name}.bin").write_bytes(self.weights)


def described(shape: tuple[int, ...], dtype: str) -> dict[str, object]:
    return {"element_type": TYPES[dtype][0], "shape": ",".join(map(str, shape))}


def add_ports(layer: Element, side: str, tensors: list[Tensor], first: int) -> None:
    if not tensors:
        return
    ports = SubElement(layer, side)
    for number, tensor in enumerate(tensors, first):
        port = SubElement(ports, "port", id=str(number), precision=TYPES[tensor.dtype][1])
        for size in tensor.shape:
            SubElement(port, "dim").text = str(size)


def per_channel(taps: list[float]) -> NDArray[np.float32]:
    """The same separable filter for each of three channels."""
    return np.tile(np.outer(taps, taps).astype(np.float32), (3, 1, 1, 1, 1))


def resample() -> Network:
    """Halves a picture, with antialiasing."""
    net = Network("resample", version=7)
    data: dict[str, object] = {"type": "caffe.ResampleParameter.LINEAR", "antialias": 1, "factor": 0.5}
    net.layer("Resample", "halved", [net.input("picture", (1, 3, 64, 64))], (1, 3, 32, 32), data)
    return net


def backward_data() -> Network:
    """Doubles a picture, bilinearly."""
    net = Network("backward_data")
    inputs = [
        net.input("picture", (1, 3, 64, 64)),
        net.constant("tent", per_channel([0.25, 0.75, 0.75, 0.25])),
    ]
    data: dict[str, object] = {"strides": "2,2", "dilations": "1,1", "pads_begin": "1,1", "pads_end": "1,1"}
    return net.giving(net.layer("GroupConvolutionBackpropData", "doubled", inputs, (1, 3, 128, 128), data))


def masked_blur() -> Network:
    """Gives each pixel the mean of those in its 9x9 window that have its label."""
    net = Network("masked_blur")
    picture, mask = net.input("picture", (1, 3, 64, 64)), net.input("mask", (1, 64, 64), "uint8")
    box = net.constant("box", per_channel([1] * 9))
    ones = net.layer(
        "Power", "ones", [picture, net.constant("zero", np.zeros(1, np.float32))], picture.shape, {}
    )
    parts = [
        net.layer("RegionRestrictedConvolution", name, [x, box, mask, mask], x.shape, {"pads": "4,4"})
        for name, x in (("sum", picture), ("count", ones))
    ]
    return net.giving(net.layer("Divide", "blurred", parts, picture.shape, {}))


def region_gradients() -> Network:
    """The gradients of a region-restricted 3x3 convolution."""
    net = Network("region_gradients")
    x, w, dy = net.input("x", (1, 2, 8, 8)), net.input("w", (4, 2, 3, 3)), net.input("dy", (1, 4, 6, 6))
    labels = [net.input("rin", (1, 8, 8), "int32"), net.input("rout", (1, 6, 6), "int32")]
    kind = "RegionRestrictedConvolutionBackward"
    return net.giving(
        net.layer(f"{kind}Data", "dx", [w, dy, *labels], x.shape, {}),
        net.layer(f"{kind}Filter", "dw", [x, dy, *labels], w.shape, {"filter_shape": "4,2,3,3"}),
    )


def dct_channel_select() -> Network:
    """Keeps the 2x2 lowest frequencies of the first channel, and the means of the others."""
    net = Network("dct_channel_select")
    inputs = [
        net.input("picture", (1, 3, 64, 64), "uint8"),
        net.constant("mask_offset", np.array([0, 4, 5, 6], np.int32)),
        net.constant("mask_val", np.array([0, 1, 8, 9, 0, 0], np.int32)),
    ]
    return net.giving(net.layer("DctChannelSelect", "coefficients", inputs, (1, 6, 8, 8), {"block_size": 8}))


def mesh_indexing(prefix: str) -> Network:
    """Reads, increments and sets the crossings of two rows and three columns."""
    net = Network(f"{prefix.lower()}_mesh_indexing".lstrip("_"))
    batch = (2,) if prefix else ()
    data, value = net.input("data", (2, 5, 6)), net.input("value", (2, 2, 3))
    indices = [net.input("rows", (*batch, 2), "int32"), net.input("columns", (*batch, 3), "int32")]
    axes: dict[str, object] = {"axes": "1,2"}
    return net.giving(
        net.layer(f"{prefix}MeshIndexing", "read", [data, *indices], value.shape, axes),
        net.layer(f"{prefix}IncrMeshIndexing", "incremented", [data, value, *indices], data.shape, axes),
        net.layer(f"{prefix}SetMeshIndexing", "set", [data, value, *indices], data.shape, axes),
    )


def networks() -> Iterator[Network]:
    yield from (resample(), backward_data(), masked_blur(), region_gradients(), dct_channel_select())
    yield from map(mesh_indexing, ("", "Batched"))


if __name__ == "__main__":
    for network in networks():
        network.save(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)

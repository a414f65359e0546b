#!/usr/bin/env python3
"""Trains super_resolution.xml and .bin, a x2 enlarger in IR v7, on drawn pictures.

picture -+- Power - (3x3 Convolution - ReLU) x 4 - 4x4 Deconvolution, stride 2 -+- Eltwise - Clamp
         +- Resample, linear ---------------------------------------------------+

The convolutions learn what bilinear enlargement misses. Arrays are NHWC, in BGR order. Training needs numpy
and Pillow, and takes about ten minutes on one core.
"""

from __future__ import annotations

import math
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pictures
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[np.float32]

CHANNELS = (3, 32, 32, 32, 32)
STEPS, BATCH, PATCH, PICTURE = 12_000, 8, 20, 128
LEARNING_RATE = 2e-3
UNIT = 128.0  # the network computes on pixel / UNIT - 1
FILE_SIZE = 128  # the input height and width in the file; --shape changes them


def windows(x: Array, size: int, stride: int = 1) -> Array:
    """Each size x size window of x, padded by one pixel, as a row."""
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    views = sliding_window_view(padded, (1, size, size, x.shape[3]))[:, ::stride, ::stride]
    return views.reshape(-1, size * size * x.shape[3])


def convolve(rows: Array, kernel: Array) -> Array:
    """Windows of a batch of patches times a [height, width, in, out] kernel."""
    return (rows @ kernel.reshape(rows.shape[1], -1)).reshape(BATCH, PATCH, PATCH, -1)


def deconvolve(x: Array, kernel: Array) -> Array:
    """The adjoint of a 4x4 convolution of stride 2; the kernel is [height, width, out, in]."""
    taps = np.tensordot(kernel, x, (3, 3))
    y = np.zeros((3, BATCH, 2 * PATCH + 2, 2 * PATCH + 2), np.float32)
    for row, column in np.ndindex(4, 4):
        y[:, :, row : row + 2 * PATCH : 2, column : column + 2 * PATCH : 2] += taps[row, column]
    return y[:, :, 1:-1, 1:-1].transpose(1, 2, 3, 0)


def gradients(
    kernels: list[Array], biases: list[Array], x: Array, target: Array
) -> tuple[float, list[Array]]:
    """The mean squared error of a batch, and the gradients of a smooth L1 loss: kernels, then biases."""
    tape = []
    for kernel, bias in zip(kernels[:-1], biases, strict=True):
        rows = windows(x, 3)
        x = np.maximum(convolve(rows, kernel) + bias, 0)
        tape.append((rows, x))
    error = deconvolve(x, kernels[-1]) - target

    upstream = windows(error / np.sqrt(error**2 + 1e-3) / error.size, 4, stride=2)
    by_kernel = [(upstream.T @ x.reshape(len(upstream), -1)).reshape(kernels[-1].shape)]
    by_bias: list[Array] = []
    dy = convolve(upstream, kernels[-1])
    for layer in reversed(range(len(tape))):
        rows, y = tape[layer]
        dy *= y > 0
        by_kernel.insert(0, (rows.T @ dy.reshape(len(rows), -1)).reshape(kernels[layer].shape))
        by_bias.insert(0, dy.sum((0, 1, 2)))
        if layer:
            dy = convolve(windows(dy, 3), kernels[layer][::-1, ::-1].swapaxes(2, 3))
    return float(np.mean(error**2)), by_kernel + by_bias


def example(seed: int) -> tuple[Array, Array]:
    """A halved picture, and what its bilinear enlargement lacks."""
    original = pictures.draw(seed, PICTURE)
    small = pictures.halve(original, Image.Resampling.BICUBIC if seed % 4 else Image.Resampling.BOX)
    bilinear = small.resize(original.size, Image.Resampling.BILINEAR)
    x, y, base = (
        np.asarray(p, np.float32)[..., ::-1] / np.float32(UNIT) for p in (small, original, bilinear)
    )
    return x - 1, y - base


def sample(rng: np.random.Generator, examples: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    inputs, targets = [], []
    for index in rng.integers(len(examples), size=BATCH):
        top, left = rng.integers(PICTURE // 2 - PATCH + 1, size=2)
        turns = int(rng.integers(4))
        x, y = examples[index]
        inputs.append(np.rot90(x[top : top + PATCH, left : left + PATCH], turns))
        targets.append(np.rot90(y[2 * top : 2 * (top + PATCH), 2 * left : 2 * (left + PATCH)], turns))
    return np.stack(inputs), np.stack(targets)


def train() -> tuple[list[Array], list[Array]]:
    """Adam, with a short warm-up and a cosine decay."""
    rng = np.random.default_rng(2)
    examples = [example(seed) for seed in pictures.TRAINING_SEEDS]
    kernels = [
        rng.standard_normal((3, 3, a, b), np.float32) / math.sqrt(9 * a) for a, b in pairwise(CHANNELS)
    ]
    kernels.append(np.zeros((4, 4, 3, CHANNELS[-1]), np.float32))
    biases: list[Array] = [np.zeros(count, np.float32) for count in CHANNELS[1:]]
    state = [(value, np.zeros_like(value), np.zeros_like(value)) for value in kernels + biases]
    errors = []
    for step in range(1, STEPS + 1):
        error, slopes = gradients(kernels, biases, *sample(rng, examples))
        rate = LEARNING_RATE * min(1, step / 200) * (1 + math.cos(math.pi * step / STEPS)) / 2
        for (value, mean, square), slope in zip(state, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
        errors.append(error)
        if step % 1000 == 0:
            print(
                f"step {step}: {20 * math.log10(255 / UNIT / np.mean(errors[-1000:]) ** 0.5):.2f} dB",
                flush=True,
            )
    return kernels, biases


class LegacyIr:
    """An IR v7 file under construction. A tensor is the id of the layer that produces it."""

    def __init__(self) -> None:
        self.net = ElementTree.Element("net", name="super_resolution", version="7")
        self.layers = ElementTree.SubElement(self.net, "layers")
        self.edges = ElementTree.SubElement(self.net, "edges")
        self.weights = bytearray()
        self.ports: list[tuple[int, tuple[int, ...]]] = []

    def add(
        self, kind: str, name: str, inputs: list[int], dims: tuple[int, ...], data: dict[str, str]
    ) -> int:
        index = len(self.ports)
        layer = ElementTree.SubElement(self.layers, "layer", id=str(index), name=name, type=kind)
        if data:
            ElementTree.SubElement(layer, "data", data)
        if inputs:
            group = ElementTree.SubElement(layer, "input")
        for port, source in enumerate(inputs):
            source_port, source_dims = self.ports[source]
            self.add_port(group, port, source_dims)
            ends = {"from-layer": source, "from-port": source_port, "to-layer": index, "to-port": port}
            ElementTree.SubElement(self.edges, "edge", {key: str(value) for key, value in ends.items()})
        self.add_port(ElementTree.SubElement(layer, "output"), len(inputs), dims)
        self.ports.append((len(inputs), dims))
        return index

    @staticmethod
    def add_port(group: ElementTree.Element, index: int, dims: tuple[int, ...]) -> None:
        port = ElementTree.SubElement(group, "port", id=str(index), precision="FP32")
        for dim in dims:
            ElementTree.SubElement(port, "dim").text = str(dim)

    def add_blobs(self, layer: int, **blobs: Array) -> None:
        group = ElementTree.SubElement(self.layers[layer], "blobs")
        for tag, blob in blobs.items():
            ElementTree.SubElement(
                group, tag, offset=str(len(self.weights)), size=str(blob.nbytes), precision="FP32"
            )
            self.weights += blob.astype("<f4").tobytes()

    def save(self, path: Path) -> None:
        ElementTree.indent(self.net)
        path.write_text(ElementTree.tostring(self.net, "unicode", xml_declaration=True) + "\n")
        path.with_suffix(".bin").write_bytes(self.weights)


def geometry(kernel: int, stride: int, channels: int) -> dict[str, str]:
    pairs = {"kernel": kernel, "strides": stride, "dilations": 1, "pads_begin": 1, "pads_end": 1}
    return {key: f"{value},{value}" for key, value in pairs.items()} | {"group": "1", "output": str(channels)}


def export(kernels: list[Array], biases: list[Array]) -> LegacyIr:
    ir = LegacyIr()
    small, large = (1, 3, FILE_SIZE, FILE_SIZE), (1, 3, 2 * FILE_SIZE, 2 * FILE_SIZE)
    picture = ir.add("Input", "picture", [], small, {})
    x = ir.add("Power", "normalise", [picture], small, {"power": "1", "scale": str(1 / UNIT), "shift": "-1"})
    for index, bias in enumerate(biases):
        dims = (1, len(bias), FILE_SIZE, FILE_SIZE)
        x = ir.add("Convolution", f"convolution{index}", [x], dims, geometry(3, 1, len(bias)))
        ir.add_blobs(x, weights=kernels[index].transpose(3, 2, 0, 1), biases=bias)
        x = ir.add("ReLU", f"relu{index}", [x], dims, {})
    detail = ir.add("Deconvolution", "detail", [x], large, geometry(4, 2, 3))
    ir.add_blobs(detail, weights=kernels[-1].transpose(3, 2, 0, 1) * np.float32(UNIT))
    linear = {"type": "caffe.ResampleParameter.LINEAR", "antialias": "0", "factor": "2"}
    bilinear = ir.add("Resample", "bilinear", [picture], large, linear)
    total = ir.add("Eltwise", "sum", [detail, bilinear], large, {"operation": "sum"})
    ir.add("Clamp", "enlarged", [total], large, {"min": "0", "max": "255"})
    return ir


if __name__ == "__main__":
    export(*train()).save(Path(__file__).with_name("super_resolution.xml"))

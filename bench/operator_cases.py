"""The shapes and data of the operator tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from one_layer import Layer, geometry
from workers.tensors import Array

REGION_CHANNELS, REGION_SIDE = 64, 56
ZIGZAG = (0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5)


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@dataclass(frozen=True)
class MatMul:
    origin: str
    rows: int
    depth: int
    columns: int

    @property
    def name(self) -> str:
        return f"MatMul, {self.origin}: {self.rows} rows, {self.depth} to {self.columns}"

    def layer(self) -> Layer:
        operands = [normal(self.rows, self.depth), normal(self.columns, self.depth)]
        attributes: dict[str, object] = {"transpose_a": "false", "transpose_b": "true"}
        return Layer("MatMul", "opset1", attributes, operands, (self.rows, self.columns), (1,))


@dataclass(frozen=True)
class Convolution:
    inputs: int
    outputs: int
    side: int
    kernel: int
    stride: int = 1

    @property
    def name(self) -> str:
        shape = f"{self.inputs} to {self.outputs} at {self.side}x{self.side}"
        return f"Convolution: {shape}, k{self.kernel} s{self.stride}"

    def layer(self) -> Layer:
        side = (self.side - 1) // self.stride + 1
        operands = [
            normal(1, self.inputs, self.side, self.side),
            normal(self.outputs, self.inputs, self.kernel, self.kernel),
        ]
        attributes = geometry(self.stride, self.kernel // 2)
        return Layer("Convolution", "opset1", attributes, operands, (1, self.outputs, side, side), (1,))


PRODUCTS: tuple[MatMul | Convolution, ...] = (
    MatMul("classifier", 1, 2048, 1000),
    MatMul("MiniLM", 128, 384, 1536),
    MatMul("ViT", 197, 3072, 768),
    Convolution(3, 64, 224, 7, 2),
    Convolution(64, 64, 56, 3),
    Convolution(256, 512, 14, 3, 2),
    Convolution(512, 128, 28, 1),
)


@dataclass(frozen=True)
class BackwardData:
    origin: str
    inputs: int
    outputs: int
    side: int
    kernel: int
    stride: int
    pad: int
    output_padding: int = 0

    @property
    def name(self) -> str:
        shape = f"{self.inputs} to {self.outputs} at {self.side}x{self.side}"
        return f"{self.origin}: {shape}, k{self.kernel} s{self.stride}"

    def layer(self) -> Layer:
        side = (self.side - 1) * self.stride + self.kernel - 2 * self.pad + self.output_padding
        attributes = geometry(self.stride, self.pad) | {"output_padding": [self.output_padding] * 2}
        operands = [
            normal(1, self.inputs, self.side, self.side),
            normal(self.inputs, self.outputs, self.kernel, self.kernel),
        ]
        return Layer(
            "ConvolutionBackpropData", "opset1", attributes, operands, (1, self.outputs, side, side), (1,)
        )


BACKWARD_DATA = (
    BackwardData("GAN", 100, 512, 1, 4, 1, 0),
    BackwardData("GAN", 512, 256, 4, 4, 2, 1),
    BackwardData("GAN", 256, 128, 8, 4, 2, 1),
    BackwardData("GAN", 128, 64, 16, 4, 2, 1),
    BackwardData("GAN", 64, 3, 32, 4, 2, 1),
    BackwardData("decoder", 256, 128, 32, 2, 2, 0),
    BackwardData("decoder", 64, 32, 128, 2, 2, 0),
    BackwardData("decoder", 128, 64, 64, 3, 2, 1, 1),
    BackwardData("decoder", 256, 256, 14, 3, 1, 1),
    BackwardData("decoder", 64, 64, 56, 3, 1, 1),
)


@dataclass(frozen=True)
class Resample:
    method: str  # nearest, linear or antialiased
    channels: int
    side: int
    factor: float

    @property
    def name(self) -> str:
        return f"{self.method} x{self.factor:g}, {self.channels} at {self.side}x{self.side}"

    def layer(self) -> Layer:
        side = round(self.side * self.factor)
        kind = f"caffe.ResampleParameter.{'NEAREST' if self.method == 'nearest' else 'LINEAR'}"
        attributes = {"type": kind, "antialias": int(self.method == "antialiased"), "factor": self.factor}
        x = normal(1, self.channels, self.side, self.side)
        return Layer("Resample", "legacy", attributes, [x], (1, self.channels, side, side))

    def interpolations(self) -> Iterator[Layer]:
        """Each mode of Interpolate that gives the same values. On the CPU, "linear" ignores `antialias`."""
        modes = {
            "nearest": ["nearest"],
            "linear": ["linear", "linear_onnx"],
            "antialiased": ["bilinear_pillow"],
        }
        resample = self.layer()
        operands = [*resample.operands, np.array(resample.output_shape[2:]), np.array([2, 3])]
        for mode in modes[self.method]:
            attributes: dict[str, object] = {
                "mode": mode,
                "shape_calculation_mode": "sizes",
                "coordinate_transformation_mode": "half_pixel",
                "nearest_mode": "round_prefer_ceil",
                "antialias": str(self.method == "antialiased").lower(),
            }
            yield Layer("Interpolate", "opset11", attributes, operands, resample.output_shape, (1, 2))


RESAMPLE = (
    Resample("nearest", 64, 56, 2),
    Resample("nearest", 64, 28, 4),
    Resample("linear", 64, 56, 2),
    Resample("linear", 64, 28, 4),
    Resample("linear", 3, 256, 2),
    Resample("antialiased", 64, 112, 0.5),
    Resample("antialiased", 3, 512, 0.25),
)


@dataclass(frozen=True)
class Region:
    kernel: int
    depthwise: bool
    labels: str  # blobs or random

    @property
    def name(self) -> str:
        return (
            f"region {self.kernel}x{self.kernel} {'depthwise' if self.depthwise else 'dense'}, {self.labels}"
        )

    def mask(self) -> Array:
        rng = np.random.default_rng(1)
        if self.labels == "random":
            return rng.integers(3, size=(1, REGION_SIDE, REGION_SIDE), dtype=np.int32)
        # Each pixel belongs to the nearest of five centres.
        offsets = np.indices((REGION_SIDE, REGION_SIDE)) - rng.uniform(0, REGION_SIDE, (5, 2, 1, 1))
        nearest: Array = np.square(offsets).sum(1).argmin(0)
        return nearest[None].astype(np.int32)

    def dense(self) -> Layer:
        x = normal(1, REGION_CHANNELS, REGION_SIDE, REGION_SIDE)
        weights = normal(
            REGION_CHANNELS, *((1, 1) if self.depthwise else (REGION_CHANNELS,)), self.kernel, self.kernel
        )
        kind = "GroupConvolution" if self.depthwise else "Convolution"
        return Layer(kind, "opset1", geometry(1, self.kernel // 2), [x, weights], x.shape, (1,))

    def layer(self) -> Layer:
        """The labels are inputs, so nothing can be derived from them ahead of a run."""
        dense = self.dense()
        return replace(
            dense,
            kind="RegionRestrictedConvolution",
            version="extension",
            attributes={"pads": [self.kernel // 2] * 2},
            operands=[*dense.operands, self.mask(), self.mask()],
        )


REGION = tuple(
    Region(kernel, kernel > 3, labels) for labels in ("blobs", "random") for kernel in (3, 7, 15, 31)
)


def dct(side: int, *channels: tuple[int, ...]) -> Layer:
    x = np.random.default_rng(0).integers(256, size=(1, len(channels), side, side), dtype=np.uint8)
    offsets = np.cumsum([0, *map(len, channels)], dtype=np.int32)
    operands: list[Array] = [x, offsets, np.concatenate(channels, dtype=np.int32)]
    return Layer(
        "DctChannelSelect", "extension", {}, operands, (1, int(offsets[-1]), side // 8, side // 8), (1, 2)
    )


def mesh(kind: str, shape: tuple[int, ...], lengths: dict[int, int]) -> Layer:
    """`lengths` maps axes to the lengths of their indices, which are distinct within each."""
    rng = np.random.default_rng(0)
    batch = shape[:1] if kind.startswith("Batched") else ()
    indices = [
        rng.random((*batch, shape[axis])).argsort()[..., :length].astype(np.int32)
        for axis, length in lengths.items()
    ]
    selected = tuple(lengths.get(axis, size) for axis, size in enumerate(shape))
    values = [] if kind in ("MeshIndexing", "BatchedMeshIndexing") else [normal(*selected)]
    operands = [normal(*shape), *values, *indices]
    return Layer(kind, "extension", {"axes": list(lengths)}, operands, shape if values else selected)


def specialists() -> Iterator[tuple[str, str, Layer]]:
    """The group, name and layer of each case for MegEngine."""
    for case in (Region(3, depthwise=False, labels="blobs"), Region(7, depthwise=True, labels="random")):
        yield "region", case.name, case.layer()
    yield "dct", "DCT, 32 of 192 channels at 448x448", dct(448, ZIGZAG, ZIGZAG[:8], ZIGZAG[:8])
    yield "dct", "DCT, all 192 channels at 448x448", dct(448, *[tuple(range(64))] * 3)
    shape = (4, 64, 56, 56)
    yield "mesh", "MeshIndexing of channels", mesh("MeshIndexing", shape, {1: 48})
    for kind in ("MeshIndexing", "BatchedMeshIndexing", "IncrMeshIndexing", "BatchedSetMeshIndexing"):
        yield "mesh", f"{kind} of rows and columns", mesh(kind, shape, {2: 40, 3: 40})

"""Common layers on the shapes and types that fill vectors badly: short axes, few channels, and integers."""

from __future__ import annotations

from collections.abc import Iterator

from .case import Case, boolean, case, const, f32, i32, i64, u8, weights
from .tensor import PICTURE

HEAT_MAP, POINTS = f32(1, 1, 480, 640), f32(65536, 3)


def moves() -> Iterator[Case]:
    for kind, picture in (("f32", f32(*PICTURE)), ("u8", u8(*PICTURE))):
        yield case(f"Slice: {kind} colours reversed", picture, [2], [-9], [-1], [3])
        yield case(f"Slice: {kind} picture mirrored", picture, [-1], [-9999], [-1], [2])
        yield case(f"Split: {kind} colours", picture, 3, num_splits=3)
        yield case(f"Pad: {kind} picture", picture, [0, 8, 8, 0], [0, 8, 8, 0], pad_mode="constant")
    yield case("Concat: u8 colours", *[u8(1, 480, 640, 1)] * 3, axis=3)
    yield case("Slice: every other", f32(12, 256, 64), [1], [64], [2], [2])
    yield case("Broadcast: pairs", f32(65536, 1), [65536, 2])
    yield case("Broadcast: i64", i64(512, 1), [512, 256])
    yield case("Transpose: i64", i64(65536, 2), [1, 0])
    yield case("Transpose: small matrices", f32(16384, 3, 3), [0, 2, 1])
    yield case("Gather: i64", i64(50000), i64(65536, high=49999), 0)
    yield case("Gather: points", POINTS, i32(65536, high=65535), 0)
    yield case("Gather: a colour table", u8(256), i32(480, 640, high=255), 0)


def statistics() -> Iterator[Case]:
    yield case("ReduceMax: u8", u8(*PICTURE), [1, 2])
    yield case("ReduceMean: colours", f32(*PICTURE), [1, 2])
    yield case("ReduceSum: short i32", i32(65536, 4), [1])
    yield case("ReduceLogicalOr: short", boolean(65536, 4), [1])
    yield case("ReduceMax: sixteen", f32(16384, 16), [1])
    yield case("ReduceL2: points", POINTS, [1])
    yield case("NormalizeL2: points", POINTS, [1], eps=1e-6, eps_mode="add")
    yield case("Softmax: sixteen", f32(16384, 16), axis=1)
    yield case("Softmax: four apart", f32(2048, 32, 4), axis=1)
    standard = {"normalize_variance": True, "eps": 1e-5, "eps_mode": "inside_sqrt"}
    yield case("MVN: sixteen", f32(16384, 16), [1], **standard)
    yield case("MVN: colours", f32(*PICTURE), [1, 2], **standard)
    yield case("TopK: best i32", i32(256, 768, high=99999), 1, axis=1, mode="max", sort="value", stable=True)
    yield case("TopK: best of 80", f32(8400, 80), 1, axis=1, mode="max", sort="value", stable=True)
    yield case("TopK: by index", f32(4096, 32), 4, axis=1, mode="max", sort="index", stable=True)
    yield case("CumSum: one line", f32(131072), 0)


def windows() -> Iterator[Case]:
    same = {"kernel": [9, 9], "strides": [1, 1], "pads_begin": [4, 4], "pads_end": [4, 4]}
    yield case("MaxPool-1: a heat map", HEAT_MAP, **same)
    halves = {
        "kernel": [2, 2],
        "strides": [2, 2],
        "pads_begin": [0, 0],
        "pads_end": [0, 0],
        "exclude-pad": True,
    }
    yield case("AvgPool-14: a picture", f32(1, 3, 480, 640), **halves)
    along = {"kernel": [3], "strides": [2], "pads_begin": [1], "pads_end": [1]}
    yield case("MaxPool-1: one axis", f32(1, 64, 4000), **along)
    sized = {"shape_calculation_mode": "sizes"}
    yield case("Interpolate: a heat map", HEAT_MAP, [200, 200], [2, 3], mode="linear_onnx", **sized)
    yield case("Interpolate: labels", i32(1, 1, 128, 128), [512, 512], [2, 3], mode="nearest", **sized)
    yield case("Interpolate: u8 planes", u8(1, 3, 360, 480), [224, 224], [2, 3], mode="linear_onnx", **sized)
    yield case(
        "Interpolate: a volume", f32(1, 8, 16, 16, 16), [32] * 3, [2, 3, 4], mode="linear_onnx", **sized
    )
    yield case("Interpolate: a sound", f32(1, 1, 400), [120000], [2], mode="linear_onnx", **sized)


def thin() -> Iterator[Case]:
    yield from moves()
    yield from statistics()
    yield from windows()
    yield case("Select: by row", boolean(65536, 1), POINTS, 0.0)
    yield case("Greater: points", POINTS, const(f32(3)))
    yield case("Power: i32", i32(256, 768), const(i32(low=2, high=2)))
    yield case("MatMul: i64", i64(64, 64), i64(64, 64))
    yield case("MatMul: dot products", f32(8192, 1, 32), f32(8192, 32, 1))
    yield case("MatMul: one column", f32(16384, 16), weights(16, 1))

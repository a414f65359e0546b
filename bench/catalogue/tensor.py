"""Element-wise, movement, indexing and statistics layers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .case import (
    Case,
    Node,
    boolean,
    case,
    const,
    f16,
    f32,
    fractions,
    given,
    graph,
    i32,
    i64,
    layer,
    positive,
    u8,
    unchecked,
)

MAP, TOKENS, PICTURE = (1, 64, 56, 56), (1, 256, 768), (1, 480, 640, 3)
X, T = f32(*MAP), f32(*TOKENS)


def functions() -> Iterator[Case]:
    for kind in (
        "Abs Asinh Atan Ceiling Cos Cosh Erf Exp Floor HSigmoid HSwish IsFinite IsNaN Mish Negative Relu "
        "Sigmoid Sign Sin Sinh SoftPlus SoftSign Swish Tan Tanh"
    ).split():
        yield case(kind, X)
    for kind in ("Acos", "Asin", "Atanh"):
        yield case(kind, f32(*MAP, low=-0.9, high=0.9))
    for kind in ("Acosh", "Log", "Sqrt"):
        yield case(kind, f32(*MAP, low=1, high=9))
    yield case("IsInf", X, detect_negative=True, detect_positive=True)
    yield case("Clamp", X, min=-1.0, max=1.0)
    yield case("Clamp: i32", i32(*MAP), min=10.0, max=50.0)
    yield case("Abs: i32", i32(*MAP, low=-99))
    yield case("Elu", X, alpha=1.0)
    yield case("Gelu", X, approximation_mode="ERF")
    yield case("HardSigmoid", X, 0.2, 0.5)
    yield case("Selu", X, [1.67], [1.05])
    yield case("Round", X, mode="half_to_even")
    yield case("Round: away from zero", X, mode="half_away_from_zero")
    yield case("LogicalNot", boolean(*MAP))
    yield case("BitwiseNot", i32(*MAP))


def conversions() -> Iterator[Case]:
    levels = f32(*MAP, low=0, high=255)
    for kind in ("u8", "i32", "i64", "f16", "boolean"):
        yield case(f"Convert: f32 to {kind}", levels, destination_type=kind)
    for kind, source in {"u8": u8, "i32": i32, "i64": i64, "f16": f16, "boolean": boolean}.items():
        yield case(f"Convert: {kind} to f32", source(*MAP), destination_type="f32")
    yield case("ConvertLike", i64(*MAP), np.int32(0))
    yield unchecked(case("FakeQuantize", X, -1.0, 1.0, -1.0, 1.0, levels=256))
    for kind in ("NV12toRGB", "I420toBGR"):
        yield case(kind, u8(1, 720, 640, 1))
    yield case("ConvertPromoteTypes", X, u8(*MAP))
    yield case("NV12toBGR: f32 planes", f32(1, 480, 640, 1, high=255), f32(1, 240, 320, 2, high=255))
    yield case("I420toRGB: f32", f32(1, 720, 640, 1, high=255))


def elementwise() -> Iterator[Case]:
    yield from functions()
    yield from conversions()
    for kind in "Add Subtract Multiply Divide Maximum Minimum SquaredDifference Mod FloorMod".split():
        yield case(kind, X, positive(*MAP))
    for kind in "Equal NotEqual Less LessEqual Greater GreaterEqual".split():
        yield case(kind, X, X)
    for kind in "LogicalAnd LogicalOr LogicalXor Xor-1".split():
        yield case(kind, boolean(*MAP), boolean(*MAP))
    for kind in "BitwiseAnd BitwiseOr BitwiseXor BitwiseLeftShift BitwiseRightShift".split():
        yield case(kind, i32(*MAP), i32(*MAP, high=7))
    for kind in "Add Multiply Divide FloorMod Equal".split():
        yield case(f"{kind}: i32", i32(*MAP), np.int32(7))
        yield case(f"{kind}: i64", i64(*MAP), 7)
    yield case("FloorMod: by a number", X, 0.25)
    yield case("Maximum: u8", u8(*MAP), u8(*MAP))
    yield case("Multiply: by channel", X, f32(1, 64, 1, 1))
    yield case("Subtract: from pixels", f32(*PICTURE), const(f32(3)))
    yield case("Subtract: all pairs of points", f32(256, 1, 2), f32(1, 256, 2))
    yield case("Divide: boxes by a column", f32(25200, 4), positive(25200, 1))
    yield case("Power", positive(*MAP), X)
    for exponent in (2.0, 4.0, 2.2):
        yield case(f"Power: {exponent:g}", positive(*MAP), exponent)
    yield case("PRelu", X, const(f32(64)))
    yield case("Select", boolean(*MAP), X, X)
    yield case("Select: a mask of attention", boolean(1, 1, 128, 128), f32(1, 12, 128, 128), -1e4)


def count_from(start: Node) -> Node:
    return layer("Range", layer("Squeeze", start, [0]), 100000, 1, output_type="i32")


def movement() -> Iterator[Case]:
    yield case("Reshape", X, [1, 64, -1], special_zero=False)
    yield case("Squeeze", X, [0])
    yield case("Unsqueeze", X, [0])
    yield case("Identity", X)
    yield case("ShapeOf", X, output_type="i64")
    yield case("Transpose", X, [0, 2, 3, 1])
    yield case("Transpose: heads", f32(1, 256, 12, 64), [0, 2, 1, 3])
    yield case("Transpose: f32 picture", f32(*PICTURE), [0, 3, 1, 2])
    yield case("Transpose: u8 picture", u8(*PICTURE), [0, 3, 1, 2])
    yield case("Transpose: u8 planes", u8(1, 3, 480, 640), [0, 2, 3, 1])
    yield case("ShuffleChannels", X, axis=1, group=2)
    for kind in ("DepthToSpace", "SpaceToDepth"):
        yield case(kind, X, block_size=2, mode="depth_first")
    yield case("SpaceToBatch", X, [1, 1, 2, 2], [0, 0, 2, 2], [0, 0, 2, 2])
    yield case("BatchToSpace", f32(4, 64, 30, 30), [1, 1, 2, 2], [0, 0, 2, 2], [0, 0, 2, 2])
    yield case("Concat", X, X, axis=1)
    yield case("Concat: columns", *[f32(25200, 1)] * 4, axis=1)
    yield case("Split", T, 2, num_splits=3)
    yield case("VariadicSplit", f32(1, 6300, 85), 2, [2, 2, 81])
    yield case("Tile", f32(1, 64, 28, 28), [1, 1, 2, 2])
    yield case("Broadcast", f32(1, 64, 1, 1), list(MAP))
    yield case("Broadcast: boolean", boolean(512, 1), [512, 512])
    yield case("Slice", T, [0], [384], [1], [2])
    unmasked = dict.fromkeys(("begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask"), (0,) * 4)
    picture = f32(1, 3, 416, 416)
    yield case("StridedSlice", picture, [0] * 4, [999] * 4, [1, 1, 2, 2], ellipsis_mask=[0] * 4, **unmasked)
    yield case("SliceScatter", T, f32(1, 64, 768), [8], [72], [1], [1])
    yield case("Reverse-1", X, [3], mode="index")
    yield case("Roll", f32(1, 56, 56, 96), [-3, -3], [1, 2])
    for mode in ("constant", "edge", "reflect"):
        yield case(f"Pad: {mode}", X, [0, 0, 2, 2], [0, 0, 2, 2], pad_mode=mode)
    window = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1]}
    yield case("Col2Im", f32(1, 32 * 9, 784), [28, 28], [3, 3], **window)
    patches = {"sizes": [3, 3], "strides": [1, 1], "rates": [1, 1], "auto_pad": "same_upper"}
    yield case("ExtractImagePatches", f32(1, 16, 56, 56), **patches)
    yield graph("Range", count_from, given([0]))
    yield case("Eye", 512, 512, given([0]), output_type="f32")
    yield case("OneHot", i32(2048), 100, 1.0, 0.0, axis=-1)


def indexing() -> Iterator[Case]:
    table, rows = f32(4000, 64), i32(8192, high=3999)
    yield case("Gather", const(f32(8000, 384)), i64(1, 256, high=7999), 0)
    yield case("Gather: columns", f32(64, 4096), i32(8192, high=4095), 1)
    yield case("Gather: channels of pixels", f32(*PICTURE), [2, 1, 0], 3)
    yield case("GatherElements", f32(64, 4096), i32(64, 2048, high=4095), axis=1)
    yield case("GatherElements: rows", table, i64(2048, 64, high=3999), axis=0)
    yield case("GatherND", f32(100, 100, 32), i32(8192, 2))
    yield case("GatherND: elements", f32(100, 100), i32(65536, 2))
    beams = i32(128, 32, 8, high=7)
    yield case("GatherTree", beams, beams, given([128] * 32, "i4"), np.int32(99))
    distinct = np.random.default_rng(0).permutation(4000)[:2048]
    yield case("ScatterUpdate", table, given(distinct), f32(2048, 64), 0)
    yield case("ScatterUpdate: columns", f32(64, 4000), given(distinct), f32(64, 2048), 1)
    yield case("ScatterNDUpdate", table, given(distinct[:, None]), f32(2048, 64))
    yield case("ScatterNDUpdate: sums", f32(100, 100), i32(65536, 2), f32(65536), reduction="sum")
    yield case("ScatterElementsUpdate", f32(64, 4000), given([distinct] * 64), f32(64, 2048), 1)
    yield case(
        "ScatterElementsUpdate: sums", table, i32(4096, 64, high=3999), f32(4096, 64), 0, reduction="sum"
    )
    bags, offsets = i32(256, 32, high=3999), given(np.arange(0, 8192, 32), "i4")
    yield case("EmbeddingBagPackedSum", table, bags)
    yield case("EmbeddingBagPacked", table, bags, reduction="mean")
    yield case("EmbeddingBagOffsetsSum", table, rows, offsets, np.int32(0), f32(8192))
    yield case("EmbeddingBagOffsets", table, rows, offsets, reduction="sum")
    yield case("EmbeddingSegmentsSum", table, rows, given(np.arange(8192) // 32, "i4"), np.int32(256))
    yield case("CumSum", T, 2)
    yield case("CumSum: rows", T, 1)
    yield case("CumSum: i64", i64(64, 2048), 1)
    yield case("ReverseSequence", f32(16, 64, 256), i32(16, low=1, high=64), batch_axis=0, seq_axis=1)
    for label, shape, k in (
        ("classes", (32, 1000), 5),
        ("a vocabulary", (1, 50000), 50),
        ("boxes", (1, 24000), 300),
        ("neighbours", (512, 512), 20),
        ("experts", (4096, 8), 2),
        ("a whole sort", (1, 4096), 4096),
        ("best of channels", (1, 21, 128, 128), 1),
        ("five of channels", (1, 21, 128, 128), 5),
    ):
        yield case(f"TopK: {label}", f32(*shape), k, axis=1, mode="max", sort="value", stable=False)
    yield case("NonZero", boolean(256, 256), output_type="i32")
    yield case("Unique", i32(8192, high=999), sorted=True)
    yield case("Bucketize", f32(65536), np.linspace(-2, 2, 255), with_right_bound=True, output_type="i32")
    yield case("SearchSorted", given(np.linspace(-2, 2, 255)), f32(2048), right_mode=False)


def statistics() -> Iterator[Case]:
    for kind in "ReduceSum ReduceMean ReduceL1 ReduceL2 ReduceMax ReduceMin".split():
        yield case(kind, T, [2], keep_dims=True)
    yield case("ReduceProd", f32(*TOKENS, low=0.99, high=1.01), [2], keep_dims=True)
    yield case("ReduceMean: planes", f32(1, 1024, 14, 14), [2, 3], keep_dims=True)
    yield case("ReduceMax: channels", X, [1], keep_dims=True)
    yield case("ReduceSum: axes apart", f32(8, 64, 28, 28), [1, 3], keep_dims=True)
    yield case("ReduceSum: coordinates", f32(65536, 3), [1])
    yield case("ReduceSum: i32", i32(256, 768), [1])
    yield case("ReduceMax: i64", i64(256, 768), [0])
    for kind in ("ReduceLogicalAnd", "ReduceLogicalOr"):
        yield case(kind, boolean(256, 768), [1])
    for kind in ("Softmax", "LogSoftmax"):
        yield case(kind, T, axis=2)
    yield case("Softmax: channels", X, axis=1)
    yield case("Softmax: two classes", f32(1, 16800, 2), axis=2)
    for label, x, axes in (("", T, [2]), (": planes", X, [2, 3]), (": channels", X, [1])):
        yield case(f"MVN{label}", x, axes, normalize_variance=True, eps=1e-5, eps_mode="inside_sqrt")
    channels = const(positive(64))
    yield case("GroupNormalization", X, channels, channels, num_groups=8, epsilon=1e-5)
    yield case("BatchNormInference", X, *[channels] * 4, epsilon=1e-5)
    yield case("NormalizeL2", X, [1], eps=1e-6, eps_mode="add")
    yield case("NormalizeL2: rows", T, [2], eps=1e-6, eps_mode="max")
    yield case("GRN", X, bias=0.1)
    for label, axes in (("", [1]), (": within channels", [2, 3])):
        yield case(f"LRN{label}", fractions(*MAP), axes, alpha=1e-4, beta=0.75, bias=1.0, size=5)

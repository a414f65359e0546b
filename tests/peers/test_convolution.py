"""Forward convolutions."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from harness import case, const, f32, layer, sweep

PADDINGS = ("explicit", "valid", "same_upper", "same_lower")


def convolution(operator, data, weights, stride=1, dilation=1, auto_pad="explicit"):
    axes = len(data.shape) - 2
    padded = auto_pad == "explicit"
    return case(
        operator,
        data,
        weights,
        strides=[stride] * axes,
        dilations=[dilation] * axes,
        pads_begin=[padded * (axis % 2 + 1) for axis in range(axes)],
        pads_end=[padded * (axis % 3) for axis in range(axes)],
        auto_pad=auto_pad,
        tolerance=1e-4,
    )


def binary(x, pad_value):
    signs = np.random.default_rng(0).integers(0, 256, 16 * 32 * 9 // 8, dtype=np.uint8)
    weights = ov.Tensor(ov.Type.u1, [16, 32, 3, 3])
    weights.data[:] = signs
    zero, one = (ops.constant(np.full((1, 32, 1, 1), value, np.float32)) for value in (0, 1))
    return layer(
        "BinaryConvolution",
        ops.fake_quantize(x, zero, zero, zero, one, 2),
        ov.op.Constant(weights),
        strides=[1, 1],
        dilations=[1, 1],
        pads_begin=[1, 1],
        pads_end=[1, 1],
        auto_pad="explicit",
        mode="xnor-popcount",
        pad_value=pad_value,
    )


test_dense = sweep(
    [
        convolution("Convolution", f32(2, 5, *[11] * axes), const(f32(9, 5, *[k] * axes)), *steps, auto_pad)
        for axes, k in ((1, 4), (2, 3), (2, 2), (3, 3))
        for steps in ((1, 1), (2, 1), (1, 2))
        for auto_pad in PADDINGS
    ],
    [
        convolution("Convolution", f32(1, 32, 20, 21), const(f32(24, 32, *k)))
        for k in ((1, 1), (3, 3), (1, 7))
    ],
    convolution("Convolution", f32(1, 4, 9, 9), f32(6, 4, 3, 3)),
)

test_grouped = sweep(
    [
        convolution("GroupConvolution", f32(1, 12, *[9] * axes), const(f32(*channels, *[3] * axes)), stride)
        for axes in (1, 2, 3)
        for channels in ((12, 1, 1), (12, 2, 1), (3, 5, 4))
        for stride in (1, 2)
    ],
)

test_binary = sweep([case(binary, f32(1, 32, 7, 8), pad_value=value) for value in (-1.0, 0.0, 1.0)])

"""Convolution backward-data."""

import numpy as np
from harness import case, const, f32, sweep


def backward_data(x, weights, *size, constant=True, **attributes):
    axes = len(x) - 2
    defaults = {
        "strides": [2] * axes,
        "dilations": [1] * axes,
        "pads_begin": [0] * axes,
        "pads_end": [0] * axes,
    }
    kind = "GroupConvolutionBackpropData" if len(weights) > len(x) else "ConvolutionBackpropData"
    filters = const(f32(*weights)) if constant else f32(*weights)
    return case(kind, f32(*x), filters, *size, tolerance=1e-4, **defaults | attributes)


def drawn(seed):
    random = np.random.default_rng(seed)
    axes = 1 + seed % 3

    def each(low, high):
        return random.integers(low, high, axes, endpoint=True).tolist()

    groups, inputs, outputs = [(1, 20, 19), (3, 4, 5), (17, 1, 1), (1, 9, 2)][seed % 4]
    strides = each(1, 3)
    return backward_data(
        [2, groups * inputs, *each(4, 9)],
        [groups] * (groups > 1) + [inputs, outputs, *each(1, 4)],
        constant=seed % 5 > 0,
        strides=strides,
        dilations=each(1, 2),
        pads_begin=each(0, 2),
        pads_end=each(0, 1),
        output_padding=[int(random.integers(stride)) for stride in strides],
    )


test_geometry = sweep(map(drawn, range(48)))

test_padding = sweep(
    backward_data([1, 4, 5, 6], [4, 3, 3, 4], *size, auto_pad=padding)
    for padding in ("same_upper", "same_lower", "valid", "explicit")
    for size in ([], [[10, 12]], [[9, 11]], [[11, 14]], [[12, 15]])
)

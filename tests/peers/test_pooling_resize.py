"""Pooling and resizing."""

from itertools import product

import numpy as np
from harness import case, f32, given, i8, i32, sweep, u8

WINDOWS = [
    ((2, 5, 13), [3], [2], [1], [1]),
    ((1, 19, 9, 8), [2, 2], [2, 2], [0, 0], [0, 0]),
    ((2, 3, 10, 11), [3, 3], [2, 2], [1, 1], [1, 1]),
    ((1, 8, 8, 9), [3, 4], [3, 2], [0, 1], [2, 0]),
    ((1, 70, 7, 7), [7, 7], [1, 1], [0, 0], [0, 0]),
    ((1, 9, 8, 8), [5, 5], [1, 1], [2, 2], [2, 2]),
    ((1, 4, 5, 6, 7), [2, 3, 3], [2, 1, 2], [1, 1, 0], [0, 1, 1]),
]
PADDINGS = [
    ("explicit", "floor"),
    ("explicit", "ceil"),
    ("valid", "ceil"),
    ("same_upper", "floor"),
    ("same_lower", "floor"),
]


def pool(operator, window, padding, data=f32, **attributes):
    shape, kernel, strides, begin, end = window
    if operator in ("MaxPool-8", "MaxPool-14", "AvgPool-16"):
        attributes.setdefault("dilations", [1] * len(kernel))
    geometry = {
        "kernel": kernel,
        "strides": strides,
        "pads_begin": begin,
        "pads_end": end,
    }
    return case(
        operator,
        data(*shape),
        **geometry,
        auto_pad=padding[0],
        rounding_type=padding[1],
        **attributes,
    )


TORCH = ("explicit", "ceil_torch")
EXCLUDE = [{"exclude-pad": True}, {"exclude-pad": False}]

test_max_pool = sweep(
    [pool("MaxPool-1", window, padding) for window, padding in product(WINDOWS, PADDINGS)],
    [pool("MaxPool-14", window, TORCH) for window in WINDOWS],
    [pool("MaxPool-8", WINDOWS[2], padding, dilations=[2, 3]) for padding in PADDINGS],
    [pool("MaxPool-8", WINDOWS[2], PADDINGS[0], axis=axis, index_element_type="i32") for axis in (1, 2, -1)],
    [pool("MaxPool-1", WINDOWS[2], PADDINGS[0], data) for data in (i32, i8, u8)],
)

test_average_pool = sweep(
    [
        pool("AvgPool-1", window, padding, **exclude)
        for window, padding, exclude in product(WINDOWS, PADDINGS, EXCLUDE)
    ],
    [pool("AvgPool-14", window, TORCH, **exclude) for window, exclude in product(WINDOWS, EXCLUDE)],
    [
        pool("AvgPool-16", WINDOWS[2], padding, dilations=[2, 3], **exclude)
        for padding, exclude in product(PADDINGS, EXCLUDE)
    ],
)

test_adaptive_pool = sweep(
    case(operator, f32(*shape), size, **attributes)
    for operator, attributes in [
        ("AdaptiveAvgPool", {}),
        ("AdaptiveMaxPool", {"index_element_type": "i32"}),
    ]
    for shape, size in [
        ((2, 3, 11), [4]),
        ((1, 20, 7, 5), [3, 8]),
        ((1, 9, 6, 6), [1, 1]),
        ((1, 2, 4, 5, 6), [3, 2, 4]),
    ]
)

TRANSFORMS = [
    "half_pixel",
    "pytorch_half_pixel",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "align_corners",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"]
SIZES = [[12, 20], [3, 5], [9, 7], [1, 23]]
IMAGE = f32(2, 5, 6, 10)


def resize(target, data=IMAGE, axes=(2, 3), **attributes):
    sizing = "scales" if isinstance(target[0], float) else "sizes"
    return case(
        "Interpolate",
        data,
        target,
        list(axes),
        shape_calculation_mode=sizing,
        **attributes,
    )


test_interpolate = sweep(
    [
        resize(
            size,
            mode="nearest",
            coordinate_transformation_mode=transform,
            nearest_mode=rounding,
        )
        for size, transform, rounding in product(SIZES, TRANSFORMS, ROUNDINGS)
    ],
    [
        resize(target, mode=mode, coordinate_transformation_mode=transform)
        for target, mode, transform in product(
            [*SIZES, [1.7, 0.45]], ["linear", "linear_onnx", "cubic"], TRANSFORMS
        )
    ],
    # The CPU plugin ignores `antialias` on a 4D tensor.
    [
        resize(size, mode=mode, antialias=True, oracle="evaluate")
        for size, mode in product(SIZES, ["linear", "linear_onnx", "cubic"])
    ],
    [
        resize(size, mode=mode, cube_coeff=-0.5)
        for size, mode in product(SIZES, ["bilinear_pillow", "bicubic_pillow"])
    ],
    [
        resize([11, 9], mode=mode, pads_begin=[0, 0, 1, 2], pads_end=[0, 0, 2, 0])
        for mode in ("nearest", "linear", "linear_onnx", "cubic")
    ],
    [
        resize([5, 3, 9], f32(1, 3, 3, 4, 5), (2, 3, 4), mode=mode)
        for mode in ("nearest", "linear", "linear_onnx")
    ],
    [resize([9, 4], axes=(1, 2), mode=mode, oracle="evaluate") for mode in ("nearest", "linear", "cubic")],
    resize([2.5], f32(2, 3, 7), [2], mode="linear_onnx"),
    resize([1 / 3, 0.7], mode="nearest"),
    resize([12, 20], u8(1, 3, 6, 10), mode="nearest"),
    case(
        "Interpolate",
        IMAGE,
        given([2, 5, 9, 9]),
        mode="linear_onnx",
        shape_calculation_mode="sizes",
    ),
)

test_older_interpolate = sweep(
    case("Interpolate-1", f32(2, 3, 4), [9], axes=[2], mode="linear", align_corners=False),
    [
        case(
            "Interpolate-4",
            IMAGE,
            [9, 15],
            [1.5, 1.55],
            [2, 3],
            mode=mode,
            shape_calculation_mode=sizing,
        )
        for mode, sizing in product(["nearest", "linear_onnx"], ["sizes", "scales"])
    ],
    case(
        "Interpolate-4",
        IMAGE,
        [2, 5, 9, 15],
        np.ones(4, np.float32),
        mode="cubic",
        shape_calculation_mode="sizes",
    ),
    [
        case("Interpolate-1", IMAGE, size, axes=[2, 3], mode=mode, align_corners=aligned)
        for size, mode, aligned in product(SIZES, ["nearest", "linear", "cubic"], [True, False])
    ],
    case(
        "Interpolate-1",
        IMAGE,
        [2, 5, 9, 7],
        axes=[0, 1, 2, 3],
        mode="linear",
        align_corners=False,
    ),
    case(
        "Interpolate-1",
        f32(1, 2, 4, 5, 6),
        [2, 7, 3],
        axes=[2, 3, 4],
        mode="linear",
        align_corners=False,
    ),
)

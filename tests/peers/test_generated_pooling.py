"""Generated cases of pooling."""

from functools import partial

import numpy as np
from generated import generated
from harness import case, f16, f32, i8, i32, u8
from windows import Window, batch


def taps(window, rounding):
    """For each axis and output, the positions inside the input that the window covers."""
    axes = []
    for size, (begin, end), extent, stride, dilation in zip(
        window.sizes, window.pads(), window.extents(), window.strides, window.dilations, strict=True
    ):
        overhang = (stride - 1) * (rounding != "floor" and not window.padding.startswith("same"))
        starts = list(range(-begin, size + end + overhang - extent + 1, stride))
        if rounding == "ceil_torch" and starts[-1] >= size:
            starts.pop()
        axes.append([[i for i in range(at, at + extent, dilation) if 0 <= i < size] for at in starts])
    return axes


def flattened(x):
    return x.reshape(*x.shape[:2], np.prod(x.shape[2:]))


def over_windows(function, x, axes):
    """`function` of each window's elements, which lie along the last axis."""
    shape = [len(axis) for axis in axes]
    places = (np.ix_(*(axis[o] for axis, o in zip(axes, at, strict=True))) for at in np.ndindex(*shape))
    results = [function(flattened(x[(..., *place)])) for place in places]
    return np.stack(results, -1).reshape(*x.shape[:2], *shape)


def maxima(x, axes, axis=None, index_element_type=None):
    lowest = (np.finfo if x.dtype.kind == "f" else np.iinfo)(x.dtype).min
    if x.dtype == "f2":  # it is pooled in f32, whose lowest value it cannot hold
        lowest = -np.inf
    values = over_windows(lambda v: v.max(-1, initial=lowest), x, axes)
    if axis is None:
        return values
    numbers = np.arange(x.size).reshape(x.shape)
    firsts = flattened(numbers)[..., 0]

    def where(n):
        best = np.take_along_axis(n, x.ravel()[n].argmax(-1)[..., None], -1)[..., 0] if n.size else firsts
        return best % np.prod(x.shape[axis:])

    return values, over_windows(where, numbers, axes).astype({"i32": "i4", "i64": "i8"}[index_element_type])


def means(x, axes, divisor):
    values = over_windows(lambda v: v.sum(-1, "f8") / (divisor or max(v.shape[-1], 1)), x, axes)
    return (values if x.dtype.kind == "f" else np.rint(values)).astype(x.dtype)


def pooling(draw, operator, definition, **attributes):
    version = int(operator.partition("-")[2])
    dilated = version >= (8 if operator.startswith("Max") else 16)
    window = Window.drawn(draw, dilated=dilated)
    rounding = draw.pick("floor", "ceil", "ceil_torch" if version >= 14 else "ceil")
    data = draw.pick(f32, f32, f32, f32, f16, i32, i8, u8)(batch(draw), draw.pick(1, 3, 19), *window.sizes)
    geometry = {key: value for key, value in window.attributes().items() if dilated or key != "dilations"}
    axes = taps(window, rounding)
    # For a window that misses the input OpenVINO gives NaN or junk, or writes out of bounds. It also lets
    # `rounding_type` add such a window to a "same" padding, against the specification, ONNX and TensorFlow.
    misses = not all(map(all, axes)) or (rounding != "floor" and window.padding.startswith("same"))
    # Nor does it find the index of a maximum that is the lowest value of its type.
    lowest = data.dtype == "u1" and "axis" in attributes
    return case(
        operator,
        draw.operand(data),
        kernel=window.kernel,
        rounding_type=rounding,
        **geometry,
        **attributes,
        tolerance=2e-3 if data.dtype == "f2" else 2e-5,
        oracle=partial(definition, window, axes) if misses or lowest else "cpu",
    )


@generated("MaxPool-1", "MaxPool-8", "MaxPool-14", least=0.9)
def test_max_pool(draw, operator):
    indices = {"index_element_type": draw.pick("i32", "i64"), "axis": draw.randint(-3, 2)}
    if operator == "MaxPool-1":
        indices = {}
    return pooling(draw, operator, lambda _, axes, x: maxima(x, axes, **indices), **indices)


@generated("AvgPool-1", "AvgPool-14", "AvgPool-16", least=0.9)
def test_average_pool(draw, operator):
    exclude = draw.chance()

    def definition(window, axes, x):
        return means(x, axes, None if exclude or not np.any(window.pads()) else np.prod(window.kernel))

    return pooling(draw, operator, definition, **{"exclude-pad": exclude})


@generated("AdaptiveAvgPool", "AdaptiveMaxPool")
def test_adaptive_pool(draw, operator):
    sizes = draw.shape(ranks=(1, 3), sizes=(1, 9))
    outputs = draw.ints(len(sizes), 1, 7)
    data = draw.operand(f32(draw.randint(1, 2), draw.pick(1, 3, 19), *sizes))
    if operator == "AdaptiveAvgPool":
        return case(operator, data, draw.setting(outputs))
    if draw.chance(0.8):
        return case(operator, data, draw.setting(outputs), index_element_type="i32")
    # OpenVINO cannot give these indices as i64.
    axes = [
        [range(o * n // m, -(-(o + 1) * n // m)) for o in range(m)]
        for n, m in zip(sizes, outputs, strict=True)
    ]
    return case(
        operator, data, outputs, index_element_type="i64", oracle=lambda x, _: maxima(x, axes, 2, "i64")
    )

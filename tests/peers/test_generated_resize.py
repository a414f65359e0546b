"""Generated cases of Interpolate and GridSample."""

from functools import partial

import numpy as np
import openvino.opset13 as ops
from generated import generated
from harness import case, f16, f32, given, i8, i32, layer, u8
from PIL import Image

TRANSFORMS = ("half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn", "align_corners")
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple")
SCALES = (0.25, 1 / 3, 0.45, 0.5, 0.6, 0.75, 1, 1.05, 1.35, 1.5, 2, 2.5, 3)


def resized_axes(draw, mode, any_axes=True):
    """A shape, and the axes of it that change: the spatial ones, those of a channels-last picture, or any."""
    rank = 4 if "pillow" in mode else draw.pick(3, 4, 4, 4, 5)
    shape = draw.shape((rank, rank), (1, 8 if rank < 5 else 5))
    if mode == "linear_onnx" or draw.chance(0.7):
        return shape, list(range(2, rank))
    if "pillow" in mode or not any_axes:
        return shape, list(range(1, rank - 1))
    return shape, draw.sample(range(rank), draw.randint(1, 2))


def drawn_pads(draw, rank, axes):
    padded = draw.chance(0.15)
    return ([draw.randint(0, 2) * (padded and axis in axes) for axis in range(rank)] for _ in "be")


def interpolation(draw, mode, data):
    shape, axes = resized_axes(draw, mode)
    begin, end = drawn_pads(draw, len(shape), axes)
    sizes = draw.setting(draw.ints(len(axes), 1, 12))
    lengths = [shape[axis] + begin[axis] + end[axis] for axis in axes]
    scales = draw.setting([draw.choice([s for s in SCALES if s * length >= 1]) for length in lengths], "f4")
    sizing = draw.pick("sizes", "scales")
    old = "pillow" not in mode and draw.chance(0.3)
    ratios = sizes.values / lengths if sizing == "sizes" else scales.values
    # If one axis shrinks, `antialias` narrows the filter of one that grows, until f32 decides what it hits.
    antialias = draw.chance(0.3) and not (min(ratios) < 1 and max(ratios) >= 2)
    coefficient = draw.pick(-0.75, -0.5)
    # The CPU plugin ignores `antialias` and Pillow's `cube_coeff`, takes the pads of other axes than the
    # spatial ones for those of their neighbours, and gives junk for a cubic filter along the batch.
    plugin_is_wrong = (
        (mode == "linear" and antialias)
        or (mode == "bicubic_pillow" and coefficient != -0.5)
        or (min(axes) < 2 and any(begin + end))
        or (mode == "cubic" and 0 in axes)
    )
    return case(
        "Interpolate-4" if old else "Interpolate-11",
        draw.operand(data(*shape)),
        *([sizes, scales] if old else [sizes if sizing == "sizes" else scales]),
        axes,
        mode=mode,
        shape_calculation_mode=sizing,
        coordinate_transformation_mode=draw.choice(TRANSFORMS),
        nearest_mode=draw.choice(ROUNDINGS),
        antialias=antialias,
        cube_coeff=coefficient,
        pads_begin=begin,
        pads_end=end,
        tolerance=1e-4,
        oracle="evaluate" if plugin_is_wrong else "cpu",
    )


@generated("nearest", "linear", "linear_onnx", "cubic", "bilinear_pillow", "bicubic_pillow")
def test_interpolate(draw, mode):
    return interpolation(draw, mode, draw.pick(f32, f32, f16, u8, i8, i32) if mode == "nearest" else f32)


def differ_by_at_most(limit, a, b):
    gap = ops.abs(ops.subtract(ops.convert(a, "f32"), ops.convert(b, "f32")))
    return ops.less_equal(ops.reduce_max(ops.reshape(gap, [-1], False), 0), np.float32(limit))


def of_bytes(draw, make):
    """OpenVINO truncates or rounds, by its choice of kernel. irrun gives the nearest to the float result."""
    limits = np.iinfo(draw.pick("u1", "i1"))
    one = make(partial(u8 if limits.min == 0 else i8, low=limits.min, high=limits.max))

    def is_nearest(x, *others, **attributes):
        floats = layer(one.operator, ops.convert(x, "f32"), *others, **attributes)
        integers = layer(one.operator, x, *others, **attributes)
        return differ_by_at_most(0.501, integers, ops.clamp(floats, limits.min, limits.max))

    return case(is_nearest, *one.operands, **one.attributes, oracle=lambda *_: True)


@generated()
def test_interpolate_bytes(draw):
    return of_bytes(draw, partial(interpolation, draw, draw.pick("linear", "linear_onnx", "cubic")))


@generated("bilinear_pillow", "bicubic_pillow")
def test_interpolate_bytes_as_pillow(draw, mode):
    """Pillow's weights have fewer bits, so a sum that lies halfway may be rounded the other way."""
    shape, sizes = draw.shape((2, 2), (1, 12)), draw.ints(2, 1, 16)
    pixels = np.reshape([draw.pick(0, 255, draw.randrange(256)) for _ in range(np.prod(shape))], shape)
    kind = Image.Resampling.BILINEAR if mode == "bilinear_pillow" else Image.Resampling.BICUBIC
    # Rows first, as in OpenVINO. Left to itself, Pillow's order depends on its version and on the sizes.
    rows = Image.fromarray(pixels.astype("u1")).resize((sizes[1], shape[0]), kind)
    expected = np.asarray(rows.resize(sizes[::-1], kind))

    def is_as_pillow(x, sizes, axes, expected, **attributes):
        return differ_by_at_most(1, layer("Interpolate", x, sizes, axes, **attributes), expected)

    operands = given(pixels[None, None], "u1"), sizes, [2, 3], expected
    attributes = {"mode": mode, "shape_calculation_mode": "sizes", "cube_coeff": -0.5}
    return case(is_as_pillow, *operands, **attributes, oracle=lambda *_: True)


@generated("nearest", "linear", "cubic")
def test_interpolate_1(draw, mode):
    """Only the CPU plugin runs opset 1, so the axes and pads are those that it can take."""
    shape, axes = resized_axes(draw, mode, any_axes=False)
    begin, end = drawn_pads(draw, len(shape), axes if min(axes) == 2 else [])
    return case(
        "Interpolate-1",
        draw.operand(f32(*shape)),
        draw.ints(len(axes), 1, 12),
        axes=axes,
        mode=mode,
        align_corners=draw.chance(),
        antialias=draw.chance(0.2) and len(shape) < 5,  # in 5D it applies it where nothing shrinks too
        pads_begin=begin,
        pads_end=end,
        tolerance=1e-4,
    )


def grid_sampling(draw, mode, kind):
    images = draw.randint(1, 2)
    data = kind(images, draw.pick(1, 3, 19), *draw.shape((2, 2)))
    shape = (images, *draw.shape((2, 2)), 2)
    reach = draw.pick(1, 1.5, 6)
    # Eighths land on pixels, between them and on the borders.
    eighths = np.reshape(draw.ints(np.prod(shape), -24, 24), shape) / 8
    return case(
        "GridSample",
        draw.operand(data),
        draw.operand(given(eighths, "f4") if draw.chance() else f32(*shape, low=-reach, high=reach)),
        mode=mode,
        padding_mode=draw.pick("zeros", "border", "reflection"),
        align_corners=draw.chance(),
        tolerance=1e-4,
    )


@generated("bilinear", "bicubic", "nearest")
def test_grid_sample(draw, mode):
    return grid_sampling(draw, mode, draw.pick(f32, f32, i32, u8) if mode == "nearest" else f32)


@generated()
def test_grid_sample_bytes(draw):
    return of_bytes(draw, partial(grid_sampling, draw, draw.pick("bilinear", "bicubic")))

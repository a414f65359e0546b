"""Generated cases of the convolutions."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from generated import generated
from harness import case, const, f32, given, layer
from windows import Window, batch


def channels(draw, grouped):
    """Groups, and the inputs and outputs of each."""
    if not grouped:
        return 1, draw.pick(1, 3, 8, 17), draw.pick(1, 4, 16, 19)
    if draw.chance():
        return draw.pick(1, 3, 8, 19), 1, draw.pick(1, 1, 2)
    return draw.randint(1, 3), draw.pick(2, 3, 8), draw.pick(1, 4, 9)


def weights(draw, *shape):
    return f32(*shape) if draw.chance(0.15) else const(f32(*shape))


@generated("Convolution", "GroupConvolution")
def test_convolution(draw, operator):
    window = Window.drawn(draw, least_pad=-2)
    grouped = operator.startswith("Group")
    groups, inputs, outputs = channels(draw, grouped)
    crops = min(window.begin + window.end) < 0  # OpenVINO then gets an empty batch and unknown dims wrong
    data = f32(max(batch(draw), int(crops)), groups * inputs, *window.sizes)
    return case(
        operator,
        data if crops else draw.operand(data),
        weights(draw, *[groups] * grouped, outputs, inputs, *window.kernel),
        **window.attributes(),
        tolerance=1e-4,
    )


# The CPU plugin has no kernel for many of these paddings.
@generated("ConvolutionBackpropData", "GroupConvolutionBackpropData", least=0.5)
def test_backward_data(draw, operator):
    window = Window.drawn(draw)
    grouped = operator.startswith("Group")
    groups, inputs, outputs = channels(draw, grouped)
    sizes = [size + draw.pick(0, 0, 0, 1, -1) * (size > 1) for size in window.sizes]
    return case(
        operator,
        draw.operand(f32(batch(draw), groups * inputs, *window.outputs())),
        weights(draw, *[groups] * grouped, inputs, outputs, *window.kernel),
        *[draw.setting(sizes)] * draw.chance(0.25),
        **window.attributes(),
        output_padding=[draw.randrange(stride) * draw.chance() for stride in window.strides],
        tolerance=1e-4,
    )


@generated("DeformableConvolution-1", "DeformableConvolution-8")
def test_deformable(draw, operator):
    window = Window.drawn(draw, axes=2)
    images, groups, offset_groups = draw.randint(1, 2), draw.pick(1, 1, 2), draw.pick(1, 1, 2, 4)
    inputs = 4 * draw.pick(1, 2, 5) if groups * offset_groups > 1 else draw.pick(1, 3, 17)
    taps = offset_groups * window.kernel[0] * window.kernel[1]
    shape = (images, 2 * taps, *window.outputs())
    # Halves land on pixels and on the borders.
    halves = np.random.default_rng(draw.getrandbits(32)).integers(-5, 6, shape) / 2
    operands = [
        f32(images, inputs, *window.sizes),
        given(halves, "f4") if draw.chance(0.3) else f32(*shape),
        weights(draw, groups * draw.pick(1, 4, 9), inputs // groups, *window.kernel),
    ]
    attributes = window.attributes() | {"group": groups, "deformable_group": offset_groups}
    if operator.endswith("8"):
        operands += [f32(images, taps, *window.outputs())] * draw.chance()
        attributes["bilinear_interpolation_pad"] = draw.chance()
    return case(operator, *operands, **attributes, tolerance=1e-4)


@generated()
def test_binary(draw):
    window = Window.drawn(draw, axes=2)
    inputs = draw.pick(3, 8, 32, 40)
    shape = [draw.pick(1, 8, 19), inputs, *window.kernel]
    signs = draw.randbytes(-(-np.prod(shape) // 8))

    def binary(x, shape, **attributes):
        packed = ov.Tensor(ov.Type.u1, shape)
        packed.data[:] = np.frombuffer(signs, np.uint8)
        zero, one = (ops.constant(np.full((1, inputs, 1, 1), value, np.float32)) for value in (0, 1))
        bits = ops.fake_quantize(x, zero, zero, zero, one, 2)
        return layer("BinaryConvolution", bits, ov.op.Constant(packed), mode="xnor-popcount", **attributes)

    def definition(x):
        bits = np.unpackbits(np.frombuffer(signs, np.uint8), bitorder="little")[: np.prod(shape)].reshape(
            shape
        )
        padded = np.pad(np.where(x > 0, 1, -1), [(0, 0), (0, 0), *window.pads()], constant_values=pad_value)
        patches = np.lib.stride_tricks.sliding_window_view(padded, window.extents(), (2, 3))
        steps = (slice(None, None, step) for step in (*window.strides, *window.dilations))
        return np.einsum("ncyxij,ocij->noyx", patches[(..., *steps)], 2.0 * bits - 1).astype("f4")

    data, pad_value = f32(draw.randint(1, 2), inputs, *window.sizes), draw.pick(-1.0, 0.0, 1.0)
    # OpenVINO reads outside the input where a window steps over all of it, and refuses so few channels.
    oracle = definition if np.greater(window.dilations, window.sizes).any() or inputs < 8 else "cpu"
    return case(binary, data, shape=shape, **window.attributes(), pad_value=pad_value, oracle=oracle)


@generated()
def test_extract_image_patches(draw):
    window = Window.drawn(draw, axes=2, paddings=("valid", "same_upper", "same_lower"))
    data = f32(draw.randint(1, 2), draw.pick(1, 3, 9), *window.sizes)
    geometry = {"sizes": window.kernel, "strides": window.strides, "rates": window.dilations}
    return case("ExtractImagePatches", draw.operand(data), **geometry, auto_pad=window.padding)


@generated()
def test_col2im(draw):
    window = Window.drawn(draw, axes=2, paddings=["explicit"])
    columns = draw.randint(1, 3) * np.prod(window.kernel), np.prod(window.outputs())
    data = f32(*[draw.randint(1, 2)] * draw.chance(), *map(int, columns))
    attributes = {key: value for key, value in window.attributes().items() if key != "auto_pad"}
    index = draw.pick("i4", "i8")
    sizes = (draw.setting(values, index) for values in (window.sizes, window.kernel))
    return case("Col2Im", draw.operand(data), *sizes, **attributes)

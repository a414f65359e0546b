"""Generated quantised networks, against their literal evaluation.

Each layer is evaluated as it is drawn, so that a grid can fit its data. Most networks have scales that are
powers of two, where no float is rounded and even halves must go the right way. Elsewhere a value on the
edge of a step may take either code: it becomes NaN here, and what depends on it is not compared.
"""

import dataclasses
from functools import partial

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from generated import generated
from harness import case, given, layer
from windows import Window

CHANNELS = (1, 3, 4, 8, 9, 16, 19, 35, 70)


@dataclasses.dataclass
class Tensor:
    node: ov.Node | ov.Output
    values: np.ndarray
    exact: bool = True  # whatever the order of the operations that made it
    grid: str = ""  # "tensor" or "channel", if a product can read its codes

    @property
    def shape(self):
        return list(self.values.shape)


def constant(values):
    values = np.asarray(values, "f4")
    return Tensor(ops.constant(values), values)


def apply(function, numpy, *operands, exact=True, grid=""):
    values = numpy(*(np.float64(one.values) for one in operands)).astype("f4")
    exact &= all(one.exact for one in operands)
    return Tensor(function(*(one.node for one in operands)), values, exact, grid)


def taps(window):
    """The index of each position in the kernel, and that of what it meets in the padded input."""
    for tap in np.ndindex(*window.kernel):
        axes = zip(tap, window.dilations, window.strides, window.outputs(), strict=True)
        slices = [slice(k * gap, k * gap + (count - 1) * step + 1, step) for k, gap, step, count in axes]
        yield (..., *tap), (..., *slices)


def windows(x, window, fill=0.0):
    padded = np.pad(x, [(0, 0), (0, 0), *window.pads()], constant_values=fill)
    return np.stack([padded[index] for _, index in taps(window)])


def convolve(x, weights, window, groups):
    patches = windows(x, window).reshape(np.prod(window.kernel), len(x), groups, x.shape[1] // groups, -1)
    weights = weights.reshape(groups, -1, patches.shape[3], len(patches))
    sums = np.einsum("tngip,goit->ngop", patches, weights, optimize=True)
    return sums.reshape(len(x), -1, *window.outputs())


def convolve_backward(x, weights, window):
    padded = np.zeros([len(x), weights.shape[1], *np.add(window.sizes, np.sum(window.pads(), 1))])
    for tap, index in taps(window):
        padded[index] += np.einsum("ni...,io->no...", x, weights[tap])
    inside = [slice(pad, pad + size) for pad, size in zip(window.begin, window.sizes, strict=True)]
    return padded[(..., *inside)]


class Network:
    def __init__(self, draw):
        self.draw, self.random = draw, np.random.default_rng(draw.getrandbits(32))
        self.round_scales = draw.chance(0.8)
        self.tensors = []

    def along(self, x, axis):
        return [size if k == axis % len(x.shape) else 1 for k, size in enumerate(x.shape)]

    def scales(self, near):
        near = np.maximum(near, 1e-6)
        return np.float32(2 ** np.ceil(np.log2(near)) if self.round_scales else near)

    def numbers(self, shape, size):
        return constant(self.random.integers(-8, 9, shape) * self.scales(size / 8))

    def quantize(self, x, axis=None):
        draw, known = self.draw, np.nan_to_num(x.values)
        others = tuple(k for k in range(known.ndim) if k != axis)
        low, high = (
            np.minimum(known.min(others, keepdims=True), 0),
            np.maximum(known.max(others, keepdims=True), 0),
        )
        steps = draw.pick(255, 255, 255, 255, 254, 15)
        step = self.scales((high - low) / steps * draw.uniform(0.4, 1))
        zero = (
            np.minimum(np.rint(-low / step), steps)
            if draw.chance(0.7)
            else np.full(step.shape, steps // 2 + 1)
        )
        ranges = [ops.constant(np.float32(end * step)) for end in (-zero, steps - zero)]
        if axis is None and draw.chance(0.2):
            kind, least = draw.pick((np.uint8, 0), (np.int8, -128))
            codes = ops.fake_quantize(
                x.node, *ranges, np.float32(least), np.float32(least + steps), steps + 1
            )
            codes = ops.convert(ops.convert(codes, kind), np.float32)
            node = ops.multiply(ops.subtract(codes, np.float32(zero + least)), step)
        else:
            node = ops.fake_quantize(x.node, *ranges, *ranges, steps + 1)

        level = x.values / np.float64(step) + zero
        codes = np.rint(np.clip(level, 0, steps))
        if not (x.exact and self.round_scales and not np.nan_to_num(level * 2**13 % 1).any()):
            margin = 2e-4 + 1e-5 * np.abs(known).max() / step
            codes[abs(abs(level - codes) - 0.5) < margin] = np.nan
        grid = "tensor" if axis is None else "channel" * (axis == 1)
        return Tensor(node, np.float32((codes - zero) * step), self.round_scales, grid)

    def weights(self, shape, outputs):
        """`outputs` are the axes along which scales and zero points may change."""
        draw = self.draw
        each = [size if k in outputs else 1 for k, size in enumerate(shape)] if draw.chance(0.7) else []
        scale = self.scales(self.random.uniform(1e-3, 8e-3, each))
        form = draw.pick("i8", "i8", "u8", "floats")
        zero = self.random.integers(*draw.pick((128, 129), (100, 150), (0, 256)), each)
        values = self.random.integers(0, 256, shape) - (128 if form == "i8" else zero)
        if form == "floats":
            ranges = [ops.constant(np.float32(end * scale)) for end in (-zero, 255 - zero)]
            floats = (values + self.random.uniform(-0.4, 0.4, shape)) * scale
            node = ops.fake_quantize(ops.constant(np.float32(floats)), *ranges, *ranges, 256)
        elif form == "u8":
            codes = ops.convert(ops.constant(np.uint8(values + zero)), np.float32)
            node = ops.multiply(ops.subtract(codes, ops.constant(np.float32(zero))), ops.constant(scale))
        else:
            node = ops.multiply(ops.convert(ops.constant(np.int8(values)), np.float32), ops.constant(scale))
        return Tensor(node, np.float32(values * scale), self.round_scales)

    def window(self, x, dilated=True):
        axes = len(x.shape) - 2
        if self.draw.chance(0.35):
            return Window(x.shape[2:], [3] * axes, [1] * axes, [1] * axes, [1] * axes, [1] * axes, "explicit")
        while True:
            window = Window.drawn(self.draw, axes, dilated, paddings=["explicit"])
            window.sizes = x.shape[2:]
            pads = np.maximum(window.begin, window.end)
            if min(window.outputs()) > 0 and np.less(pads, window.kernel).all():
                return window

    def codes(self, x):
        return x if x.grid == "tensor" or self.draw.chance(0.1) else self.quantize(x)

    def product(self, operator, numpy, x, weights, **attributes):
        in_integers = x.grid == "tensor" or weights.shape[:3] == [x.shape[1], 1, 1]
        y = apply(lambda a, b: layer(operator, a, b, **attributes), numpy, x, weights, exact=in_integers)
        for _ in range(self.draw.pick(0, 1, 2, 3)):
            y = self.arithmetic(y)
        return y

    # ---- Each of these takes a tensor, and gives another of its rank ----

    def convolution(self, x, window=None):
        x, window = self.codes(x), window or self.window(x)
        groups = self.draw.choice([n for n in (1, 1, 1, 2, 3) if x.shape[1] % n == 0])
        shape = [self.draw.choice(CHANNELS), x.shape[1] // groups, *window.kernel]
        weights = self.weights([groups, *shape], (0, 1)) if groups > 1 else self.weights(shape, [0])
        operator = "Group" * (groups > 1) + "Convolution"
        return self.product(
            operator, partial(convolve, window=window, groups=groups), x, weights, **window.attributes()
        )

    def pointwise(self, x):
        ones, zeros = ([n] * (len(x.shape) - 2) for n in (1, 0))
        return self.convolution(x, Window(x.shape[2:], ones, ones, ones, zeros, zeros, "explicit"))

    def depthwise(self, x):
        x, window = x if x.grid else self.quantize(x, self.draw.pick(None, 1)), self.window(x)
        weights = self.weights([x.shape[1], 1, 1, *window.kernel], [0])
        numpy = partial(convolve, window=window, groups=x.shape[1])
        return self.product("GroupConvolution", numpy, x, weights, **window.attributes())

    def backward(self, x):
        x, axes = self.codes(x), len(x.shape) - 2
        kernel, strides = self.draw.ints(axes, 1, 4), self.draw.ints(axes, 1, 1 + (x.values.size < 3000))
        pads = [self.draw.randint(0, (size - 1) // 2) for size in kernel]
        sizes = (np.subtract(x.shape[2:], 1) * strides + kernel - np.multiply(pads, 2)).tolist()
        window = Window(sizes, kernel, strides, [1] * axes, pads, pads, "explicit")
        weights = self.weights([x.shape[1], self.draw.choice(CHANNELS[:7]), *kernel], [1])
        numpy = partial(convolve_backward, window=window)
        return self.product("ConvolutionBackpropData", numpy, x, weights, **window.attributes())

    def matmul(self, x):
        x, turned = x if x.grid == "tensor" else self.quantize(x), self.draw.chance()
        shape = [x.shape[-1], self.draw.choice(CHANNELS[:7])]
        weights = self.weights(shape[::-1], [0]) if turned else self.weights(shape, [1])
        numpy = np.inner if turned else np.matmul
        return self.product("MatMul", numpy, x, weights, transpose_a=False, transpose_b=turned)

    def scores(self, x):
        """A product of two computed tensors."""
        a, b = (self.quantize(one) for one in (x, self.arithmetic(x)))
        if x.values.size * x.shape[-2] > 50000 * x.shape[-1]:
            return a
        return self.product(
            "MatMul", lambda a, b: a @ b.swapaxes(-1, -2), a, b, transpose_a=False, transpose_b=True
        )

    def arithmetic(self, x):
        draw, size = self.draw, np.abs(np.nan_to_num(x.values)).max()
        shape = draw.pick([1], self.along(x, 1), self.along(x, 1), self.along(x, draw.axis(len(x.shape))))
        limit = float(self.scales(size / 4))
        return draw.pick(
            lambda: apply(ops.add, np.add, x, self.numbers(shape, size / 4)),
            lambda: apply(ops.subtract, np.subtract, *draw.sample([x, self.numbers(shape, size / 4)], 2)),
            lambda: apply(ops.multiply, np.multiply, self.numbers(shape, 2), x),
            lambda: apply(ops.relu, lambda a: np.maximum(a, 0), x),
            lambda: apply(lambda a: ops.clamp(a, -limit, limit), lambda a: a.clip(-limit, limit), x),
            lambda: apply(ops.prelu, lambda a, b: np.where(a < 0, a * b, a), x, self.numbers(shape, 1)),
            lambda: apply(ops.hswish, lambda a: a * np.clip(a + 3, 0, 6) / 6, x, exact=False),
            lambda: self.requantize(x),
        )()

    def requantize(self, x):
        return self.quantize(x, self.draw.pick(None, None, None, 1, self.draw.randrange(len(x.shape))))

    def combine(self, x):
        """A residual or a gate."""
        equals = [one for one in self.tensors if one.shape == x.shape]
        other = (
            self.draw.choice(equals) if equals and self.draw.chance(0.7) else self.requantize(self.mean(x))
        )
        functions = self.draw.pick((ops.add, np.add), (ops.add, np.add), (ops.multiply, np.multiply))
        return apply(*functions, *self.draw.sample([x, other], 2))

    def mean(self, x):
        axes = tuple(range(2, len(x.shape)))
        return apply(
            lambda a: ops.reduce_mean(a, axes, True), lambda a: a.mean(axes, keepdims=True), x, exact=False
        )

    def pool(self, x):
        window, excluded = self.window(x, dilated=False), self.draw.chance()
        attributes = window.attributes() | {"kernel": window.kernel, "rounding_type": "floor"}
        del attributes["dilations"]
        if self.draw.chance(0.6):
            maximum = partial(layer, "MaxPool-1", **attributes)
            return apply(maximum, lambda a: windows(a, window, -np.inf).max(0), x, grid=x.grid)
        mean = partial(layer, "AvgPool-1", **attributes, **{"exclude-pad": excluded})
        counts = windows(np.ones(x.shape), window, 1 - excluded).sum(0)
        return apply(mean, lambda a: windows(a, window).sum(0) / counts, x, exact=False)

    def concat(self, x):
        parts = [
            self.draw.pick(self.pointwise, self.pointwise, self.arithmetic, lambda y: y)(x) for _ in "ab"
        ]
        if self.draw.chance():
            parts = [self.quantize(part) for part in parts]
        axis = self.draw.randrange(len(x.shape)) if parts[0].shape == parts[1].shape else 1
        return apply(
            lambda *nodes: ops.concat(nodes, axis), lambda *arrays: np.concatenate(arrays, axis), *parts
        )

    def move(self, x):
        draw, rank = self.draw, len(x.shape)
        axis, order = draw.randrange(rank), draw.sample(range(rank), rank)
        pads = [[draw.randint(0, min(size - 1, 2)) * (k > 0) for k, size in enumerate(x.shape)] for _ in "be"]
        mode, cut = draw.pick("constant", "edge", "reflect"), draw.randrange(x.shape[axis])
        shape, times = np.take(x.shape, order), 1 + (x.values.size < 3000)
        sizes = np.multiply(x.shape[-1:], times)
        functions = draw.pick(
            (lambda a: ops.transpose(a, order), lambda a: a.transpose(order)),
            (lambda a: ops.reshape(a, shape, False), lambda a: a.reshape(shape)),
            (lambda a: ops.pad(a, *pads, mode), lambda a: np.pad(a, np.transpose(pads), mode)),
            (
                lambda a: ops.variadic_split(a, axis, [cut, -1]).output(1),
                lambda a: np.split(a, [cut], axis)[1],
            ),
            (
                lambda a: ops.interpolate(a, sizes, "nearest", "sizes", axes=[rank - 1]),
                lambda a: a.repeat(times, -1),
            ),
        )
        return apply(*functions, x, grid="tensor" * (x.grid == "tensor" and cut > 0))


@generated(least=1)
def test_network(draw):
    n = Network(draw)
    sizes = draw.shape(draw.pick((1, 1), (2, 2), (2, 2), (2, 2)), (1, 9)) if draw.chance(0.9) else [4, 3, 5]
    sizes = [draw.randint(30, 50), draw.randint(12, 20)] if draw.chance(0.1) else sizes
    data = np.float32(
        n.random.integers(-900, 1300, [draw.randint(1, 2), draw.choice(CHANNELS[:7]), *sizes]) / 256
    )
    parameter = ops.parameter(data.shape, np.float32)
    products = [n.convolution, n.convolution, n.pointwise, n.depthwise, n.backward, n.matmul]
    others = [n.arithmetic, n.concat, n.scores] + 2 * [n.requantize, n.combine, n.pool, n.move]
    x, names = Tensor(parameter, data), []
    for index in range(draw.randint(2, 8)):
        step = draw.choice(products + others * (index > 0))
        x = step(x)
        n.tensors.append(x)
        names.append(step.__name__)
        if x.values.size > 50000:
            break
    outputs = [one for one in n.tensors if one is x or draw.chance(0.15)]

    def network(_):
        return ov.Model([ops.result(one.node) for one in outputs], [parameter])

    def certain(arrays):
        pairs = zip(arrays, outputs, strict=True)
        return [np.where(np.isnan(one.values), np.float32(1), array) for array, one in pairs]

    network.__name__ = "+".join(names)
    return case(
        network, given(data), oracle=lambda _: [one.values for one in outputs], view=certain, tolerance=2e-4
    )

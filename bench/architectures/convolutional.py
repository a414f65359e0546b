"""Convolutional networks at their usual input sizes."""

from __future__ import annotations

from itertools import pairwise

from onnx import ModelProto

from .graph import Graph


def pooled_classifier(g: Graph, x: str, channels: int) -> ModelProto:
    return g.model(g.classifier(g.add("Flatten", g.add("GlobalAveragePool", x)), channels))


def resnet(blocks: tuple[int, ...], *, bottleneck: bool) -> ModelProto:
    """As in torchvision, where a bottleneck's 3x3 convolution takes the stride."""
    g = Graph()
    x = g.add("Relu", g.convolution(g.input("image", [1, 3, 224, 224]), (3, 64), 7, 2))
    x = g.max_pool(x, 3, 2, (1, 1, 1, 1))
    channels = 64
    for stage, count in enumerate(blocks):
        width = 64 << stage
        outputs = 4 * width if bottleneck else width
        for block in range(count):
            stride = 2 if stage and not block else 1
            y = g.add("Relu", g.convolution(x, (channels, width), 1)) if bottleneck else x
            y = g.add("Relu", g.convolution(y, (width if bottleneck else channels, width), 3, stride))
            y = g.convolution(y, (width, outputs), 1 if bottleneck else 3, gain=0.25)
            if channels != outputs:
                x = g.convolution(x, (channels, outputs), 1, stride, gain=1)
            x, channels = g.add("Relu", g.add("Add", y, x)), outputs
    return pooled_classifier(g, x, channels)


def mobilenet_v2() -> ModelProto:
    g = Graph()

    def relu6(x: str) -> str:
        return g.add("Clip", x, g.floats(0), g.floats(6))

    x = relu6(g.convolution(g.input("image", [1, 3, 224, 224]), (3, 32), 3, 2))
    channels = 32
    stages = (
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    )
    for expansion, outputs, count, stride in stages:
        for block in range(count):
            width = channels * expansion
            y = relu6(g.convolution(x, (channels, width), 1)) if expansion > 1 else x
            y = relu6(g.convolution(y, (width, width), 3, 1 if block else stride, groups=width))
            y = g.convolution(y, (width, outputs), 1, gain=1)
            x, channels = g.add("Add", x, y) if block else y, outputs
    return pooled_classifier(g, relu6(g.convolution(x, (channels, 1280), 1)), 1280)


def unet() -> ModelProto:
    """Four levels from 32 channels, padded convolutions, and 2x2 transposed convolutions on the way up."""
    g = Graph()

    def block(x: str, inputs: int, outputs: int) -> str:
        x = g.add("Relu", g.convolution(x, (inputs, outputs), 3))
        return g.add("Relu", g.convolution(x, (outputs, outputs), 3))

    widths = (32, 64, 128, 256)
    x = block(g.input("image", [1, 3, 256, 256]), 3, widths[0])
    skips = []
    for width in widths:
        skips.append(x)
        x = block(g.max_pool(x, 2, 2), width, 2 * width)
    for width in reversed(widths):
        x = g.transposed_convolution(x, (2 * width, width), 2, 2, 0, bias=True)
        x = block(g.add("Concat", x, skips.pop(), axis=1), 2 * width, width)
    return g.model(g.add("Sigmoid", g.convolution(x, (widths[0], 1), 1, gain=0.01)))


def tiny_yolo_v3() -> ModelProto:
    """Darknet's yolov3-tiny for 80 classes, up to its two raw heads."""
    g = Graph()

    def unit(x: str, channels: tuple[int, int], size: int) -> str:
        return g.add("LeakyRelu", g.convolution(x, channels, size), alpha=0.1)

    def head(x: str, channels: tuple[int, int]) -> str:
        return g.convolution(unit(x, channels, 3), (channels[1], 255), 1)

    x = g.input("image", [1, 3, 416, 416])
    for channels in pairwise((3, 16, 32, 64, 128, 256)):
        route = unit(x, channels, 3)
        x = g.max_pool(route, 2, 2)
    x = g.max_pool(unit(x, (256, 512), 3), 2, 1, (0, 0, 1, 1))
    x = unit(unit(x, (512, 1024), 3), (1024, 256), 1)
    coarse = head(x, (256, 512))
    nearest = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    x = g.add("Resize", unit(x, (256, 128), 1), "", g.floats([1, 1, 2, 2]), **nearest)
    return g.model(coarse, head(g.add("Concat", x, route, axis=1), (384, 256)))


def dcgan() -> ModelProto:
    """The 64x64 generator. An export keeps the batch normalisation after a transposed convolution."""
    g = Graph()
    x = g.input("latent", [1, 100, 1, 1])
    for layer, channels in enumerate(pairwise((100, 512, 256, 128, 64))):
        x = g.transposed_convolution(x, channels, 4, 2 if layer else 1, 1 if layer else 0)
        scale_shift_mean_variance = [g.weights([channels[1]], mean=mean) for mean in (1, 0, 0, 1)]
        x = g.add("Relu", g.add("BatchNormalization", x, *scale_shift_mean_variance))
    return g.model(g.add("Tanh", g.transposed_convolution(x, (64, 3), 4, 2, 1)))


def residual_chain(blocks: int, side: int) -> ModelProto:
    """A network whose work is proportional to its blocks and to its pixels."""
    g = Graph()
    x = g.convolution(g.input("image", [1, 3, side, side]), (3, 32), 3)
    for _ in range(blocks):
        y = g.convolution(g.add("Relu", g.convolution(x, (32, 32), 3)), (32, 32), 1, gain=1 / blocks)
        x = g.add("Add", x, y)
    return g.model(g.convolution(x, (32, 3), 3))

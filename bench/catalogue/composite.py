"""A few layers together, as they stand at the edges of networks."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .case import Case, Node, case, const, f32, fractions, graph, i32, layer, seeded, u8, unchecked, weights
from .vision import window


def convert(x: Node, kind: str) -> Node:
    return layer("Convert", x, destination_type=kind)


def to_bytes(x: Node) -> Node:
    return convert(layer("Clamp", layer("Multiply", x, 255.0), min=0.0, max=255.0), "u8")


def from_frame(frame: Node) -> Node:
    picture = layer("Divide", convert(layer("NV12toBGR", frame), "f32"), 255.0)
    return layer("Transpose", picture, [0, 3, 1, 2])


def normalised(picture: Node, mean: Node, scale: Node) -> Node:
    return layer(
        "Transpose", layer("Multiply", layer("Subtract", convert(picture, "f32"), mean), scale), [0, 3, 1, 2]
    )


def blur(x: Node, kernel: Node) -> Node:
    pads = [0, 0, 16, 16]
    return layer("Convolution", layer("Pad", x, pads, pads, pad_mode="reflect"), kernel, **window(1, 0))


def integer_product(x: Node, matrix: Node) -> Node:
    return convert(layer("MatMul", convert(x, "i32"), convert(matrix, "i32")), "f32")


def sum_messages(nodes: Node, targets: Node, messages: Node) -> Node:
    places = layer("Broadcast", targets, np.array(messages.shape, np.int64))
    return layer("ScatterElementsUpdate", nodes, places, messages, 0, reduction="sum")


def composite() -> Iterator[Case]:
    yield graph("Picture to bytes", to_bytes, fractions(1, 3, 480, 640))
    yield unchecked(graph("Video frame to planes", from_frame, u8(1, 720, 640, 1)))
    yield graph(
        "Threshold to masks", lambda x: convert(layer("Greater", x, 0.5), "f32"), f32(1, 32, 160, 160)
    )
    yield graph("Picture to planes", normalised, u8(1, 480, 640, 3), weights(3), weights(3))
    yield graph("Wide blur", blur, f32(1, 1, 256, 256), weights(1, 1, 33, 33))
    matrix = const(seeded("i1", 384, 384, low=-127, high=127))
    yield graph("Integer product", integer_product, u8(1, 128, 384), matrix)
    yield graph("Sum of messages", sum_messages, f32(2048, 64), i32(8192, 1, high=2047), f32(8192, 64))
    yield case("MatMul: a colour matrix", f32(1, 480, 640, 3), weights(3, 3))
    yield case("Einsum: a transposition", f32(32, 128, 64), equation="bnd->bdn")

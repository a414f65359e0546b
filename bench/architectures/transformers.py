"""Transformer encoders, with attention and GELU spelt out as in an export of the Hugging Face models."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, TensorProto

from .graph import Graph

HEADS = 12


@dataclass
class Encoder:
    g: Graph
    width: int

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        product = self.g.add("MatMul", x, self.g.weights([inputs, outputs], inputs**-0.5))
        return self.g.add("Add", self.g.weights([outputs]), product)

    def normalise(self, x: str) -> str:
        scale, shift = self.g.weights([self.width], mean=1), self.g.weights([self.width])
        return self.g.add("LayerNormalization", x, scale, shift, axis=-1, epsilon=1e-12)

    def heads(self, x: str, order: list[int]) -> str:
        shape = self.g.integers([0, 0, HEADS, self.width // HEADS])
        return self.g.add(
            "Transpose", self.g.add("Reshape", self.linear(x, self.width, self.width), shape), perm=order
        )

    def attention(self, x: str, mask: str | None = None) -> str:
        g = self.g
        query, key, value = (self.heads(x, order) for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]))
        scores = g.add("Div", g.add("MatMul", query, key), g.floats(math.sqrt(self.width // HEADS)))
        if mask:
            scores = g.add("Add", scores, mask)
        context = g.add(
            "Transpose", g.add("MatMul", g.add("Softmax", scores, axis=-1), value), perm=[0, 2, 1, 3]
        )
        return self.linear(g.add("Reshape", context, g.integers([0, 0, self.width])), self.width, self.width)

    def feed_forward(self, x: str) -> str:
        g = self.g
        x = self.linear(x, self.width, 4 * self.width)
        gate = g.add("Add", g.add("Erf", g.add("Div", x, g.floats(math.sqrt(2)))), g.floats(1))
        return self.linear(g.add("Mul", g.add("Mul", x, gate), g.floats(0.5)), 4 * self.width, self.width)


def vit_base() -> ModelProto:
    """vit-base-patch16-224: 12 layers of width 768 over 197 tokens, normalised before each branch."""
    g = Graph()
    encoder = Encoder(g, width := 768)
    image = g.input("pixel_values", [1, 3, 224, 224])
    patches = g.add("Reshape", g.convolution(image, (3, width), 16, 16, gain=1), g.integers([0, width, -1]))
    batch = g.add("Gather", g.add("Shape", image), g.integers([0]))
    token = g.add("Expand", g.weights([1, 1, width]), g.add("Concat", batch, g.integers([1, width]), axis=0))
    x = g.add("Concat", token, g.add("Transpose", patches, perm=[0, 2, 1]), axis=1)
    x = g.add("Add", x, g.weights([1, 197, width]))
    for _ in range(12):
        x = g.add("Add", encoder.attention(encoder.normalise(x)), x)
        x = g.add("Add", encoder.feed_forward(encoder.normalise(x)), x)
    return g.model(g.classifier(g.add("Gather", encoder.normalise(x), g.integers(0), axis=1), width))


def minilm() -> ModelProto:
    """all-MiniLM-L6-v2: 6 BERT layers of width 384 over 128 tokens, normalised after each sum."""
    g = Graph()
    encoder = Encoder(g, width := 384)
    tokens = 128
    words, mask, segments = (
        g.input(name, [1, tokens], TensorProto.INT64)
        for name in ("input_ids", "attention_mask", "token_type_ids")
    )
    mask = g.add("Cast", g.add("Unsqueeze", mask, g.integers([1, 2])), to=TensorProto.FLOAT)
    mask = g.add("Mul", g.add("Sub", g.floats(1), mask), g.floats(float(np.finfo(np.float32).min)))
    x = g.add("Gather", g.weights([30522, width]), words)
    x = g.add("Add", x, g.add("Gather", g.weights([2, width]), segments))
    x = encoder.normalise(g.add("Add", x, g.weights([1, tokens, width])))
    for _ in range(6):
        x = encoder.normalise(g.add("Add", encoder.attention(x, mask), x))
        x = encoder.normalise(g.add("Add", encoder.feed_forward(x), x))
    return g.model(x)

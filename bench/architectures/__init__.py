"""The benchmark's own networks: real architectures with seeded weights."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from onnx import ModelProto

from . import convolutional, transformers

NAMED: dict[str, Callable[[], ModelProto]] = {
    "resnet18": partial(convolutional.resnet, (2, 2, 2, 2), bottleneck=False),
    "resnet50": partial(convolutional.resnet, (3, 4, 6, 3), bottleneck=True),
    "mobilenet-v2": convolutional.mobilenet_v2,
    "unet": convolutional.unet,
    "tiny-yolo-v3": convolutional.tiny_yolo_v3,
    "dcgan": convolutional.dcgan,
    "vit-base": transformers.vit_base,
    "minilm": transformers.minilm,
}

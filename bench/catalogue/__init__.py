"""A case for each layer type that OpenVINO has too, at a size that networks use."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from . import composite, sequence, tensor, vision
from .case import Case

FAMILIES: dict[str, Callable[[], Iterator[Case]]] = {
    "element-wise": tensor.elementwise,
    "movement": tensor.movement,
    "indexing": tensor.indexing,
    "statistics": tensor.statistics,
    "spatial": vision.spatial,
    "convolutions": vision.convolutions,
    "detection": vision.detection,
    "sequences": sequence.sequences,
    "signal": sequence.signal,
    "composite": composite.composite,
}

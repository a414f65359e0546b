"""A case for each layer type that OpenVINO has too, at a size that networks use."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from . import composite, rare, sequence, tensor, thin, vision
from .case import Case

FAMILIES: dict[str, Callable[[], Iterator[Case]]] = {
    "element-wise": tensor.elementwise,
    "movement": tensor.movement,
    "indexing": tensor.indexing,
    "statistics": tensor.statistics,
    "spatial": vision.spatial,
    "convolutions": vision.convolutions,
    "detection": vision.detection,
    "detectron": rare.detectron,
    "sequences": sequence.sequences,
    "signal": sequence.signal,
    "rare": rare.rare,
    "thin": thin.thin,
    "composite": composite.composite,
}

"""From a picture to an answer: classes, boxes, masks and key points."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import DTYPES, TYPES, Array
from ._errors import ArgumentError, UnsupportedError
from ._network import Network
from ._source import PathLike

Setting = str | bool | float | Sequence[float]
CLASSES, DETECTIONS = 1, 2  # of irr_content


class Framing(NamedTuple):
    """Where a picture lies in an input. The last four are in the input's pixels."""

    picture_width: int
    picture_height: int
    input_width: int
    input_height: int
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Finding:
    """A class of the whole picture, or a detection. Coordinates are the picture's pixels."""

    output: int
    item: int
    class_id: int
    label: str | None
    score: float
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom
    points: NDArray[np.float32] | None = field(default=None, repr=False)  # rows of x, y and score
    corners: NDArray[np.float32] | None = field(default=None, repr=False)  # of a turned box: rows of x and y
    _mask: tuple[NDArray[np.bool_], list[tuple[int, int]]] | None = field(default=None, repr=False)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """True on the object, in the size of the picture. Each use makes a new array."""
        return None if self._mask is None else np.pad(*self._mask)


def as_finding(fields: tuple[Any, ...], framing: Framing) -> Finding:
    output, item, class_id, label, score, box, numbers, turned, (left, top, width, height), pixels = fields
    points = np.frombuffer(numbers, np.float32).reshape(-1, 3).copy() if numbers else None
    corners = points[:, :2] if turned and points is not None else None
    margins = [(top, framing.picture_height - top - height), (left, framing.picture_width - left - width)]
    mask = (np.frombuffer(pixels, np.bool_).reshape(height, width), margins) if pixels else None
    return Finding(output, item, class_id, label, score, box, None if turned else points, corners, mask)


def dense(value: ArrayLike) -> tuple[Array, int]:
    array = np.asarray(value)
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    if array.dtype not in TYPES:
        raise ArgumentError(f"an array must hold real numbers or booleans, not {array.dtype}")
    return array, TYPES[array.dtype]


def as_pixels(picture: Any) -> tuple[Array, int]:
    # Pillow would give a palette's indices, or inks.
    if hasattr(picture, "convert") and picture.mode not in ("L", "RGB", "RGBA", "I;16", "I;16B", "I", "F"):
        picture = picture.convert("RGB")
    array = np.asarray(picture)
    if array.ndim not in (2, 3):
        raise ArgumentError(f"a picture is an array of shape [H, W] or [H, W, C], not {list(array.shape)}")
    return dense(np.atleast_3d(array))


def as_text(value: Setting) -> str:
    return " ".join(map(str, np.ravel(value).tolist()))


class Vision:
    """A network with the steps before and after it. Call it with a picture, from any number of threads.

    Args:
        network: a Network, or the path of its file or folder.
        labels: names from class 0, in place of the network's own.
        metadata: False ignores what the network's files say.
        settings: these override the metadata, by the keys of its model_info, such as scale_values=255.
    """

    def __init__(
        self,
        network: Network | PathLike,
        /,
        *,
        labels: Iterable[str] | None = None,
        metadata: bool = True,
        **settings: Setting,
    ) -> None:
        self.network = network if isinstance(network, Network) else Network(network)
        self._handle = _core.create_vision(self.network._plan.network, metadata)
        self._checks_labels = labels is not None
        if labels is not None:
            _core.set_labels(self._handle, tuple(labels))
        for key, value in settings.items():
            _core.set_setting(self._handle, key, as_text(value))

    def __getstate__(self) -> tuple[Network, Sequence[str], bool, Mapping[str, str]]:
        return self.network, self.labels, self._checks_labels, self.settings

    def __setstate__(self, state: tuple[Network, Sequence[str], bool, Mapping[str, str]]) -> None:
        network, labels, checks_labels, settings = state
        Vision.__init__(self, network, labels=labels, metadata=False, **settings)
        self._checks_labels = checks_labels

    @property
    def settings(self) -> dict[str, str]:
        """What the caller, the metadata or the type of model says, as text."""
        return dict(_core.describe_vision(self._handle)[0])

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(_core.describe_vision(self._handle)[1])

    def prepare(self, picture: ArrayLike, *, bgr: bool = False, input: int = 0) -> tuple[Array, Framing]:
        """The array that the input takes for a grey, RGB or RGBA picture of uint8 or uint16."""
        source = self._handle, self.network._plan.network, input, as_pixels(picture), bgr
        element_type, shape = _core.prepare_picture(*source)
        array = np.empty(shape, DTYPES[element_type])
        return array, Framing(*_core.prepare_picture(*source, (array, element_type)))

    def decode(self, outputs: Iterable[ArrayLike], framing: Framing) -> list[Finding]:
        """What a run's outputs, in file order, say about the picture."""
        contents, found = _core.decode_outputs(self._handle, tuple(map(dense, outputs)), framing)
        counts = [count for _, count, _ in contents if count]
        if self._checks_labels and counts and not any(labelled for *_, labelled in contents):
            raise ArgumentError(
                f"there are {len(self.labels)} labels for {counts[0]} classes; first_label lines them up"
            )
        if not any(content in (CLASSES, DETECTIONS) for content, *_ in contents):
            raise UnsupportedError(
                "no output is known to hold classes or detections; say so with task, topk or labels, "
                "or call the network on the array from prepare()"
            )
        return [as_finding(fields, framing) for fields in found]

    def __call__(self, picture: ArrayLike, /, *, bgr: bool = False, **others: ArrayLike) -> list[Finding]:
        """The picture goes to the first input that `others` do not name. Give bgr=True for OpenCV's."""
        named = {self.network._plan.find_input(name) for name in others}
        array, framing = self.prepare(picture, bgr=bgr, input=min(set(range(len(named) + 1)) - named))
        return self.decode(self.network(array, **others), framing)

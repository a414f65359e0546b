"""Where a network comes from and how it is to be changed: all that a pickle has to hold."""

from __future__ import annotations

import ctypes
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

import numpy as np

from . import _core
from ._errors import ArgumentError, NetworkWarning

PathLike = str | os.PathLike[str]
Shape = Sequence[int | None]
Precision = Literal["f32", "fast"]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Pictures:
    """Makes an input take uint8 pictures of shape [N, H, W, C], and prepares them inside the network.

    They are resized, their channels are reversed if asked, and then they become (x - mean) / scale.
    `layout` is that of the network's own input, if its file declares none. `bits=16` takes uint16 instead.
    """

    resize: bool = True
    reverse_channels: bool = False
    mean: float | Sequence[float] = 0.0
    scale: float | Sequence[float] = 1.0
    layout: Literal["NCHW", "NHWC"] = "NCHW"
    bits: Literal[8, 16] = 8

    def _apply(self, network: _core.Network, index: int) -> None:
        if self.layout not in ("NCHW", "NHWC") or not {np.size(self.mean), np.size(self.scale)} <= {1, 3}:
            raise ArgumentError("pictures take the layout NCHW or NHWC, and one mean and scale or three")
        if self.bits not in (8, 16):
            raise ArgumentError("pictures have 8 or 16 bits")
        steps = 1 * self.resize + 2 * self.reverse_channels + 4 * (self.layout == "NHWC")  # irr_picture_step
        steps += 8 * (self.bits == 16)
        mean, scale = (np.broadcast_to(values, 3).tolist() for values in (self.mean, self.scale))
        _core.take_pictures(network, index, steps, mean, scale)


class Limits(TypedDict, total=False):
    """What a network may ask for. A limit that is left out keeps its default."""

    xml_bytes: int
    nesting: int
    layers: int
    rank: int
    dimension: int
    loop_trips: int
    memory: int


def set_limit(options: _core.Options, name: str, value: Any) -> None:
    try:
        _core.set_limit(options, name, value)
    except (TypeError, OverflowError):
        raise ArgumentError(f"the limit {name!r} takes an int of up to 63 bits, not {value!r}") from None


def by_input(network: _core.Network, values: Value | Mapping[str, Value] | None) -> dict[int, Value]:
    """A value without a name is for the first input."""
    if isinstance(values, Mapping):
        return {_core.find_input(network, name): value for name, value in values.items()}
    return {} if values is None else {0: values}


def locate(file: PathLike | bytes) -> Path | bytes:
    return bytes(file) if isinstance(file, bytes | bytearray | memoryview) else Path(file).absolute()


def warnings_of(network: _core.Network) -> list[str]:
    messages: list[str] = []
    while message := _core.warning(network, len(messages)):
        messages.append(message)
    return messages


def warn(messages: list[str]) -> None:
    """In the name of the caller's caller."""
    for message in messages:
        warnings.warn(message, NetworkWarning, stacklevel=3)


@dataclass(frozen=True)
class Source:
    xml: Path | bytes
    weights: Path | bytes | None
    threads: int = 0
    batch: int | None = None
    shapes: Shape | Mapping[str, Shape] | None = None
    pictures: Pictures | Mapping[str, Pictures] | None = None
    expose: tuple[str, ...] = ()
    extensions: tuple[Path, ...] = ()
    winograd: bool = True
    limits: Limits = field(default_factory=Limits)
    spare_weights: bool = True  # for pickles that lack it
    precision: Precision = "f32"
    last_position: bool = False

    def options(self) -> _core.Options:
        if self.precision not in ("f32", "fast"):
            raise ArgumentError(f"the precision is 'f32' or 'fast', not {self.precision!r}")
        if self.extensions:  # one that is not linked to libirrun looks for it among the global symbols
            ctypes.CDLL(_core.__file__, os.RTLD_GLOBAL)
        options = _core.create_options(
            self.threads,
            self.winograd,
            self.precision == "fast",
            self.spare_weights,
            tuple(map(os.fsencode, self.extensions)),
        )
        for name, value in self.limits.items():
            set_limit(options, name, value)
        return options

    def read(self, options: _core.Options) -> _core.Network:
        """The network borrows weights that are in memory, so this object must outlive it."""
        if isinstance(self.xml, bytes) and not isinstance(self.weights, Path):
            network = _core.read_memory(options, self.xml, self.weights or b"")
        elif isinstance(self.xml, Path) and not isinstance(self.weights, bytes):
            network = _core.read_files(
                options, *(os.fsencode(path) for path in (self.xml, self.weights) if path)
            )
        else:
            raise ArgumentError("give the XML and the weights both as paths, or both as bytes")
        if self.batch is not None:
            _core.set_batch(network, self.batch)
        for index, shape in by_input(network, self.shapes).items():
            _core.set_shape(network, index, tuple(-1 if size is None else int(size) for size in shape))
        for index, pictures in by_input(network, self.pictures).items():
            pictures._apply(network, index)
        if self.last_position:
            _core.keep_last_position(network, 0)
        for name in self.expose:
            _core.expose(network, name)
        return network

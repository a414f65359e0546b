"""Writing a network of any version as today's IR."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import _core
from ._source import Limits, PathLike, Shape, Source, locate, warn, warnings_of


def upgrade(
    xml: PathLike | bytes,
    target: PathLike,
    *,
    weights: PathLike | bytes | None = None,
    batch: int | None = None,
    shapes: Shape | Mapping[str, Shape] | None = None,
    extensions: Iterable[PathLike] = (),
    limits: Limits | None = None,
    spare_weights: bool = False,
) -> None:
    """Writes IR v11 to `target`, and its .bin beside it. The other arguments are those of Network."""
    source = Source(
        xml=locate(xml),
        weights=None if weights is None else locate(weights),
        batch=batch,
        shapes=shapes,
        extensions=tuple(Path(path).absolute() for path in extensions),
        limits=limits or {},
        spare_weights=spare_weights,
    )
    network = source.read(source.options())
    warn(warnings_of(network))
    _core.write_files(network, os.fsencode(target))

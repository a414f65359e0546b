"""The names of a tensor's axes."""

from __future__ import annotations

import re

from .._errors import ArgumentError
from ._subset import Subset

ANY, UNNAMED = "...", "?"
LETTERS = {"BATCH": "N", "CHANNELS": "C", "DEPTH": "D", "HEIGHT": "H", "WIDTH": "W"}


def _canonical(name: str) -> str:
    return LETTERS.get(name.strip().upper(), name.strip().upper())


class Layout(Subset):
    """As in "NCHW", "N...C" or "[batch,?,width]"."""

    __slots__ = ("_names",)
    _names: tuple[str, ...]

    def __init__(self, layout_str: str | Layout = "") -> None:
        text = str(layout_str).strip()
        listed = text.startswith("[") and text.endswith("]")
        names = text[1:-1].split(",") if listed else re.findall(r"\.\.\.|.", text)
        self._names = tuple(map(_canonical, names)) or (ANY,)
        named = [name for name in self._names if name != UNNAMED]
        if len(set(named)) < len(named) or not all(re.fullmatch(r"\w+|\.\.\.", name) for name in named):
            raise ArgumentError(f"{text!r} is no layout")

    @property
    def empty(self) -> bool:
        return self._names == (ANY,)

    def has_name(self, dimension_name: str) -> bool:
        return _canonical(dimension_name) in self._names

    def get_index_by_name(self, dimension_name: str) -> int:
        """Counted from the end, below 0, for an axis after "..."."""
        if not self.has_name(dimension_name):
            raise ArgumentError(f"the layout {self} has no axis {dimension_name}")
        index = self._names.index(_canonical(dimension_name))
        return index - len(self._names) if ANY in self._names[:index] else index

    def to_string(self) -> str:
        return f"[{','.join(self._names)}]"

    __str__ = to_string

    def _rank(self) -> int | None:
        return None if ANY in self._names else len(self._names)

    def _axes(self, rank: int) -> list[str]:
        """A name, or "?", for each axis."""
        axes = list(self._names)
        if ANY in axes:
            gap = axes.index(ANY)
            axes[gap : gap + 1] = [UNNAMED] * (rank - len(axes) + 1)
        if len(axes) != rank:
            raise ArgumentError(f"the layout {self} does not suit a shape of rank {rank}")
        return axes

    def __eq__(self, other: object) -> bool:
        return self._names == Layout(other)._names if isinstance(other, Layout | str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._names)

    def __repr__(self) -> str:
        return f"<Layout: {self}>"


def layout_of(axes: list[str]) -> Layout:
    return Layout(f"[{','.join(axes)}]" if set(axes) - {UNNAMED} else "")


def permutation(source: list[str], target: list[str]) -> list[int]:
    """For each axis of `target`, the one of `source` that it is. The unmatched ones keep their order."""
    shared = (set(source) & set(target)) - {UNNAMED}
    others = (axis for axis, name in enumerate(source) if name not in shared)
    order = [source.index(name) if name in shared else next(others) for name in target]
    if any(
        UNNAMED not in (source[axis], name) and source[axis] != name
        for axis, name in zip(order, target, strict=True)
    ):
        raise ArgumentError(f"the layout {layout_of(source)} cannot be converted to {layout_of(target)}")
    return order

"""Shapes, with sizes that may be ranges."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

from .._arrays import Dims
from .._errors import ArgumentError, Error
from ._subset import Subset

UNBOUNDED = 2**63 - 1


def _split(text: str) -> list[str]:
    inner = text.strip().strip("[](){}")
    return inner.split(",") if inner.strip() else []


class Dimension(Subset):
    """A size, or a range of sizes. -1 stands for no bound."""

    __slots__ = ("_high", "_low")
    _low: int
    _high: int

    def __init__(self, min_dimension: DimensionLike = -1, max_dimension: SupportsIndex | None = None) -> None:
        low: Any = min_dimension
        high: Any = low if max_dimension is None else max_dimension
        if isinstance(low, Dimension):
            low, high = low._low, low._high
        elif isinstance(low, str):
            match = re.fullmatch(r"\s*(?:\?|(-1|\d+)|(\d*)\.\.(\d*))\s*", low)
            if not match:
                raise ArgumentError(f"{low!r} is no dimension")
            low, high = (int(match[1] or bound or -1) for bound in (match[2], match[3]))
        elif isinstance(low, Sequence):
            low, high = low
        low, high = operator.index(low), operator.index(high)
        self._low, self._high = max(low, 0), UNBOUNDED if high == -1 else high
        if low < -1 or self._low > self._high:
            raise ArgumentError(f"a dimension cannot go from {low} to {high}")

    @staticmethod
    def dynamic() -> Dimension:
        return Dimension()

    @property
    def is_static(self) -> bool:
        return self._low == self._high

    @property
    def is_dynamic(self) -> bool:
        return self._low != self._high

    def get_length(self) -> int:
        if self.is_dynamic:
            raise Error("Cannot get length of dynamic dimension")
        return self._low

    def get_min_length(self) -> int:
        return self._low

    def get_max_length(self) -> int:
        return -1 if self._high == UNBOUNDED else self._high

    def compatible(self, dim: DimensionLike) -> bool:
        other = Dimension(dim)
        return max(self._low, other._low) <= min(self._high, other._high)

    def refines(self, dim: DimensionLike) -> bool:
        other = Dimension(dim)
        return other._low <= self._low and self._high <= other._high

    def to_string(self) -> str:
        if self.is_static:
            return str(self._low)
        text = f"{self._low or ''}..{'' if self._high == UNBOUNDED else self._high}"
        return "?" if text == ".." else text

    min_length = property(get_min_length)
    max_length = property(get_max_length)
    __len__ = __index__ = get_length
    __str__ = to_string

    def __bool__(self) -> bool:
        return self._high != 0

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Dimension):
            return (self._low, self._high) == (other._low, other._high)
        if self.is_dynamic and (self._low, self._high) != (0, UNBOUNDED):
            return False
        return isinstance(other, SupportsIndex) and other == (self._low if self.is_static else -1)

    def __hash__(self) -> int:
        return hash(self._low if self.is_static else -1)

    def __repr__(self) -> str:
        return f"<Dimension: {self}>"


DimensionLike = Dimension | SupportsIndex | str | Sequence[int]


class Shape(Subset, Sequence[int]):
    """Static sizes. It compares, indexes and unpacks like a list."""

    __slots__ = ("_sizes",)

    def __init__(self, axis_lengths: Iterable[SupportsIndex] | str = ()) -> None:
        sizes = map(int, _split(axis_lengths)) if isinstance(axis_lengths, str) else axis_lengths
        self._sizes = [operator.index(size) for size in sizes]
        if min(self._sizes, default=0) < 0:
            raise ArgumentError(f"the shape {self} has a negative size; a PartialShape may be dynamic")

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Shape: ...
    def __getitem__(self, index: int | slice) -> int | Shape:
        return Shape(self._sizes[index]) if isinstance(index, slice) else self._sizes[index]

    def __setitem__(self, index: int, size: SupportsIndex) -> None:
        (self._sizes[index],) = Shape([size])

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[int]:
        return iter(self._sizes)

    def __eq__(self, other: object) -> bool:
        return self._sizes == list(other) if isinstance(other, Shape | list | tuple) else NotImplemented

    def to_string(self) -> str:
        return f"[{','.join(map(str, self._sizes))}]"

    __str__ = to_string

    def __copy__(self) -> Shape:
        return Shape(self)

    def __repr__(self) -> str:
        return f"<Shape: {self}>"


class PartialShape(Subset, Sequence[Dimension]):
    """Dimensions, or with PartialShape.dynamic() not even a rank."""

    __slots__ = ("_dims",)
    _dims: list[Dimension] | None

    def __init__(self, shape: ShapeLike | None) -> None:
        if isinstance(shape, PartialShape):
            shape = shape._dims
        elif isinstance(shape, str):
            shape = None if _split(shape) == ["..."] else _split(shape)
        self._dims = None if shape is None else [Dimension(size) for size in shape]

    @staticmethod
    def dynamic(rank: DimensionLike = -1) -> PartialShape:
        count = Dimension(rank)
        return PartialShape([-1] * count.get_length() if count.is_static else None)

    @property
    def rank(self) -> Dimension:
        return Dimension(-1 if self._dims is None else len(self._dims))

    @property
    def is_static(self) -> bool:
        return self._dims is not None and all(size.is_static for size in self._dims)

    @property
    def is_dynamic(self) -> bool:
        return not self.is_static

    def to_shape(self) -> Shape:
        if self.is_dynamic:
            raise Error(f"to_shape was called on a dynamic shape: {self}")
        return self.get_min_shape()

    def get_min_shape(self) -> Shape:
        return Shape(size._low for size in self)

    def get_max_shape(self) -> Shape:
        return Shape(size._high for size in self)

    def get_dimension(self, index: int) -> Dimension:
        return self[index]

    def compatible(self, shape: ShapeLike) -> bool:
        other = PartialShape(shape)
        if self._dims is None or other._dims is None:
            return True
        return len(self) == len(other) and all(map(Dimension.compatible, self, other))

    def refines(self, shape: ShapeLike) -> bool:
        other = PartialShape(shape)
        return other._dims is None or (self.rank == other.rank and all(map(Dimension.refines, self, other)))

    def to_string(self) -> str:
        return "[...]" if self._dims is None else f"[{','.join(map(str, self._dims))}]"

    get_shape = to_shape
    __str__ = to_string

    def _plain(self) -> Dims:
        """As the library takes it."""
        return (
            None if self._dims is None else tuple(size._low if size.is_static else -1 for size in self._dims)
        )

    def _admits(self, sizes: Sequence[int]) -> bool:
        dims = self._dims
        return dims is None or (
            len(dims) == len(sizes)
            and all(dim._low <= size <= dim._high for dim, size in zip(dims, sizes, strict=True))
        )

    def _ranked(self) -> list[Dimension]:
        if self._dims is None:
            raise Error("a shape of dynamic rank has no dimensions")
        return self._dims

    @overload
    def __getitem__(self, index: int) -> Dimension: ...
    @overload
    def __getitem__(self, index: slice) -> PartialShape: ...
    def __getitem__(self, index: int | slice) -> Dimension | PartialShape:
        dims = self._ranked()
        return PartialShape(dims[index]) if isinstance(index, slice) else dims[index]

    def __setitem__(self, index: int, size: DimensionLike) -> None:
        self._ranked()[index] = Dimension(size)

    def __len__(self) -> int:
        return len(self._dims or ())

    def __iter__(self) -> Iterator[Dimension]:
        return iter(self._dims or ())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PartialShape | Shape | list | tuple):
            return NotImplemented
        return self._dims == PartialShape(other)._dims

    def __copy__(self) -> PartialShape:
        return PartialShape(self)

    def __repr__(self) -> str:
        return f"<PartialShape: {self}>"


ShapeLike = Iterable[DimensionLike] | str

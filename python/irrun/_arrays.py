"""Between numpy's arrays and the library's tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError

Array = NDArray[Any]
Binding = tuple[Array, int, int]  # with its irr_type and irr_layout
Dims = tuple[int, ...] | None


class SupportsDLPack(Protocol):
    def __dlpack__(self, /) -> Any: ...


Value = ArrayLike | SupportsDLPack

# By irr_type. numpy has no bf16, so that arrives as float32.
DTYPES = [
    np.dtype(code) for code in ("f4", "f2", "f4", "f8", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?")
]
TYPES = {dtype: DTYPES.index(dtype) for dtype in DTYPES}
PLAIN, CHANNELS_LAST = 0, 1


@dataclass(frozen=True)
class Port:
    """An input or an output. A dynamic dimension is -1, and a shape of dynamic rank is None."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None

    @property
    def is_static(self) -> bool:
        return self.shape is not None and -1 not in self.shape


def as_array(value: Any) -> Array:
    """Without a copy, if the value offers its memory through DLPack or the buffer protocol."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError) as error:
        if hasattr(value, "__array__"):  # which can bring it from another device
            return np.asarray(value)
        raise ArgumentError(f"a {type(value).__name__} cannot be read through DLPack: {error}") from None


def as_tensor(value: Value) -> Binding:
    """An array that the library can read in place, with its type and layout; a copy only if need be."""
    array = as_array(value)
    if array.dtype not in TYPES:
        native = array.dtype.newbyteorder("=")
        if native not in TYPES:
            raise ArgumentError(f"an input must hold real numbers or booleans, not {array.dtype}")
        array = array.astype(native)
    flags = array.flags
    if flags.aligned and flags.c_contiguous:
        return array, TYPES[array.dtype], PLAIN
    if flags.aligned and array.ndim > 2 and array.transpose(0, *range(2, array.ndim), 1).flags.c_contiguous:
        return array, TYPES[array.dtype], CHANNELS_LAST
    return array.copy(order="C"), TYPES[array.dtype], PLAIN


def copied(value: Value) -> Binding:
    array, element_type, layout = as_tensor(value)
    return array.copy(order="K"), element_type, layout


class Outputs(list[Array]):
    """The outputs in file order: a list that takes names as well as positions."""

    __slots__ = ("_find", "names")

    def __init__(
        self, arrays: list[Array], names: Sequence[str], find: Callable[[str], int] | None = None
    ) -> None:
        super().__init__(arrays)
        self.names = names
        self._find = find or names.index

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Array: ...
    @overload
    def __getitem__(self, key: slice) -> list[Array]: ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> Array | list[Array]:
        return super().__getitem__(self._find(key) if isinstance(key, str) else key)

    def __reduce__(self) -> tuple[type[Outputs], tuple[list[Array], Sequence[str]]]:
        return Outputs, (list(self), self.names)

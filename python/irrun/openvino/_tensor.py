"""Memory with a type and a shape."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from .._arrays import Array, as_array
from .._errors import ArgumentError
from ._ports import Output
from ._shapes import Shape
from ._subset import Subset, left_out
from ._types import Type

Sizes = Iterable[SupportsIndex]


class Tensor(Subset):
    """Tensor(array) copies, unless shared_memory is true. Tensor(type, shape) and Tensor(port) hold zeros."""

    __slots__ = ("_array", "_memory", "_shared")

    def __init__(
        self,
        array: Any = None,
        shape: Sizes | bool | None = None,
        type: Any = None,
        *,
        shared_memory: bool = False,
    ) -> None:
        if isinstance(shape, bool):
            shared_memory = shape
            shape = None
        if isinstance(array, Output):
            array, shape = array.get_element_type(), array.get_shape() if shape is None else shape
        self._shared = False
        if isinstance(array, Tensor):
            raise left_out("A Tensor of part of another")
        if shape is None:
            self._shared, array = shared_memory, as_array(array)
            self._hold(
                _whole(array) if shared_memory else np.array(array, Type(array.dtype).to_dtype(), order="C")
            )
        elif isinstance(array, np.ndarray):  # its bytes, under another type and shape
            self._shared, dtype = True, Type(array.dtype if type is None else type).to_dtype()
            self._memory = _whole(array).reshape(-1).view(dtype)
            self._resize(tuple(Shape(shape)))
        else:
            self._hold(np.zeros(tuple(Shape(shape)), Type(type if array is None else array).to_dtype()))

    @staticmethod
    def _sharing(array: Array) -> Tensor:
        """For an array that is known to be fit."""
        tensor = object.__new__(Tensor)
        tensor._shared = True
        tensor._hold(array)
        return tensor

    def _hold(self, array: Array) -> None:
        self._array, self._memory = array, array.reshape(-1)

    def _resize(self, shape: tuple[int, ...]) -> None:
        """The contents are lost if the memory is too small, or far too large."""
        count = math.prod(shape)
        if self._shared and count > self._memory.size:
            raise ArgumentError(f"the array that a Tensor shares is too small for the shape {Shape(shape)}")
        if not self._shared and not count <= self._memory.size <= 4 * count:
            self._memory = np.zeros(count, self._memory.dtype)
        self._array = self._memory[:count].reshape(shape)

    @property
    def data(self) -> Array:
        """A writable view."""
        return self._array.view()

    def get_shape(self) -> Shape:
        return Shape(self._array.shape)

    def set_shape(self, shape: Sizes) -> None:
        before = self._memory
        self._resize(tuple(Shape(shape)))
        kept = min(before.size, self._memory.size)
        if self._memory is not before:
            self._memory[:kept] = before[:kept]

    def get_element_type(self) -> Type:
        return Type(self._array.dtype)

    def get_size(self) -> int:
        return self._array.size

    def get_byte_size(self) -> int:
        return self._array.nbytes

    def get_strides(self) -> list[int]:
        return list(self._array.strides)

    def copy_to(self, target_tensor: Tensor) -> None:
        target_tensor.copy_from(self)

    def copy_from(self, source: Tensor | Array) -> None:
        array = source._array if isinstance(source, Tensor) else source
        if array.dtype != self._array.dtype:
            raise ArgumentError(f"a Tensor of {self._array.dtype} cannot take a copy of {array.dtype}")
        self._resize(array.shape)
        self._array[...] = array

    shape = property(get_shape, set_shape)
    element_type = property(get_element_type)
    size = property(get_size)
    byte_size = property(get_byte_size)
    strides = property(get_strides)

    def __reduce__(self) -> tuple[Any, tuple[Array]]:
        return Tensor, (self._array,)

    def __repr__(self) -> str:
        return f"<Tensor: shape{self.shape} type: {self.element_type.get_type_name()}>"


def can_share(array: Array) -> bool:
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


def _whole(array: Array) -> Array:
    Type(array.dtype)
    if not can_share(array):
        raise ArgumentError(
            "a Tensor shares only an array that is C contiguous, aligned and in native byte order"
        )
    return array.view()

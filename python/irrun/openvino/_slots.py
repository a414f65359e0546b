"""The tensor that a request has for each port, and its binding in the library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import PLAIN, TYPES, Array, as_array
from .._errors import ArgumentError
from ._ports import Output
from ._shapes import Shape
from ._tensor import Tensor, can_share


class Slot:
    def __init__(self, handle: _core.Request, index: int, port: Output) -> None:
        self._handle, self._index, self._port = handle, index, port
        self._dtype = port._type.to_dtype()
        self._code = TYPES[self._dtype]
        self._tensor: Tensor | None = None
        self._fitting: tuple[int, ...] | None = None  # the latest shape that was found to suit the port
        self._bound: Array | None = None  # kept alive for the library

    @property
    def tensor(self) -> Tensor:
        """At first it holds zeros, and is empty along dynamic axes."""
        if self._tensor is None:
            dims = self._port._shape._plain()
            self._tensor = Tensor(self._dtype, [0] if dims is None else [max(size, 0) for size in dims])
        return self._tensor

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if shape != self._fitting and not self._port._shape._admits(shape):
            raise ArgumentError(
                f"{self._port._label!r} has the shape {self._port._shape}, which {Shape(shape)} does not fit"
            )
        self._fitting = shape

    def set(self, tensor: Tensor) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{self._port._label!r} takes a Tensor here, not a {type(tensor).__name__}")
        if tensor._array.dtype != self._dtype:
            wanted, given = self._port._type.get_type_name(), tensor.get_element_type().get_type_name()
            raise ArgumentError(f"{self._port._label!r} takes a Tensor of {wanted}, not of {given}")
        if self._port._shape.is_static:
            self._check_shape(tensor._array.shape)
        self._tensor = tensor

    def forget(self) -> None:
        """Leaves the tensor to whoever else holds it."""
        self._tensor = None


class InputSlot(Slot):
    _own: Tensor | None = None  # the one that arrays are copied to

    def take(self, value: Any, share: bool) -> None:
        """An array is converted as numpy does it."""
        if isinstance(value, Tensor):
            return self.set(value)
        array = as_array(value)
        if array.dtype.kind not in "biuf":
            raise ArgumentError(f"{self._port._label!r} takes real numbers or booleans, not {array.dtype}")
        if array.ndim == 0 and self._port._shape.is_static:
            array = np.broadcast_to(array, tuple(self._port.get_shape()))
        self._check_shape(array.shape)
        if share and array.dtype == self._dtype and can_share(array):
            self._tensor = Tensor._sharing(array)
            return None
        if self._own is None:
            self._own = (
                Tensor(self._dtype, array.shape)
                if self._tensor is None or self._tensor._shared
                else self._tensor
            )
        if self._own._array.shape != array.shape:
            self._own._resize(array.shape)
        self._own._array[...] = array
        self._tensor = self._own
        return None

    def bind(self, outputs: Sequence[OutputSlot]) -> None:
        """An output that is fed back is copied, since the run writes to it."""
        array = self.tensor._array
        if any(output.overlaps(array) for output in outputs):
            array = array.copy()
        if array is not self._bound:
            self._check_shape(array.shape)
            _core.set_input(self._handle, self._index, array, self._code, PLAIN)
            self._bound = array


class OutputSlot(Slot):
    """If the shape is known beforehand, a run writes straight into the tensor."""

    def __init__(self, handle: _core.Request, index: int, port: Output, inputs_are_static: bool) -> None:
        super().__init__(handle, index, port)
        self._known_shape = port._shape._plain() if inputs_are_static and port._shape.is_static else None

    def set(self, tensor: Tensor) -> None:
        if isinstance(tensor, Tensor) and not tensor._array.flags.writeable:
            raise ArgumentError(f"the output {self._port._label!r} cannot be written to a read-only array")
        super().set(tensor)

    def bind(self) -> None:
        if self._known_shape is None:
            return
        if self._tensor is None:
            self._tensor = Tensor._sharing(np.empty(self._known_shape, self._dtype))
        if self._tensor._array is not self._bound:
            _core.set_output(self._handle, self._index, self._tensor._array, self._code)
            self._bound = self._tensor._array

    def overlaps(self, array: Array) -> bool:
        return self._bound is not None and np.may_share_memory(array, self._bound)

    def collect(self) -> None:
        if self._known_shape is None:
            tensor, (_, shape) = self.tensor, _core.describe_output(self._handle, self._index)
            if tensor._array.shape != shape:
                tensor._resize(shape)
            _core.copy_output(self._handle, self._index, tensor._array, self._code)

"""What a request keeps from run to run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import _core
from .._arrays import DTYPES, TYPES, as_tensor
from .._state import State
from ._subset import Subset
from ._tensor import Tensor

if TYPE_CHECKING:
    from ._request import InferRequest


class VariableState(Subset):
    def __init__(self, request: InferRequest, index: int, state: State) -> None:
        self._request, self._index, self._state = request, index, state

    @property
    def name(self) -> str:
        return self._state.name

    @property
    def state(self) -> Tensor:
        """A copy. Until there is a value it holds zeros, and is empty along dynamic axes."""
        with self._request._idle_handle() as handle:
            code, shape = _core.describe_state_value(handle, self._index)
            if shape is None:
                dims = self._state.shape
                return Tensor(self._state.dtype, [0] if dims is None else [max(size, 0) for size in dims])
            tensor = Tensor(DTYPES[code], shape)
            _core.copy_state(handle, self._index, tensor._array, TYPES[DTYPES[code]])
        return tensor

    @state.setter
    def state(self, tensor: Tensor) -> None:
        with self._request._idle_handle() as handle:
            _core.set_state(handle, self._index, *as_tensor(tensor.data))

    def reset(self) -> None:
        with self._request._idle_handle() as handle:
            _core.forget_state(handle, self._index)

    def __repr__(self) -> str:
        return f"<VariableState: {self.name!r}>"

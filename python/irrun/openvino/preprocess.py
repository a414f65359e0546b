"""Adds pre- and postprocessing to a model. Steps are noted by the calls, and carried out by build()."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._errors import ArgumentError, Error
from ._chain import CHANNELS, Chain, ColorFormat, ResizeAlgorithm
from ._layout import Layout, layout_of, permutation
from ._model import Model
from ._ports import Key, Output
from ._shapes import PartialShape, ShapeLike
from ._subset import Subset, left_out, refuse_other_names
from ._tensor import Tensor
from ._types import Type

__all__ = ["ColorFormat", "PrePostProcessor", "ResizeAlgorithm"]
__getattr__ = refuse_other_names(__name__)

Info = TypeVar("Info", bound="ModelInfo")
TensorInfo = TypeVar("TensorInfo", bound="OutputTensorInfo")
Steps = TypeVar("Steps", bound="PostProcessSteps")


class ModelInfo(Subset):
    _layout = Layout()

    def set_layout(self: Info, layout: Layout | str) -> Info:
        self._layout = Layout(layout)
        return self


class OutputTensorInfo(ModelInfo):
    _type: Type | None = None

    def set_element_type(self: TensorInfo, type: Any) -> TensorInfo:
        self._type = Type(type)
        return self


class InputTensorInfo(OutputTensorInfo):
    _shape: PartialShape | None = None
    _size: tuple[int, int] | None = None
    _color = ColorFormat.UNDEFINED

    def set_shape(self, shape: ShapeLike) -> InputTensorInfo:
        self._shape = PartialShape(shape)
        return self

    def set_spatial_static_shape(self, height: int, width: int) -> InputTensorInfo:
        self._size = height, width
        return self

    def set_spatial_dynamic_shape(self) -> InputTensorInfo:
        return self.set_spatial_static_shape(-1, -1)

    def set_from(self, runtime_tensor: Any) -> InputTensorInfo:
        example = runtime_tensor.data if isinstance(runtime_tensor, Tensor) else np.asarray(runtime_tensor)
        return self.set_shape(example.shape).set_element_type(example.dtype)

    def set_color_format(self, format: ColorFormat, sub_names: Sequence[str] = ()) -> InputTensorInfo:
        if format not in (*CHANNELS, ColorFormat.UNDEFINED):
            raise left_out(f"set_color_format({format})")
        self._color = format
        return self


class PostProcessSteps(Subset):
    def __init__(self) -> None:
        self._steps: list[Callable[[Chain, Type, Layout], None]] = []  # with the type and layout to arrive at
        self._reorderings: list[Layout | list[int]] = []

    def _then(self: Steps, step: Callable[[Chain], None]) -> Steps:
        self._steps.append(lambda chain, _type, _layout: step(chain))
        return self

    def convert_element_type(self: Steps, type: Any = Type.dynamic) -> Steps:
        wanted = Type(type)
        self._steps.append(lambda chain, last, _: chain.convert_type(last if wanted.is_dynamic() else wanted))
        return self

    def convert_layout(
        self: Steps, dst_layout: Layout | str | Sequence[int] = "", *, dims: Sequence[int] = ()
    ) -> Steps:
        """To a layout, or by an order of axes."""
        if dims or not isinstance(dst_layout, Layout | str):
            order = list(map(int, dims or dst_layout))  # type: ignore[arg-type]
            self._reorderings.append(order)
            return self._then(partial(Chain.transpose, order=order))
        wanted = Layout(dst_layout)
        self._reorderings.append(wanted)
        self._steps.append(lambda chain, _, last: chain.convert_layout(last if wanted.empty else wanted))
        return self

    def _carry_out(self, chain: Chain, last_type: Type, last_layout: Layout) -> None:
        for step in self._steps:
            step(chain, last_type, last_layout)


class PreProcessSteps(PostProcessSteps):
    def mean(
        self, value: float | Sequence[float] = 0.0, *, values: Sequence[float] | None = None
    ) -> PreProcessSteps:
        numbers = np.array(value if values is None else values).tolist()
        return self._then(partial(Chain.apply, kind="Subtract", step="mean", values=numbers))

    def scale(
        self, value: float | Sequence[float] = 1.0, *, values: Sequence[float] | None = None
    ) -> PreProcessSteps:
        numbers = np.array(value if values is None else values).tolist()
        return self._then(partial(Chain.apply, kind="Divide", step="scale", values=numbers))

    def resize(self, alg: ResizeAlgorithm, dst_height: int = 0, dst_width: int = 0) -> PreProcessSteps:
        """By default to the size of the model's input."""
        size = (dst_height, dst_width) if dst_height or dst_width else None
        return self._then(partial(Chain.resize, algorithm=alg, size=size))

    def convert_color(self, dst_format: ColorFormat) -> PreProcessSteps:
        return self._then(partial(Chain.convert_color, color=dst_format))

    def reverse_channels(self) -> PreProcessSteps:
        return self._then(Chain.reverse_channels)


class InputInfo(Subset):
    def __init__(self) -> None:
        self._tensor, self._steps, self._model = InputTensorInfo(), PreProcessSteps(), ModelInfo()

    def tensor(self) -> InputTensorInfo:
        return self._tensor

    def preprocess(self) -> PreProcessSteps:
        return self._steps

    def model(self) -> ModelInfo:
        return self._model

    def _layouts(self, port: Output) -> tuple[Layout, Layout]:
        """The tensor's and the model's. One that is not given follows from the other and the steps."""
        given = self._tensor._layout
        if given.empty and self._tensor._color is not ColorFormat.UNDEFINED:
            given = Layout("NHWC")
        own = port._layout if self._model._layout.empty else self._model._layout
        if own.empty and not given.empty:
            own = given
            for change in self._steps._reorderings:
                own = _reordered(own, change) if isinstance(change, list) else own if change.empty else change
        if given.empty and not own.empty:
            given = own
            for change in reversed(self._steps._reorderings):
                given = _reordered(given, np.argsort(change).tolist()) if isinstance(change, list) else given
        return given, own

    def _tensor_shape(self, shape: PartialShape, given: Layout, own: Layout) -> PartialShape:
        tensor = self._tensor
        if tensor._shape is not None:
            shape = tensor._shape
        elif given.empty:
            for order in reversed(self._steps._reorderings):
                shape = (
                    PartialShape([shape[axis] for axis in np.argsort(order)])
                    if isinstance(order, list)
                    else shape
                )
        elif given != own:
            added = len(shape) - (given._rank() or len(shape))
            axes = ["?"] * added + given._axes(len(shape) - added)
            shape = PartialShape([shape[axis] for axis in permutation(own._axes(len(shape)), axes)][added:])
        shape = PartialShape(shape)
        if tensor._size:
            shape[given.get_index_by_name("H")], shape[given.get_index_by_name("W")] = tensor._size
        if tensor._color in CHANNELS and tensor._shape is None:
            shape[given.get_index_by_name("C")] = CHANNELS[tensor._color]
        return shape

    def _build(self, model: Model, index: int) -> None:
        port = model._inputs[index]
        given, own = self._layouts(port)
        element_type, shape = self._tensor._type or port._type, self._tensor_shape(port._shape, given, own)
        chain = Chain(element_type, shape, given)
        chain.color, chain.goal = self._tensor._color, (port._shape, own)
        self._steps._carry_out(chain, port._type, own)
        chain.convert_type(port._type)
        chain.convert_layout(own, len(port._shape) or None)
        if not chain.shape.compatible(port._shape):
            raise ArgumentError(f"the steps give the shape {chain.shape}, and the model takes {port._shape}")
        model._prepend(index, chain, element_type, shape, given)


class OutputInfo(Subset):
    def __init__(self) -> None:
        self._tensor, self._steps, self._model = OutputTensorInfo(), PostProcessSteps(), ModelInfo()

    def tensor(self) -> OutputTensorInfo:
        return self._tensor

    def postprocess(self) -> PostProcessSteps:
        return self._steps

    def model(self) -> ModelInfo:
        return self._model

    def _build(self, model: Model, index: int) -> None:
        port, tensor = model._outputs[index], self._tensor
        chain = Chain(
            port._type, port._shape, port._layout if self._model._layout.empty else self._model._layout
        )
        self._steps._carry_out(chain, tensor._type or port._type, tensor._layout)
        chain.convert_type(tensor._type or chain.type)
        chain.convert_layout(tensor._layout)
        model._append(index, chain)


def _reordered(layout: Layout, order: list[int]) -> Layout:
    axes = layout._axes(len(order))
    return layout_of([axes[axis] for axis in order])


class PrePostProcessor(Subset):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._inputs: dict[int, InputInfo] = {}
        self._outputs: dict[int, OutputInfo] = {}

    def input(self, input_index: Key = None, *, tensor_name: str | None = None) -> InputInfo:
        return self._inputs.setdefault(self._model._inputs.find(tensor_name or input_index), InputInfo())

    def output(self, output_index: Key = None, *, tensor_name: str | None = None) -> OutputInfo:
        return self._outputs.setdefault(self._model._outputs.find(tensor_name or output_index), OutputInfo())

    def build(self) -> Model:
        """Changes the model in place, a port at a time, and returns it."""
        for ports, infos in ((self._model._inputs, self._inputs), (self._model._outputs, self._outputs)):
            for index in sorted(infos):
                try:
                    infos[index]._build(self._model, index)
                except Error as error:
                    raise type(error)(f"{ports.kind} {ports[index]._label!r}: {error}") from None
                del infos[index]
        return self._model

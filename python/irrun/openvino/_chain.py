"""Steps of pre- or postprocessing, built as a small network of ordinary layers."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import TYPES
from .._errors import ArgumentError
from ._layout import UNNAMED, Layout, layout_of, permutation
from ._shapes import Dimension, PartialShape
from ._subset import left_out
from ._types import Type

ColorFormat = Enum(
    "ColorFormat",
    "UNDEFINED NV12_SINGLE_PLANE NV12_TWO_PLANES I420_SINGLE_PLANE I420_THREE_PLANES RGB BGR GRAY RGBX BGRX",
    start=0,
)
ResizeAlgorithm = Enum(
    "ResizeAlgorithm",
    "RESIZE_LINEAR RESIZE_CUBIC RESIZE_NEAREST RESIZE_BILINEAR_PILLOW RESIZE_BICUBIC_PILLOW",
    start=0,
)

CHANNELS = {
    ColorFormat.RGB: 3,
    ColorFormat.BGR: 3,
    ColorFormat.GRAY: 1,
    ColorFormat.RGBX: 4,
    ColorFormat.BGRX: 4,
}
LUMA = {"R": 0.299, "G": 0.587, "B": 0.114}


class Chain:
    """The layers so far, and what is known of the tensor at their end."""

    def __init__(self, element_type: Type, shape: PartialShape, layout: Layout) -> None:
        self.network = _core.begin_steps(TYPES[element_type.to_dtype()], shape._plain())
        self.end = 0
        self.type, self.shape, self.layout = element_type, PartialShape(shape), layout
        self.color = ColorFormat.UNDEFINED
        self.goal: tuple[PartialShape, Layout] | None = None  # of the model's input, which resize() aims at

    def _add(self, kind: str, *operands: ArrayLike, **attributes: str) -> None:
        ids = [self.end]
        for operand in map(np.asarray, operands):
            ids.append(
                _core.add_constant(self.network, TYPES[operand.dtype], operand.shape, operand.tobytes())
            )
        texts = [text for pair in attributes.items() for text in pair]
        self.end = _core.add_layer(self.network, kind, texts, array("i", ids).tobytes())

    @property
    def axes(self) -> list[str]:
        return self.layout._axes(len(self.shape._ranked()))

    def _axis(self, name: str) -> int:
        return self.layout.get_index_by_name(name) % len(self.axes)

    def convert_type(self, element_type: Type) -> None:
        if element_type is not self.type:
            element_type.to_dtype()
            self._add("Convert", destination_type=element_type.get_type_name())
            self.type = element_type

    def _round_to(self, element_type: Type) -> None:
        if element_type.is_integral():
            limits = np.iinfo(element_type.to_dtype())
            self._add("Round", mode="half_to_even")
            self._add("Clamp", min=str(limits.min), max=str(limits.max))
        self.convert_type(element_type)

    def _along(self, axis: int, values: ArrayLike) -> ArrayLike:
        return np.array(values, np.float32).reshape(
            [-1 if each == axis else 1 for each in range(len(self.shape))]
        )

    def apply(self, kind: str, step: str, values: float | Sequence[float]) -> None:
        """An element-wise layer with one number, or one for each channel."""
        if not self.type.is_real():
            raise ArgumentError(
                f"{step} takes floats, not {self.type.get_type_name()}; call convert_element_type first"
            )
        if np.size(values) == 1:
            self._add(kind, np.array(values, np.float32).reshape(()))
            return
        axis = self._axis("C")
        if not self.shape[axis].compatible(np.size(values)):
            raise ArgumentError(f"{step} has {np.size(values)} values for {self.shape[axis]} channels")
        self._add(kind, self._along(axis, values))

    def transpose(self, order: Sequence[int]) -> None:
        axes = self.axes
        if sorted(order) != list(range(len(axes))):
            raise ArgumentError(f"{list(order)} is no order of {len(axes)} axes")
        if list(order) != sorted(order):
            self._add("Transpose", np.array(order, np.int64))
            self.shape = PartialShape([self.shape[axis] for axis in order])
            self.layout = layout_of([axes[axis] for axis in order])

    def convert_layout(self, layout: Layout, rank: int | None = None) -> None:
        """Leading axes of size 1 are added, up to the rank of the layout."""
        if layout.empty or (layout == self.layout and rank in (None, len(self.shape))):
            return
        if not self.layout.empty:
            added = (rank or layout._rank() or len(self.shape)) - len(self.shape)
            if added > 0:
                self._add("Unsqueeze", np.arange(added))
                self.layout = layout_of([UNNAMED] * added + self.axes)
                self.shape = PartialShape([*[1] * added, *self.shape])
            self.transpose(permutation(self.axes, layout._axes(len(self.shape))))
        self.layout = layout

    def _goal_size(self) -> list[int]:
        assert self.goal is not None
        shape, layout = self.goal
        sizes = [shape[layout.get_index_by_name(name)] for name in "HW"]
        if not all(size.is_static for size in sizes):
            raise ArgumentError(f"the model's shape {shape} has no fixed size to resize to")
        return [size.get_length() for size in sizes]

    def resize(self, algorithm: ResizeAlgorithm, size: Sequence[int] | None) -> None:
        """It is done in f32 with height and width last, where the kernels are; integers are rounded again."""
        size, element_type, layout = size or self._goal_size(), self.type, self.layout
        spatial = [self._axis("H"), self._axis("W")]
        order = [axis for axis in range(len(self.shape)) if axis not in spatial] + spatial
        mode = algorithm.name.removeprefix("RESIZE_").lower()
        self.transpose(order)
        rounds_twice = mode.endswith("pillow") and element_type.is_integral()  # as Pillow does
        for axes in ([-1], [-2]) if rounds_twice else ([-2, -1],):
            self.convert_type(Type.f32)
            self._add(
                "Interpolate",
                np.array(size, np.int64)[axes],
                np.arange(len(order))[axes],
                mode="linear_onnx" if mode == "linear" else mode,
                shape_calculation_mode="sizes",
                cube_coeff="-0.5" if mode == "bicubic_pillow" else "-0.75",
            )
            self._round_to(element_type)
        self.shape[-2], self.shape[-1] = size
        self.transpose(np.argsort(order).tolist())
        self.layout = layout

    def _pick_channels(self, channels: Sequence[int]) -> None:
        self._add("Gather", np.array(channels, np.int64), np.int64(self._axis("C")))
        self.shape[self._axis("C")] = len(channels)

    def reverse_channels(self) -> None:
        self._pick_channels(range(self.shape[self._axis("C")].get_length())[::-1])

    def convert_color(self, color: ColorFormat) -> None:
        if color is self.color:
            return
        if self.color is ColorFormat.UNDEFINED:
            raise ArgumentError("convert_color needs the tensor's own format; call set_color_format first")
        if self.color is ColorFormat.GRAY or CHANNELS.get(color) not in (1, 3):
            raise left_out(f"convert_color from {self.color.name} to {color.name}")
        if color is ColorFormat.GRAY:
            element_type, axis = self.type, self._axis("C")
            self.convert_type(Type.f32)
            self._add("Multiply", self._along(axis, [LUMA.get(letter, 0) for letter in self.color.name]))
            self._add("ReduceSum", np.array([axis], np.int64), keep_dims="true")
            self.shape[axis] = Dimension(1)
            self._round_to(element_type)
        else:
            self._pick_channels([self.color.name.index(letter) for letter in color.name])
        self.color = color

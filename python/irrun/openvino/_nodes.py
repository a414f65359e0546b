"""A model's layers, to be looked at."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from .._errors import ArgumentError
from ._layout import Layout
from ._ports import Output
from ._shapes import PartialShape, Shape
from ._subset import Subset, left_out
from ._types import Type

# Attributes that are lists even where they have one item or none.
LISTS = frozenset(
    """activations anchors aspect_ratio axes begin_mask density dilations ellipsis_mask end_mask
    fixed_ratio fixed_size height keep_top_k kernel mask max_size min_size new_axis_mask
    output_padding pads_begin pads_end ratio rates shape shrink_axis_mask sizes strides variance
    width""".split()
)
SPELLINGS = {"SoftMax": "Softmax", "ReLU": "Relu", "PReLU": "PRelu"}  # where IR and the API differ
TEXTS = frozenset(("variable_id", "equation"))


def _parse(text: str) -> bool | int | float | str:
    text = "-1" if text.strip() == "?" else text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def _attribute(key: str, text: str) -> Any:
    if key in TEXTS:
        return text
    if key in LISTS or "," in text:
        return [_parse(item) for item in text.split(",") if item.strip()]
    return _parse(text)


class Node(Subset):
    """`output` finds the port of a tensor by its id."""

    __slots__ = ("_attributes", "_input_ids", "_name", "_output", "_output_ids", "_port", "_type")

    def __init__(
        self,
        name: str,
        type_name: str,
        attributes: dict[str, str],
        input_ids: Sequence[int],
        output_ids: Sequence[int],
        output: Callable[[int], Output],
    ) -> None:
        self._name, self._type, self._attributes = name, type_name, attributes
        self._input_ids, self._output_ids, self._output = input_ids, output_ids, output
        self._port: Output | None = None  # the model's input or output, for a Parameter or a Result

    def get_friendly_name(self) -> str:
        return self._name

    def get_type_name(self) -> str:
        return SPELLINGS.get(self._type, self._type)

    def get_attributes(self) -> dict[str, Any]:
        if self._type in ("Parameter", "Constant"):
            port = self.output(0)
            return {"shape": list(port._shape._plain() or ()), "element_type": port._type.get_type_name()}
        return {key: _attribute(key, text) for key, text in self._attributes.items()}

    def input_values(self) -> list[Output]:
        return [self._output(tensor) for tensor in self._input_ids]

    def outputs(self) -> list[Output]:
        return [self._port] if self._port else [self._output(tensor) for tensor in self._output_ids]

    def input_value(self, index: int) -> Output:
        return self._pick(self.input_values(), "input", index)

    def output(self, output_index: int) -> Output:
        return self._pick(self.outputs(), "output", output_index)

    def _pick(self, ports: list[Output], kind: str, index: int) -> Output:
        if not 0 <= index < len(ports):
            raise ArgumentError(f"the layer {self._name!r} has no {kind} {index}")
        return ports[index]

    def get_input_size(self) -> int:
        return len(self._input_ids)

    def get_output_size(self) -> int:
        return 1 if self._port else len(self._output_ids)

    def get_output_element_type(self, index: int) -> Type:
        return self.output(index).get_element_type()

    def get_output_partial_shape(self, index: int) -> PartialShape:
        return self.output(index).get_partial_shape()

    def get_output_shape(self, index: int) -> Shape:
        return self.output(index).get_shape()

    def get_element_type(self) -> Type:
        return self.get_output_element_type(0)

    def get_partial_shape(self) -> PartialShape:
        return self.get_output_partial_shape(0)

    def get_shape(self) -> Shape:
        return self.get_output_shape(0)

    def get_layout(self) -> Layout:
        return self.output(0)._layout

    def set_layout(self, layout: Layout | str) -> None:
        if self._port is None:
            raise left_out(f"set_layout of a {self._type}")
        self._port._layout = Layout(layout)

    friendly_name = name = property(get_friendly_name)
    element_type = property(get_element_type)
    partial_shape = property(get_partial_shape)
    shape = property(get_shape)
    layout = property(get_layout, set_layout)

    def __repr__(self) -> str:
        return f"<{self._type}: {self._name!r}>"

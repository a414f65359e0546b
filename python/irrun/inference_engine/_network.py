"""Networks, whose ports go by the names of their layers."""

from __future__ import annotations

import xml.etree.ElementTree as ET
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from .._errors import ArgumentError
from ..openvino._loading import Core, File, contents_of
from ..openvino._model import Model
from ..openvino._ports import Output
from ..openvino._subset import Subset, left_out

PRECISIONS: dict[str, np.dtype[Any]] = {
    "FP16": np.dtype("f2"),
    "FP32": np.dtype("f4"),
    "FP64": np.dtype("f8"),
    "BOOL": np.dtype("?"),
}
PRECISIONS |= {
    f"{kind.upper()}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)
}
LAYOUTS = ("SCALAR", "C", "NC", "CHW", "NCHW", "NCDHW")  # by rank

Data = TypeVar("Data", bound="DataPtr")
Item = TypeVar("Item")


class DataPtr(Subset):
    """A tensor. The precision of an input or output is that of its buffers, and can be set."""

    __slots__ = ("_port", "_precision", "name")

    def __init__(self, name: str, port: Output) -> None:
        self.name, self._port = name, port
        dtype = np.dtype("f4") if port._type.is_real() else port._type.to_dtype()
        self._precision = next(precision for precision in PRECISIONS if PRECISIONS[precision] == dtype)

    @property
    def shape(self) -> list[int]:
        return list(self._port._shape._plain() or ())

    @property
    def precision(self) -> str:
        return self._precision

    @precision.setter
    def precision(self, precision: str) -> None:
        if precision not in PRECISIONS:
            raise ArgumentError(f"the precision is one of {', '.join(PRECISIONS)}, not {precision!r}")
        self._precision = precision

    @property
    def layout(self) -> str:
        rank = len(self.shape)
        return LAYOUTS[rank] if rank < len(LAYOUTS) else "BLOCKED"

    @layout.setter
    def layout(self, layout: str) -> None:
        if layout != self.layout:
            raise left_out(f"Changing the layout of {self.name!r} to {layout}")


class InputInfoPtr(DataPtr):
    __slots__ = ()

    @property
    def input_data(self) -> InputInfoPtr:
        return self

    tensor_desc = input_data
    dims = DataPtr.shape


class IENetLayer(Subset):
    """A layer as its file has it."""

    __slots__ = ("_model", "_params", "affinity", "children", "name", "parents", "type")

    def __init__(self, model: Model, element: ET.Element) -> None:
        self._model = model
        self.name = element.get("name", "")
        self.type = element.get("type", "").replace("Parameter", "Input")
        self._params = {
            key: text for child in element if child.tag.endswith("data") for key, text in child.items()
        }
        self.parents: list[str] = []
        self.children: list[str] = []
        self.affinity = ""

    @property
    def params(self) -> Mapping[str, str]:
        return MappingProxyType(self._params)

    @property
    def out_data(self) -> list[DataPtr]:
        model = self._model
        nodes = [node for node in model.get_ops() if node._name == self.name and node._type != "Result"]
        if not nodes:
            raise left_out(f"The outputs of the layer {self.name!r}, which irrun merges with others,")
        ports = nodes[-1].outputs()
        return [DataPtr(f"{self.name}.{port.index}" if len(ports) > 1 else self.name, port) for port in ports]

    @property
    def shape(self) -> list[int]:
        return self.out_data[0].shape

    @property
    def precision(self) -> str:
        return self.out_data[0].precision


class IENetwork(Subset):
    """Its dicts are sorted by name."""

    def __init__(
        self,
        model: File,
        weights: File | None = None,
        init_from_buffer: bool = False,
        _core: Core | None = None,
    ) -> None:
        if init_from_buffer and isinstance(model, str):
            model = model.encode()
        self._model = (_core or Core()).read_model(model, weights)
        self._inputs = [
            self._describe(InputInfoPtr, True, index) for index in range(len(self._model._inputs))
        ]
        self._outputs = [self._describe(DataPtr, False, index) for index in range(len(self._model._outputs))]

    @classmethod
    def from_ir(cls, model: File, weights: File) -> IENetwork:
        return cls(model, weights)

    def _describe(self, kind: type[Data], is_input: bool, index: int) -> Data:
        ports = self._model._inputs if is_input else self._model._outputs
        return kind(self._model._layer_name(is_input, index), ports[index])

    @property
    def name(self) -> str:
        return self._model.get_friendly_name()

    @property
    def input_info(self) -> dict[str, InputInfoPtr]:
        return by_name(self._inputs)

    inputs = input_info

    @property
    def outputs(self) -> dict[str, DataPtr]:
        return by_name(self._outputs)

    @cached_property
    def layers(self) -> dict[str, IENetLayer]:
        try:
            root = ET.fromstring(contents_of(self._model._source.xml))
        except ET.ParseError as error:
            raise left_out(f"Listing the layers of a file that is not well-formed XML ({error})") from None
        elements = (element for element in root.iterfind("layers/layer") if element.get("type") != "Result")
        by_id = {element.get("id"): IENetLayer(self._model, element) for element in elements}
        for edge in sorted(root.iterfind("edges/edge"), key=lambda edge: int(edge.get("to-port", 0))):
            parent, child = by_id.get(edge.get("from-layer")), by_id.get(edge.get("to-layer"))
            if parent and child:
                parent.children.append(child.name)
                child.parents.append(parent.name)
        return {layer.name: layer for layer in by_id.values()}

    def _supported_layers(self) -> list[str]:
        return [name for name, layer in self.layers.items() if layer.type not in self._model._missing]

    @property
    def batch_size(self) -> int:
        shapes = [info.shape for info in self.input_info.values()]
        return next((shape[0] for shape in shapes if len(shape) not in (0, 1, 3)), 1)

    @batch_size.setter
    def batch_size(self, batch: int) -> None:
        if batch != self.batch_size:
            self._model._set_batch(batch)

    def reshape(self, input_shapes: Mapping[str, Sequence[int]]) -> None:
        self._model.reshape(
            {find(self.input_info, name)._port: shape for name, shape in input_shapes.items()}
        )

    def add_outputs(self, outputs: str | tuple[str, int] | list[Any]) -> None:
        """Takes a layer's name or a (name, port) pair, or a list of those."""
        for output in outputs if isinstance(outputs, list) else [outputs]:
            self._model.add_outputs((output, 0) if isinstance(output, str) else output)
            if len(self._outputs) < len(self._model._outputs):
                self._outputs.append(self._describe(DataPtr, False, len(self._outputs)))


def by_name(ports: Sequence[Data]) -> dict[str, Data]:
    return {port.name: port for port in sorted(ports, key=lambda port: port.name)}


def find(inputs: Mapping[str, Item], name: str) -> Item:
    if name not in inputs:
        raise ArgumentError(f"there is no input {name!r}; the inputs are {list(inputs)}")
    return inputs[name]

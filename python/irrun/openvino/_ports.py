"""Inputs and outputs, and results that are keyed by them."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, SupportsIndex

from .._arrays import Array
from .._errors import ArgumentError, Error
from ._layout import Layout
from ._shapes import PartialShape, Shape
from ._subset import Subset, left_out
from ._types import Type

if TYPE_CHECKING:
    from ._nodes import Node


class Output(Subset):
    """A port. That of a model follows the model's changes, and that of a compiled model is a copy."""

    __slots__ = ("_find_node", "_index", "_label", "_layout", "_names", "_origin", "_shape", "_type")

    def __init__(self, label: str, names: Iterable[str], element_type: Type, shape: PartialShape) -> None:
        self._label = label  # what messages call it, and its last resort of a name
        self._names = frozenset(names)
        self._type = element_type
        self._shape = shape
        self._layout = Layout()
        self._index = 0  # among its node's outputs
        self._origin = object()  # shared with its copies
        self._find_node: Callable[[], Node] | None = None

    def get_names(self) -> set[str]:
        return set(self._names)

    def set_names(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)

    def add_names(self, names: Iterable[str]) -> None:
        self._names |= frozenset(names)

    def get_any_name(self) -> str:
        if not self._names:
            raise Error("Attempt to get a name for a Tensor without names")
        return min(self._names)

    def get_element_type(self) -> Type:
        return self._type

    def get_partial_shape(self) -> PartialShape:
        return PartialShape(self._shape)

    def get_shape(self) -> Shape:
        return self._shape.to_shape()

    def get_index(self) -> int:
        return self._index

    def get_node(self) -> Node:
        if self._find_node is None:
            raise left_out("Output.get_node of this port")
        return self._find_node()

    def get_tensor(self) -> Output:
        """What describes the tensor is the port itself."""
        return self

    names = property(get_names)
    any_name = property(get_any_name)
    element_type = property(get_element_type)
    partial_shape = property(get_partial_shape)
    shape = property(get_shape)
    index = property(get_index)
    node = property(get_node)
    tensor = property(get_tensor)

    def __repr__(self) -> str:
        names = ", ".join(sorted(self._names))
        return f"<Output: names[{names}] shape{self._shape} type: {self._type.get_type_name()}>"


Key = Output | str | SupportsIndex | None


class Ports(list[Output]):
    """The inputs or the outputs, in file order."""

    def __init__(self, kind: str, ports: Iterable[Output] = ()) -> None:
        super().__init__(ports)
        self.kind = kind

    def snapshot(self) -> Ports:
        return Ports(self.kind, map(copy.copy, self))

    def search(self, key: Key) -> int | None:
        """None stands for the only port. A port of another model is found by its names."""
        if key is None:
            return 0 if len(self) == 1 else None
        if isinstance(key, str):
            return self._named({key}, key)
        if not isinstance(key, Output):
            return operator.index(key) if 0 <= operator.index(key) < len(self) else None
        for index, port in enumerate(self):
            if port._origin is key._origin:
                return index
        return self._named(key._names, key._label)

    def _named(self, names: Set[str], label: str) -> int | None:
        for index, port in enumerate(self):
            if not port._names.isdisjoint(names):
                return index
        return next((index for index, port in enumerate(self) if port._label == label), None)

    def find(self, key: Key) -> int:
        index = self.search(key)
        if index is None:
            asked = "give a name or an index" if key is None else f"there is no {self.kind} {key!r}"
            raise ArgumentError(f"{asked}; the {self.kind}s are {[port._label for port in self]}")
        return index


class HasPorts(Subset):
    _inputs: Ports
    _outputs: Ports

    @property
    def inputs(self) -> list[Output]:
        return list(self._inputs)

    @property
    def outputs(self) -> list[Output]:
        return list(self._outputs)

    def input(self, index: Key = None, *, tensor_name: str | None = None) -> Output:
        return self._inputs[self._inputs.find(tensor_name or index)]

    def output(self, index: Key = None, *, tensor_name: str | None = None) -> Output:
        return self._outputs[self._outputs.find(tensor_name or index)]

    def __repr__(self) -> str:
        inputs, outputs = (",\n".join(map(repr, ports)) for ports in (self._inputs, self._outputs))
        return f"<{type(self).__name__}:\ninputs[\n{inputs}\n]\noutputs[\n{outputs}\n]>"


class OVDict(Mapping[Output, Array]):
    """Results in file order, by port, position or any name."""

    __slots__ = ("_arrays", "_ports")

    def __init__(self, ports: Ports, arrays: Sequence[Array]) -> None:
        self._ports, self._arrays = ports, arrays

    def __getitem__(self, key: Key) -> Array:
        if isinstance(key, int) and -len(self) <= key < len(self):
            return self._arrays[key]
        index = self._ports.search(key)
        if index is None:
            raise KeyError(key)
        return self._arrays[index]

    def __iter__(self) -> Iterator[Output]:
        return iter(self._ports)

    def __len__(self) -> int:
        return len(self._arrays)

    def names(self) -> tuple[set[str], ...]:
        return tuple(port.get_names() for port in self._ports)

    def to_tuple(self) -> tuple[Array, ...]:
        return tuple(self._arrays)

    def to_dict(self) -> dict[Output, Array]:
        return dict(zip(self._ports, self._arrays, strict=True))

    def __repr__(self) -> str:
        return repr(self.to_dict())

"""A network that has been read, and can still be changed."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, overload

from .. import _core
from .._arrays import Dims
from .._errors import ArgumentError, Error
from .._source import Source, warn, warnings_of
from . import _rt_info
from ._chain import Chain
from ._layout import Layout
from ._nodes import Node
from ._ports import HasPorts, Output, Ports
from ._probing import infer_shapes, narrowest
from ._rt_info import OVAny, RTMap
from ._shapes import Dimension, DimensionLike, PartialShape
from ._subset import left_out
from ._types import Type, type_named

if TYPE_CHECKING:
    from .._core import PortRecord

LAYERS_WITH_BODIES = ("TensorIterator", "Loop", "If")


def _make_port(record: PortRecord) -> Output:
    label, names, type_name, dims, least, most, layout = record
    bounded = dims and [
        (low, high or -1) if size < 0 else size for size, low, high in zip(dims, least, most, strict=True)
    ]
    port = Output(
        label, names, Type.f32 if type_name == "bf16" else type_named(type_name), PartialShape(bounded)
    )
    with suppress(ArgumentError):
        port._layout = Layout(layout or "")
    return port


def _living(model: weakref.ref[Model]) -> Model:
    """Ports and layers refer to their model weakly, so that its weights are freed once it is dropped."""
    alive = model()
    if alive is None:
        raise Error("the model of this port or layer has been freed; keep it in a variable")
    return alive


def _end_node(model: weakref.ref[Model], is_input: bool, index: int) -> Node:
    graph = _living(model)._graph
    return (graph.parameters if is_input else graph.results)[index]


class Graph:
    """The layers and tensors of a model as it is now."""

    def __init__(self, model: Model) -> None:
        self.model, self.is_changed = weakref.ref(model), model._changed
        self.nodes: list[Node] = []
        self.parameters: dict[int, Node] = {}
        self.results: dict[int, Node] = {}
        self.producers: dict[int, Node] = {}
        self.declared: dict[int, tuple[list[str], str, Dims]] = {}
        for name, kind, texts, port, inputs, outputs in _core.list_layers(model._network):
            attributes = dict(zip(texts[::2], texts[1::2], strict=True))
            node = Node(name, kind, attributes, inputs, [output[0] for output in outputs], self.output)
            self.nodes.append(node)
            for tensor, names, type_name, dims in outputs:
                self.producers[tensor], self.declared[tensor] = node, (names, type_name, dims)
            if port >= 0:
                ends, ports = (self.results, model._outputs) if inputs else (self.parameters, model._inputs)
                ends[port], node._port = node, ports[port]
        self.result_ids = [self.results[index]._input_ids[0] for index in range(len(self.results))]

    @cached_property
    def shapes(self) -> dict[int, PartialShape]:
        shapes = {tensor: PartialShape(dims) for tensor, (_, _, dims) in self.declared.items()}
        if self.is_changed:
            return dict(zip(shapes, _living(self.model)._infer(list(shapes)), strict=True))
        return shapes

    def output(self, tensor: int) -> Output:
        node = self.producers[tensor]
        if node._port:
            return node._port
        names, type_name, _ = self.declared[tensor]
        port = Output(node._name, names, type_named(type_name), self.shapes[tensor])
        port._index, port._find_node = node._output_ids.index(tensor), lambda: node
        return port

    def has(self, *types: str) -> bool:
        return any(node._type in types for node in self.nodes)

    def has_dynamic_state(self) -> bool:
        states = (node._output_ids[0] for node in self.nodes if node._type == "ReadValue")
        return any(PartialShape(self.declared[tensor][2]).is_dynamic for tensor in states)


class Model(HasPorts):
    """Made by Core.read_model()."""

    def __init__(self, source: Source, *graph: object, **named: object) -> None:
        if not isinstance(source, Source) or graph or named:
            raise left_out("Building a Model from nodes")
        self._source = source  # owns the weights, if they are in memory
        self._network = source.read(source.options())
        warn(warnings_of(self._network))
        name, self._version, self._missing = _core.describe_network(self._network)
        self.friendly_name = name or "Model"
        self._inputs, self._outputs = Ports("input"), Ports("output")
        self._changed = False
        self._adopt_ports()
        self._known_sizes = [port._shape._plain() for port in self._inputs]

    def _adopt_ports(self) -> None:
        for is_input, ports in ((True, self._inputs), (False, self._outputs)):
            for record in _core.list_ports(self._network, is_input)[len(ports) :]:
                port = _make_port(record)
                port._find_node = partial(_end_node, weakref.ref(self), is_input, len(ports))
                ports.append(port)
        self._forget_graph()
        for is_input, ports in ((True, self._inputs), (False, self._outputs)) if self._version < 11 else ():
            for index, port in enumerate(ports):
                port.add_names([self._layer_name(is_input, index)])

    def _layer_name(self, is_input: bool, index: int) -> str:
        """What a port was called before IR v11: its layer's name, and ".N" for one of several outputs."""
        port = (self._inputs if is_input else self._outputs)[index]
        if self._version < 10 or (self._version == 10 and not port._names):
            return port._label
        if is_input:
            return self._graph.parameters[index]._name
        tensor = self._graph.result_ids[index]
        node = self._graph.producers[tensor]
        return f"{node._name}.{node._output_ids.index(tensor)}" if len(node._output_ids) > 1 else node._name

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self)

    def _forget_graph(self) -> None:
        vars(self).pop("_graph", None)

    # ---- Shapes ----

    def _infer(
        self, tensors: Sequence[int], inputs: Sequence[PartialShape] | None = None
    ) -> list[PartialShape]:
        shapes = [port._shape for port in self._inputs] if inputs is None else inputs
        return infer_shapes(self._network, shapes, self._known_sizes, tensors)

    def _update_outputs(self, inferred: list[PartialShape], still_valid: bool) -> None:
        """If the shapes that the outputs have are `still_valid`, they fill what inference leaves open."""
        graph = self._graph
        if graph.has_dynamic_state():
            inferred = [
                PartialShape.dynamic(shape.rank) for shape in inferred
            ]  # they hold for the first run only
        elif (
            graph.has(*LAYERS_WITH_BODIES)
            and not self._missing
            and all(port._shape.is_static for port in self._inputs)
        ):
            plan = _core.create_plan(self._network, self._source.options())
            inferred = [
                PartialShape(_core.describe_port(plan, False, index)[2]) for index in range(len(inferred))
            ]
        for port, shape in zip(self._outputs, inferred, strict=True):
            port._shape = narrowest(shape, port._shape) if still_valid else shape

    def is_dynamic(self) -> bool:
        return any(port._shape.is_dynamic for port in (*self._inputs, *self._outputs))

    dynamic = property(is_dynamic)

    def reshape(
        self, partial_shape: Any = None, variables_shapes: Any = None, *, partial_shapes: Any = None
    ) -> None:
        """Takes one shape, a shape for each input, or a dict of shapes by name, index or port."""
        if variables_shapes:
            raise left_out("Model.reshape with variables_shapes")
        given = partial_shape if partial_shapes is None else partial_shapes
        if not isinstance(given, Mapping):
            several = isinstance(given, list) and len(self._inputs) > 1
            given = dict(enumerate(given)) if several else {None: given}
        self._set_shapes({self._inputs.find(key): PartialShape(shape) for key, shape in given.items()})

    def _set_shapes(self, changes: Mapping[int, PartialShape]) -> None:
        before = [port._shape for port in self._inputs]
        after = [changes.get(index, shape) for index, shape in enumerate(before)]
        if after == before:
            return
        inferred = self._infer(self._graph.result_ids, after)  # first, so that a failure changes nothing
        for index, shape in changes.items():
            _core.set_shape(self._network, index, shape._plain())
            self._note_input(index, shape)
        self._update_outputs(inferred, all(map(PartialShape.refines, after, before)))

    def _set_batch(self, batch: int) -> None:
        """By the library's rule, which needs no layouts."""
        _core.set_batch(self._network, batch)
        shapes = [PartialShape(record[3]) for record in _core.list_ports(self._network, True)]
        for index, port in enumerate(self._inputs):  # until the layers are known to take them
            _core.set_shape(self._network, index, port._shape._plain())
        self._set_shapes(dict(enumerate(shapes)))

    def _note_input(self, index: int, shape: PartialShape) -> None:
        old, new = self._known_sizes[index], shape._plain()
        if old and new and len(old) == len(new):
            new = tuple(size if size >= 0 else before for size, before in zip(new, old, strict=True))
        self._known_sizes[index], self._inputs[index]._shape = new, shape
        self._changed = True
        self._forget_graph()

    def _prepend(
        self, index: int, chain: Chain, element_type: Type, shape: PartialShape, layout: Layout
    ) -> None:
        """The input gets the type, shape and layout with which the chain begins."""
        port = self._inputs[index]
        if chain.end == 0:
            self._set_shapes({index: shape})
        else:
            still_valid, unchanged = chain.shape.refines(port._shape), chain.shape == port._shape
            _core.splice_steps(self._network, True, index, chain.network, chain.end)
            self._known_sizes[index] = None
            self._note_input(index, shape)
            if not unchanged:
                self._update_outputs(self._infer(self._graph.result_ids), still_valid)
        port._type, port._layout = element_type, layout

    def _append(self, index: int, chain: Chain) -> None:
        port = self._outputs[index]
        _core.splice_steps(self._network, False, index, chain.network, chain.end)
        port._type, port._shape, port._layout = chain.type, chain.shape, chain.layout
        self._changed = True
        self._forget_graph()

    def add_outputs(self, outputs: Any) -> list[Output]:
        """Takes a tensor's name, a (layer's name, port) pair or an Output, or a list of those."""
        return [self._expose(output) for output in (outputs if isinstance(outputs, list) else [outputs])]

    def _expose(self, output: str | tuple[str, int] | Output) -> Output:
        graph = self._graph
        if isinstance(output, Output):
            output = output.get_node()._name, output._index
        if isinstance(output, str):
            found = [tensor for tensor, (names, _, _) in graph.declared.items() if output in names]
        else:
            found = [
                tensor
                for node in graph.nodes
                if node._name == output[0]
                for tensor in node._output_ids[output[1] :][:1]
            ]
        if not found:
            raise ArgumentError(f"the model has no tensor {output!r}")
        if found[0] not in graph.result_ids:
            inner = graph.output(found[0])
            if inner._index and not inner._names:
                raise left_out("Model.add_outputs of a further output that has no name")
            _core.expose(self._network, min(inner._names, default=inner._label))
            self._adopt_ports()
            self._outputs[-1]._shape = inner._shape
        return self._outputs[self._graph.result_ids.index(found[0])]

    # ---- Layers ----

    def get_ordered_ops(self) -> list[Node]:
        return list(self._graph.nodes)

    def get_parameters(self) -> list[Node]:
        return [port.get_node() for port in self._inputs]

    def get_results(self) -> list[Node]:
        return [port.get_node() for port in self._outputs]

    def get_sinks(self) -> list[Node]:
        return [node for node in self._graph.nodes if node._type == "Assign"]

    def get_output_size(self) -> int:
        return len(self._outputs)

    def get_friendly_name(self) -> str:
        return self.friendly_name

    def set_friendly_name(self, name: str) -> None:
        self.friendly_name = name

    get_ops = get_ordered_ops
    get_name = get_friendly_name
    name = property(get_name)
    parameters = property(get_parameters)
    results = property(get_results)
    sinks = property(get_sinks)

    # ---- Metadata ----

    @cached_property
    def rt_info(self) -> RTMap:
        return {"version": OVAny(self._version), **_rt_info.read_rt_info(self._network)}

    @overload
    def get_rt_info(self) -> RTMap: ...
    @overload
    def get_rt_info(self, path: _rt_info.Path) -> OVAny: ...
    def get_rt_info(self, path: _rt_info.Path | None = None) -> RTMap | OVAny:
        return self.rt_info if path is None else _rt_info.find(self.rt_info, path)

    def has_rt_info(self, path: _rt_info.Path) -> bool:
        return _rt_info.search(self.rt_info, path) is not None

    def set_rt_info(self, obj: Any, path: _rt_info.Path) -> None:
        _rt_info.store(self.rt_info, path, obj)

    def __reduce__(self) -> Any:
        raise left_out("Copying a Model")


def _batched(model: Model) -> dict[int, int]:
    """The axis N of each input that has one."""
    axes = {
        index: port._layout.get_index_by_name("N")
        for index, port in enumerate(model._inputs)
        if port._layout.has_name("N") and port._shape.rank.is_static
    }
    if not axes:
        raise Error("no input's layout has a batch; set one with model.get_parameters()[0].set_layout()")
    return axes


def get_batch(model: Model) -> Dimension:
    sizes = [model._inputs[index]._shape[axis] for index, axis in _batched(model).items()]
    for size in sizes:
        if all(map(size.refines, sizes)):
            return size
    raise Error(f"the inputs differ in their batch: {', '.join(map(str, sizes))}")


def set_batch(model: Model, batch_size: DimensionLike = -1) -> None:
    shapes = {}
    for index, axis in _batched(model).items():
        shapes[index] = model._inputs[index].get_partial_shape()
        shapes[index][axis] = batch_size
    model._set_shapes(shapes)

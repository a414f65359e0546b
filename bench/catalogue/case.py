"""A small graph on one line: `case("Gather: rows", f32(900, 64), i32(50, high=899), 0, batch_dims=0)`.

The name starts with a layer type of the latest opset, or with "Type-N" for opset N. An operand is a seeded
input, `given(array)`, or a constant: `const(input)`, an array, or Python numbers. Keywords are attributes.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from convert import import_openvino
from workers.tensors import Array

LATEST_OPSET = 16

Node = Any  # OpenVINO ships no types


@dataclass(frozen=True)
class Operand:
    draw: Callable[[np.random.Generator], Array]
    constant: bool = False


def seeded(dtype: str, *shape: int, low: float = 0, high: float = 1) -> Operand:
    """Uniform from `low` to `high`, both included."""
    if np.dtype(dtype).kind == "f":
        return Operand(lambda random: np.asarray(random.uniform(low, high, shape), dtype))
    return Operand(lambda random: np.asarray(random.integers(int(low), int(high) + 1, shape), dtype))


f32, f16 = partial(seeded, "f4", low=-2, high=2), partial(seeded, "f2", low=-2, high=2)
positive = partial(seeded, "f4", low=0.5, high=2)
fractions = partial(seeded, "f4")
i32, i64 = partial(seeded, "i4", high=99), partial(seeded, "i8", high=99)
u8, boolean = partial(seeded, "u1", high=255), partial(seeded, "?")


def given(values: object, dtype: str | None = None) -> Operand:
    array = np.asarray(values, dtype)
    return Operand(lambda _: array.astype(np.float32) if array.dtype == np.float64 else array)


def const(operand: object) -> Operand:
    return replace(operand if isinstance(operand, Operand) else given(operand), constant=True)


def weights(*shape: int) -> Operand:
    return const(f32(*shape, low=-0.1, high=0.1))


@cache
def factory(opset: str) -> Node:
    return import_openvino().utils.node_factory.NodeFactory(f"opset{opset}")


def constant(values: object) -> Node:
    return import_openvino().op.Constant(np.array(given(values).draw(np.random.default_rng()), order="C"))


def layer(kind: str, *operands: object, **attributes: object) -> Node:
    """Operands are nodes, or the values of constants."""
    name, _, opset = kind.partition("-")
    ov = import_openvino()
    nodes = [x if isinstance(x, ov.Node | ov.Output) else constant(x) for x in operands]
    return factory(opset or str(LATEST_OPSET)).create(name, nodes, attributes)


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[..., Node]  # from the operands' nodes to a node, or a model
    operands: list[Operand]
    checked: bool = (
        True  # false where the two runtimes' results may differ: by chance, or by a level of rounding
    )

    def model(self) -> tuple[Node, list[Array]]:
        """With its inputs."""
        ov = import_openvino()
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        nodes, parameters, inputs = [], [], []
        for operand in self.operands:
            array = operand.draw(random)
            if operand.constant:
                nodes.append(constant(array))
            else:
                nodes.append(ov.op.Parameter(ov.Type(array.dtype), ov.Shape(array.shape)))
                parameters.append(nodes[-1])
                inputs.append(array)
        last = self.build(*nodes)
        return last if isinstance(last, ov.Model) else ov.Model(last.outputs(), parameters), inputs

    def write(self, xml: Path) -> list[Array]:
        """Returns the inputs."""
        model, inputs = self.model()
        import_openvino().save_model(model, xml, compress_to_fp16=False)
        return inputs


def graph(name: str, build: Callable[..., Node], *operands: object) -> Case:
    return Case(name, build, [x if isinstance(x, Operand) else const(x) for x in operands])


def case(name: str, *operands: object, **attributes: object) -> Case:
    return graph(name, partial(layer, name.partition(":")[0], **attributes), *operands)


def unchecked(one: Case) -> Case:
    return replace(one, checked=False)

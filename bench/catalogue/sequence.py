"""Products, recurrent layers, control flow and Fourier transforms."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from convert import import_openvino

from .case import Case, Node, case, f32, given, graph, layer, positive, weights

WIDTH, STEPS = 256, 32
ACTIVATIONS = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}


def recurrent() -> Iterator[Case]:
    for kind, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
        states, rows = 2 if kind == "LSTM" else 1, gates * WIDTH
        common = {"hidden_size": WIDTH, "activations": ACTIVATIONS[kind]}
        matrix = weights(rows, WIDTH)
        yield case(f"{kind}Cell", *[f32(8, WIDTH)] * (1 + states), matrix, matrix, weights(rows), **common)
        data = f32(1, STEPS, WIDTH), *[f32(1, 1, WIDTH)] * states, [STEPS]
        matrix = weights(1, rows, WIDTH)
        yield case(f"{kind}Sequence", *data, matrix, matrix, weights(1, rows), direction="forward", **common)


def parameter(like: Node) -> Node:
    return import_openvino().op.Parameter(like.get_element_type(), like.shape)


def iterate(node: Node, x: Node, first: Node, *more_results: Node) -> Node:
    """Makes a Loop or TensorIterator carry tanh(state + row) over the rows of x."""
    ov = import_openvino()
    row, state = parameter(first), parameter(first)
    result = ov.op.Result(layer("Tanh", layer("Add", row, state)).output(0))
    node.set_function(ov.Model([result, *more_results], [row, state]))
    node.set_sliced_input(row, x.output(0), 0, 1, 1, -1, 0)
    node.set_merged_input(state, first.output(0), result.output(0))
    return ov.Model([ov.op.Result(node.get_iter_value(result.output(0), -1))], [x, first])


def loop(x: Node, first: Node, trips: Node, always: Node) -> Node:
    ov = import_openvino()
    node = ov.op.loop(trips, always)
    node.set_special_body_ports([-1, 1])
    return iterate(node, x, first, ov.op.Result(ov.op.Constant(np.array(True)).output(0)))


def branch(condition: Node, x: Node) -> Node:
    ov = import_openvino()
    node, inner = ov.op.if_op(condition), [parameter(x), parameter(x)]
    results = [ov.op.Result(layer(kind, y).output(0)) for kind, y in zip(("Relu", "Abs"), inner, strict=True)]
    node.set_then_body(ov.Model(results[:1], inner[:1]))
    node.set_else_body(ov.Model(results[1:], inner[1:]))
    node.set_input(x.output(0), *inner)
    return ov.Model([ov.op.Result(node.set_output(*results))], [condition, x])


def running_sum(x: Node) -> Node:
    ov = import_openvino()
    info = ov.op.util.VariableInfo()
    info.data_shape, info.data_type, info.variable_id = ov.PartialShape(x.shape), ov.Type.f32, "sum"
    variable = ov.op.util.Variable(info)
    total = layer("Add", ov.opset13.read_value(variable), x)
    return ov.Model([ov.op.Result(total.output(0))], [ov.opset13.assign(total, variable)], [x])


def sequences() -> Iterator[Case]:
    yield case("MatMul", f32(1, 128, 384), weights(384, 384))
    yield case("MatMul: small matrices", f32(4096, 4, 4), f32(4096, 4, 4))
    yield case("Einsum", *[f32(1, 128, 6, 64)] * 2, equation="bqhd,bkhd->bhqk")
    yield case("Inverse", given(np.random.default_rng(0).random((1024, 4, 4)) + 2 * np.eye(4)), adjoint=False)
    yield case("ScaledDotProductAttention", *[f32(1, 6, 128, 64)] * 3, causal=False)
    yield from recurrent()
    yield case("CTCGreedyDecoder", f32(80, 1, 6625), given(np.ones((80, 1))), ctc_merge_repeated=True)
    yield case("CTCGreedyDecoderSeqLen", f32(8, 200, 97), given([200] * 8, "i4"), merge_repeated=True)
    rows = f32(STEPS, 1024), f32(1, 1024)
    yield graph("TensorIterator", lambda *x: iterate(import_openvino().op.tensor_iterator(), *x), *rows)
    yield graph("Loop", loop, *rows, STEPS, True)
    yield graph("If", branch, given([True]), f32(256, 768))
    yield graph("ReadValue and Assign", running_sum, f32(256, 768))


def signal() -> Iterator[Case]:
    for kind in ("DFT", "IDFT"):
        yield case(kind, f32(8, 64, 64, 2), [1, 2])
    yield case("RDFT", f32(16, 64, 64), [1, 2])
    yield case("RDFT: frames of 400", f32(100, 400), [1])
    yield case("IRDFT", f32(16, 64, 33, 2), [1, 2])
    yield case("STFT", f32(1, 16000), f32(512), 512, 160, transpose_frames=True)
    yield case("ISTFT", f32(1, 257, 100, 2), positive(512), 512, 128, center=True, normalized=False)

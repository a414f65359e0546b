"""Recurrent layers, control flow and state."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from harness import case, const, f32, given, sweep
from openvino.op.util import Variable, VariableInfo

BATCH, STEPS, INPUTS, HIDDEN = 3, 5, 4, 6
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(kind, direction=None, lengths=(STEPS,) * BATCH, **keywords):
    """A cell, or with a direction a sequence."""
    count = [] if direction is None else [2 if direction == "bidirectional" else 1]
    rows = GATES[kind] * HIDDEN
    biases = rows + HIDDEN * keywords.get("linear_before_reset", False)
    data = [f32(BATCH, STEPS, INPUTS) if direction else f32(BATCH, INPUTS)]
    data += [f32(BATCH, *count, HIDDEN)] * (2 if kind == "LSTM" else 1)
    if direction:
        data.append(given(lengths, np.int32))
        keywords["direction"] = direction
    weights = [
        const(f32(*count, *dims, low=-0.5, high=0.5)) for dims in ([rows, INPUTS], [rows, HIDDEN], [biases])
    ]
    keywords.setdefault(
        "activations",
        {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"]}.get(kind, ["sigmoid", "tanh", "tanh"]),
    )
    return case(
        kind + ("Sequence" if direction else "Cell"),
        *data,
        *weights,
        hidden_size=HIDDEN,
        **keywords,
    )


test_recurrent = sweep(
    [recurrent(kind, way) for kind in GATES for way in (None, "forward", "reverse", "bidirectional")],
    [recurrent(kind, "bidirectional", lengths=(5, 1, 3)) for kind in GATES],
    [recurrent(kind, way, clip=0.6) for kind in GATES for way in (None, "forward")],
    [recurrent("GRU", way, linear_before_reset=True) for way in (None, "bidirectional")],
    recurrent("RNN", activations=["relu"]),
    recurrent("GRU", activations=["tanh", "relu"]),
    recurrent("LSTM", "reverse", activations=["tanh", "relu", "sigmoid"]),
)


def parameter(shape, dtype=np.float32):
    return ops.parameter(ov.PartialShape(shape), dtype)


def iterator(x, first, *, stride):
    part, carried = parameter([2, abs(stride), 3]), parameter([2, abs(stride), 3])
    result = ops.result(ops.tanh(ops.add(part, carried)))
    slicing = (0, stride, stride, -1, 1) if stride > 0 else (-1, stride, -stride, 0, 1)
    node = ov.op.tensor_iterator()
    node.set_body(ov.Model([result], [part, carried]))
    node.set_sliced_input(part, x.output(0), *slicing)
    node.set_merged_input(carried, first.output(0), result.output(0))
    return [
        node.get_concatenated_slices(result.output(0), *slicing),
        node.get_iter_value(result.output(0), -1),
    ]


def loop(trips, condition, x, bound, *, grows=False):
    counter, carried, limit = (
        parameter([], np.int64),
        parameter([-1, 3]),
        parameter([], np.int64),
    )
    step = ops.add(carried, ops.convert(counter, np.float32))
    result = ops.result(ops.concat([carried, step], 0) if grows else step)
    node = ov.op.loop(trips, condition)
    node.set_function(ov.Model([ops.result(ops.less(counter, limit)), result], [counter, carried, limit]))
    node.set_special_body_ports([0, 0])
    node.set_merged_input(carried, x.output(0), result.output(0))
    node.set_invariant_input(limit, bound.output(0))
    last = node.get_iter_value(result.output(0), -1)
    return [last] if grows else [last, node.get_concatenated_slices(result.output(0), 0, 1, 1, -1, 0)]


def branch(condition, x):
    inner = [parameter([2, 3]), parameter([2, 3])]
    results = [
        ops.result(ops.relu(inner[0])),
        ops.result(ops.concat([inner[1], inner[1]], 1)),
    ]
    node = ov.op.if_op(condition)
    node.set_then_body(ov.Model(results[:1], inner[:1]))
    node.set_else_body(ov.Model(results[1:], inner[1:]))
    node.set_input(x.output(0), *inner)
    return ops.negative(node.set_output(*results))


test_control_flow = sweep(
    [case(iterator, f32(2, 6, 3), f32(2, abs(stride), 3), stride=stride) for stride in (1, -1, 2, -3)],
    [
        case(loop, trips, True, f32(1, 3), given(bound))
        for trips in (4, given(4), given(-1))
        for bound in (2, 6)
    ],
    case(loop, given(3), given(True), f32(1, 3), 9, grows=True),
    case(loop, given(3), given(False), f32(1, 3), 9, grows=True),
    [case(branch, kind(taken), f32(2, 3)) for taken in (False, True) for kind in (given, const)],
)


def stateful(x, *initial, grows=False):
    info = VariableInfo()
    info.data_shape, info.data_type, info.variable_id = (
        ov.PartialShape([-1 if grows else 2, 3]),
        ov.Type.f32,
        "past",
    )
    variable = Variable(info)
    past = ops.read_value(*initial, variable)
    now = ops.concat([past, x], 0) if grows else ops.add(past, x)
    return ov.Model([ops.result(now)], [ops.assign(now, variable)], [x])


test_state = sweep(
    [case(stateful, f32(2, 3), const(f32(2, 3)), grows=grows, runs=3) for grows in (False, True)],
    case(stateful, f32(2, 3), runs=2),
)

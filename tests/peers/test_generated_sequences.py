"""Generated cases of recurrent layers, CTC decoders and loops."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from generated import generated
from harness import case, const, f32, given

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}


@generated(*(kind + form for kind in GATES for form in ("Cell", "Sequence")))
def test_recurrent(draw, operator):
    kind, is_sequence = operator.removesuffix("Cell").removesuffix("Sequence"), "Sequence" in operator
    batch, steps, inputs, hidden = draw.randint(1, 4), draw.randint(1, 5), *draw.shape((2, 2), (1, 9))
    attributes = {"hidden_size": hidden, "clip": draw.pick(0.0, 0.0, 0.7), "activations": USUAL[kind]}
    if draw.chance(0.3):
        attributes["activations"] = [draw.pick("sigmoid", "tanh", "relu") for _ in USUAL[kind]]
    if kind == "GRU":
        attributes["linear_before_reset"] = draw.chance()
    ways = []
    if is_sequence:
        attributes["direction"] = draw.pick("forward", "reverse", "bidirectional")
        ways = [2 if attributes["direction"] == "bidirectional" else 1]
    operands = [
        f32(batch, *[steps] * is_sequence, inputs),
        *[f32(batch, *ways, hidden)] * (1 + (kind == "LSTM")),
    ]
    if is_sequence:
        operands.append(draw.setting(draw.pick([steps] * batch, draw.ints(batch, 0, steps)), "i4"))
    rows = GATES[kind] * hidden
    biases = rows + hidden * attributes.get("linear_before_reset", False)
    weights = [f32(*ways, *dims, low=-0.4, high=0.4) for dims in ([rows, inputs], [rows, hidden], [biases])]
    weights = map(const, weights) if draw.chance(0.8) else weights
    return case(operator, *operands, *weights, tolerance=1e-4, **attributes)


def scores(draw, *shape):
    """With ties."""
    return given(np.reshape(draw.ints(int(np.prod(shape)), 0, 5), shape), "f4")


@generated()
def test_ctc_with_a_mask(draw):
    steps, batch, classes = draw.shape(ranks=(3, 3))
    mask = np.arange(steps)[:, None] < np.array(draw.ints(batch, 0, steps))
    x = draw.operand(scores(draw, steps, batch, classes))
    return case("CTCGreedyDecoder", x, given(mask, "f4"), ctc_merge_repeated=draw.chance())


@generated()
def test_ctc_with_lengths(draw):
    batch, steps, classes = draw.shape(ranks=(3, 3))
    return case(
        "CTCGreedyDecoderSeqLen",
        draw.operand(scores(draw, batch, steps, classes)),
        draw.setting(draw.ints(batch, 0, steps), "i4"),
        *[draw.setting(draw.randrange(classes), "i4")] * draw.chance(),
        merge_repeated=draw.chance(),
        classes_index_type=draw.pick("i32", "i64"),
        sequence_length_type=draw.pick("i32", "i64"),
    )


def running_sum(x, first, *control, cut, join, until=None):
    """Sums the parts of x. `cut` and `join` are start, stride, part size, end and axis."""
    part, carried = (ops.parameter(first.output(0).partial_shape, np.float32) for _ in range(2))
    total = ops.result(ops.add(part, carried))
    if control:
        counter = ops.parameter([], np.int64)
        goes_on = ops.constant(True) if until is None else ops.less(counter, np.int64(until))
        node = ov.op.loop(*control)
        node.set_function(ov.Model([ops.result(goes_on), total], [counter, part, carried]))
        node.set_special_body_ports([0, 0])
    else:
        node = ov.op.tensor_iterator()
        node.set_body(ov.Model([total], [part, carried]))
    node.set_sliced_input(part, x.output(0), *cut)
    node.set_merged_input(carried, first.output(0), total.output(0))
    return [node.get_concatenated_slices(total.output(0), *join), node.get_iter_value(total.output(0), -1)]


@generated("TensorIterator", "Loop")
def test_slicing_loops(draw, operator):
    part = draw.shape(ranks=(1, 3), sizes=(1, 3))
    axis, trips = draw.randrange(len(part)), draw.randint(1, 5)
    part[axis] = 1 if operator == "Loop" else part[axis]
    size, shape = part[axis], list(part)
    shape[axis] *= trips
    cut, join = (draw.pick((0, size, size, -1, axis), (-1, -size, size, 0, axis)) for _ in range(2))
    control, until = [], None
    if operator == "Loop":
        join = (0, 1, 1, -1, axis)  # OpenVINO knows no other
        control = [draw.setting(draw.randint(1, trips), "i8"), draw.setting(True, "?")]
        until = draw.pick(None, draw.randrange(trips))
    return case(running_sum, f32(*shape), f32(*part), *control, cut=cut, join=join, until=until)

"""Dynamic shapes without the weights: each is the real network's, or the constant at fault is named."""

import numpy as np
import pytest
import tiny
from program import as_json, irrun, refusal, saved


def size_of(graph, x, axis):
    shape = graph.layer("ShapeOf", "shape", x, result=((len(x.shape),), "i64"), version="opset3")
    picks = graph.constant(np.int64(axis)), graph.constant(np.int64(0))
    return graph.layer("Gather", "size", shape, *picks, result=(np.shape(axis), "i64"), version="opset8")


def positions(graph, x):
    return [graph.constant(np.ones((1, 512), np.float32)), [0], size_of(graph, x, [1]), [1], [1]]


def counting(graph, x):
    return [0, size_of(graph, x, 1), 1]


def class_token(graph, x):
    parts = size_of(graph, x, [0]), graph.constant(np.int64([1, 4]))
    target = graph.layer("Concat", "target", *parts, result=((3,), "i64"), axis=0)
    return [graph.constant(np.ones((1, 1, 4), np.float32)), target]


def words(folder, kind, operands, declared, fed, result):
    """`operands` follow x, or are made of it."""
    graph = tiny.Graph()
    x = graph.input("x", declared)
    inputs = operands(graph, x) if callable(operands) else [x, *operands]
    inputs = [each if isinstance(each, tiny.Tensor) else graph.constant(np.int64(each)) for each in inputs]
    data = {
        "Reshape": {"special_zero": "true"},
        "Range": {"output_type": "f32"},
        "Pad": {"pad_mode": "edge"},
        "Interpolate": {"mode": "nearest", "shape_calculation_mode": "sizes"},
        "StridedSlice": {"begin_mask": "1,0", "end_mask": "1,0"},
    }.get(kind, {})
    y = graph.layer(kind, "y", *inputs, result=(result, "f32"), version="opset11", **data)
    return [graph.save(folder / "net.xml", y), "-i", saved(folder / "x.npy", np.zeros(fed, np.float32))]


@pytest.mark.parametrize(
    "case",
    [
        ("Slice", positions, (1, -1), (1, 16), (1, -1)),
        ("Range", counting, (1, -1), (1, 16), (-1,)),
        ("Broadcast", class_token, (-1, 7), (3, 7), (-1, 1, 4)),
        ("Reshape", [[0, 0, 2, 3]], (-1, -1, 6), (4, 5, 6), (-1, -1, 2, 3)),
        ("Reshape", [[0, 6, -1]], (-1, 6, -1, -1), (2, 6, 4, 5), (-1, 6, -1)),
        ("Reshape", [[-1, 6]], (-1, -1, 6), (4, 5, 6), (-1, 6)),
        ("Reshape", [[-1, 3]], (-1, 6), (4, 6), (-1, 3)),
        ("Transpose", [[1, 0, 2]], (-1, -1, 6), (4, 5, 6), (-1, -1, 6)),
        ("Slice", [[0], [2], [1], [2]], (-1, -1, 6), (4, 5, 6), (-1, -1, 2)),
        ("Pad", [[0, 1], [0, 2]], (-1, 6), (4, 6), (-1, 9)),
        ("ReduceMean", [[2, 3]], (-1, 6, -1, -1), (2, 6, 4, 5), (-1, 6)),
    ],
    ids=lambda case: case[0],
)
def test_recovered(tmp_path, case):
    command = words(tmp_path, *case)
    real, made_up = (as_json(*command, *flags)["outputs"][0]["shape"] for flags in ([], ["--random-weights"]))
    assert made_up == real


@pytest.mark.parametrize(
    "case",
    [
        ("Slice", positions, (-1, -1), (1, 16), (1, -1)),
        ("Range", counting, (-1, -1), (1, 16), (-1,)),
        ("Reshape", [[-1, 5, 3]], (-1, 2, -1, 3), (4, 2, 5, 3), (-1, -1, 3)),
        ("Transpose", [[2, 0, 1]], (-1, -1, -1), (4, 5, 6), (-1, -1, -1)),
        ("StridedSlice", [[0, 1], [0, -1], [1, 1]], (1, -1), (1, 6), (1, -1)),
        ("Pad", [[0, 1], [0, 2]], (1, -1), (1, 6), (1, -1)),
        ("Tile", [[2, 1]], (-1, 6), (4, 6), (-1, 6)),
        ("Interpolate", [[8, 8], [2, 3]], (1, 3, -1, -1), (1, 3, 4, 4), (1, 3, -1, -1)),
        ("SpaceToBatch", [[1, 2], [0, 0], [0, 0]], (1, 6), (1, 6), (2, 3)),
    ],
    ids=lambda case: case[0],
)
def test_named(tmp_path, case):
    command = words(tmp_path, *case)
    irrun(*command)
    message = refusal(*command, "--random-weights")
    assert "layer 'constant" in message
    assert "the shape of layer 'y'" in message
    (tmp_path / "net.bin").unlink()
    assert as_json("info", command[0])["missing_weights"]

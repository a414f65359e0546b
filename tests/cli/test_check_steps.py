"""`irrun check` on quantised networks, where a right value may fall on either side of a step."""

import numpy as np
import pytest
import tiny
from program import as_json, refusal, saved


def quantize(graph, name, x, low, high):
    ranges = [graph.constant(np.float32([end])) for end in (low, high)]
    return graph.layer("FakeQuantize", name, x, *ranges, *ranges, levels=256)


def convolve(graph, name, x, codes, scale, pad=0):
    """Along the last of three axes, with padding in front."""
    stored = graph.constant(np.uint8(codes))
    weights = graph.layer(
        "Convert", f"{name}_w", stored, result=(stored.shape, "f32"), destination_type="f32"
    )
    weights = tiny.times(graph, f"{name}_scaled", weights, scale)
    shape = (1, stored.shape[0], x.shape[2] + pad - stored.shape[2] + 1)
    geometry = {"strides": 1, "dilations": 1, "pads_begin": pad, "pads_end": 0}
    return graph.layer("Convolution", name, x, weights, result=(shape, "f32"), **geometry)


def noise(folder, *shape):
    return saved(folder / "x.npy", np.random.default_rng(0).uniform(-1, 2, shape).astype("f4"))


@pytest.mark.parametrize("last", [None, "ReLU", "Negative"])
def test_halves_may_round_either_way_also_where_fusion_hides_them(tmp_path, last):
    graph, grid = tiny.Graph(), (-100 * 0.013, 155 * 0.013)
    x = quantize(graph, "codes", graph.input("x", (1, 1, 2000)), *grid)
    y = quantize(graph, "rounded", convolve(graph, "means", x, [[[1, 1]]], 0.5), *grid)
    network = graph.save(tmp_path / "net.xml", graph.layer(last, "y", y) if last else y)
    arguments = "check", network, "-i", noise(tmp_path, 1, 1, 2000)
    assert as_json(*arguments)["ok"]
    assert "differs first" in refusal(*arguments, "--tolerance", 1e-12)


def test_a_nudge_does_not_fail_another_reader_of_the_tensor(tmp_path):
    graph, grid = tiny.Graph(), (-100 * 0.013, 155 * 0.013)
    x = graph.layer("ReLU", "positive", graph.input("x", (1, 1, 2000)))
    means = convolve(graph, "means", quantize(graph, "codes", x, *grid), [[[1, 1]]], 0.5)
    outputs = quantize(graph, "rounded", means, *grid), graph.layer("Sqrt", "roots", x)
    assert as_json("check", graph.save(tmp_path / "net.xml", *outputs), "-i", noise(tmp_path, 1, 1, 2000))[
        "ok"
    ]


def test_padding_may_take_the_code_nearest_to_zero(tmp_path):
    graph = tiny.Graph()
    x = quantize(graph, "codes", graph.input("x", (1, 4, 50)), -100.04 * 0.013, 154.96 * 0.013)
    y = graph.layer("Clamp", "y", convolve(graph, "sums", x, np.ones((1, 4, 3)), 1, pad=2), min=-2, max=2)
    zeros = np.pad(np.full((1, 4, 25), 2, "f4"), [(0, 0), (0, 0), (25, 0)])
    arguments = "check", graph.save(tmp_path / "net.xml", y), "-i", saved(tmp_path / "x.npy", zeros)
    assert as_json(*arguments)["ok"]
    assert "'y' differs first" in refusal(*arguments, "--tolerance", 1e-5)


def test_one_value_that_is_many_steps_off_fails(tmp_path):
    """The padding is off by a twentieth of the input's step, which is fifty of the output's."""
    graph = tiny.Graph()
    x = quantize(graph, "codes", graph.input("x", (1, 1, 5000)), -100.05, 154.95)
    y = quantize(graph, "y", convolve(graph, "sums", x, [[[1, 1]]], 1, pad=1), -0.2, 0.055)
    zeros = saved(tmp_path / "x.npy", np.zeros((1, 1, 5000), "f4"))
    assert "'y' differs first: 1 of 5000 values" in refusal(
        "check", graph.save(tmp_path / "net.xml", y), "-i", zeros
    )

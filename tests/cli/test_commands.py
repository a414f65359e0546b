"""`info`, `bench`, `check` and `upgrade`."""

import json
import re

import numpy as np
import pytest
import tiny
from program import ROOT, as_json, irrun, outputs, refusal, saved

AWKWARD = 'a "b" \\N <c> &amp;'


def test_info_lists_the_ports(tmp_path):
    report = as_json("info", tiny.identity(tmp_path, (-1, 3)))
    assert report["ir_version"] == 11
    assert report["inputs"] == [{"name": "x", "type": "f32", "shape": [-1, 3]}]
    assert report["outputs"] == [{"name": "y", "type": "f32", "shape": [-1, 3]}]


@pytest.mark.parametrize(
    "words", ["-b 4", "--shape 4,3", "--shape x=4x3", "-shape [4,3]", "-shape x[4,3]", "-b 9 --shape=x=[4,3]"]
)
def test_a_new_shape_reaches_the_outputs(tmp_path, words):
    assert as_json("info", tiny.identity(tmp_path, (1, 3)), *words.split())["outputs"][0]["shape"] == [4, 3]


def test_shapes_for_several_inputs(tmp_path):
    report = as_json("info", tiny.sum_and_difference(tmp_path), "-shape", "b[5,1],a[1,7]")
    assert [port["shape"] for port in report["inputs"] + report["outputs"]] == [
        [1, 7],
        [5, 1],
        [5, 7],
        [5, 7],
    ]


def test_a_shape_without_a_name_goes_to_an_input_without_one(tmp_path):
    report = as_json("info", tiny.sum_and_difference(tmp_path), "--shape", "a=1,7", "--shape", "5,1")
    assert [port["shape"] for port in report["inputs"]] == [[1, 7], [5, 1]]


def test_info_describes_a_network_that_cannot_run(tmp_path):
    graph = tiny.Graph()
    x = tiny.times(graph, "scaled", graph.input("x", (1, 3)), 2)
    network = graph.save(tmp_path / "net.xml", graph.layer("Zap", "z", graph.layer("Frob", "f", x)))
    network.with_suffix(".bin").unlink()
    report = as_json("info", network)
    assert (report["missing_types"], report["missing_weights"]) == (["Frob", "Zap"], True)
    assert report["outputs"][0]["shape"] == [1, 3]
    assert all(word in irrun("info", network).stdout for word in ("Frob", "Zap", ".bin"))
    assert re.search("Frob.*Zap", refusal("bench", network, "--random-weights"))


def test_the_plan_shows_fusion_and_kernels(tmp_path):
    def nodes(*flags):
        return {
            node["type"]: node
            for node in as_json("info", tiny.convolutions(tmp_path), "--plan", *flags)["nodes"]
        }

    assert nodes()["Convolution"]["fused"].lower() == "relu"
    assert nodes("--reference")["Convolution"]["kernel"] == "reference"
    assert nodes("--reference")["Convolution"]["layout"] == "plain"
    assert "winograd" in nodes("--shape", "1,16,96,96")["Convolution"]["kernel"]
    assert "winograd" not in nodes("--shape", "1,16,96,96", "--no-winograd")["Convolution"]["kernel"]


def test_bench_reaches_both_goals(tmp_path):
    network = tiny.identity(tmp_path, (2, 3))
    assert as_json("bench", network, "--niter", 7)["count"] == 7
    assert as_json("bench", network, "--niter", 5000, "-t", 1e-6)["count"] == 5000
    report = as_json("bench", network, "--niter", 2, "-t", 0.05, "-j", 2)
    assert report["duration_ms"] >= 50
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert report["fps"] == pytest.approx(2 * report["count"] / report["duration_ms"] * 1000)
    assert report["load_ms"] > 0
    assert (report["threads"], report["requests"]) == (2, 1)


@pytest.mark.parametrize(
    ("words", "requests"),
    [("-hint latency", 1), ("-hint throughput", 3), ("-api async -nireq 2", 2), ("-api sync -nireq 2", 1)],
)
def test_benchmark_app_habits(tmp_path, words, requests):
    network = tiny.identity(tmp_path, (1, 3))
    words = [
        "bench",
        "-m",
        network,
        *f"-d CPU -niter 12 -b 2 -nthreads 3 -infer_precision f32 {words}".split(),
    ]
    latency = "".join(rf" +{label}: +[\d.]+ ms\n" for label in ("Median", "Average", "Min", "Max"))
    lines = rf"^Count: +12 iterations\nDuration: +[\d.]+ ms\nLatency:.*\n{latency}Throughput: +[\d.]+ FPS$"
    assert re.search(lines, irrun(*words).stdout, re.MULTILINE)
    report = as_json(*words)
    assert (report["requests"], report["threads"]) == (requests, 3)


def test_bench_needs_a_static_shape(tmp_path):
    network = tiny.identity(tmp_path, (-1, -1))
    assert "--shape" in refusal("bench", network)
    assert (
        as_json("bench", network, "-niter", 1, "-i", saved(tmp_path / "x.npy", np.ones((2, 2))))["count"] == 1
    )


def test_counters_and_trace(tmp_path):
    words = ["bench", tiny.convolutions(tmp_path, (AWKWARD, AWKWARD + "\n")), "-niter", 2, "-pc"]
    report = as_json(*words, "--trace", tmp_path / "trace.json")
    (node,) = (node for node in report["nodes"] if node["type"] == "Convolution")
    assert node["flops"] == 2 * 16 * 16 * 9 * 24 * 24
    assert node["gflops"] == pytest.approx(node["flops"] / node["ms"] / 1e6)
    assert node["peak_share"] == pytest.approx(node["gflops"] / report["peak_gflops"])
    assert re.search(
        rf"\d+%  Convolution\S* +{re.escape(node['kernel'])} +f32 +{node['layout']} ", irrun(*words).stdout
    )

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any(event["name"] == node["name"] and event["ph"] == "X" and event["dur"] > 0 for event in events)


def test_check_passes_and_names_the_layer_that_differs(tmp_path):
    network = tiny.convolutions(tmp_path)
    report = as_json("check", network)
    assert report["ok"]
    assert 0 < report["error"] < 1e-4
    assert "layer 'relu' differs first" in refusal("check", network, "--tolerance", 1e-12)


def test_check_says_what_the_fast_precision_costs(tmp_path):
    network = tiny.convolutions(tmp_path)
    plan = as_json("info", network, "--plan", "--precision", "fast")
    lowered = any(node["arithmetic"] in ("i16", "bf16") for node in plan["nodes"])
    (output,) = as_json("check", network, "--precision", "fast")["outputs"]
    assert 1e-5 < output["error"] < 1e-2 if lowered else output["error"] == 0
    assert "relu: fast differs from f32 by" in irrun("check", network, "--precision", "fast").stdout


def test_check_matches_detections_in_any_order(tmp_path):
    graph, count = tiny.Graph(), 200
    weights = graph.constant(np.random.default_rng(0).normal(0, 1e-3, (64, 2 * count)).astype(np.float32))
    logits = graph.layer(
        "MatMul", "logits", graph.input("x", (1, 64)), weights, result=((1, 2 * count), "f32")
    )
    left = np.arange(count) / count
    corners = np.stack([left, 0 * left, left + 0.004, 0 * left + 1], axis=1).reshape(1, 1, -1)
    boxes = graph.layer(
        "DetectionOutput",
        "boxes",
        graph.constant(np.zeros((1, 4 * count), np.float32)),
        graph.layer("Sigmoid", "scores", logits),
        graph.constant(corners.astype(np.float32)),
        result=((1, 1, count, 7), "f32"),
        keep_top_k=count,
        nms_threshold=0.5,
        normalized="true",
        variance_encoded_in_target="true",
    )
    network = graph.save(tmp_path / "net.xml", boxes)
    assert "confident detection" in irrun("check", network, "--precision", "fast").stdout
    assert as_json("check", network, "--precision", "fast")["outputs"][0]["error"] < 1e-3


def test_check_gives_both_plans_the_same_noise(tmp_path):
    graph = tiny.Graph()
    operands = [graph.constant(array) for array in (np.int64([99]), np.float32(0), np.float32(1))]
    noise = graph.layer("RandomUniform", "noise", *operands, result=((99,), "f32"), version="opset8")
    y = graph.layer("Exp", "y", graph.layer("Add", "sum", graph.input("x", (99,)), noise))
    network = graph.save(tmp_path / "net.xml", y)
    assert as_json("check", network)["error"] < 1e-6
    assert "layer 'y' differs first" in refusal("check", network, "--tolerance", 1e-12)


def test_check_names_the_first_layer_that_is_not_finite(tmp_path):
    graph = tiny.Graph()
    logarithm = graph.layer("Log", "logarithm", graph.input("x", (1, 4)))
    network = graph.save(tmp_path / "net.xml", graph.layer("SoftMax", "later", logarithm, axis=1))
    message = refusal("check", network, "-i", saved(tmp_path / "x.npy", [[1.0, -1, 1, 1]]))
    assert "'logarithm' is the first with values that are not finite: 1 of 4" in message


def test_random_weights_need_no_bin(tmp_path):
    network = tiny.convolutions(tmp_path)
    network.with_suffix(".bin").unlink()
    assert "net.bin" in refusal("check", network)
    assert as_json("check", network, "--random-weights")["ok"]


def test_spare_weights_need_their_flag(tmp_path):
    network = tiny.convolutions(tmp_path)
    weights = network.with_suffix(".bin")
    weights.write_bytes(weights.read_bytes() + bytes(4096))
    assert "--spare-weights" in refusal("check", network)
    assert irrun("check", network, "--spare-weights").stderr == ""


def test_upgrade_keeps_names_and_results(tmp_path):
    old, new = tmp_path / "old.xml", tmp_path / "new.xml"
    for suffix in (".xml", ".bin"):
        old.with_suffix(suffix).write_bytes(
            (ROOT / "networks/super_resolution").with_suffix(suffix).read_bytes()
        )
    irrun("upgrade", old, new)
    assert as_json("info", old)["ir_version"] < 10
    assert as_json("info", new) == as_json("info", old) | {"ir_version": 11}
    x = saved(tmp_path / "x.npy", np.random.default_rng(0).uniform(0, 255, (1, 3, 128, 128)))
    np.testing.assert_allclose(outputs(new, "-i", x), outputs(old, "-i", x), atol=1e-2)

    before = old.read_bytes()
    assert "old.xml" in refusal("upgrade", old, old)
    assert old.read_bytes() == before


@pytest.mark.parametrize("command", ["info", "bench", "check"])
@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda xml: xml.unlink(), "net.xml"),
        (lambda xml: xml.write_text(xml.read_text()[:200]), "net.xml"),
        (lambda xml: xml.write_bytes(xml.with_suffix(".bin").read_bytes()), "net.xml"),
        (lambda xml: xml.write_text(xml.read_text().replace('from-layer="0"', 'from-layer="77"')), "77"),
        (
            lambda xml: xml.write_text(xml.read_text().replace('"0" from-port="0"', '"3" from-port="1"')),
            "cycle",
        ),
        (lambda xml: xml.with_suffix(".bin").write_bytes(b"short"), "net.bin"),
    ],
)
def test_a_bad_network_is_named(tmp_path, command, damage, named):
    network = tiny.convolutions(tmp_path)
    damage(network)
    assert named in refusal(command, network)


def halved(path):
    path.write_bytes(np.fromfile(path, np.float32).astype(np.float16).tobytes())


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        (".bin", lambda path: path.write_bytes(path.read_bytes()[:-4]), "short"),
        (".bin", lambda path: path.write_bytes(b""), "empty"),
        (".bin", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"),
        (".bin", halved, "FP16"),
        (".xml", lambda path: path.write_bytes(b"\x08\x07\x12\x07pytorch\x1a\x032.1:\x00"), "ONNX"),
    ],
)
def test_a_wrong_download_is_told_apart(tmp_path, suffix, damage, cause):
    network = tiny.convolutions(tmp_path)
    damage(network.with_suffix(suffix))
    message = refusal("check", network).replace(str(tmp_path), "")
    assert f"net{suffix}" in message
    assert cause in message

"""Each flag of OpenVINO's benchmark_app is obeyed, or refused under its own name."""

import re

import numpy as np
import pytest
import tiny
from program import as_json, irrun, refusal, saved


@pytest.fixture
def network(tmp_path):
    return tiny.identity(tmp_path, (1, 3, 4, 4))


def bench(network, words=""):
    return as_json("bench", "-m", network, "-niter", 4, "-nthreads", 3, *words.split())


def frames(report):
    return round(report["fps"] * report["duration_ms"] / 1000 / report["count"])


@pytest.mark.parametrize(
    ("words", "field", "value"),
    [
        ("-hint tput", "requests", 3),
        ("--perf_hint ctput", "requests", 3),
        ("-hint none -pin NO -infer_precision CPU:f32 --target_device CPU -lfile", "requests", 1),
        ("-nstreams CPU:2 -nireq 5", "requests", 2),
        ("--number_infer_requests 2 --number_streams 5", "requests", 2),
        ("--api_type sync -nireq 2", "requests", 1),
        ("--number_threads 2 -inference_only true", "threads", 2),
        ("--number_iterations 9 -no_warmup -inference_only", "count", 9),
        ("-j2", "threads", 2),
    ],
)
def test_obeyed(network, words, field, value):
    assert bench(network, words)[field] == value


@pytest.mark.parametrize(
    "words",
    "-op f32|-iop x:f16|-mean_values [1,2,3]|--scale_values [2]|-report_type no_counters|-report_folder x|"
    "-json_stats|-pcsort sort|-pcseq|-exec_graph_path x|-cdir x|-cache_dir x|-dump_config x|-c x|"
    "-use_device_mem|-max_irate 5|-imean [1]|-iscale [1]|-enforcebf16|-progress|-stream_output|-pin YES|"
    "-inference_only false|-infer_precision i8|-nstreams GPU:2|-latency_percentile 101|-ip u4|-niter 0|"
    "-load_config x|-data_shape [1,3][2,3]|-layout x[]|-jobs 2|-wait|-trac x".split("|"),
)
def test_refused_under_its_own_name(words):
    assert words.split()[0] in refusal("bench", "-m", "net.xml", *words.split(), status=2).splitlines()[0]


def test_a_flag_of_bench_is_not_split_by_another_command():
    assert "'-hint'" in refusal("run", "net.xml", "-hint", "latency", status=2)


@pytest.mark.parametrize(
    ("words", "shown"), [("-pc true", True), ("--perf_counts=yes", True), ("-pc 0", False)]
)
def test_counters_take_a_truth(network, words, shown):
    assert ("nodes" in bench(network, words)) == shown


def test_a_percentile(network):
    assert (report := bench(network, "-latency_percentile 100"))["percentile_ms"] == report["max_ms"]
    assert (report := bench(network, "-latency_percentile 25"))["percentile_ms"] == report["min_ms"]
    assert re.search(
        r"90 percentile: +[\d.]+ ms", irrun("bench", network, "-niter", 1, "-latency_percentile", 90).stdout
    )


def test_the_type_of_the_inputs(network, tmp_path):
    assert len(bench(network, "-ip u8 -pc")["nodes"]) > len(bench(network, "-ip f32 -pc")["nodes"])
    x = saved(tmp_path / "x.npy", np.full((1, 3, 4, 4), 300))
    assert "x.npy: u8 cannot hold" in refusal("bench", network, "-ip", "u8", "-i", x)


def test_a_list_of_extensions(network):
    message = refusal("bench", network, "-extensions", "./absent.so,./other.so")
    assert "absent.so" in message
    assert "other.so" not in message


@pytest.mark.parametrize(
    ("shape", "layout", "words", "expected"),
    [
        ((3, 8, 8), "[...]", "", 1),
        ((8, 8, 3), "[...]", "", 1),
        ((6, 8, 8), "[...]", "", 6),
        ((6, 8, 8), "[C,H,W]", "", 1),
        ((5, 2, 4), "[T,N,C]", "", 2),
        ((5, 2, 4), "[T,N,C]", "-b 7", 7),
        ((5, -1, 4), "[T,N,C]", "", 1),
        ((5, 2, 4), "[...]", "-layout x[TNC]", 2),
        ((1, 4), "[...]", "-shape [?,4] -data_shape [6,4]", 6),
        ((1, 4), "[...]", "--batch_size 6", 6),
    ],
)
def test_frames_in_a_run(tmp_path, shape, layout, words, expected):
    assert frames(bench(tiny.with_layout(tmp_path, shape, layout), words)) == expected


def test_a_batch_follows_a_given_layout(tmp_path):
    network = tiny.identity(tmp_path, (5, 2, 4))
    assert bench(network, "-layout [TNC] -b 7 -pc")["nodes"][-1]["shape"] == [5, 7, 4]
    assert "axis N" in refusal("bench", network, "-layout", "[CHW]", "-b", 7)
    assert "suits no input" in refusal("bench", network, "-layout", "x[NC]")


def test_mean_and_scale_act_on_made_up_pictures(tmp_path):
    graph = tiny.Graph()
    network = graph.save(tmp_path / "net.xml", graph.layer("Exp", "y", graph.input("x", (1, 3, 4, 4))))
    assert "not finite" in refusal("check", network)
    assert as_json("check", network, "--scale", 255)["ok"]

"""The benchmark's guards and arithmetic. Nothing here depends on how long anything takes."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import render
import tables
from race import Agreement, Budget, Entry, race
from results import Measurement, Results, Row


def gathering(column, data, index):
    """A real worker, which picks elements with numpy."""
    settings = {"runtime": "scipy", "axes": [0]}
    operands = [np.float32(data), np.int32(index)]
    return Entry(column, [sys.executable, "-m", "workers.peers"], Path("MeshIndexing"), operands, settings)


def test_only_runtimes_that_agree_with_the_first_are_timed():
    entries = [
        gathering("first", [1, 2], [1, 0]),
        gathering("same", [2, 1], [0, 1]),
        gathering("other values", [1, 2], [0, 1]),
        gathering("not a number", [np.nan, 2], [1, 0]),
        gathering("other size", [1, 2], [1]),
        gathering("broken", [1, 2], [5]),
    ]
    row = race(Row("specialist", "case", 1), entries, Budget(2, 1e-4), Agreement())
    assert set(row.columns) == {"first", "same"}
    assert row.failures.pop("broken").startswith("IndexError")
    assert row.failures == {
        "other values": "the outputs differ by 5.0e-01",
        "not a number": "the outputs differ by nan",
        "other size": "the outputs differ in size",
    }


def latency(name, **seconds):
    return Row("latency", name, 1, ["named"], columns={k: Measurement(v, 0.02) for k, v in seconds.items()})


ROWS = [latency("fast", irrun=1, OpenVINO=4, ncnn=0.5), latency("<close>", irrun=1, OpenVINO=0.98)]


@pytest.mark.parametrize(
    ("rows", "against_openvino", "against_the_fastest"),
    [
        (ROWS, ["2 of 2", "1.98x", "at least 1.3x", "met"], "0.70x"),
        ([*ROWS, latency("failed", OpenVINO=1)], ["2 of 3", "1.98x", "at least 1.3x", "missed"], "0.70x"),
    ],
)
def test_the_summary_is_a_geometric_mean_of_all_cases(rows, against_openvino, against_the_fastest):
    first, second = tables.summary(rows)
    assert first[2:] == against_openvino
    assert second[3] == against_the_fastest


def test_a_loss_is_one_beyond_the_noise():
    assert list(tables.losses(ROWS)) == [["fast", "latency", "1", "ncnn", "0.50x"]]


def test_rendering_replaces_only_the_results(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{render.BEGIN}stale\n{render.END}after\n")
    Results({"CPU": "some CPU"}, ROWS).save(tmp_path / "results.json")

    render.render(Results.load(tmp_path / "results.json"), page)

    text = page.read_text()
    assert text.startswith("before\n") and text.endswith("after\n")
    assert "some CPU" in text and "4.00x" in text and "stale" not in text
    labels = [element.text for element in ElementTree.parse(tmp_path / "page.svg").iter()]
    assert {"<close>", "4.00", "0.98"} <= set(labels)

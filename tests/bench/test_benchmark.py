"""The benchmark's guards and arithmetic. Nothing here depends on how long anything takes."""

import sys
from contextlib import nullcontext
from pathlib import Path
from xml.etree import ElementTree

import machine
import numpy as np
import pytest
import render
import summary
from closeness import check_near
from race import Agreement, Budget, Entry, WorkerError, race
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


@pytest.mark.parametrize(
    ("got", "exact", "complaint"),
    [
        ([3, 4.6], [3.5, 4], None),
        ([3, 5], [3.5, 4], "2.0e-01 from the literal"),
        ([3, np.nan], [3.5, 4], "nan from the literal"),
        ([0, 0], [-3, 4], "may be 7.0e-01"),
        ([3], [3.5, 4], "differ in size"),
    ],
)
def test_integer_outputs_may_stray_only_as_far_as_quantising_does(got, exact, complaint):
    outputs = [[[np.float32(values)]] for values in (got, [3, 4], exact)]
    with pytest.raises(WorkerError, match=complaint) if complaint else nullcontext():
        check_near(*outputs)


@pytest.mark.parametrize(
    ("siblings", "cores"),
    [(["0,2", "1,3", "0,2", "1,3"], [0, 1]), ([None] * 4, [0, 1, 2, 3]), (["0-1", "0-1", "", ""], [0, 2, 3])],
)
def test_cores_are_counted_with_or_without_their_siblings(tmp_path, siblings, cores):
    for cpu, text in enumerate(siblings):
        (folder := tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        if text is not None:
            (folder / "thread_siblings_list").write_text(f"{text}\n")
    assert machine.one_per_core(range(4), tmp_path) == cores


@pytest.mark.parametrize(
    ("flags", "caps"),
    [
        ("avx2 avx_vnni", {}),
        ("avx2 avx512vl avx512_vnni", {"avx2": "AVX2"}),
        ("avx2 avx_vnni avx512vl amx_int8", {"avx512": "AVX512_CORE_VNNI", "avx2": "AVX2_VNNI"}),
    ],
)
def test_caps_are_the_levels_below_the_best(flags, caps):
    assert machine.lower_instruction_sets(set(flags.split())) == caps


def timed(name, seconds, table="latency", groups=("named",), **more):
    return Row(
        table, name, 1, list(groups), columns={k: Measurement(v, 0.02) for k, v in seconds.items()}, **more
    )


ROWS = [
    timed("fast", {"irrun": 1, "OpenVINO": 4, "OpenVINO, default": 0.25, "ncnn": 0.5, "baseline": 0.1}),
    timed("<close>", {"irrun": 1, "OpenVINO": 0.98, "OpenVINO, default": 1, "baseline": 1.6}),
]
INT8 = [
    timed("a", {"irrun": 1, "OpenVINO, default": 2, "irrun, float network": 3}, "int8", ["calibrated"]),
    timed("b", {"irrun": 1, "OpenVINO, default": 8}, "int8", ["calibrated"]),
    timed("a", {"irrun": 2, "OpenVINO, default": 1}, "int8", ["calibrated"], cap="avx2"),
    timed("c", {"irrun": 1, "OpenVINO, default": 5}, "int8", ["dynamic"]),
    timed("a", {"irrun": 0.3, "literal": 0.2}, "int8-distance", unit="share"),
    timed("b", {"irrun": 0.1, "literal": 0.15}, "int8-distance", unit="share"),
]


def figures(rows):
    """Each line's cases, mean, worst and worst case."""
    every = [figure for group in summary.FIGURES.values() for figure in group]
    return [line[2:] for line in summary.lines(every, rows)]


def test_the_summary_keeps_f32_defaults_and_baselines_apart():
    assert figures(ROWS) == [
        ["2", "1.98x", "0.98x", "<close>"],
        ["2", "0.50x", "0.25x", "fast"],
        ["2", "0.70x", "0.50x", "fast"],
    ]
    (against_baseline,) = summary.baselines(ROWS).values()
    assert [line[2:] for line in summary.lines(against_baseline, ROWS)] == [["2", "0.40x", "0.10x", "fast"]]


def test_the_summary_counts_a_failed_case():
    failed = timed("failed", {"OpenVINO": 1}, failures={"irrun": "wrong"})
    assert figures([*ROWS, failed])[0] == ["2 of 3", "1.98x", "0.98x", "<close>"]


def test_the_int8_summary_keeps_caps_apart_and_takes_the_largest_distance():
    assert figures(INT8) == [
        ["2", "4.00x", "2.00x", "a"],
        ["1", "0.50x", "0.50x", "a"],
        ["1", "5.00x", "5.00x", "c"],
        ["1", "3.00x", "3.00x", "a"],
        ["2", "1.00x", "1.50x", "a"],
    ]


def test_a_loss_is_to_a_peer_at_the_same_task_and_beyond_the_noise():
    assert list(summary.losses(ROWS + INT8)) == [
        ["fast", "latency", "1", "ncnn", "0.50x"],
        ["a, capped to avx2", "int8", "1", "OpenVINO, default", "0.50x"],
    ]


def run(rows, command="first", cpu="some CPU", versions="OpenVINO 1"):
    return Results({"Command": command, "CPU": cpu, "Versions": versions}, rows)


def test_a_later_run_replaces_only_its_own_cases():
    again = timed("a", {"irrun": 7}, "int8", cap="avx2")
    merged = Results.merged([run(INT8), run([again], "second", versions="OpenVINO 1, ncnn 2")])
    assert merged == run([*INT8[:2], again, *INT8[3:]], "first, second", versions="OpenVINO 1, ncnn 2")
    with pytest.raises(ValueError, match="different CPUs"):
        Results.merged([run(INT8), run(ROWS, cpu="another")])


def test_rendering_replaces_only_the_results(tmp_path):
    pages = [tmp_path / "README.md", tmp_path / "docs/performance.md", tmp_path / "bench/results.md"]
    for page in pages:
        page.parent.mkdir(exist_ok=True)
        page.write_text(f"before\n{render.BEGIN}stale\n{render.END}after\n")
    run(ROWS + INT8).save(tmp_path / "results.json")

    render.render(Results.load(tmp_path / "results.json"), tmp_path)

    readme, overview, details = texts = [page.read_text() for page in pages]
    assert all("some CPU" in text and "stale" not in text for text in texts)
    for text in (readme, overview):
        assert text.startswith("before\n") and text.endswith("after\n")
        assert "1.98x" in text and "4.00x" in text and " ms " not in text
    assert "4000 ms" in details and "capped to avx2" in details
    labels = [element.text for element in ElementTree.parse(tmp_path / "docs/performance.svg").iter()]
    assert {"<close>", "4.00", "0.98"} <= set(labels)


@pytest.mark.parametrize("page", ["README.md", "docs/performance.md"])
def test_the_real_pages_have_a_place_for_results(page):
    assert "fresh figures" in render.with_results(render.ROOT / page, ["fresh figures"])

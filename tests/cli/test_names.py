"""Names of layers and of files stay text, wherever they are shown or used."""

import json
import os
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import tiny
from program import PROGRAM, as_json, irrun, saved

NAMES = [
    "../up",
    "/root",
    "a/b",
    "a_b",
    "A_B",
    'say "hi"\n<b>',
    "..\\back\\",
    "\\N &amp; %s",
    "层",
    "..",
    "-o",
]
LONG_NAMES = ["é" * 300, "é" * 301]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("x.npy", [5.0])


def multiples(names):
    """Output k has name k, and is (k + 2) * x."""
    graph = tiny.Graph()
    x = graph.input("x", (1,))
    return graph.save(Path("net.xml"), *(tiny.times(graph, name, x, k + 2) for k, name in enumerate(names)))


def saved_values(*words):
    """Checks that every output has a plain file of its own in out/."""
    report = as_json("run", *words, "-o", "out")["outputs"]
    assert sorted(output["file"] for output in report) == sorted(map(str, Path("out").glob("[!.-]*.npy")))
    assert len({output["file"].lower() for output in report}) == len(report)
    return [(output["name"], np.load(output["file"]).item()) for output in report]


@pytest.mark.parametrize("upgraded", [False, True])
def test_output_files_and_upgraded_xml(upgraded):
    network = multiples(NAMES + LONG_NAMES)
    if upgraded:
        irrun("upgrade", network, network := "new.xml")
    expected = [(name, 5 * (k + 2)) for k, name in enumerate(NAMES + LONG_NAMES)]
    assert saved_values(network, "-i", "x.npy") == expected


def test_many_inputs_with_dumps():
    files = [b"1/x.npy", b"2/x.npy", b"2/X.npy", b"1/x.a.npy", b'1/"<\n\\.npy', b"1/\xe9.npy", b"1/\xe8.npy"]
    os.mkdir("1"), os.mkdir("2")
    paths = [saved(os.fsdecode(file), [float(x)]) for x, file in enumerate(files, 1)]
    words = [multiples(["y", "a.y", "y-2"]), "-i", *paths, "--dump", "y", "--dump", "x", "--dump", "x"]
    factors = [("y", 2), ("a.y", 3), ("y-2", 4), ("y", 2), ("x", 1), ("x", 1)]
    assert saved_values(*words) == [(name, x * k) for x in range(1, len(files) + 1) for name, k in factors]


def test_paths_in_json():
    good, bad = saved('"<\n\\é.npy', [1.0]), os.fsdecode(b"caf\xe9.npy")
    report = as_json("run", multiples(["y"]), "-i", good, bad, status=1)
    assert ([output["input"] for output in report["outputs"]], report["failed"]) == ([good], ["caf?.npy"])


def test_the_plan_and_the_trace():
    report = as_json("bench", multiples(NAMES + LONG_NAMES), "--niter", 1, "--pc", "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text(encoding="utf-8"))["traceEvents"]
    for entries in (report["nodes"], events):
        assert {entry["name"] for entry in entries} >= {*NAMES, *LONG_NAMES}


def test_graphviz():
    dot = irrun("info", multiples(NAMES + LONG_NAMES), "--dot").stdout
    svg = ET.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=dot.encode()))
    texts = {text.text.strip() for text in svg.iterfind(".//{*}text")}
    assert texts >= {"é" * 127, "f32 [1]", "plain", *(name.replace("\n", " ") for name in NAMES)}


def test_a_name_takes_one_line():
    assert irrun(multiples(["a\nb\tc"]), "-i", "x.npy").stdout == "a b c: f32 [1], values 10\n"


@pytest.mark.parametrize(
    "words", ["-i x.npy", "-i x.npy -o out/", "-i x.npy --json", "-i x.npy --select z", "--plan", "--dot"]
)
def test_c1_controls_do_not_reach_the_terminal(words):
    command = "run" if words.startswith("-i") else "info"
    done = irrun(command, multiples(["a\x9b2J\x9d\x7fÛ层"]), *words.split(), status="--select" in words)
    shown = done.stdout + done.stderr
    assert "2J" in shown
    assert not set(shown) & set("\x9b\x9d\ufffd")
    assert "Û层" in shown or "--json" in words


def test_nor_do_they_as_single_bytes():
    done = subprocess.run([PROGRAM, multiples(["y"]), "-i", b"a\x9b2J\xe9"], capture_output=True)
    assert b"a 2J\xe9" in done.stderr

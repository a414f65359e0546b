"""Folders of inputs: what is run, what goes together, and long jobs."""

import os
import subprocess
from pathlib import Path

import pytest
import tiny
from PIL import Image
from program import BUILD, PROGRAM, as_json, irrun, refusal, saved


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("a"), os.mkdir("b")


def test_every_entry_is_run_or_reported():
    forms = {"1.png": "PNG", "2.jfif": "JPEG", "3": "PNG", "4.gif": "GIF", "5.TIF": "TIFF", ".6.png": "PNG"}
    for name, form in forms.items():
        Image.new("RGB", (8, 8)).save(f"a/{name}", form)
    Path("a/notes.txt").write_text("text", "utf-16")
    os.mkdir("a/more")
    os.mkfifo("a/pipe")
    words = [tiny.colour_classifier(Path()), "-i", "a"]
    report, message = as_json(*words, status=1), irrun(*words, status=1).stderr
    assert [output["input"] for output in report["outputs"]] == ["a/1.png", "a/2.jfif", "a/3", "a/5.TIF"]
    assert report["failed"] == ["a/4.gif"]
    assert report["left_out"] == ["a/.6.png", "a/more", "a/notes.txt", "a/pipe"]
    assert all(f"{path}: " in message for path in report["failed"] + report["left_out"])


def pair(left, right):
    for folder, names in (("a", left), ("b", right)):
        for value, name in enumerate(names.split()):
            saved(f"{folder}/{name}.npy", [value])
    return [tiny.sum_and_difference(Path(), (1,)), "-i", "a=a", "-i", "b=b", "--select", "sum"]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("1 2 10", "1 2 10"),
        ("left_09 left_10 left_11", "right09 right10 right11"),
        ("bee cat dog", "bee_mask cat_mask dog_mask"),
    ],
)
def test_folders_whose_names_correspond(left, right):
    assert [output["max"] for output in as_json(*pair(left, right))["outputs"]] == [0, 2, 4]


@pytest.mark.parametrize(
    ("left", "right", "strangers"),
    [
        ("f1 f2 f4", "f1 f3 f4", "a/f2.npy would run with b/f3.npy"),
        ("l10 l11", "r20 r21", "a/l10.npy would run with b/r20.npy"),
        ("bat bet", "cat cet", "a/bat.npy would run with b/cat.npy"),
        ("f1", "f2", "a/f1.npy would run with b/f2.npy"),
        ("f1 f2", "f2", "input 'b' has 1 file, but 'a' has 2"),
    ],
)
def test_folders_whose_names_differ(left, right, strangers):
    words = pair(left, right)
    assert strangers in refusal(*words)
    assert len(as_json(*words, "--pair-by-order")["outputs"]) == len(left.split())


def test_files_with_commas_between_them():
    files = [saved(f"{value}.npy", [value]) for value in (1, 2, 10)]
    report = as_json(
        tiny.sum_and_difference(Path(), (1,)), "-i", "a:{},{},b:{}".format(*files), "--select", "sum"
    )
    assert [output["max"] for output in report["outputs"]] == [11, 12]


def test_check_goes_through_all_files():
    graph = tiny.Graph()
    network = graph.save(Path("net.xml"), graph.layer("Log", "y", graph.input("x", (-1,))))
    saved("a/1.npy", [1.0]), saved("a/2.npy", [2.0, 3])
    assert as_json("check", network, "-i", "a")["ok"]
    saved("a/3.npy", [-1.0])
    assert "a/3.npy: layer 'y'" in refusal("check", network, "-i", "a")


def test_namesakes_are_numbered_in_order():
    files = [saved("a/x.npy", [1.0])] * 200
    report = as_json(tiny.identity(Path(), (1,)), "-i", *files, "-o", "b")
    assert [output["file"] for output in report["outputs"]] == [
        "b/x.y.npy",
        *(f"b/x.y-{n}.npy" for n in range(2, 201)),
    ]


@pytest.mark.skipif("san" in BUILD.name, reason="a sanitizer holds freed memory back")
@pytest.mark.parametrize("flags", ["-o o/", "-o out/ --json", "-o a-longer-name-for-the-folder/"])
def test_memory_hardly_grows_with_the_number_of_files(flags):
    Image.new("RGB", (40, 40)).save("p.png")
    os.mkfifo("early"), os.mkfifo("late")
    inputs = ["p.png"] * 50 + ["early"] + ["p.png"] * 1000 + ["late"]
    command = [PROGRAM, tiny.colour_classifier(Path()), *flags.split(), "-i", *inputs]
    resident_kib = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        for pipe in ("early", "late"):
            with open(pipe, "wb") as stream:  # returns once the program has come to it
                resident_kib.append(
                    int(Path(f"/proc/{process.pid}/status").read_text().split("VmRSS:")[1].split()[0])
                )
                stream.write(Path("p.png").read_bytes())
    assert process.returncode == 0
    assert resident_kib[1] - resident_kib[0] < 700


def test_sub_folders_on_request():
    os.makedirs("a/b/c")
    os.symlink("..", "a/b/up")
    for path in ("a/1.npy", "a/b/1.npy", "a/b/c/1.npy"):
        saved(path, [len(path)])
    words = [tiny.identity(Path(), (1,)), "-i", "a", "--recursive", "-o", "a/out/"]
    files = ["a/out/1.y.npy", "a/out/b/1.y.npy", "a/out/b/c/1.y.npy"]
    for left_out in (["a/b/up"], ["a/b/up", "a/out"]):
        report = as_json(*words)
        assert ([output["file"] for output in report["outputs"]], report["left_out"]) == (files, left_out)


def test_files_that_run_at_once_keep_their_order():
    for index in range(40):
        side = 300 if index % 7 == 0 else 3
        Image.new("RGB", (side, side + index), (index, 20, 0)).save(f"a/{index}.png")
    Path("a/11.png").write_bytes(b"")
    alone, at_once = (
        irrun(tiny.colour_classifier(Path()), "-i", "a", "--csv", "-j", n, status=1) for n in (1, 4)
    )
    assert (at_once.stdout, at_once.stderr) == (alone.stdout, alone.stderr)
    assert len(alone.stdout.splitlines()) == 1 + 3 * 39


def test_im_info_is_filled():
    graph = tiny.Graph()
    graph.input("picture", (1, 3, 6, 8))
    network = graph.save(Path("net.xml"), tiny.times(graph, "y", graph.input("im_info", (1, 3)), 1))
    Image.new("RGB", (30, 20)).save("p.png")
    assert irrun(network, "-i", "p.png").stdout.endswith("values 6 8 1\n")

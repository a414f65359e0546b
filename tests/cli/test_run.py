"""`run`: which file feeds which input, and where the outputs go."""

import contextlib
import os
import pty
import subprocess

import numpy as np
import pytest
import tiny
from PIL import Image
from program import PROGRAM, as_json, irrun, outputs, refusal, saved

A, B = np.full((2, 3), 5.0), np.full((2, 3), 2.0)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("a.npy", A), saved("b.npy", B)
    return tmp_path


@pytest.fixture
def photos(here):
    (here / "photos").mkdir()
    for name, colour in {"10.png": "blue", "2.JPG": "red", "2.png": "lime"}.items():
        Image.new("RGB", (20, 12), colour).save(here / "photos" / name)
    (here / "photos/notes.txt").write_text("not a picture")
    return here / "photos"


@pytest.mark.parametrize(
    "words",
    [
        "-i a.npy -i b.npy",
        "-i a.npy b.npy",
        "-i b=b.npy -i a=a.npy",
        "-i b.npy -i a=a.npy",
        "-i b:b.npy a.npy",
    ],
)
def test_inputs_by_order_and_by_name(here, words):
    total, difference = outputs(tiny.sum_and_difference(here), *words.split())
    assert (total[0, 0], difference[0, 0]) == (7, 3)


def test_a_path_may_hold_an_equals_sign(here):
    assert np.array_equal(outputs(tiny.identity(here, (2, 3)), "-i", saved("x=1.npy", A))[0], A)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-i a.npy", "input 'b' of shape [2,3] has no file"),
        ("-i a.npy -i c=b.npy", "'a', 'b'"),
        ("-i a.npy -i absent.npy", "absent.npy: No such file"),
        ("-i a.npy b.npy b.npy", "3 files are given for 2 inputs"),
        ("-i a.npy b.npy -o y.npy", "'sum', 'difference'"),
        ("-i a.npy b.npy --select product", "'sum', 'difference'"),
        ("-i a.npy b.npy --dump product", "product"),
        ("-i a.npy b.npy -o a.npy/out/", "cannot write a.npy/out/"),
    ],
)
def test_refusals(here, words, cause):
    assert cause in refusal(tiny.sum_and_difference(here), *words.split())


def test_json_describes_the_files(here):
    report = as_json("run", tiny.sum_and_difference(here), "-i", "a.npy", "b.npy", "-o", "new/folder/")
    assert report["outputs"] == [
        {"name": name, "type": "f32", "shape": [2, 3], "file": f"new/folder/{name}.npy"}
        for name in ("sum", "difference")
    ]


def test_one_output_of_several(here):
    irrun(tiny.sum_and_difference(here), "-i", "a.npy", "b.npy", "--select", "difference", "-o", "y.npy")
    assert np.array_equal(np.load("y.npy"), A - B)


@pytest.mark.parametrize(("words", "path"), [([], "means.npy"), (["-o", "d/means.npy"], "d/means-2.npy")])
def test_dump_saves_an_inner_tensor(photos, words, path):
    irrun(tiny.colour_classifier(photos.parent), "-i", photos / "10.png", "--dump", "means", *words)
    np.testing.assert_allclose(np.load(path), [[255, 0, 0]], rtol=1e-6)


def test_a_folder_runs_in_natural_order(photos):
    report = as_json("run", tiny.colour_classifier(photos.parent), "-i", "photos")
    best = [(output["input"], output["top"][0]["class"]) for output in report["outputs"]]
    assert best == [("photos/2.JPG", 2), ("photos/2.png", 1), ("photos/10.png", 0)]


def test_a_bad_file_is_reported_and_the_rest_go_on(photos):
    (photos / "3.png").write_text("broken")
    done = irrun(tiny.colour_classifier(photos.parent), "-i", "photos/", "-o", "out/", status=1)
    assert "photos/3.png" in done.stderr
    assert "1 of 4 files failed" in done.stderr
    assert "\r" not in done.stderr
    assert sorted(os.listdir("out")) == ["10.scores.npy", "2.scores-2.npy", "2.scores.npy"]


def test_one_file_serves_every_run(here):
    report = as_json(
        "run", tiny.sum_and_difference(here), "-i", "a=a.npy", "-i", "a.npy", "b.npy", "--select", "sum"
    )
    assert [output["max"] for output in report["outputs"]] == [10, 7]


def test_state_does_not_pass_from_file_to_file(here):
    report = as_json("run", tiny.accumulator(here), "-i", saved("1.npy", [1.0]), saved("2.npy", [2.0]))
    assert [output["max"] for output in report["outputs"]] == [1, 2]


def test_an_empty_folder(here):
    (here / "empty").mkdir()
    assert "has no .npy file or picture" in refusal(tiny.identity(here, (2, 3)), "-i", "empty")


def test_a_terminal_gets_a_progress_bar(photos):
    reader, writer = pty.openpty()
    command = [PROGRAM, tiny.colour_classifier(photos.parent), "-i", photos]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=writer, check=True)
    os.close(writer)
    shown = b""
    with open(reader, "rb", buffering=0) as terminal, contextlib.suppress(OSError):  # its end is an error
        while part := terminal.read(1024):
            shown += part
    assert b"[####################          ] 2/3" in shown

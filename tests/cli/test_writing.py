"""Every file that the program writes is whole, and replaces nothing that the command needs."""

import fcntl
import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tiny
from PIL import Image
from program import PROGRAM, irrun, outputs, refusal, saved

X = np.arange(60.0).reshape(1, 3, 4, 5)
INTERRUPTS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]

# A command, the files that it writes in out/, and whether they hold what they should.
WRITERS = {
    "npy": ("net.xml -i x.npy -o out/y.npy", ["y.npy"], lambda: np.array_equal(np.load("out/y.npy"), 2 * X)),
    "png": (
        "net.xml -i x.npy --rgb -o out/y.png",
        ["y.png"],
        lambda: np.array_equal(Image.open("out/y.png"), 2 * X[0].transpose(1, 2, 0)),
    ),
    "trace": (
        "bench net.xml -j 2 --niter 1 --trace out/t.json",
        ["t.json"],
        lambda: "y" in [event["name"] for event in json.loads(Path("out/t.json").read_text())["traceEvents"]],
    ),
    "upgrade": (
        "upgrade net.xml out/new.xml",
        ["new.bin", "new.xml"],
        lambda: np.array_equal(outputs(Path("out/new.xml"), "-i", "x.npy")[0], 2 * X),
    ),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.identity(tmp_path, X.shape, 2)
    saved("x.npy", X)
    os.mkdir("out")


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def write_old_files(names):
    for name in names:
        Path("out", name).write_text("old")


def run_signalled_on_writing(words, number, disposition, status):
    """The kernel sends the signal as the program creates its first file in out/."""
    folder = os.open("out", os.O_RDONLY)

    def watch():
        signal.signal(number, disposition)
        fcntl.fcntl(folder, fcntl.F_SETSIG, number)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_CREATE)

    try:
        irrun(*words.split(), status=status, preexec_fn=watch, pass_fds=[folder])
    finally:
        os.close(folder)


@pytest.mark.parametrize(("words", "names"), [writer[:2] for writer in WRITERS.values()], ids=WRITERS)
def test_a_full_disk_leaves_the_old_files(words, names):
    write_old_files(names)
    done = irrun(
        *words.split(), status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    assert f"out/{names[-1]}: " in done.stderr
    assert "File too large" in done.stderr
    assert contents("out") == dict.fromkeys(names, b"old")


@pytest.mark.parametrize("number", INTERRUPTS)
@pytest.mark.parametrize(("words", "names", "are_right"), WRITERS.values(), ids=WRITERS)
def test_an_interrupt_waits_for_the_files_being_written(words, names, are_right, number):
    write_old_files(names)
    run_signalled_on_writing(words, number, signal.SIG_DFL, status=-number)
    assert sorted(os.listdir("out")) == names
    assert are_right()


def test_an_ignored_hangup_stays_ignored():
    words, _, are_right = WRITERS["npy"]
    run_signalled_on_writing(words, signal.SIGHUP, signal.SIG_IGN, status=0)
    assert are_right()


@pytest.mark.parametrize("number", INTERRUPTS)
def test_an_interrupt_in_a_batch_leaves_the_earlier_outputs(number):
    os.mkfifo("next.npy")
    write_old_files(["next.y.npy"])
    command = [PROGRAM, "net.xml", "-i", "x.npy", "next.npy", "-o", "out/"]
    # Opening the pipe returns once the program has come to it.
    with (
        subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process,
        open("next.npy", "wb"),
    ):
        deadline = time.monotonic() + 60  # another thread may still be at the first file
        while not Path("out/x.y.npy").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert sorted(os.listdir("out")) == ["next.y.npy", "x.y.npy"]
    assert np.array_equal(np.load("out/x.y.npy"), 2 * X)
    assert Path("out/next.y.npy").read_text() == "old"


def test_replacing_keeps_a_link_and_a_mode():
    Path("target.npy").touch(0o600)
    os.symlink("target.npy", "link.npy")
    irrun("net.xml", "-i", "x.npy", "-o", "link.npy")
    assert np.array_equal(np.load("target.npy"), 2 * X)
    assert stat.S_IMODE(os.stat("target.npy").st_mode) == 0o600


@pytest.mark.parametrize(
    ("words", "role"),
    [
        ("net.xml -i x.npy -o x.npy", "an input"),
        ("net.xml -i x.npy -o new/../x.npy", "an input"),
        ("net.xml -i x.npy -o link.npy", "an input"),
        ("net.xml -i x.npy --dump x", "an input"),
        ("net.xml -i p.png -o p.png", "an input"),
        ("net.xml -i out/y.npy -o out/", "an input"),
        ("net.xml -i x.npy --labels labels.png -o labels.png", "the labels"),
        ("bench net.xml --niter 1 --trace net.xml", "the network"),
        ("bench net.xml --niter 1 --trace net.bin", "the weights"),
        ("bench net.xml --niter 1 -w other.bin --trace other.bin", "the weights"),
        ("bench net.xml --niter 1 -i x.npy --trace x.npy", "an input"),
        ("upgrade net.xml ./net.xml", "the network"),
        ("upgrade net.xml net.v11", "net.bin"),
    ],
)
def test_a_command_s_own_files_are_not_overwritten(words, role):
    os.symlink("x.npy", "link.npy")
    shutil.copy("x.npy", "out/y.npy")
    shutil.copy("net.bin", "other.bin")
    Image.new("RGB", (5, 4), "red").save("p.png")
    Path("labels.png").write_text("cat\n")
    before = contents(".")
    message = irrun(*words.split(), status=1).stderr
    assert "will not overwrite" in message
    assert role in message
    assert contents(".") == before


def test_an_output_does_not_overwrite_a_later_input():
    saved("out/x.npy", X), saved("out/x.y.npy", X + 1)
    assert "will not overwrite out/x.y.npy" in refusal("net.xml", "-i", "out", "-o", "out")
    assert np.array_equal(np.load("out/x.y.y.npy"), 2 * (X + 1))


def test_two_outputs_do_not_share_a_file_through_a_link():
    write_old_files(["sum.npy"])
    os.symlink("sum.npy", "out/difference.npy")
    network = tiny.sum_and_difference(Path(), X.shape)
    assert "another output" in refusal(network, "-i", "x.npy", "x.npy", "-o", "out")
    assert np.array_equal(np.load("out/sum.npy"), 2 * X)

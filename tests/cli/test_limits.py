"""`--limit`, and files that ask for too much. bench/refusals.py measures what the refusals cost."""

import shutil

import numpy as np
import oversized
import pytest
import tiny
from program import as_json, outputs, refusal, saved

TERABYTE = 2**40


@pytest.fixture
def network(tmp_path):
    yield tiny.identity(tmp_path, (-1, -1))
    shutil.rmtree(tmp_path)  # pytest would keep the sparse terabytes


def value_range(network, *words):
    (output,) = as_json("run", network, *words)["outputs"]
    return output["min"], output["max"]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("xml-bytes", 99, 9999), ("layers", 3, 4), ("rank", 1, 2), ("dimension", 2, 3), ("memory", 9, 2**33)],
)
def test_a_limit_on_the_network_is_named_as_it_is_set(tmp_path, name, low, high):
    words = [tiny.identity(tmp_path, (1, 3), 2), "-i", saved(tmp_path / "x.npy", [[1, 2, 3]]), "--limit"]
    assert outputs(*words, f"{name}={high}")[0].tolist() == [[2, 4, 6]]
    assert f"limit of {low} (--limit {name}=N)" in refusal(*words, f"{name}={low}")


@pytest.mark.parametrize(("name", "least"), [("nesting", 2), ("loop-trips", 3 + 3 * 3)])
def test_a_limit_on_loops(tmp_path, name, least):
    inputs = saved(tmp_path / "trips.npy", 3), saved(tmp_path / "x.npy", [1.0])
    words = [tiny.counter(tmp_path, depth=2), "-i", *inputs, "--limit"]
    assert outputs(*words, f"{name}={least}")[0].tolist() == [10]
    assert f"(--limit {name}=N)" in refusal(*words, f"{name}={least - 1}")


@pytest.mark.parametrize(("depth", "fixed", "total"), [(1, None, 10**12), (2, 1000, 1000 + 1000**2)])
def test_known_trips_are_refused_before_they_are_made(tmp_path, depth, fixed, total):
    inputs = saved(tmp_path / "trips.npy", 10**12), saved(tmp_path / "x.npy", [1.0])
    assert f"loop trips: {total} is above" in refusal(tiny.counter(tmp_path, depth, fixed), "-i", *inputs)


def test_the_limit_on_pixels(tmp_path, network):
    words = [network, "-i", oversized.png(tmp_path / "p.png", 8, 8), "--limit"]
    assert value_range(*words, "pixels=64") == (77, 77)
    assert "limit of 63 (--limit pixels=N)" in refusal(*words, "pixels=63")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: oversized.png(path, 2**31 - 1, 2**31 - 1), "--limit pixels=N"),
        (lambda path: oversized.png(path, 1_000_001, 1), "limit of 1000000 a side"),
        (lambda path: oversized.jpeg(path, 65_500, 65_500), "--limit pixels=N"),
        (lambda path: oversized.progressive_jpeg(path, 8, 101), "limit of 100 scans"),
        (lambda path: oversized.npy(path, (1, 2**28 + 1), whole=True), "--limit dimension=N"),
        (lambda path: oversized.npy(path, (2**20, 2**20), whole=True), "--limit memory=N"),
        (lambda path: oversized.npy(path, (TERABYTE,), whole=True), "but input 'x' has shape"),
        (lambda path: oversized.npy(path, (2**17, 2**17), whole=False), "too short"),
        (
            lambda path: oversized.sparse(path, TERABYTE, oversized.npy(path, (1, 1), True).read_bytes()),
            "too long",
        ),
        (lambda path: oversized.sparse(path, TERABYTE, b"\xff\xd8\xff"), "--limit pixels=N"),
        (lambda path: oversized.sparse(path, TERABYTE), "not an .npy"),
        (lambda path: path.symlink_to("/dev/zero"), "not an .npy"),
    ],
)
def test_an_oversized_input(tmp_path, network, write, cause):
    write(tmp_path / "input")
    message = refusal(network, "-i", tmp_path / "input")
    assert str(tmp_path / "input") in message
    assert cause in message


def test_a_jpeg_may_have_100_scans(tmp_path, network):
    assert value_range(network, "-i", oversized.progressive_jpeg(tmp_path / "p.jpg", 8, 100)) == (77, 77)


def test_a_long_npy_is_read_to_its_end(tmp_path, network):
    x = np.arange(300_000).reshape(3, -1)
    assert np.array_equal(outputs(network, "-i", saved(tmp_path / "x.npy", x))[0], x)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: oversized.sparse(path, TERABYTE), "limit of 32 MiB"),
        (lambda path: path.symlink_to("/dev/zero"), "limit of 32 MiB"),
        (lambda path: path.write_text("a\n" * 1_000_001), "limit of 1000000 labels"),
        (lambda path: path.mkdir(), "Is a directory"),
    ],
)
def test_oversized_labels(tmp_path, network, write, cause):
    write(tmp_path / "labels")
    words = [network, "-i", saved(tmp_path / "x.npy", [[1, 2]]), "--labels", tmp_path / "labels"]
    assert cause in refusal(*words)


@pytest.mark.parametrize("command", ["bench", "check"])
@pytest.mark.parametrize("with_picture", [False, True])
def test_an_input_past_the_memory_limit_is_never_filled(tmp_path, command, with_picture):
    words = ["-i", oversized.png(tmp_path / "p.png", 8, 8)] if with_picture else []
    assert "--limit memory=N" in refusal(command, tiny.identity(tmp_path, (2**22, 2**22)), *words)


def test_made_up_inputs_count_together(tmp_path):
    graph = tiny.Graph()
    a, b = graph.input("a", (1, 100_000)), graph.input("b", (100_000, 1))
    network = graph.save(tmp_path / "net.xml", graph.layer("MatMul", "y", a, b, result=((1, 1), "f32")))
    words = ["bench", network, "--niter", 1, "--reference", "--limit"]
    assert as_json(*words, "memory=800000")["count"] == 1
    assert "inputs pass the limit of 799999 (--limit memory=N)" in refusal(*words, "memory=799999")


def test_a_size_that_overflows_is_not_called_dynamic(tmp_path):
    assert "--limit memory=N" in refusal("bench", tiny.identity(tmp_path, (2**28,) * 3))

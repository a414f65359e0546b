"""The .npy files that `run` reads and writes."""

import numpy as np
import pytest
import tiny
from program import irrun, outputs, refusal, saved

X = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "dtype", ["<f2", "<f4", ">f4", ">f8", "i1", ">i2", "<i4", ">i8", "u1", "<u2", ">u4", "<u8", "?"]
)
def test_any_type_and_order(tmp_path, dtype, order):
    x = X.astype(dtype, order=order)
    (y,) = outputs(tiny.identity(tmp_path, X.shape), "-i", saved(tmp_path / "x.npy", x))
    assert y.dtype == np.float32
    assert np.array_equal(y, x)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_any_version(tmp_path, version):
    with open(tmp_path / "x.npy", "wb") as file:
        np.lib.format.write_array(file, X, (version, 0))
    assert np.array_equal(outputs(tiny.identity(tmp_path, X.shape), "-i", file.name)[0], X)


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1,) * 8])
def test_unusual_shapes_of_exact_integers(tmp_path, shape):
    x = np.full(shape, 2**62 + 1)
    (y,) = outputs(tiny.passthrough(tmp_path, shape, "i64"), "-i", saved(tmp_path / "x.npy", x))
    assert (y.dtype, y.shape, y.tolist()) == (x.dtype, shape, x.tolist())


@pytest.mark.parametrize("value", [0.5, -1, 256, np.nan])
def test_a_value_that_an_integer_input_cannot_hold_is_refused(tmp_path, value):
    network = tiny.passthrough(tmp_path, (3,), "u8")
    assert outputs(network, "-i", saved(tmp_path / "x.npy", [0.0, 1, 255]))[0].tolist() == [0, 1, 255]
    message = refusal(network, "-i", saved(tmp_path / "x.npy", [0, value, 1]))
    assert all(part in message for part in ("x.npy", "'x'", "u8 cannot hold"))


@pytest.mark.parametrize("flags", ["--mean 3", "--scale 255", "--bits 8", "--rgb", "--layout NHWC"])
def test_options_for_pictures_are_not_dropped(tmp_path, flags):
    words = [tiny.identity(tmp_path, X.shape), "-i", saved(tmp_path / "x.npy", X), *flags.split()]
    assert flags.split()[0] in refusal(*words)


def test_it_sets_a_dynamic_shape(tmp_path):
    assert (
        outputs(tiny.identity(tmp_path, (-1, 3, -1)), "-i", saved(tmp_path / "x.npy", X))[0].shape == X.shape
    )


def test_a_dynamic_shape_keeps_to_its_bounds(tmp_path):
    network = tiny.identity(tmp_path, (-1,))
    network.write_text(network.read_text().replace('shape="-1"', 'shape="2..3"'))
    assert outputs(network, "-i", saved(tmp_path / "x.npy", [1, 2, 3]))[0].shape == (3,)
    assert "at least 2" in refusal(network, "-i", saved(tmp_path / "x.npy", [1]))
    assert "at most 3 (--shape" in refusal(network, "-i", saved(tmp_path / "x.npy", [1, 2, 3, 4]))
    assert outputs(network, "-i", tmp_path / "x.npy", "--shape", "?")[0].shape == (4,)


def test_a_wrong_shape_shows_both(tmp_path):
    message = refusal(tiny.identity(tmp_path, (2, 4, 3)), "-i", saved(tmp_path / "x.npy", X))
    assert all(part in message for part in ("x.npy", "[2,3,4]", "[2,4,3]", "'x'"))


def test_it_reads_a_pipe(tmp_path):
    network, text = (
        tiny.identity(tmp_path, X.shape),
        saved(tmp_path / "x.npy", X).read_bytes().decode("latin-1"),
    )
    assert "range 0 to 23" in irrun(network, "-i", "/dev/stdin", input=text, encoding="latin-1").stdout


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: b"", "empty"),
        (lambda file: b"1,2,3\n", "not an .npy"),
        (lambda file: file[:9], "cut short"),
        (lambda file: file[:40], "cut short"),
        (lambda file: file[:-1], "too short"),
        (lambda file: file + b"\0", "too long"),
        (lambda file: file[:6] + b"\x04" + file[7:], "version 4"),
        (lambda file: file.replace(b"<i8", b"<c8"), "'<c8'"),
        (lambda file: file.replace(b"'<i8'", b"'|O' "), "'|O'"),
        (lambda file: file.replace(b"False", b"Maybe"), "malformed"),
        (lambda file: file.replace(b"(2, 3", b"(2,-3"), "malformed"),
        (lambda file: file.replace(b"4), }" + b" " * 18, b"4" * 19 + b"), }"), "[2,3,4444"),
        (lambda file: file.replace(b"4), }" + b" " * 12, b"4" + b",1" * 6 + b"), }"), "more than 8 axes"),
    ],
)
def test_a_broken_file_is_named(tmp_path, damage, cause):
    path = saved(tmp_path / "x.npy", X)
    path.write_bytes(damage(path.read_bytes()))
    message = refusal(tiny.identity(tmp_path, X.shape), "-i", path)
    assert "x.npy" in message
    assert cause in message

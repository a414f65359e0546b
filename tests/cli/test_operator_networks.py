"""The files in networks/operators/ run through the program, and compute what they say."""

import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from PIL import Image
from program import ROOT, as_json, refusal, saved

FOLDER = ROOT / "networks/operators"


@pytest.fixture
def run(tmp_path):
    def outputs(name, *inputs):
        files = [saved(tmp_path / f"{index}.npy", array) for index, array in enumerate(inputs)]
        flags = [word for file in files for word in ("-i", file)]
        report = as_json("run", FOLDER / f"{name}.xml", *flags, "-o", f"{tmp_path}/out/")
        return [np.load(output["file"]) for output in report["outputs"]]

    return outputs


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def resized(picture, side):
    return np.array([[Image.fromarray(plane).resize((side, side), Image.BILINEAR) for plane in picture[0]]])


def test_the_files_are_what_the_script_writes(tmp_path):
    subprocess.run([sys.executable, FOLDER / "make.py", tmp_path], check=True)
    kept = {file.name: file.read_bytes() for file in FOLDER.iterdir() if file.suffix in (".xml", ".bin")}
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == kept


def test_resample(run):
    picture = noise(1, 3, 64, 64)
    np.testing.assert_allclose(*run("resample", picture), resized(picture, 32), atol=1e-5)


def test_backward_data(run):
    picture, inside = noise(1, 3, 64, 64), np.s_[..., 1:-1, 1:-1]
    (doubled,) = run("backward_data", picture)
    np.testing.assert_allclose(doubled[inside], resized(picture, 128)[inside], atol=1e-5)


def test_the_blur_does_not_bleed_across_the_mask(run):
    disc = np.hypot(*(np.indices((64, 64)) - 30)) < 20
    picture = noise(1, 3, 64, 64) + np.float32(200) * disc

    (blurred,) = run("masked_blur", picture, disc[None].astype(np.uint8))

    for region, level in ((disc, 200.5), (~disc, 0.5)):
        np.testing.assert_allclose(blurred[..., region], level, atol=0.25)
    np.testing.assert_allclose(blurred[0, :, 30, 30], picture[0, :, 26:35, 26:35].mean((1, 2)), rtol=1e-5)


def test_region_gradients(run):
    x, w, dy = noise(1, 2, 8, 8), noise(4, 2, 3, 3), noise(1, 4, 6, 6)
    rin, rout = (np.int32(3 * noise(1, side, side)) for side in (8, 6))
    dx, dw = np.zeros_like(x), np.zeros_like(w)
    for i, j in product(range(3), repeat=2):
        window = np.s_[..., i : i + 6, j : j + 6]
        counted = dy * (rin[window] == rout)
        dx[window] += np.einsum("nohw,oi->nihw", counted, w[..., i, j])
        dw[..., i, j] = np.einsum("nohw,nihw->oi", counted, x[window])
    for actual, expected in zip(run("region_gradients", x, w, dy, rin, rout), (dx, dw), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_dct_channel_select(run):
    picture = np.uint8(255 * noise(1, 3, 64, 64))
    basis = np.array([np.full(8, 8**-0.5), np.cos(np.pi * (np.arange(8) + 0.5) / 8) / 2])
    lowest = np.einsum("up,chpwq,vq->cuvhw", basis, picture.reshape(3, 8, 8, 8, 8), basis).reshape(
        1, 12, 8, 8
    )
    np.testing.assert_allclose(*run("dct_channel_select", picture), lowest[:, [0, 1, 2, 3, 4, 8]], atol=1e-3)


def test_quantised_coefficients_need_their_format(tmp_path):
    network = FOLDER / "dct_channel_select.xml"
    (tmp_path / "net.xml").write_text(network.read_text().replace("FP32", "I8"))
    assert "needs NCHW4" in refusal("bench", tmp_path / "net.xml", "-w", network.with_suffix(".bin"))


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("mesh_indexing", [4, -5], [1, 0, -1]),
        ("batched_mesh_indexing", [[4, 0], [1, 2]], [[1, 0, 5], [-1, 3, 2]]),
    ],
)
def test_mesh_indexing(run, name, rows, columns):
    data, value, rows, columns = noise(2, 5, 6), noise(2, 2, 3), np.int32(rows), np.int32(columns)
    mesh = np.arange(2)[:, None, None], rows[..., None], columns[..., None, :]
    incremented, replaced = data.copy(), data.copy()
    incremented[mesh] += value
    replaced[mesh] = value
    np.testing.assert_equal(run(name, data, value, rows, columns), [data[mesh], incremented, replaced])

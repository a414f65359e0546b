"""What a network's files say about its pictures, and how flags override that."""

import numpy as np
import pytest
import tiny
from PIL import Image
from program import as_json, irrun, outputs, refusal, saved

RGB = np.random.default_rng(2).integers(0, 256, (4, 8, 3), np.uint8)
NOTES = "task: detect\nstride: 4\nimgsz:\n- 8\n- 8\nnames:\n  0: cat\n  1: sea lion\nargs:\n  nms: false\n"


def fed(folder, shape, *flags, pixels=RGB, **model_info):
    Image.fromarray(pixels).save(folder / "p.png")
    network = tiny.described(tiny.identity(folder, shape), **model_info)
    return outputs(network, "-i", folder / "p.png", *flags)[0][0].transpose(1, 2, 0)


@pytest.mark.parametrize(
    ("flags", "more", "expected"),
    [
        ([], {}, (RGB - [1, 2, 3]) / 4),
        (["--bgr", "--scale", 2], {}, (RGB[..., ::-1] - [1, 2, 3]) / 2),
        (["--set", "mean_values=0"], {}, RGB / 4),
        (["--no-metadata"], {}, RGB[..., ::-1]),
        ([], {"embedded_processing": "True"}, RGB[..., ::-1]),
    ],
)
def test_order_and_range(tmp_path, flags, more, expected):
    model_info = {"reverse_input_channels": "YES", "mean_values": "1 2 3", "scale_values": 4} | more
    assert np.array_equal(fed(tmp_path, (1, 3, 4, 8), *flags, **model_info), expected)


@pytest.mark.parametrize(
    ("name", "flag", "shape", "expected"),
    [
        (
            "fit_to_window_letterbox",
            "letterbox",
            (9, 8),
            np.pad(RGB, [(2, 3), (0, 0), (0, 0)], constant_values=7),
        ),
        ("fit_to_window", "fit", (4, 11), np.pad(RGB, [(0, 0), (0, 3), (0, 0)], constant_values=7)),
        ("crop", "crop", (4, 4), RGB[:, 2:6]),
    ],
)
def test_kinds_of_resizing(tmp_path, name, flag, shape, expected):
    shape = (1, 3, *shape)
    assert np.array_equal(fed(tmp_path, shape, "--rgb", resize_type=name, pad_value=7), expected)
    assert np.array_equal(fed(tmp_path, shape, "--rgb", "--resize", flag, pad_value=7), expected)


def test_antialiasing_is_pillow_s(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (37, 50, 3), np.uint8)
    expected = Image.fromarray(pixels).resize((9, 7), Image.Resampling.BILINEAR)
    got = fed(tmp_path, (1, 3, 7, 9), "--rgb", pixels=pixels, interpolation="antialiased")
    np.testing.assert_allclose(got, expected, atol=1)


def test_an_open_input_is_padded_to_the_stride(tmp_path):
    (tmp_path / "metadata.yaml").write_text(NOTES)
    expected = np.pad(RGB[:2], [(1, 1), (0, 0), (0, 0)], constant_values=114) / 255
    np.testing.assert_allclose(fed(tmp_path, (1, 3, -1, -1), pixels=RGB[:2]), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "file",
    [
        NOTES.encode(),
        NOTES.replace("\n", "\r\n").encode("utf-8-sig"),
        NOTES.encode("utf-16"),
        b"{task: detect, names: [cat, 'sea lion']}",
    ],
)
def test_notes_as_editors_save_them(tmp_path, file):
    tiny.detector(tmp_path, np.zeros((1, 6, 20)))
    (tmp_path / "metadata.yaml").write_bytes(file)
    metadata = as_json("info", tmp_path)["metadata"]
    assert (metadata["task"], metadata["labels"]) == ("detect", ["cat", "sea lion"])


@pytest.mark.parametrize("labels", ["heron otter,_young", "heron,otter", "heron, otter"])
def test_info_shows_labels_and_layouts(tmp_path, labels):
    network = tiny.described(tiny.with_layout(tmp_path, (1, 2), "NC"), labels=labels, pad_value=3)
    text = irrun("info", network).stdout
    assert all(part in text for part in ("layout NC", "pad_value: 3", "2: heron, otter"))


def test_notes_beside_two_networks_belong_to_the_one_with_their_labels(tmp_path):
    tiny.identity(tmp_path, (1, 3, 8, 8)).rename(tmp_path / "other.xml")
    network = tiny.detector(tmp_path, np.zeros((1, 6, 20)))
    (tmp_path / "metadata.yaml").write_text(NOTES)
    assert as_json("info", network)["metadata"]["stride"] == "4"
    assert "metadata" not in as_json("info", tmp_path / "other.xml")
    assert "2 networks (net.xml, other.xml)" in refusal("info", tmp_path)


@pytest.mark.parametrize(
    ("model_info", "notes", "cause"),
    [
        ({"scale_values": 0}, "", "net.xml: model_info: scale_values takes"),
        ({"resize_type": "squash"}, "", "not 'squash'"),
        ({}, "names: [cat\nstride: {", "metadata.yaml: line"),
        ({}, "names: {-1: cat}", "metadata.yaml: line 1"),
        ({}, "a: " + "[" * 100, "64 levels"),
    ],
)
def test_bad_metadata_stop_only_pictures(tmp_path, model_info, notes, cause):
    network = tiny.described(tiny.identity(tmp_path, (1, 3, 4, 8)), **model_info)
    (tmp_path / "metadata.yaml").write_text(notes)
    Image.fromarray(RGB).save(tmp_path / "p.png")
    assert cause in refusal(network, "-i", tmp_path / "p.png")
    irrun(network, "-i", tmp_path / "p.png", "--no-metadata")
    assert cause in irrun(network, "-i", saved(tmp_path / "x.npy", np.zeros((1, 3, 4, 8)))).stderr

"""What `run` prints for a person, and what it draws."""

import numpy as np
import pytest
import tiny
from PIL import Image
from program import as_json, irrun, refusal, saved

DETECTIONS = np.zeros((1, 1, 10, 7), np.float32)
DETECTIONS[0, 0, :4] = [
    [0, 1, 0.9, 0.25, 0.25, 0.75, 0.75],
    [0, 2, 0.3, -5, 0, 1e30, 1],
    [-1, 0, 0, 0, 0, 0, 0],
    [0, 1, 0.99, 0, 0, 1, 1],  # past the end of the list
]
CLASSES = np.arange(30).reshape(1, 6, 5) % 4
PALETTE = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]])
RAMP = np.linspace(0, 255, 60).round().astype(np.float32).reshape(1, 3, 4, 5)


@pytest.fixture
def grey(tmp_path):
    Image.new("RGB", (40, 20), (9, 9, 9)).save(tmp_path / "grey.png")
    return tmp_path / "grey.png"


def giving(array, picture):
    return [tiny.constant_output(picture.parent, array), "-i", picture]


def drawn(array, picture, *flags):
    message = irrun(*giving(array, picture), "-o", picture.with_name("y.png"), *flags).stderr
    return np.asarray(Image.open(picture.with_name("y.png"))), message


def test_the_top_five(grey):
    lines = irrun(*giving(np.float32([[3, 9, 1, 7, 8, 2, 7]]), grey)).stdout.splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["1", "4", "3", "6", "0"]


def test_shape_and_range(grey):
    assert irrun(*giving(RAMP, grey)).stdout == "y: f32 [1,3,4,5], range 0 to 255\n"


@pytest.mark.parametrize(
    "file",
    [
        "zéro\n\ntwo, too\n".encode(),
        "# classes\r\nzéro \r\n\r\ntwo, too\r\n\r\n".encode("utf-8-sig"),
        "zéro\r\rtwo, too".encode(),
        "zéro\r\n\r\ntwo, too\r\n".encode("utf-16"),
        "\ufeffzéro\n\ntwo, too".encode("utf-16-be"),
    ],
)
def test_labels_as_editors_save_them(grey, file):
    grey.with_name("labels").write_bytes(file)
    (output,) = as_json(*giving(np.float32([[3, 2, 1]]), grey), "--labels", grey.with_name("labels"))[
        "outputs"
    ]
    assert [entry["label"] for entry in output["top"]] == ["zéro", None, "two, too"]


@pytest.mark.parametrize(
    ("file", "cause"), [(b"z\xe9ro", "UTF-8"), (b"a\0b\0", "UTF-8"), (b"\n", "no labels")]
)
def test_bad_labels(grey, file, cause):
    grey.with_name("labels").write_bytes(file)
    assert cause in refusal(*giving(np.float32([[3, 2, 1]]), grey), "--labels", grey.with_name("labels"))


def test_labels_that_do_not_match_the_classes(grey):
    grey.with_name("labels").write_text("cat\ndog\n")
    done = irrun(*giving(np.float32([[1, 3, 2]]), grey), "--labels", grey.with_name("labels"))
    assert done.stdout.splitlines()[1].endswith("dog")
    assert "2 labels name 3 classes" in done.stderr


def test_detections(grey):
    assert "1 detection with" in irrun(*giving(DETECTIONS, grey)).stdout
    (output,) = as_json(*giving(DETECTIONS, grey), "--threshold", 0.2)["outputs"]
    assert [row["class"] for row in output["detections"]] == [1, 2]
    assert output["detections"][0]["box"] == [0.25, 0.25, 0.75, 0.75]


def test_boxes_are_drawn_over_the_original_picture(grey):
    outline = np.zeros((20, 40), bool)
    outline[5:16, 10:31] = True
    outline[6:15, 11:30] = False
    assert np.array_equal((drawn(DETECTIONS, grey)[0] != 9).any(axis=2), outline)
    assert (drawn(DETECTIONS, grey, "--threshold", 0.2)[0][[0, -1]] != 9).all()


def test_boxes_are_drawn_over_a_tensor(tmp_path):
    picture, _ = drawn(DETECTIONS, saved(tmp_path / "x.npy", np.linspace(-1, 1, 192).reshape(1, 3, 8, 8)))
    assert picture.shape == (8, 8, 3)
    assert (picture[0, 0, 2], picture[7, 7, 0]) == (0, 255)


@pytest.mark.parametrize(
    ("array", "flags", "expected", "said"),
    [
        (RAMP, [], RAMP[0, ::-1], "0..255"),
        (RAMP / 255, ["--rgb"], RAMP[0], "0..1"),
        (RAMP.transpose(0, 2, 3, 1), ["--rgb"], RAMP[0], "0..255"),
        (RAMP - 100, ["--rgb", "--output-scale", 2], np.clip(2 * RAMP[0] - 200, 0, 255), "0..127.5"),
        (RAMP[:, :1], [], RAMP[0, :1], "0..255"),
    ],
)
def test_a_picture_says_its_range(grey, array, flags, expected, said):
    picture, message = drawn(array, grey, *flags)
    assert np.array_equal(np.atleast_3d(picture), expected.transpose(1, 2, 0))
    assert f"taken as {said}" in message


@pytest.mark.parametrize(
    "array", [CLASSES, np.float32(CLASSES), np.eye(4, dtype=np.float32)[CLASSES].transpose(0, 3, 1, 2)]
)
def test_a_mask_has_a_colour_per_class(grey, array):
    assert np.array_equal(drawn(array, grey)[0], PALETTE[CLASSES[0]])


def test_scores_are_not_a_picture(grey):
    assert ".npy" in refusal(*giving(np.float32([[1, 2]]), grey), "-o", grey.with_name("y.png"))
    assert not grey.with_name("y.png").exists()
